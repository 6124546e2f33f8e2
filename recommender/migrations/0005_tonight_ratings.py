from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("recommender", "0004_impressions_by_row"),
    ]

    operations = [
        migrations.AddField(
            model_name="preferences",
            name="tonight_ratings",
            field=models.JSONField(
                default=list,
                editable=False,
                help_text="The [film id, stars, Unix time] that Tonight uses for a host who may not see this member's ratings.",
            ),
        ),
    ]
