"""Films and the people, genres and tags attached to them."""

from functools import cached_property
from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.core.validators import (
    FileExtensionValidator,
    MaxValueValidator,
    MinValueValidator,
    RegexValidator,
)
from django.db import models
from django.db.models import Case, F, Func, Q, When
from django.db.models.expressions import RawSQL
from django.db.models.functions import Coalesce
from django.urls import reverse

from accounts.models import Dataset, Rater
from catalog import titles
from catalog.models.predicates import build_interacted_films_sql
from database.prepared import PreparedQuery
from policy.film_standing import compute_popularity, compute_quality

MAX_TITLE_LENGTH = 500
# `titles.build_match_key` of a person's name, which is the first key of `search_text`.
PERSON_MATCH_KEY_SQL = "btrim(split_part(search_text, '|', 2))"
_validate_wikidata_id = RegexValidator(r"^Q[1-9]\d*\Z", "A Wikidata id looks like Q83495.")
# How well known a film is elsewhere. The cubic is a rule of thumb, not a fitted curve:
# 10 sitelinks count as 3,000 votes, and 70 as a million.
_ESTIMATED_VOTES = Coalesce(
    "votes",
    3 * F("sitelink_count") * F("sitelink_count") * F("sitelink_count"),
    0,
    output_field=models.IntegerField(),
)
_RATING_SUM = F("rating_count") * Coalesce("rating_mean", 0.0)


def _build_search_index(name: str, fastupdate: bool = False) -> GinIndex:
    # With `fastupdate`, inserts are several times faster, but searches are slow after each bulk
    # change until `bulk.analyze_tables` or the next vacuum.
    return GinIndex(
        fields=["search_text"], opclasses=["gin_trgm_ops"], fastupdate=fastupdate, name=name
    )


def _build_unique_id_constraint(field: str, name: str, message: str) -> models.UniqueConstraint:
    return models.UniqueConstraint(
        fields=[field], condition=~Q(**{field: ""}), name=name, violation_error_message=message
    )


class NamedModel(models.Model):
    name = models.CharField(max_length=100, unique=True)

    class Meta:
        abstract = True
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Genre(NamedModel):
    pass


class Tag(NamedModel):
    pass


class Person(models.Model):
    name = models.CharField(max_length=200)
    imdb_id = models.CharField(
        "IMDb id",
        max_length=12,
        blank=True,
        validators=[RegexValidator(r"^nm\d{7,10}\Z", "An IMDb id looks like nm0000206.")],
    )
    wikidata_id = models.CharField(
        "Wikidata id", max_length=12, blank=True, validators=[_validate_wikidata_id]
    )
    # The outside source that created the person and may correct `name`, until an admin edits it.
    source = models.CharField(max_length=20, blank=True, editable=False)
    search_text = models.TextField(editable=False)

    class Meta:
        ordering = ["name"]
        verbose_name_plural = "people"
        constraints = [
            _build_unique_id_constraint(
                "imdb_id", "one_person_per_imdb_id", "Another person has this IMDb id."
            ),
            _build_unique_id_constraint(
                "wikidata_id", "one_person_per_wikidata_id", "Another person has this Wikidata id."
            ),
        ]
        indexes = [
            _build_search_index("person_search", fastupdate=True),
            models.Index(
                Func(template=PERSON_MATCH_KEY_SQL, output_field=models.TextField()),
                name="person_by_match_key",
            ),
        ]

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.update_derived_fields()
        super().save(*args, **kwargs)

    def get_absolute_url(self) -> str:
        return reverse("person", args=[self.pk])

    def update_derived_fields(self) -> None:
        self.search_text = titles.build_search_text([self.name])


class FilmQuerySet(models.QuerySet["Film"]):
    def filter_published(self) -> FilmQuerySet:
        return self.filter(status=Film.Status.PUBLISHED)

    def exclude_interacted(self, rater: Rater | None) -> FilmQuerySet:
        """Exclude the films that `rater` has rated, watched or dismissed."""
        if rater is None:
            return self
        # NOT IN hashes the ids once, whereas NOT EXISTS would look them up for each film.
        return self.exclude(pk__in=RawSQL(build_interacted_films_sql("%s"), [rater.pk]))


class Film(models.Model):
    class Status(models.TextChoices):
        PUBLISHED = "published"
        HIDDEN = "hidden"

    class Kind(models.TextChoices):
        FILM = "film"
        SERIES = "series"

    title = models.CharField(max_length=MAX_TITLE_LENGTH)
    other_titles = ArrayField(
        models.CharField(max_length=MAX_TITLE_LENGTH), default=list, blank=True
    )
    year = models.PositiveSmallIntegerField(
        null=True, blank=True, validators=[MinValueValidator(1800), MaxValueValidator(2999)]
    )
    release_date = models.DateField(null=True, blank=True, help_text="Of the first release.")
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.FILM)
    series = models.CharField(
        max_length=200,
        blank=True,
        help_text="The same for each film of a franchise, where their titles do not show it.",
    )
    genres = models.ManyToManyField(Genre, blank=True)
    tags = models.ManyToManyField(Tag, blank=True)
    runtime = models.PositiveSmallIntegerField(null=True, blank=True, help_text="In minutes.")
    summary = models.TextField(blank=True)
    language = models.CharField(max_length=100, blank=True)
    countries = ArrayField(models.CharField(max_length=100), default=list, blank=True)
    poster = models.ImageField(
        upload_to="posters",
        blank=True,
        validators=[FileExtensionValidator(["jpg", "jpeg", "png", "webp"])],
    )
    imdb_id = models.CharField(
        "IMDb id",
        max_length=12,
        blank=True,
        validators=[RegexValidator(r"^tt\d{7,10}\Z", "An IMDb id looks like tt0133093.")],
    )
    tmdb_id = models.PositiveIntegerField("TMDB id", null=True, blank=True)
    wikidata_id = models.CharField(
        "Wikidata id", max_length=12, blank=True, validators=[_validate_wikidata_id]
    )
    wikipedia_title = models.CharField(
        "Wikipedia title", max_length=255, blank=True, help_text="Of the English article."
    )
    votes = models.PositiveIntegerField(
        null=True, blank=True, help_text="The number of people who scored it elsewhere."
    )
    score = models.FloatField(
        null=True,
        blank=True,
        validators=[MinValueValidator(0), MaxValueValidator(10)],
        help_text="Their mean score, out of 10.",
    )
    sitelink_count = models.PositiveSmallIntegerField(
        null=True,
        blank=True,
        validators=[MaxValueValidator(800)],
        help_text="The number of Wikimedia sites with a page about it.",
    )
    estimated_votes = models.GeneratedField(
        expression=_ESTIMATED_VOTES, output_field=models.IntegerField(), db_persist=True
    )
    status = models.CharField(max_length=10, choices=Status, default=Status.PUBLISHED)
    added_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True, db_index=True)

    # Provenance, maintained by `catalog.films.writing`.
    field_sources = models.JSONField(default=dict, editable=False)  # field name -> source name
    other_title_sources = models.JSONField(default=dict, editable=False)  # title -> source name
    # The outside sources that keep the film in the catalog. Empty if none of them created it.
    listed_by = ArrayField(models.CharField(max_length=20), default=list, editable=False)
    # A dataset's stale id that a source has corrected. It still identifies the film.
    former_imdb_id = models.CharField(max_length=12, blank=True, editable=False)

    # Derived from the titles: the embedded PostgreSQL has no ICU for normalization or collation.
    sort_key = models.CharField(max_length=MAX_TITLE_LENGTH, editable=False, db_collation="C")
    search_text = models.TextField(editable=False)

    # Derived from the ratings by `catalog.films.statistics`.
    rating_count = models.PositiveIntegerField("ratings", default=0, editable=False)
    rating_mean = models.FloatField(null=True, editable=False)
    rating_histogram = ArrayField(models.IntegerField(), default=list, editable=False)
    recent_like_count = models.PositiveIntegerField(null=True, editable=False)  # NULL until counted
    # The number of films whose histograms were summed into this one since it was last counted.
    merged_histogram_count = models.PositiveIntegerField(db_default=1, default=1, editable=False)
    bayesian_mean = models.FloatField(default=0, editable=False)

    # Defined in `policy.film_standing`. A generated column cannot read `estimated_votes`.
    popularity = models.GeneratedField(
        expression=compute_popularity(F("rating_count"), _ESTIMATED_VOTES),
        output_field=models.FloatField(),
        db_persist=True,
    )
    quality = models.GeneratedField(
        expression=Case(
            When(
                score__gt=0,
                then=compute_quality(_RATING_SUM, F("rating_count"), F("score"), _ESTIMATED_VOTES),
            ),
            default="bayesian_mean",
        ),
        output_field=models.FloatField(),
        db_persist=True,
    )

    objects = FilmQuerySet.as_manager()

    class Meta:
        constraints = [
            _build_unique_id_constraint(
                "imdb_id", "one_film_per_imdb_id", "Another film has this IMDb id."
            )
        ]
        indexes = [
            _build_search_index("film_search"),
            models.Index(fields=["sort_key", "id"], name="film_by_title"),
            models.Index(fields=["-popularity", "id"], name="film_by_popularity"),
            models.Index(fields=["-quality", "id"], name="film_by_quality"),
            models.Index(Coalesce(F("year"), 0).desc(), name="film_by_year"),
            models.Index(fields=["id"], condition=~Q(status="published"), name="film_unpublished"),
            models.Index(fields=["tmdb_id"], name="film_by_tmdb_id"),
            models.Index(fields=["wikidata_id"], name="film_by_wikidata_id"),
            models.Index(fields=["former_imdb_id"], name="film_by_former_imdb_id"),
            models.Index(fields=["poster"], name="film_by_poster"),
        ]

    def __str__(self) -> str:
        return titles.format_title_with_year(self.title, self.year)

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.update_derived_fields()
        super().save(*args, **kwargs)

    def get_absolute_url(self) -> str:
        return reverse("film", args=[self.pk])

    @cached_property
    def people(self) -> dict[str, list[Person]]:
        """The credited people by role, in billing order."""
        people_by_role: dict[str, list[Person]] = {role: [] for role in Credit.Role.values}
        for role, person_id, name in _fetch_credit_rows(self.pk):
            people_by_role[role].append(Person(person_id, name))
        return people_by_role

    @cached_property
    def tag_names(self) -> list[str]:
        return [name for (name,) in _fetch_tag_rows(self.pk)]

    def update_derived_fields(self) -> None:
        vars(self).update(self.build_derived_fields(self.title, self.other_titles))

    @staticmethod
    def build_derived_fields(title: str, other_titles: list[str]) -> dict[str, str]:
        return {
            "sort_key": titles.build_sort_key(title)[:MAX_TITLE_LENGTH],
            "search_text": titles.build_search_text([title, *other_titles]),
        }


class Credit(models.Model):
    class Role(models.TextChoices):
        DIRECTOR = "director"
        WRITER = "writer"
        CAST = "cast"

    # `credited_once` serves as its index.
    film = models.ForeignKey(Film, models.CASCADE, related_name="credits", db_index=False)
    person = models.ForeignKey(Person, models.CASCADE, related_name="credits")
    role = models.CharField(max_length=10, choices=Role)
    billing = models.PositiveSmallIntegerField(default=0, help_text="Lower numbers come first.")

    class Meta:
        ordering = ["billing", "id"]
        constraints = [
            models.UniqueConstraint(fields=["film", "person", "role"], name="credited_once")
        ]

    def __str__(self) -> str:
        return f"{self.person}, {self.role}"


@PreparedQuery
def _fetch_credit_rows(film_id: Any) -> Any:
    return Credit.objects.filter(film=film_id).values_list("role", "person", "person__name")


@PreparedQuery
def _fetch_tag_rows(film_id: Any) -> Any:
    return Tag.objects.filter(film=film_id).values_list("name")


class DatasetFilm(models.Model):
    """Maps a dataset's own film id to a film in the catalog."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="films")
    source_id = models.CharField(max_length=100)
    source_title = models.TextField(help_text="With its year, as the dataset listed it.")
    film = models.ForeignKey(Film, models.CASCADE, related_name="sources")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["dataset", "source_id"], name="one_film_per_source_id")
        ]

    def __str__(self) -> str:
        return f"{self.dataset} {self.source_id}"
