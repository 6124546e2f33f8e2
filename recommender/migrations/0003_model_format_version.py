import django.contrib.postgres.fields
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("recommender", "0002_standard_names")]

    operations = [
        # Existing versions have format 1, so the site ignores them and trains a new model.
        migrations.AddField(
            "modelversion",
            "format_version",
            models.PositiveSmallIntegerField(
                default=1, help_text="The layout of its arrays and JSON fields."
            ),
            preserve_default=False,
        ),
        # The remaining operations change only help texts.
        migrations.AlterField(
            model_name="impression",
            name="days_shown",
            field=models.FloatField(
                default=0, help_text="A decaying count of days, as of `shown_at`."
            ),
        ),
        migrations.AlterField(
            model_name="impression",
            name="first_row",
            field=models.CharField(
                blank=True, help_text="The kind of row that first showed the film.", max_length=20
            ),
        ),
        migrations.AlterField(
            model_name="modelversion",
            name="data_fingerprint",
            field=models.JSONField(help_text="A summary of the training data, to detect changes."),
        ),
        migrations.AlterField(
            model_name="modelversion",
            name="full_training_baseline",
            field=models.JSONField(
                default=dict, help_text="A summary of the last full training's data."
            ),
        ),
        migrations.AlterField(
            model_name="modelversion",
            name="is_warm_start",
            field=models.BooleanField(
                default=False, help_text="Whether it reused parts of the previous version."
            ),
        ),
        migrations.AlterField(
            model_name="modelversion",
            name="quality",
            field=models.TextField(blank=True, help_text="The hit rate on held-out likes."),
        ),
        migrations.AlterField(
            model_name="preferences",
            name="starting_films",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.BigIntegerField(),
                default=list,
                help_text="The ids of the films in the groups chosen during onboarding.",
            ),
        ),
    ]
