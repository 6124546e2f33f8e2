from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("recommender", "0001_initial")]

    operations = [
        migrations.RemoveConstraint("exposure", "one_exposure"),
        migrations.RenameModel("Exposure", "Impression"),
        migrations.AddConstraint(
            "impression",
            models.UniqueConstraint(fields=("rater", "film"), name="unique_impression"),
        ),
        migrations.RenameField("modelversion", "folder", "directory_name"),
        migrations.RenameField("modelversion", "data_stamp", "data_fingerprint"),
        migrations.RenameField("modelversion", "basis", "full_training_baseline"),
        migrations.RenameField("modelversion", "is_partial", "is_warm_start"),
        migrations.RenameField("modelversion", "films", "film_count"),
        migrations.RenameField("modelversion", "ratings", "rating_count"),
        migrations.RenameField("modelversion", "seconds", "training_seconds"),
    ]
