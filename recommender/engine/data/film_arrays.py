"""Film metadata as arrays, and the mapping from database ids to array indexes."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import numpy as np

from recommender.engine.data.array_operations import normalize_rows
from recommender.engine.data.credits import Credits

MAX_FULL_WEIGHT_GENRES = 5
TYPICAL_SCORE = 6.3  # out of 10; about the median of the films with a thousand votes
POOR_SCORE = 6.0  # a lower score is poor
TYPICAL_VOTE_COUNT = 5000  # assumed for a score whose vote count is unknown
SCORE_PRIOR_VOTE_COUNT = 500  # the vote count at which a score counts half
# (log votes, highest credible score): a very high score from few voters reflects a fan base.
SCORE_CAP_KNOTS = (np.log([5e3, 3e6]), (7.9, 9.3))
MAX_NEW_RELEASE_AGE = 1  # years
SECONDS_PER_YEAR = 365.2425 * 86400

type FilmIds = Sequence[int] | np.ndarray


@dataclass(frozen=True)
class FilmArrays:
    """The catalog at training time. A film's index is its position in `ids`."""

    ids: np.ndarray  # database ids, ascending
    years: np.ndarray  # 0 if unknown
    genres: np.ndarray  # boolean, shape (film, genre)
    genre_names: np.ndarray
    series_indexes: np.ndarray  # equal for the films of one franchise
    is_sequel_candidate: np.ndarray  # the title or series field marks the film as a sequel
    added_at: np.ndarray  # Unix time; 0 for films added in bulk, which never count as new
    released_at: np.ndarray  # Unix time of the first release; 0 if only the year is known
    votes: np.ndarray  # elsewhere; 0 if unknown
    scores: np.ndarray  # elsewhere, out of 10; 0 if unknown
    credits: Credits

    def __len__(self) -> int:
        return len(self.ids)

    def get_indexes(self, film_ids: FilmIds) -> np.ndarray:
        """Return the index of each of `film_ids`, or -1 for an id that is not in `ids`."""
        overflow_id = len(self._index_by_id) - 1
        return self._index_by_id[np.minimum(film_ids, overflow_id).astype(int)]

    def get_known_indexes(self, film_ids: FilmIds) -> np.ndarray:
        """Return the indexes of `film_ids`, omitting ids that are not in `ids`."""
        indexes = self.get_indexes(film_ids)
        return indexes[indexes >= 0]

    def build_mask(self, film_ids: FilmIds) -> np.ndarray:
        """Return a mask over all films that is true for `film_ids`. Unknown ids are ignored."""
        mask = np.zeros(len(self) + 1, bool)  # the extra element receives index -1
        mask[self.get_indexes(film_ids)] = True
        return mask[:-1]

    def build_shared_genre_mask(self, film_index: int) -> np.ndarray:
        """Return a mask of the films sharing a genre with `film_index`; all, if it has none."""
        genres = self.genres[film_index]
        return self.genre_masks[genres].any(axis=0) | ~genres.any()

    def build_unreleased_mask(self, now: float) -> np.ndarray:
        """Return a mask of the films that come out after the Unix time `now`; none if it is NaN."""
        if np.isnan(now):
            return np.zeros(len(self), bool)
        return (self.years > datetime.fromtimestamp(now, UTC).year) | (self.released_at > now)

    def is_new_release(self, film_indexes: int | np.ndarray, now: float) -> np.ndarray:
        """Return whether each film is at most `MAX_NEW_RELEASE_AGE` old at the Unix time `now`."""
        return abs(convert_to_years(now) - self.release_years[film_indexes]) <= MAX_NEW_RELEASE_AGE

    def estimate_log_votes(self, log_popularity: np.ndarray) -> np.ndarray:
        """Return log(`votes`), with the site's own `log_popularity` rescaled to fill the gaps."""
        has_votes = self.votes > 0
        if not has_votes.any():
            return log_popularity
        log_votes = np.log(self.votes.clip(1))
        offset = np.median(log_votes[has_votes]) - np.median(log_popularity[has_votes])
        return np.where(has_votes, log_votes, log_popularity + offset)

    @cached_property
    def imputed_scores(self) -> np.ndarray:
        return np.where(self.scores > 0, self.scores, TYPICAL_SCORE).astype(np.float32)

    @cached_property
    def shrunk_scores(self) -> np.ndarray:
        """`imputed_scores`, capped and then shrunk towards `TYPICAL_SCORE`, both by `votes`."""
        votes = np.where(self.votes > 0, self.votes, TYPICAL_VOTE_COUNT)
        scores = np.minimum(self.imputed_scores, np.interp(np.log(votes), *SCORE_CAP_KNOTS))
        return TYPICAL_SCORE + (scores - TYPICAL_SCORE) * votes / (votes + SCORE_PRIOR_VOTE_COUNT)

    @cached_property
    def is_poorly_scored(self) -> np.ndarray:
        return self.imputed_scores < POOR_SCORE

    @cached_property
    def release_years(self) -> np.ndarray:
        """The release time as a year with a fraction: mid-year without a date, 0 without a year."""
        mid_years = (self.years + 0.5) * (self.years > 0)
        exact_years = convert_to_years(self.released_at)
        return np.where(self.released_at, exact_years, mid_years).astype(np.float32)

    @cached_property
    def genre_masks(self) -> np.ndarray:
        """`genres` transposed to shape (genre, film), so that each genre's mask is contiguous."""
        return np.ascontiguousarray(self.genres.T)

    @cached_property
    def has_genre(self) -> np.ndarray:
        return np.asarray(self.genre_masks.any(axis=0))

    @cached_property
    def genre_film_counts(self) -> np.ndarray:
        return self.genres.sum(axis=0)

    @cached_property
    def genre_weights(self) -> np.ndarray:
        """`genres` scaled by min(1, MAX_FULL_WEIGHT_GENRES / genre count)², against stuffing."""
        genre_counts = self.genres.sum(axis=1, keepdims=True).clip(MAX_FULL_WEIGHT_GENRES)
        return (self.genres * (MAX_FULL_WEIGHT_GENRES / genre_counts) ** 2).astype(np.float32)

    @cached_property
    def normalized_genres(self) -> np.ndarray:
        return normalize_rows(self.genres.astype(np.float32))

    @cached_property
    def ages(self) -> np.ndarray:
        """Years before the 99th percentile of `years`. An unknown year counts as the median."""
        known_years = self.years[self.years > 0] if self.years.any() else np.zeros(1)
        years = np.where(self.years > 0, self.years, np.median(known_years))
        return np.maximum(np.quantile(known_years, 0.99) - years, 0).astype(np.float32)

    @cached_property
    def _index_by_id(self) -> np.ndarray:
        """A lookup table whose last element, -1, serves every id above the largest."""
        table = np.full(self.ids.max(initial=0) + 2, -1)
        table[self.ids] = np.arange(len(self))
        return table


def convert_to_years(unix_times: Any) -> Any:
    """Return `unix_times` as years with a fraction, such as 2024.5."""
    return 1970 + unix_times / SECONDS_PER_YEAR
