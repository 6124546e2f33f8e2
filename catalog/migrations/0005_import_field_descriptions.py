import django.contrib.postgres.fields
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("catalog", "0004_catalog_version"),
    ]

    operations = [
        migrations.AlterField(
            model_name="catalogimport",
            name="questions",
            field=models.JSONField(default=list, help_text="The questions asked while reading."),
        ),
        migrations.AlterField(
            model_name="catalogimport",
            name="upload",
            field=models.BinaryField(default=bytes, help_text="Cleared once imported or refused."),
        ),
        migrations.AlterField(
            model_name="historyentry",
            name="candidates",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.BigIntegerField(),
                default=list,
                help_text="Ids of possible films. Not empty with a `film`: the match is only close.",
            ),
        ),
        migrations.AlterField(
            model_name="historyentry",
            name="is_declined",
            field=models.BooleanField(
                default=False, help_text="An admin declined to add its film."
            ),
        ),
        migrations.AlterField(
            model_name="historyentry",
            name="is_private",
            field=models.BooleanField(default=False, help_text="Omitted from the film requests."),
        ),
        migrations.AlterField(
            model_name="historyentry",
            name="key",
            field=models.CharField(
                help_text="Equal for entries that name a film alike.", max_length=200
            ),
        ),
        migrations.AlterField(
            model_name="historyentry",
            name="logged_at",
            field=models.DateTimeField(help_text="When it was logged at its source.", null=True),
        ),
        migrations.AlterField(
            model_name="historyentry",
            name="seen_before",
            field=models.BooleanField(
                default=False, help_text="There was an earlier, undated viewing."
            ),
        ),
        migrations.AlterField(
            model_name="historyimport",
            name="change_ranges",
            field=models.JSONField(
                default=list,
                help_text="[start, stop) ranges of the `LibraryChange` numbers that it wrote.",
            ),
        ),
        migrations.AlterField(
            model_name="historyimport",
            name="imported_at",
            field=models.DateTimeField(
                help_text="Null until applied, and always for a webhook's import.", null=True
            ),
        ),
        migrations.AlterField(
            model_name="historyimport",
            name="questions",
            field=models.JSONField(default=list, help_text="The questions asked while reading."),
        ),
        migrations.AlterField(
            model_name="historyimport",
            name="upload",
            field=models.BinaryField(default=bytes, help_text="Cleared once imported or refused."),
        ),
        migrations.AlterField(
            model_name="matchanswer",
            name="offered_film_ids",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.BigIntegerField(),
                help_text="The candidates shown. All are rejected if `film` is null.",
            ),
        ),
    ]
