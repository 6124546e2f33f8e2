"""Queries for credited people. A person without a published film is not shown."""

from typing import NamedTuple

from django.contrib.postgres.aggregates import ArrayAgg
from django.db.models import Avg, Count, Max, Min, Q
from django.db.models.fields.json import KT
from django.http import Http404

from accounts.models import Rater
from catalog.models import Film, Person
from catalog.models.films import FilmQuerySet


class Career(NamedTuple):
    film_count: int
    first_year: int | None
    last_year: int | None
    mean_rating: float | None
    mean_score: float | None  # elsewhere, out of 10
    score_source: str | None  # None unless every score has the same source


class RatingSummary(NamedTuple):
    film_count: int
    mean_rating: float | None


class PersonProfile(NamedTuple):
    person: Person
    roles: list[str]
    career: Career
    viewer_ratings: RatingSummary | None  # None for a visitor


def get_person_films_or_404(person: Person) -> FilmQuerySet:
    """Return the published films that credit `person`. Raise Http404 if there are none."""
    films = Film.objects.filter_published().filter(pk__in=person.credits.values("film"))
    if not films.exists():
        raise Http404
    return films


def get_person_profile(person: Person, films: FilmQuerySet, viewer: Rater | None) -> PersonProfile:
    """Summarize `films`, which credit `person`, and the ratings that `viewer` gave them."""
    has_score = Q(score__gt=0)
    career = films.aggregate(
        film_count=Count("*"),
        first_year=Min("year"),
        last_year=Max("year"),
        mean_rating=Avg("rating_mean"),
        mean_score=Avg("score", filter=has_score),
        score_sources=ArrayAgg(KT("field_sources__score"), distinct=True, filter=has_score),
    )
    score_sources = career.pop("score_sources") or []
    career["score_source"] = score_sources[0] if len(score_sources) == 1 else None
    roles = set(person.credits.filter(film__in=films).values_list("role", flat=True))
    viewer_ratings = _summarize_ratings(films, viewer) if viewer else None
    return PersonProfile(person, sorted(roles), Career(**career), viewer_ratings)


def _summarize_ratings(films: FilmQuerySet, rater: Rater) -> RatingSummary:
    rated_films = films.filter(rating__rater=rater)
    summary = rated_films.aggregate(film_count=Count("*"), mean_rating=Avg("rating__stars"))
    return RatingSummary(**summary)
