import django.db.models.deletion
from django.db import migrations, models

# An existing answer belongs to the first finished import with its key, whose undo deletes it.
ASSIGN_IMPORTS_SQL = """
    UPDATE catalog_matchanswer AS answer SET run_id = first_import.run_id
    FROM (
        SELECT run.rater_id, entry.key, min(run.id) AS run_id
        FROM catalog_historyentry AS entry
        JOIN catalog_historyimport AS run ON run.id = entry.run_id
        WHERE run.state = 'done' AND entry.key IN (SELECT key FROM catalog_matchanswer)
        GROUP BY run.rater_id, entry.key
    ) AS first_import
    WHERE (first_import.rater_id, first_import.key) = (answer.rater_id, answer.key);
    SET CONSTRAINTS ALL IMMEDIATE;
    SET CONSTRAINTS ALL DEFERRED;
"""


class Migration(migrations.Migration):
    dependencies = [("catalog", "0024_member_time_zone")]

    operations = [
        migrations.RemoveConstraint("matchanswer", "answered_once"),
        migrations.AddField(
            "historyentry",
            "original_match",
            models.JSONField(
                null=True, help_text="The values that a `MatchAnswer` replaced, by field name."
            ),
        ),
        migrations.AlterField(
            "matchanswer",
            "rater",
            models.ForeignKey(
                "accounts.rater", django.db.models.deletion.CASCADE, related_name="match_answers"
            ),
        ),
        migrations.AddField(
            "matchanswer",
            "run",
            models.ForeignKey(
                "catalog.historyimport",
                django.db.models.deletion.CASCADE,
                null=True,
                related_name="match_answers",
            ),
        ),
        migrations.AddField(
            "matchanswer",
            "skip_reason",
            models.TextField(blank=True, help_text="It covers the entries skipped for this."),
        ),
        migrations.AddField(
            "matchanswer",
            "watched_on",
            models.DateField(null=True, help_text="It covers only the entries of this date."),
        ),
        migrations.AddField(
            "matchanswer",
            "min_date",
            models.DateField(null=True, help_text="Earlier entries keep the film they have."),
        ),
        migrations.AddField(
            "matchanswer",
            "is_skipped",
            models.BooleanField(default=False, help_text="The entries are not imported."),
        ),
        migrations.RunSQL(ASSIGN_IMPORTS_SQL, migrations.RunSQL.noop),
    ]
