from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("accounts", "0001_initial")]

    operations = [
        migrations.RenameField("device", "last_made_at", "last_client_timestamp"),
        migrations.RenameField("device", "last_dated_at", "last_server_timestamp"),
    ]
