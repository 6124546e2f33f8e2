"""Raters' library entries and the change log. `catalog.library` writes those of members."""

from django.contrib.postgres.fields import ArrayField
from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.db.models.functions import Now
from django.utils import timezone

from accounts.models import Rater
from catalog.models.films import Film

HALF_STARS = [half_star_count / 2 for half_star_count in range(1, 11)]
MAX_REVIEW_LENGTH = 20_000  # characters; long enough for imported essays
MAX_TAG_LENGTH = 100
MAX_TAGS_PER_VIEWING = 50


class LibraryEntry(models.Model):
    # No index on `rater`: each subclass has a unique constraint that starts with it.
    rater = models.ForeignKey(Rater, models.CASCADE, db_index=False)
    film = models.ForeignKey(Film, models.PROTECT)
    updated_at = models.DateTimeField(default=timezone.now, db_default=Now())

    class Meta:
        abstract = True

    def __str__(self) -> str:
        # The admin displays this, so it must contain no private data.
        return f"{self._meta.verbose_name} {self.pk}"


class Rating(LibraryEntry):
    stars = models.FloatField()
    rated_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["rater", "film"], name="one_rating_per_film"),
            models.CheckConstraint(condition=models.Q(stars__in=HALF_STARS), name="half_stars"),
        ]


class Viewing(LibraryEntry):
    watched_on = models.DateField(null=True)
    # The member's own labels, on a dated viewing only. Unrelated to the catalogue's `Tag`.
    tags = ArrayField(models.CharField(max_length=MAX_TAG_LENGTH), default=list, db_default=[])

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["rater", "film", "watched_on"], name="watched_once_a_day"
            )
        ]


class WatchlistEntry(LibraryEntry):
    class Meta:
        constraints = [models.UniqueConstraint(fields=["rater", "film"], name="listed_once")]


class Dismissal(LibraryEntry):
    """A film that the rater marked "Not interested"."""

    class Meta:
        constraints = [models.UniqueConstraint(fields=["rater", "film"], name="dismissed_once")]


class IgnoredFilm(LibraryEntry):
    """A film that the rater excluded from their taste profile."""

    class Meta:
        constraints = [models.UniqueConstraint(fields=["rater", "film"], name="ignored_once")]


class Review(LibraryEntry):
    class Audience(models.TextChoices):
        NOBODY = "nobody", "Only me"
        FOLLOWERS = "followers", "My followers"
        MEMBERS = "members", "All members"

    text = models.TextField(max_length=MAX_REVIEW_LENGTH)
    audience = models.CharField(max_length=10, choices=Audience, default=Audience.NOBODY)
    has_spoilers = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["rater", "film"], name="reviewed_once")]


class SupersededEntry(models.Model):
    """A member's earlier rating or review, which a merge of two films replaced with a later one."""

    rater = models.ForeignKey(Rater, models.CASCADE)
    film = models.ForeignKey(Film, models.CASCADE)
    film_title = models.TextField(help_text="Of the film that it was entered for, with its year.")
    stars = models.FloatField(null=True)
    review = models.TextField(blank=True)
    merged_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"superseded entry {self.pk}"


class LibraryChange(models.Model):
    """One write to a member's library, deletions included, numbered in commit order."""

    rater = models.ForeignKey(Rater, models.CASCADE, db_index=False)
    number = models.PositiveIntegerField()
    # No constraint: the row must outlive a deleted or merged film, or `number` could be reused.
    film = models.ForeignKey(Film, models.DO_NOTHING, db_constraint=False, db_index=False)
    shelf = models.CharField(max_length=10)
    # The film's rows on `shelf`. `after` is empty for a deletion.
    before = models.JSONField(encoder=DjangoJSONEncoder)
    after = models.JSONField(encoder=DjangoJSONEncoder)
    made_at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [models.UniqueConstraint(fields=["rater", "number"], name="numbered_once")]

    def __str__(self) -> str:
        return f"change {self.number}"


type ShelfModel = type[Rating | Viewing | WatchlistEntry | Dismissal | IgnoredFilm | Review]

# The keys are stored in `LibraryChange.shelf` and `LastWrite.field_key`.
SHELF_MODELS: dict[str, ShelfModel] = {
    "ratings": Rating,
    "seen": Viewing,
    "watchlist": WatchlistEntry,
    "dismissed": Dismissal,
    "ignored": IgnoredFilm,
    "reviews": Review,
}

# Shelves that a film is added to without further data.
SIMPLE_SHELVES = ("watchlist", "seen", "dismissed", "ignored")
