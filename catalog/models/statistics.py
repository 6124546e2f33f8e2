"""The state behind published aggregates."""

from django.contrib.postgres.fields import ArrayField
from django.db import models

from accounts.models import Rater
from catalog.models.films import Film


class PublishedRating(models.Model):
    """A member's rating as last published. See `catalog.films.published_ratings`."""

    rater = models.ForeignKey(Rater, models.CASCADE, db_index=False)  # the constraint indexes it
    film = models.ForeignKey(Film, models.CASCADE)
    stars = models.FloatField()
    rated_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["rater", "film"], name="one_published_rating_per_film")
        ]

    def __str__(self) -> str:
        return f"published rating {self.pk}"


class PublishedSum(models.Model):
    """The last published value of a sum over members. See `catalog.films.published_sums`."""

    name = models.TextField(primary_key=True)
    totals = ArrayField(models.FloatField(), null=True)  # NULL if it has too few contributors
    # One keyed hash per contributor, which shows who has changed without storing their values.
    contribution_digests = ArrayField(models.BigIntegerField(), default=list)

    def __str__(self) -> str:
        return self.name
