from django.db import migrations, models
from django.utils import timezone


class Migration(migrations.Migration):
    dependencies = [("catalog", "0014_published_ratings")]

    operations = [
        migrations.CreateModel(
            name="SourceLookup",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "film",
                    models.ForeignKey(
                        "catalog.film", models.CASCADE, related_name="lookups", db_index=False
                    ),
                ),
                ("source", models.CharField(max_length=30)),
                (
                    "key",
                    models.TextField(
                        help_text="What was requested. The film is due again if it changes."
                    ),
                ),
                ("requested_at", models.DateTimeField(default=timezone.now)),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(fields=("film", "source"), name="looked_up_once")
                ],
            },
        ),
    ]
