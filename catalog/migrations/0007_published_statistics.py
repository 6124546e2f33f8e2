import django.contrib.postgres.fields
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("catalog", "0006_distinct_list_positions"),
    ]

    operations = [
        migrations.CreateModel(
            name="PublishedSum",
            fields=[
                ("name", models.TextField(primary_key=True, serialize=False)),
                (
                    "totals",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.FloatField(), null=True
                    ),
                ),
                (
                    "contribution_digests",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(), default=list
                    ),
                ),
            ],
        ),
        migrations.RemoveField(
            model_name="film",
            name="statistics_updated_at",
        ),
        migrations.AddField(
            model_name="film",
            name="merged_histogram_count",
            field=models.PositiveIntegerField(db_default=1, default=1, editable=False),
        ),
        migrations.AddField(
            model_name="film",
            name="recent_like_count",
            field=models.PositiveIntegerField(editable=False, null=True),
        ),
    ]
