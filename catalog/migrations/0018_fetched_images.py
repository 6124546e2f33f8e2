from django.db import migrations, models
from django.utils import timezone


class Migration(migrations.Migration):
    dependencies = [("catalog", "0017_deleted_films")]

    operations = [
        migrations.RenameModel("FetchedPoster", "FetchedImage"),
        migrations.AddField(
            "fetchedimage",
            "source",
            models.CharField(max_length=30, default="tmdb"),
            preserve_default=False,
        ),
        migrations.AddField(
            "fetchedimage",
            "url",
            models.TextField(blank=True, help_text="Where it was downloaded from."),
        ),
        migrations.CreateModel(
            name="TmdbDetails",
            fields=[
                (
                    "film",
                    models.OneToOneField(
                        "catalog.film",
                        models.CASCADE,
                        primary_key=True,
                        related_name="tmdb_details",
                        serialize=False,
                    ),
                ),
                (
                    "backdrop",
                    models.ForeignKey(
                        "catalog.fetchedimage", models.SET_NULL, null=True, related_name="+"
                    ),
                ),
                ("trailer_url", models.TextField(blank=True)),
                (
                    "watch_region",
                    models.CharField(max_length=2, blank=True, help_text="An ISO 3166-1 code."),
                ),
                ("watch_url", models.TextField(blank=True)),
                (
                    "watch_providers",
                    models.JSONField(default=dict, help_text="Lists of names by offer type."),
                ),
                ("fetched_at", models.DateTimeField(default=timezone.now)),
            ],
            options={
                "verbose_name": "TMDB details",
                "verbose_name_plural": "TMDB details",
                "default_permissions": (),
            },
        ),
    ]
