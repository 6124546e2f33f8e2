"""Counts the films that have each field."""

from typing import NamedTuple

from django.db.models import Count, Exists, OuterRef, Q

from catalog.models import Credit, Film


class FieldCoverage(NamedTuple):
    label: str
    film_count: int
    missing_count: int

    @property
    def present_count(self) -> int:
        return self.film_count - self.missing_count


def compute_field_coverage() -> list[FieldCoverage]:
    credits = Credit.objects.filter(film=OuterRef("pk"))
    missing_filters = {
        "Year": Q(year=None),
        "Genres": ~Exists(Film.genres.through.objects.filter(film=OuterRef("pk"))),
        "Directors": ~Exists(credits.filter(role=Credit.Role.DIRECTOR)),
        "Cast": ~Exists(credits.filter(role=Credit.Role.CAST)),
        "Runtime": Q(runtime=None),
        "Score": Q(score=None),
        "Language": Q(language=""),
        "Countries": Q(countries=[]),
        "Summary": Q(summary=""),
        "Poster": Q(poster=""),
        "IMDb id": Q(imdb_id=""),
    }
    aggregates = {
        f"missing_{index}": Count("id", filter=Q(condition))
        for index, condition in enumerate(missing_filters.values())
    }
    counts = Film.objects.aggregate(film_count=Count("id"), **aggregates)
    return [
        FieldCoverage(label, counts["film_count"], counts[alias])
        for label, alias in zip(missing_filters, aggregates, strict=True)
    ]
