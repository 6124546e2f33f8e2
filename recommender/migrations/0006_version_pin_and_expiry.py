from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("recommender", "0005_tonight_ratings")]

    operations = [
        migrations.AddField(
            model_name="modelversion",
            name="pinned_at",
            field=models.DateTimeField(
                null=True,
                help_text="When an admin rolled back to it, which suspends automatic training.",
            ),
        ),
        migrations.AddField(
            model_name="modelversion",
            name="expires_at",
            field=models.DateTimeField(
                null=True,
                help_text="When it is deleted at the latest, if it holds a deleted account.",
            ),
        ),
    ]
