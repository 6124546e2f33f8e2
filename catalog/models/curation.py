"""Models that record editorial decisions: collections, film merges and deletions."""

from django.db import models
from django.urls import reverse

from catalog.models.films import MAX_TITLE_LENGTH, Film


class Collection(models.Model):
    """An ordered list of films chosen by editors, shown as a home page row while pinned."""

    title = models.CharField(max_length=100)
    note = models.CharField(max_length=200, blank=True, help_text="One line beside the title.")
    is_pinned = models.BooleanField(
        "pinned",
        default=True,
        help_text="As a row on everyone's home page. Otherwise it is a draft.",
    )
    position = models.SmallIntegerField(default=0, help_text="Lower numbers come first.")

    class Meta:
        ordering = ["position", "id"]
        verbose_name = "curated row"

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("collection", args=[self.pk])


class CollectionEntry(models.Model):
    collection = models.ForeignKey(Collection, models.CASCADE, related_name="entries")
    film = models.ForeignKey(Film, models.CASCADE)
    position = models.SmallIntegerField(default=0, help_text="Lower numbers come first.")

    class Meta:
        ordering = ["position", "id"]
        verbose_name = "film"
        constraints = [models.UniqueConstraint(fields=["collection", "film"], name="curated_once")]

    def __str__(self) -> str:
        return str(self.film)


class MergedFilm(models.Model):
    """A deleted duplicate. Its URLs and external ids now resolve to `film`."""

    former_id = models.BigIntegerField(unique=True)
    imdb_id = models.CharField(max_length=12, blank=True, db_index=True)
    tmdb_id = models.PositiveIntegerField(null=True, db_index=True)
    wikidata_id = models.CharField(max_length=12, blank=True, db_index=True)
    film = models.ForeignKey(Film, models.CASCADE, related_name="merged")

    def __str__(self) -> str:
        return f"film {self.former_id}"


class DeletedFilm(models.Model):
    """A film that an admin deleted, which no source may create again."""

    title = models.CharField(max_length=MAX_TITLE_LENGTH)
    year = models.PositiveSmallIntegerField(null=True)
    imdb_id = models.CharField(max_length=12, blank=True)
    tmdb_id = models.PositiveIntegerField(null=True)
    wikidata_id = models.CharField(max_length=12, blank=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.title
