import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_standard_names"),
        ("catalog", "0008_created_name_ids"),
    ]

    operations = [
        migrations.CreateModel(
            name="SupersededEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "film_title",
                    models.TextField(
                        help_text="Of the film that it was entered for, with its year."
                    ),
                ),
                ("stars", models.FloatField(null=True)),
                ("review", models.TextField(blank=True)),
                ("merged_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("film", models.ForeignKey(on_delete=models.CASCADE, to="catalog.film")),
                ("rater", models.ForeignKey(on_delete=models.CASCADE, to="accounts.rater")),
            ],
        ),
    ]
