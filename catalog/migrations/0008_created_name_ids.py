"""Earlier imports get an empty value, so undoing them deletes no genre, tag or person."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("catalog", "0007_published_statistics")]

    operations = [
        migrations.AddField(
            model_name="catalogimport",
            name="created_name_ids",
            field=models.JSONField(
                default=dict,
                help_text="The genres, tags and people that it created, which undo deletes.",
            ),
        ),
    ]
