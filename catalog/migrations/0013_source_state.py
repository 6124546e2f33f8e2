from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("catalog", "0012_film_provenance"),
    ]

    operations = [
        migrations.CreateModel(
            name="SourceState",
            fields=[
                ("name", models.CharField(max_length=30, primary_key=True, serialize=False)),
                (
                    "is_enabled",
                    models.BooleanField(
                        default=False, help_text="Whether it updates on a schedule."
                    ),
                ),
                (
                    "options",
                    models.JSONField(
                        default=dict, help_text="Those that differ from the defaults."
                    ),
                ),
                (
                    "checkpoint",
                    models.JSONField(default=dict, help_text="Where its next update resumes."),
                ),
                ("last_success_at", models.DateTimeField(null=True)),
                ("last_summary", models.TextField(blank=True)),
                (
                    "last_error",
                    models.TextField(
                        blank=True, help_text="Cleared by the next successful update."
                    ),
                ),
                ("next_update_at", models.DateTimeField(null=True)),
            ],
            options={
                "verbose_name": "film source",
                "default_permissions": (),
            },
        ),
    ]
