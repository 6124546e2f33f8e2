from django.db import migrations, models

import accounts.time_zones


class Migration(migrations.Migration):
    dependencies = [("accounts", "0002_standard_names")]

    operations = [
        migrations.AddField(
            "rater",
            "time_zone",
            models.CharField(
                blank=True,
                db_default="",
                default="",
                help_text="An IANA name. While it is blank, UTC applies.",
                max_length=100,
                validators=[accounts.time_zones.validate_time_zone],
            ),
        ),
    ]
