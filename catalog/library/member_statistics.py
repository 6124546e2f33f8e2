"""Statistics of one member's watched films, for the taste page."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

import numpy as np
from django.contrib.postgres.aggregates import ArrayAgg
from django.db.models import Sum

from accounts.models import Rater
from accounts.time_zones import convert_to_date
from catalog.films.cache import cache_per_catalog_version
from catalog.films.statistics import ChartBar
from catalog.models import Film, Genre, Rating, Viewing
from catalog.models.library import HALF_STARS
from catalog.models.predicates import WATCHED_FILMS_SQL
from database.prepared import PreparedQuery

ACTIVITY_MONTH_COUNT = 12
POPULAR_FILM_COUNT = 200
MIN_FILMS_FOR_BREADTH = 5
# By the minimum ratio of the member's genre diversity to the whole site's, in descending order.
BREADTH_LABELS = {0.9: "Omnivorous", 0.75: "Wide", 0.55: "Selective", 0.0: "Narrow"}

_WATCHED_FILMS_QUERY = PreparedQuery(f"""
    SELECT film.id, year, runtime, stars
    FROM ({WATCHED_FILMS_SQL}) AS watched
    JOIN catalog_film AS film ON film.id = film_id AND status = 'published'
    WHERE rater_id = $1
""")


class WatchedFilm(NamedTuple):
    id: int
    year: int | None
    runtime: int | None
    stars: float  # 0 if not rated


@dataclass(frozen=True)
class ViewingBreadth:
    """How varied a member's watched films are. The attribute names are API fields."""

    verdict: str  # from `BREADTH_LABELS`
    genres: float  # the effective number of genres
    everyones_genres: float  # the same for all ratings on the site
    years: tuple[int, int] | None  # the 10th and 90th percentiles of the release year
    lesser_known: int  # the percentage outside the `POPULAR_FILM_COUNT` most rated films


class MemberStatistics:
    """Statistics of the published films that `rater` has watched. Properties are API fields."""

    def __init__(self, rater: Rater) -> None:
        self.rater = rater
        self.films = [WatchedFilm._make(row) for row in _WATCHED_FILMS_QUERY(rater.pk)]
        self.stars = [film.stars for film in self.films if film.stars]

    @property
    def mean(self) -> float | None:
        return fmean(self.stars) if self.stars else None

    @property
    def hours(self) -> int:
        return sum(film.runtime or 0 for film in self.films) // 60

    @cached_property
    def ratings(self) -> list[ChartBar]:
        counts = Counter(self.stars)
        return [ChartBar(f"{stars:g}", counts[stars]) for stars in HALF_STARS]

    @cached_property
    def genres(self) -> list[ChartBar]:
        films_by_id = {film.id: film for film in self.films}
        bars = []
        for genre, film_ids in _get_film_ids_by_genre().items():
            if watched_ids := film_ids.intersection(films_by_id):
                bars.append(_build_bar(genre, [films_by_id[film_id] for film_id in watched_ids]))
        return sorted(bars, key=lambda bar: (-bar.value, bar.label))

    @cached_property
    def decades(self) -> list[ChartBar]:
        films_by_decade = defaultdict(list)
        for film in self.films:
            if film.year:
                films_by_decade[film.year // 10 * 10].append(film)
        if not films_by_decade:
            return []
        decades = range(min(films_by_decade), max(films_by_decade) + 1, 10)
        return [_build_bar(f"{decade}s", films_by_decade[decade]) for decade in decades]

    @cached_property
    def activity(self) -> list[ChartBar]:
        """The number of films watched in each of the last `ACTIVITY_MONTH_COUNT` months."""
        today = self.rater.get_local_date()
        counts = self._count_films_by_month(date(today.year - 1, today.month, 1))
        current_index = today.year * 12 + today.month - 1
        bars = []
        for month_index in range(current_index - ACTIVITY_MONTH_COUNT + 1, current_index + 1):
            month = date(month_index // 12, month_index % 12 + 1, 1)
            bars.append(ChartBar(f"{month:%b}", counts[month]))
        return bars

    def _count_films_by_month(self, start: date) -> Counter[date]:
        """Count the films rated or watched since `start`, by the first day of each month."""
        # Converted here, because PostgreSQL may lack the member's time zone name.
        zone = self.rater.zone
        ratings = Rating.objects.filter(rater=self.rater, rated_at__date__gte=start)
        viewings = Viewing.objects.filter(rater=self.rater, watched_on__gte=start)
        film_dates = [
            (film_id, rated_at and convert_to_date(rated_at, zone))
            for film_id, rated_at in ratings.values_list("film", "rated_at")
        ]
        film_dates += viewings.values_list("film", "watched_on")
        published_ids = {film.id for film in self.films}
        film_months = {
            (film_id, day.replace(day=1))
            for film_id, day in film_dates
            if day and film_id in published_ids
        }
        return Counter(month for _, month in film_months)

    @cached_property
    def breadth(self) -> ViewingBreadth | None:
        if len(self.films) < MIN_FILMS_FOR_BREADTH or not self.genres:
            return None
        diversity = _compute_perplexity([bar.value for bar in self.genres])
        site_diversity = _get_site_genre_diversity()
        ratio = diversity / site_diversity
        popular_ids = _get_popular_film_ids()
        years = sorted(film.year for film in self.films if film.year)
        decile_size = len(years) // 10
        return ViewingBreadth(
            verdict=next(label for minimum, label in BREADTH_LABELS.items() if ratio >= minimum),
            genres=diversity,
            everyones_genres=site_diversity,
            years=(years[decile_size], years[-1 - decile_size]) if years else None,
            lesser_known=round(100 * fmean(film.id not in popular_ids for film in self.films)),
        )


def _build_bar(label: str, films: list[WatchedFilm]) -> ChartBar:
    stars = [film.stars for film in films if film.stars]
    return ChartBar(label, len(films), fmean(stars) if stars else None)


@cache_per_catalog_version()
def _get_film_ids_by_genre() -> dict[str, frozenset[int]]:
    rows = Genre.objects.annotate(film_ids=ArrayAgg("film")).values_list("name", "film_ids")
    return {name: frozenset(film_ids) for name, film_ids in rows}


@cache_per_catalog_version()
def _get_site_genre_diversity() -> float:
    # Add-one smoothing keeps the logarithm finite for a genre without ratings.
    genres = Genre.objects.annotate(smoothed_count=Sum("film__rating_count", default=0) + 1)
    return _compute_perplexity(list(genres.values_list("smoothed_count", flat=True)))


@cache_per_catalog_version()
def _get_popular_film_ids() -> set[int]:
    films = Film.objects.filter_published().filter(popularity__gt=0).order_by("-popularity")
    return set(films.values_list("id", flat=True)[:POPULAR_FILM_COUNT])


def _compute_perplexity(counts: list[int]) -> float:
    """Return the exponential of the entropy of `counts`: the effective number of categories."""
    probabilities = np.array(counts) / sum(counts)
    return float(np.exp(-probabilities @ np.log(probabilities)))
