"""The statistics on the admin's dashboard.

The queries scan whole tables, so a job runs them and the page shows the stored result. They read
the ratings, because a film's public statistics omit some. Counts of ratings are exact. In a figure
that depends on stars or demographics, the members' part comes from `publish_sum`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from django.core.cache import cache
from django.db import connection
from django.utils import timezone

from accounts.models import get_current_year
from catalog.films.published_sums import publish_sum
from catalog.models import Genre
from catalog.models.library import HALF_STARS
from jobs.progress import ProgressTracker
from policy.rating_statistics import MIN_RATER_COUNT
from recommender.engine.data.features import AGE_BAND_STARTS

ACTIVITY_WINDOW = timedelta(days=30)
# The cache entry outlives an upgrade. Change this key if the shape of its value changes.
_CACHE_KEY = "census"
_AGE_LABELS = [f"Under {AGE_BAND_STARTS[0]}", *(f"{age}+" for age in AGE_BAND_STARTS)]

type _Rows = list[tuple[Any, ...]]

_COUNT_QUERIES = {
    "totals": """
        SELECT label, total FROM (VALUES
            (1, 'Films', (SELECT count(*) FROM catalog_film WHERE status = 'published')),
            (2, 'Members', (SELECT count(*) FROM accounts_member WHERE is_active)),
            (3, 'Active in 30 days', (
                SELECT count(DISTINCT rater_id) FROM catalog_librarychange
                JOIN accounts_rater AS rater ON rater.id = rater_id
                JOIN accounts_member AS member ON member.id = member_id AND is_active
                WHERE made_at > %(since)s
            )),
            (4, 'Ratings by members', (
                SELECT count(*) FROM catalog_rating
                JOIN accounts_rater AS rater ON rater.id = rater_id WHERE member_id IS NOT NULL
            )),
            (5, 'Ratings in all', (SELECT count(*) FROM catalog_rating))
        ) AS totals (sort_order, label, total) ORDER BY sort_order
    """,
    "months": """
        SELECT to_char(month, 'Mon'), coalesce(ratings, 0)
        FROM generate_series(
            date_trunc('month', now()) - interval '11 months', now(), interval '1 month'
        ) AS month
        LEFT JOIN (
            SELECT date_trunc('month', rated_at) AS month, count(*) AS ratings FROM catalog_rating
            JOIN accounts_rater AS rater ON rater.id = rater_id WHERE member_id IS NOT NULL
            GROUP BY 1
        ) AS counted USING (month) ORDER BY month
    """,
    "years": """
        WITH counted AS (
            SELECT date_part('year', rated_at)::int AS year, count(*) AS ratings
            FROM catalog_rating GROUP BY 1
        )
        SELECT '''' || right(year::text, 2), coalesce(ratings, 0)
        FROM generate_series(
            (SELECT greatest(min(year), max(year) - 39) FROM counted),
            (SELECT max(year) FROM counted)
        ) AS year LEFT JOIN counted USING (year) ORDER BY year
    """,
    "tail": """
        SELECT decile * 10 || '%%', coalesce(sum(ratings), 0)::bigint FROM (
            SELECT ratings, ntile(10) OVER (ORDER BY ratings DESC NULLS LAST) AS decile,
                count(*) OVER () AS film_count
            FROM catalog_film
            LEFT JOIN (
                SELECT film_id, count(*) AS ratings FROM catalog_rating GROUP BY 1
            ) AS counted ON film_id = id
            WHERE status = 'published'
        ) AS ranked WHERE film_count >= 10 GROUP BY decile ORDER BY decile
    """,
}

# The remaining queries return (group key, contributor, *vector), for `_fetch_groups`. The
# contributor is a member's rater id, or NULL for all the datasets together.
_CONTRIBUTOR_SQL = "CASE WHEN member_id IS NOT NULL THEN rater.id END AS contributor"
_HALF_STAR_COUNTS_SQL = ", ".join(
    f"coalesce(sum(ratings) FILTER (WHERE stars = {stars}), 0)" for stars in HALF_STARS
)
_SPREAD_SQL = f"""
    SELECT 'all', contributor, {_HALF_STAR_COUNTS_SQL} FROM (
        SELECT {_CONTRIBUTOR_SQL}, stars, count(*) AS ratings
        FROM catalog_rating JOIN accounts_rater AS rater ON rater.id = rater_id GROUP BY 1, 2
    ) AS counted GROUP BY contributor
"""
_GENRES_SQL = f"""
    SELECT genre_id, contributor, sum(ratings), sum(star_sum) FROM (
        SELECT film_id, {_CONTRIBUTOR_SQL}, count(*) AS ratings, sum(stars) AS star_sum
        FROM catalog_rating JOIN accounts_rater AS rater ON rater.id = rater_id GROUP BY 1, 2
    ) AS counted
    JOIN catalog_film_genres USING (film_id)
    JOIN catalog_film AS film ON film.id = film_id AND status = 'published'
    GROUP BY 1, 2
"""
# A film counts once for each member and kind of row. A click implies an impression.
_ROWS_SQL = """
    SELECT row_kind, impression.rater_id, count(stars), coalesce(sum(stars), 0),
        count(*), count(*) FILTER (WHERE is_clicked)
    FROM recommender_impression AS impression
    CROSS JOIN LATERAL (
        SELECT key AS row_kind, min(value::timestamptz) AS seen_at, bool_or(is_click) AS is_clicked
        FROM (
            SELECT *, false AS is_click FROM jsonb_each_text(shown_at_by_row)
            UNION ALL SELECT *, true FROM jsonb_each_text(clicked_at_by_row)
        ) AS event WHERE value::timestamptz > %(since)s GROUP BY key
    ) AS row_impression
    LEFT JOIN catalog_rating AS rating ON rated_at > seen_at
        AND (rating.rater_id, rating.film_id) = (impression.rater_id, impression.film_id)
    GROUP BY 1, 2
"""
_AGE_LABEL_SQL = """
    (%(age_labels)s)[1 + width_bucket(coalesce(%(year)s - birth_year, stated_age), %(age_bands)s)]
"""


class _Group(NamedTuple):
    """The vectors that the datasets and each member contribute to one figure."""

    key: Any
    dataset_vector: np.ndarray
    vectors_by_rater: dict[int, list[float]]

    def compute_exact_sum(self) -> list[int]:
        """Return the sum as integers. Only its counts of ratings and impressions may be shown."""
        vectors: list[Any] = [self.dataset_vector, *self.vectors_by_rater.values()]
        return np.sum(vectors, axis=0).astype(int).tolist()

    def publish_sum(self, name: str, length: int) -> list[float]:
        """Return the sum of the first `length` elements, with the members' part as published."""
        vectors = {rater_id: vector[:length] for rater_id, vector in self.vectors_by_rater.items()}
        member_sum = publish_sum(f"{name} {self.key}", vectors)
        return (self.dataset_vector[:length] + (member_sum or 0)).tolist()

    def publish_mean(self, name: str) -> float | None:
        """Return the mean of vectors that start with [rating count, star sum]; None if empty."""
        rating_count, star_sum = self.publish_sum(name, 2)
        return star_sum / rating_count if rating_count else None


def refresh_site_statistics(progress: ProgressTracker) -> None:
    """Compute each figure, and store its rows in the cache without an expiry time."""
    computations: dict[str, Callable[[], _Rows]] = {
        **{name: partial(_fetch_rows, sql) for name, sql in _COUNT_QUERIES.items()},
        "spread": _compute_spread,
        "genres": _compute_genres,
        "ages": _compute_ages,
        "genders": partial(_count_raters, "gender", "initcap(gender)"),
        "occupations": partial(_count_raters, "occupation", "initcap(occupation)"),
        "rows": _compute_row_performance,
    }
    statistics: dict[str, Any] = {"taken_at": timezone.now()}
    for name in progress("Counting", list(computations)):
        statistics[name] = computations[name]()
    cache.set(_CACHE_KEY, statistics, timeout=None)


def get_site_statistics() -> dict[str, Any] | None:
    """Return the stored rows of each figure, and `taken_at`; None before the first run."""
    statistics: dict[str, Any] | None = cache.get(_CACHE_KEY)
    return statistics


def _compute_spread() -> _Rows:
    """Return (stars, rating count) for each half star."""
    counts = [0.0] * len(HALF_STARS)
    if group := next(_fetch_groups(_SPREAD_SQL), None):
        counts = group.publish_sum("spread", len(HALF_STARS))
    return [(f"{stars:g}", int(count)) for stars, count in zip(HALF_STARS, counts, strict=True)]


def _compute_genres() -> _Rows:
    """Return (name, rating count, mean rating) for each genre, most rated first."""
    names_by_id = dict(Genre.objects.values_list("id", "name"))
    return _sort_by_count(
        (names_by_id[group.key], group.compute_exact_sum()[0], group.publish_mean("genre"))
        for group in _fetch_groups(_GENRES_SQL)
        if group.key in names_by_id
    )


def _compute_row_performance() -> _Rows:
    """Return (kind, impressions, clicks, later ratings, their mean) for each kind of row."""
    rows = []
    for group in _fetch_groups(_ROWS_SQL):
        rating_count, _, impression_count, click_count = group.compute_exact_sum()
        mean_rating = group.publish_mean("row")
        rows.append((group.key, impression_count, click_count, rating_count, mean_rating))
    return _sort_by_count(rows)


def _compute_ages() -> _Rows:
    return sorted(_count_raters("age", _AGE_LABEL_SQL), key=lambda row: _AGE_LABELS.index(row[0]))


def _count_raters(name: str, label_sql: str) -> _Rows:
    """Return (label, rater count) by `label_sql`, omitting groups below `MIN_RATER_COUNT`."""
    groups = _fetch_groups(f"""
        SELECT {label_sql}, {_CONTRIBUTOR_SQL}, count(*) FROM accounts_rater AS rater
        WHERE {label_sql} <> '' GROUP BY 1, 2
    """)
    rows = [(group.key, int(group.publish_sum(name, 1)[0])) for group in groups]
    return _sort_by_count(row for row in rows if row[1] >= MIN_RATER_COUNT)


def _sort_by_count(rows: Iterable[tuple[Any, ...]]) -> _Rows:
    """Sort `rows` of (label, count, ...) by descending count, then by label."""
    return sorted(rows, key=lambda row: (-row[1], row[0]))


def _fetch_groups(sql: str) -> Iterator[_Group]:
    vectors_by_key: dict[Any, dict[Any, list[float]]] = defaultdict(dict)
    for key, contributor, *vector in _fetch_rows(sql):
        vectors_by_key[key][contributor] = list(map(float, vector))
    for key, vectors in vectors_by_key.items():
        zero_vector = np.zeros(len(next(iter(vectors.values()))))
        yield _Group(key, np.array(vectors.pop(None, zero_vector)), vectors)


def _fetch_rows(sql: str) -> _Rows:
    parameters: dict[str, Any] = {
        "since": timezone.now() - ACTIVITY_WINDOW,
        "year": get_current_year(),
        "age_bands": list(AGE_BAND_STARTS),
        "age_labels": _AGE_LABELS,
    }
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return cursor.fetchall()
