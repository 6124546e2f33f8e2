from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("catalog", "0022_viewing_tags_and_archived_settings")]

    operations = [
        migrations.AddField(
            model_name="historyimport",
            name="omissions",
            field=models.JSONField(default=dict, help_text="The unused files and columns."),
        ),
    ]
