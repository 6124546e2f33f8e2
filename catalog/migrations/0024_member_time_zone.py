from django.db import migrations, models

MOVE_TIME_ZONES_SQL = """
    UPDATE accounts_rater SET time_zone = webhook.time_zone
    FROM catalog_webhook AS webhook WHERE webhook.rater_id = accounts_rater.id
"""
RESTORE_TIME_ZONES_SQL = """
    UPDATE catalog_webhook SET time_zone = rater.time_zone
    FROM accounts_rater AS rater WHERE rater.id = rater_id AND rater.time_zone <> ''
"""


class Migration(migrations.Migration):
    dependencies = [("accounts", "0003_rater_time_zone"), ("catalog", "0023_import_omissions")]

    operations = [
        migrations.RunSQL(MOVE_TIME_ZONES_SQL, RESTORE_TIME_ZONES_SQL),
        migrations.RemoveField("webhook", "time_zone"),
        migrations.AddField(
            "historyentry",
            "watched_at",
            models.DateTimeField(help_text="Only if the source gives an instant.", null=True),
        ),
    ]
