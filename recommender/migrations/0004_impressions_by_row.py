from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("recommender", "0003_model_format_version")]

    operations = [
        migrations.AddField(
            "impression",
            "last_shown_at",
            models.DateTimeField(null=True, help_text="The latest in `shown_at_by_row`."),
        ),
        migrations.AddField(
            "impression",
            "shown_at_by_row",
            models.JSONField(
                default=dict, help_text="When each kind of row last showed the film, updated daily."
            ),
        ),
        migrations.AddField(
            "impression",
            "clicked_at_by_row",
            models.JSONField(
                default=dict, help_text="When the film was last opened from each kind of row."
            ),
        ),
        # The row of an earlier click was not stored, so `first_row` is the best estimate.
        migrations.RunSQL(
            """
            UPDATE recommender_impression SET
                last_shown_at = first_shown_at,
                shown_at_by_row = jsonb_strip_nulls(jsonb_build_object(first_row, first_shown_at)),
                clicked_at_by_row = jsonb_strip_nulls(jsonb_build_object(first_row, clicked_at))
            WHERE first_row <> ''
            """,
            migrations.RunSQL.noop,
        ),
    ]
