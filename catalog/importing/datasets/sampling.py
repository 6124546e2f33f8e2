"""Selects a bounded sample of a dataset's ratings, in two passes over batches of them.

The sample depends only on the data, and not on the order of the rows or the size of the batches.
"""

import hashlib
from collections.abc import Iterable

import numpy as np

from catalog.importing.datasets.contents import DatasetContents, RatingColumns

# A model learns more from many raters than from a few who have rated everything.
MAX_RATINGS_PER_RATER = 300
MIN_RATINGS_PER_FILM = 5  # fewer say little, and do not justify a film in the catalogue


class RaterActivity:
    """The number of ratings in `batches`, and the time of the latest, by rater index."""

    def __init__(self, batches: Iterable[RatingColumns]) -> None:
        self.rating_counts = np.zeros(0, np.int64)
        self.last_timestamps = np.zeros(0)  # 0 if unknown
        for batch in batches:
            batch_counts = np.bincount(batch.raters, minlength=len(self.rating_counts))
            padding = (0, len(batch_counts) - len(self.rating_counts))
            self.rating_counts = np.pad(self.rating_counts, padding) + batch_counts
            self.last_timestamps = np.pad(self.last_timestamps, padding)
            np.maximum.at(self.last_timestamps, batch.raters, np.nan_to_num(batch.timestamps))


def select_sample(
    contents: DatasetContents,
    activity: RaterActivity,
    batches: Iterable[RatingColumns],
    max_rating_count: int,
) -> RatingColumns:
    """Return the latest ratings of the most recently active raters, up to `max_rating_count`.

    `batches` must repeat those that `activity` has counted. Their indexes refer to `contents`.
    """
    rater_hashes = _hash_source_ids(contents.rater_indexes.source_ids)
    film_hashes = _hash_source_ids(contents.film_indexes.source_ids)
    order = np.lexsort((rater_hashes[: len(activity.rating_counts)], -activity.last_timestamps))
    totals = activity.rating_counts[order].clip(max=MAX_RATINGS_PER_RATER).cumsum()
    is_selected = np.zeros(len(rater_hashes), bool)
    is_selected[order[totals <= max_rating_count]] = True

    def merge_parts(parts: list[RatingColumns]) -> RatingColumns:
        ratings = RatingColumns(*map(np.concatenate, zip(*parts, strict=True))).select_latest()
        # Differs between raters, so that undated ratings are not all cut to the same films.
        tie_breakers = rater_hashes[ratings.raters] * film_hashes[ratings.films]
        return _limit_ratings_per_rater(ratings, tie_breakers)

    parts: list[RatingColumns] = []
    for batch in batches:
        parts.append(batch.select_rows(is_selected[batch.raters]))
        if sum(len(part.stars) for part in parts) > 2 * max_rating_count:
            parts = [merge_parts(parts)]
    sample = merge_parts(parts)
    return sample.select_rows(np.bincount(sample.films)[sample.films] >= MIN_RATINGS_PER_FILM)


def _limit_ratings_per_rater(ratings: RatingColumns, tie_breakers: np.ndarray) -> RatingColumns:
    order = np.lexsort((tie_breakers, -np.nan_to_num(ratings.timestamps), ratings.raters))
    sorted_raters = ratings.raters[order]
    ranks = np.arange(len(order)) - np.searchsorted(sorted_raters, sorted_raters)
    return ratings.select_rows(order[ranks < MAX_RATINGS_PER_RATER])


def _hash_source_ids(source_ids: list[str]) -> np.ndarray:
    """Return a 64-bit hash of each id. It is odd, so that multiplying by it loses no bits."""
    digests = (hashlib.blake2b(text.encode(), digest_size=8).digest() for text in source_ids)
    return np.frombuffer(b"".join(digests), "<u8") | 1
