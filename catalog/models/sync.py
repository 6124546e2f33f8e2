"""The records that resolve conflicts and duplicates among offline changes."""

from django.db import models

from accounts.models import Rater


class LastWrite(models.Model):
    """When a member last wrote one library field. After a deletion it is a tombstone."""

    rater = models.ForeignKey(Rater, models.CASCADE, db_index=False)
    # No foreign key: after a merge the row counts for the surviving film. 0 means no film.
    film_id = models.BigIntegerField()
    field_key = models.CharField(max_length=60)
    written_at = models.DateTimeField()
    previous_written_at = models.DateTimeField(
        null=True, help_text="The value that an undo restores to `written_at`."
    )
    tiebreak = models.CharField(max_length=50, blank=True)
    is_present = models.BooleanField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["rater", "film_id", "field_key"], name="unique_last_write"
            )
        ]

    def __str__(self) -> str:
        return f"last write {self.pk}"


class SyncResult(models.Model):
    """The result of a device's change, which is returned again if the change is resent."""

    class Outcome(models.TextChoices):
        APPLIED = "applied"
        SUPERSEDED = "superseded"
        REJECTED = "rejected"

    rater = models.ForeignKey(Rater, models.CASCADE, db_index=False)
    change_id = models.UUIDField()
    outcome = models.CharField(max_length=10, choices=Outcome)
    code = models.CharField(max_length=30, blank=True, help_text="Why it was rejected.")
    message = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["rater", "change_id"], name="received_once")]

    def __str__(self) -> str:
        return f"sync result {self.pk}"
