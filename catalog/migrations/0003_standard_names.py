from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("catalog", "0002_edition")]

    operations = [
        migrations.RemoveConstraint("stamp", "stamped_once"),
        migrations.RenameModel("Stamp", "LastWrite"),
        migrations.RenameModel("Receipt", "SyncResult"),
        migrations.RenameField("lastwrite", "topic", "field_key"),
        migrations.RenameField("lastwrite", "at", "written_at"),
        migrations.RenameField("lastwrite", "earlier_at", "previous_written_at"),
        migrations.RenameField("lastwrite", "is_on", "is_present"),
        migrations.AlterField(
            "lastwrite",
            "previous_written_at",
            models.DateTimeField(
                null=True, help_text="The value that an undo restores to `written_at`."
            ),
        ),
        migrations.AddConstraint(
            "lastwrite",
            models.UniqueConstraint(
                fields=("rater", "film_id", "field_key"), name="unique_last_write"
            ),
        ),
        migrations.RenameField("film", "rating_spread", "rating_histogram"),
        migrations.RenameField("film", "counted_at", "statistics_updated_at"),
        migrations.RenameField("historyimport", "changes", "change_ranges"),
        migrations.RenameField("historyimport", "lists_made", "created_list_ids"),
        migrations.RenameField("historyimport", "list_entries_made", "created_list_entry_ids"),
        migrations.RenameField("historyentry", "noted_at", "logged_at"),
        migrations.RenameField("matchanswer", "offered", "offered_film_ids"),
        migrations.RenameField("filmlookup", "settled", "locked_fields"),
        migrations.RenameField("filmlookup", "details_asked_at", "details_requested_at"),
        migrations.RenameField("filmlookup", "poster_asked_at", "poster_requested_at"),
    ]
