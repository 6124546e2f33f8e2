from django.contrib.postgres.fields import ArrayField
from django.db import migrations, models

# Undo compares logged rows with current rows, so both need the new column.
ADD_TAGS_TO_LOG_SQL = [
    f"""
    UPDATE catalog_librarychange SET "{column}" = (
        SELECT jsonb_agg(viewing || '{{"tags": []}}' ORDER BY ordinality)
        FROM jsonb_array_elements("{column}") WITH ORDINALITY AS element (viewing, ordinality)
    )
    WHERE shelf = 'seen' AND "{column}" <> '[]'
    """
    for column in ("before", "after")
]


class Migration(migrations.Migration):
    dependencies = [("catalog", "0021_cleared_fields")]

    operations = [
        migrations.AddField(
            "viewing",
            "tags",
            ArrayField(models.CharField(max_length=100), default=list, db_default=[]),
        ),
        migrations.AddField(
            "historyentry", "tags", ArrayField(models.CharField(max_length=100), default=list)
        ),
        migrations.AddField(
            "historyimport",
            "archived_settings",
            models.JSONField(default=dict, help_text="Those of a Matinee archive."),
        ),
        migrations.AddField(
            "historyimport",
            "setting_changes",
            models.JSONField(
                default=list, help_text="The `SettingChange`s that it will make, or has made."
            ),
        ),
        migrations.RunSQL(
            # Deferred triggers would block a later migration's `ALTER TABLE` in this transaction.
            [*ADD_TAGS_TO_LOG_SQL, "SET CONSTRAINTS ALL IMMEDIATE", "SET CONSTRAINTS ALL DEFERRED"],
            migrations.RunSQL.noop,
        ),
    ]
