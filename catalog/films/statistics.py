"""The published rating statistics of each film. Pages, the API and models read no others.

A film's count, mean, like counts and Bayesian mean change only together with its histogram, under
the rule in `policy.publication`. A figure with its own schedule could be subtracted from the rest.
"""

from decimal import Decimal
from typing import NamedTuple

import numpy as np
from django.db import connection, transaction
from django.db.models import F, FloatField
from django.db.models.functions import Coalesce
from django.utils import timezone

from catalog.films.interactions import RATED, InteractionColumns
from catalog.films.published_ratings import replace_published_ratings
from catalog.models import Film
from catalog.models.library import HALF_STARS
from database.bulk import copy_query_to_arrays
from database.locks import AdvisoryLock
from policy.publication import is_update_publishable
from policy.rating_statistics import MIN_LIKED_STARS, MIN_RATER_COUNT, compute_bayesian_mean
from policy.trending_window import build_recent_mask, is_stale

# Hold this lock while updating many films, because two such updates could deadlock.
BULK_FILM_UPDATE_LOCK = AdvisoryLock("updating films")

_UNPUBLISHED = -1  # stands for NULL in `Film.recent_like_count`
_UPDATE_FILMS_SQL = """
    UPDATE catalog_film
    SET rating_count = count, rating_mean = nullif(mean, 0), rating_histogram = histogram::int4[],
        recent_like_count = recent_likes, merged_histogram_count = merged_count
    FROM unnest(%s::int8[], %s::int4[], %s::float8[], %s::text[], %s::int4[], %s::int4[])
        AS updated (film_id, count, mean, histogram, recent_likes, merged_count)
    WHERE id = film_id
"""
# Rounded, so that most updates leave the Bayesian means of other films unchanged.
_SITE_MEAN_SQL = """
    SELECT round((sum(rating_count * rating_mean) / nullif(sum(rating_count), 0))::numeric, 2)
    FROM catalog_film
"""


class ChartBar(NamedTuple):
    label: str
    value: int
    mean: float | None = None  # the mean of the ratings that the bar counts


class FilmStatistics(NamedTuple):
    """Parallel arrays with one element per film."""

    film_ids: np.ndarray  # ascending
    histograms: np.ndarray  # shape (film, half star); all 0 for a film with too few ratings
    recent_like_counts: np.ndarray
    merged_histogram_counts: np.ndarray

    @property
    def rating_counts(self) -> np.ndarray:
        return self.histograms.sum(axis=1)

    @property
    def rating_sums(self) -> np.ndarray:
        return self.histograms @ HALF_STARS

    @property
    def like_counts(self) -> np.ndarray:
        return _count_likes(self.histograms)

    def select_films(self, key: np.ndarray) -> FilmStatistics:
        """Return a copy with the films in `key`, which is a mask or an array of indexes."""
        return FilmStatistics(*(array[key] for array in self))


def get_rating_histogram(film: Film) -> list[ChartBar]:
    """Return one bar per half star, or no bars if `film` has too few ratings."""
    counts = zip(HALF_STARS, film.rating_histogram, strict=False)
    return [ChartBar(f"{stars:g}", count) for stars, count in counts]


def update_rating_statistics(interactions: InteractionColumns) -> FilmStatistics:
    """Publish what may be published of `interactions`, and return every film's statistics.

    Hold `BULK_FILM_UPDATE_LOCK` from before `interactions` is loaded, or stale ratings could
    overwrite newer statistics. This is a batch operation, so that saving a rating never waits for
    a lock on the film's row.
    """
    with BULK_FILM_UPDATE_LOCK.hold_exclusive(), transaction.atomic():
        published = _load_statistics()
        updated = _compute_next_statistics(published, interactions)
        is_rated = updated.rating_counts > 0
        has_new_histogram = (updated.histograms != published.histograms).any(axis=1)
        # After an upgrade, a film has a histogram but no other published state.
        has_new_histogram |= (published.recent_like_counts == _UNPUBLISHED) & is_rated
        has_new_likes = updated.recent_like_counts != published.recent_like_counts.clip(min=0)
        _save_statistics(updated.select_films(has_new_histogram | has_new_likes))
        is_counted = np.isin(interactions["film"], updated.film_ids[is_rated])
        is_counted &= interactions["type"] == RATED
        replace_published_ratings(updated.film_ids[has_new_histogram], interactions, is_counted)
    return updated


def merge_rating_statistics(duplicate_id: int, survivor_id: int) -> None:
    """Add the published statistics of `duplicate_id` to those of `survivor_id`.

    Recounting would disclose the pending changes of both films. Hold `BULK_FILM_UPDATE_LOCK` from
    before the first rating is moved, so that no partial merge is published.
    """
    both = _load_statistics([duplicate_id, survivor_id])
    both = both.select_films(both.rating_counts > 0)
    if duplicate_id in both.film_ids:
        merged = FilmStatistics(
            film_ids=np.array([survivor_id]),
            histograms=both.histograms.sum(axis=0, keepdims=True),
            recent_like_counts=both.recent_like_counts.clip(min=0).sum(keepdims=True),
            merged_histogram_counts=both.merged_histogram_counts.sum(keepdims=True),
        )
        _save_statistics(merged)


def _compute_next_statistics(
    published: FilmStatistics, interactions: InteractionColumns
) -> FilmStatistics:
    is_rating = interactions["type"] == RATED
    is_recent = build_recent_mask(interactions["timestamp"], _get_dataset_ids(interactions))
    is_recent &= ~is_stale(interactions["timestamp"], timezone.now().timestamp())
    histograms = _compute_histograms(interactions, is_rating, published.film_ids)
    recent_histograms = _compute_histograms(interactions, is_rating & is_recent, published.film_ids)

    is_due = is_update_publishable(
        published.histograms, histograms, published.merged_histogram_counts
    )
    histograms[histograms.sum(axis=1) < MIN_RATER_COUNT] = 0
    histograms[~is_due] = published.histograms[~is_due]

    # Between updates, likes leave the window. The number of recent ratings is an upper bound on
    # those that remain, and does not depend on any rating's value.
    upper_bounds = recent_histograms.sum(axis=1)
    recent_likes = published.recent_like_counts
    is_bound_due = is_update_publishable(
        recent_likes[:, None], upper_bounds[:, None], published.merged_histogram_counts
    )
    has_aged = (upper_bounds < recent_likes) & (is_bound_due | (upper_bounds == 0))
    recent_likes = np.select(
        [is_due | (recent_likes == _UNPUBLISHED), has_aged],
        [_count_likes(recent_histograms), upper_bounds],
        recent_likes,
    )
    recent_likes[(recent_likes < MIN_RATER_COUNT) | ~histograms.any(axis=1)] = 0
    merged_counts = np.where(is_due, 1, published.merged_histogram_counts)
    return FilmStatistics(published.film_ids, histograms, recent_likes, merged_counts)


def _get_dataset_ids(interactions: InteractionColumns) -> np.ndarray:
    """Return the dataset of each interaction's rater, or 0 for a member."""
    raters = copy_query_to_arrays(
        "SELECT id, dataset_id FROM accounts_rater WHERE dataset_id IS NOT NULL",
        [],
        id=np.int64,
        dataset_id=np.int64,
    )
    max_id = max(raters["id"].max(initial=0), interactions["rater"].max(initial=0))
    dataset_ids_by_rater = np.zeros(max_id + 1, np.int32)
    dataset_ids_by_rater[raters["id"]] = raters["dataset_id"]
    return dataset_ids_by_rater[interactions["rater"]]


def _compute_histograms(
    interactions: InteractionColumns, mask: np.ndarray, film_ids: np.ndarray
) -> np.ndarray:
    """Return the counts of the ratings in `mask`, with shape (`film_ids`, half star)."""
    bin_count = len(HALF_STARS)
    row_count = max(interactions["film"].max(initial=0), film_ids.max(initial=0)) + 1
    bin_indexes = (2 * interactions["stars"][mask]).astype(int) - 1
    flat_indexes = interactions["film"][mask] * bin_count + bin_indexes
    counts = np.bincount(flat_indexes, minlength=row_count * bin_count)
    return counts.reshape(-1, bin_count)[film_ids]


def _count_likes(histograms: np.ndarray) -> np.ndarray:
    return histograms[:, HALF_STARS.index(MIN_LIKED_STARS) :].sum(axis=1)


def _load_statistics(film_ids: list[int] | None = None) -> FilmStatistics:
    """Return the stored statistics of `film_ids`, or of all films."""
    films = Film.objects.all() if film_ids is None else Film.objects.filter(pk__in=film_ids)
    rows = films.order_by("id").values_list(
        "id",
        Coalesce("recent_like_count", _UNPUBLISHED),
        "merged_histogram_count",
        "rating_histogram",
    )
    empty_histogram = [0] * len(HALF_STARS)
    table = np.array(
        [[*scalars, *(histogram or empty_histogram)] for *scalars, histogram in rows], np.int64
    ).reshape(-1, 3 + len(HALF_STARS))
    return FilmStatistics(table[:, 0], table[:, 3:], table[:, 1], table[:, 2])


def _save_statistics(statistics: FilmStatistics) -> None:
    counts = statistics.rating_counts
    # unnest() would flatten a two-dimensional array, so each histogram is sent as an array literal.
    literals = [
        "{" + ",".join(map(str, histogram if any(histogram) else [])) + "}"
        for histogram in statistics.histograms.tolist()
    ]
    parameters = [
        statistics.film_ids.tolist(),
        counts.tolist(),
        (statistics.rating_sums / counts.clip(min=1)).tolist(),
        literals,
        statistics.recent_like_counts.tolist(),
        statistics.merged_histogram_counts.tolist(),
    ]
    with connection.cursor() as cursor:
        cursor.execute(_UPDATE_FILMS_SQL, parameters)
        cursor.execute(_SITE_MEAN_SQL)
        (site_mean,) = cursor.fetchone()
    _update_bayesian_means(site_mean or Decimal(0))


def _update_bayesian_means(site_mean: Decimal) -> None:
    """Store each film's Bayesian mean, or 0 if it has no public mean. Skip unchanged rows."""
    rating_sum = F("rating_count") * F("rating_mean")
    expression = compute_bayesian_mean(rating_sum, F("rating_count"), site_mean)
    bayesian_mean = Coalesce(expression, 0.0, output_field=FloatField())
    Film.objects.exclude(bayesian_mean=bayesian_mean).update(bayesian_mean=bayesian_mean)
