"""The values offered for each filter. Only values that match a published film are offered."""

from dataclasses import dataclass

from django.db.models import CharField, Count, F, Func, Max, Min, OuterRef, Subquery
from django.db.models.functions import Coalesce, NullIf

from catalog.films.cache import cache_per_catalog_version
from catalog.models import Credit, Film, Genre, Tag
from catalog.models.films import FilmQuerySet
from policy.film_standing import SCORE_PER_STAR

RUNTIME_LIMITS = (90, 105, 120, 150)  # minutes
MIN_SCORES = (6, 6.5, 7, 7.5, 8, 8.5)  # out of 10
MAX_TAG_COUNT = 100
# The score elsewhere, or else the mean rating here on the same scale.
SCORE_OUT_OF_TEN = Coalesce(NullIf("score", 0.0), F("rating_mean") * SCORE_PER_STAR)


@dataclass(frozen=True)
class Facets:
    genres: list[str]
    countries: list[str]
    decades: list[int]
    years: list[int]
    min_scores: list[float]
    runtimes: list[int]
    languages: list[str]
    tags: list[str]
    has_people: bool


@cache_per_catalog_version()
def get_facets() -> Facets:
    films = Film.objects.filter_published()
    years = films.values_list("year", flat=True).distinct().order_by("-year")
    languages = films.exclude(language="").values_list("language", flat=True).distinct()
    return Facets(
        genres=_fetch_genre_names(films),
        countries=get_country_names(),
        decades=sorted({year // 10 * 10 for year in years if year}, reverse=True),
        years=[year for year in years if year],
        min_scores=_fetch_min_scores(films),
        runtimes=_fetch_runtime_limits(films),
        languages=sorted(languages),
        tags=_fetch_common_tag_names(),
        has_people=Credit.objects.exists(),
    )


@cache_per_catalog_version()
def get_country_names() -> list[str]:
    country = Func("countries", function="unnest", output_field=CharField())
    films = Film.objects.filter_published().annotate(country=country)
    return sorted(films.values_list("country", flat=True).distinct(), key=str.casefold)


def _fetch_genre_names(films: FilmQuerySet) -> list[str]:
    # A scalar subquery stops at the first film, whereas EXISTS is planned as a full join.
    first_film_id = Subquery(films.filter(genres=OuterRef("pk")).values("pk")[:1])
    genres = Genre.objects.alias(film_id=first_film_id).filter(film_id__isnull=False)
    return list(genres.values_list("name", flat=True))


def _fetch_min_scores(films: FilmQuerySet) -> list[float]:
    max_score = films.aggregate(max_score=Max(SCORE_OUT_OF_TEN))["max_score"] or 0
    return [min_score for min_score in MIN_SCORES if min_score <= max_score]


def _fetch_runtime_limits(films: FilmQuerySet) -> list[int]:
    min_runtime = films.aggregate(minutes=Min("runtime"))["minutes"]
    if min_runtime is None:
        return []
    return [limit for limit in RUNTIME_LIMITS if min_runtime <= limit]


def _fetch_common_tag_names() -> list[str]:
    tags = Tag.objects.filter(film__status=Film.Status.PUBLISHED).annotate(film_count=Count("*"))
    names = tags.order_by("-film_count", "name").values_list("name", flat=True)
    return sorted(names[:MAX_TAG_COUNT], key=str.casefold)
