"""The training data: films, raters and their interactions at one point in time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_matrix

from policy.rating_statistics import MIN_RATER_COUNT
from recommender.engine.data.film_arrays import FilmArrays
from recommender.engine.data.film_details import FilmDetails
from recommender.engine.data.history import History
from recommender.engine.data.query import DemographicProfile

MAX_HEAD_SIZE = 2500  # item-item weights are learned only among the most-rated films
MIN_REFERENCE_SIZE = 100
ATTENTION_EXPONENT = 0.9  # viewings by film lovers grow slightly slower than votes


class PublishedCounts(NamedTuple):
    """Per film, the statistics that the site has published. They can lag by a few ratings."""

    rating_counts: np.ndarray
    rating_sums: np.ndarray
    like_counts: np.ndarray
    recent_like_counts: np.ndarray


@dataclass(frozen=True)
class Snapshot:
    films: FilmArrays
    details: FilmDetails
    tags: csr_matrix  # shape (film, tag)
    profiles: Sequence[DemographicProfile]  # per rater
    dataset_ids: np.ndarray  # per rater; 0 for a member
    interactions: History  # all ratings and viewings, ordered by rater and then by time
    rater_indexes: np.ndarray  # per interaction
    # Set for a model that will serve. An evaluation has none, since they include its test data.
    published_counts: PublishedCounts | None = None

    def select_interactions(self, mask: np.ndarray) -> Self:
        """Return a copy that has only the interactions in `mask`."""
        return replace(
            self, interactions=self.interactions[mask], rater_indexes=self.rater_indexes[mask]
        )

    def drop_interactions(self, interaction_indexes: Sequence[int] | np.ndarray) -> Self:
        """Return a snapshot without `interaction_indexes`; `self` if there are none to drop."""
        if not len(interaction_indexes):
            return self
        mask = np.ones(len(self.interactions), bool)
        mask[interaction_indexes] = False
        return self.select_interactions(mask)

    def build_matrix(self, values: np.ndarray) -> csr_matrix:
        """Return a (rater, film) matrix of `values`, one per interaction. Zeros are not stored."""
        is_nonzero = values != 0
        coordinates = self.rater_indexes[is_nonzero], self.interactions.film_indexes[is_nonzero]
        shape = len(self.profiles), len(self.films)
        return csr_matrix((values[is_nonzero], coordinates), shape=shape, dtype=np.float32)

    def sum_per_film(self, values: np.ndarray) -> np.ndarray:
        """Sum `values`, one per interaction, by film. Films below `MIN_RATER_COUNT` get 0."""
        sums = np.bincount(self.interactions.film_indexes, values, len(self.films))
        return (sums * (self.rater_counts >= MIN_RATER_COUNT)).astype(np.float32)

    @cached_property
    def rater_counts(self) -> np.ndarray:
        """Per film, the number of raters who rated or watched it."""
        return np.bincount(self.interactions.film_indexes, minlength=len(self.films))

    @cached_property
    def log_votes(self) -> np.ndarray:
        """Per film, how well known it is: see `FilmArrays.estimate_log_votes`."""
        rater_counts = self.sum_per_film(np.ones(len(self.interactions)))
        return self.films.estimate_log_votes(np.log1p(rater_counts))

    @cached_property
    def attention_shares(self) -> np.ndarray:
        """Per film, its estimated share of everything that people watch."""
        attention = np.exp(ATTENTION_EXPONENT * self.log_votes.astype(float))
        return attention / attention.sum()

    @cached_property
    def head_indexes(self) -> np.ndarray:
        """The short head of the popularity distribution, most-rated film first."""
        most_rated = np.argsort(-self.rater_counts, kind="stable")[:MAX_HEAD_SIZE]
        return most_rated[self.rater_counts[most_rated] >= MIN_RATER_COUNT]

    @cached_property
    def head_ranks(self) -> np.ndarray:
        """Per film, its position in `head_indexes`; the size of the head for a long-tail film."""
        head_size = len(self.head_indexes)
        ranks = np.full(len(self.films), head_size, np.int32)
        ranks[self.head_indexes] = np.arange(head_size)
        return ranks

    @cached_property
    def reference_indexes(self) -> np.ndarray:
        """The films over which a signal's mean and standard deviation are measured."""
        if len(self.head_indexes) >= MIN_REFERENCE_SIZE:
            return self.head_indexes
        return np.arange(len(self.films))

    @cached_property
    def preceding_counts(self) -> np.ndarray:
        """Per interaction, the number of earlier interactions by the same rater."""
        history_lengths = np.bincount(self.rater_indexes)
        history_starts = history_lengths.cumsum() - history_lengths
        return np.arange(len(self.rater_indexes)) - history_starts[self.rater_indexes]

    @cached_property
    def following_counts(self) -> np.ndarray:
        """Per interaction, the number of later interactions by the same rater."""
        history_lengths = np.bincount(self.rater_indexes)
        return history_lengths[self.rater_indexes] - self.preceding_counts - 1

    @cached_property
    def relative_ages(self) -> np.ndarray:
        """Per interaction, the fraction of all interactions that are later; ties count half.

        Unlike elapsed time, this does not grow during periods without activity.
        """
        _, tie_groups, group_sizes = np.unique(
            np.nan_to_num(self.interactions.timestamps), return_inverse=True, return_counts=True
        )
        midranks = group_sizes.cumsum() - group_sizes / 2
        return 1 - midranks[tie_groups] / max(len(tie_groups), 1)
