"""The scorer protocols. Each sub-package holds one family of implementations.

A scorer is a frozen dataclass of arrays, so that it can be stored without pickle. No scorer has
parameters for the querying user: each derives them from `Query.history` on every request.

The formulas in the scorers' docstrings use this notation:

    i    the film being scored
    j    a film in the query's history
    r_j  its stars
    p_j  its preference weight, which is negative for a dislike (`History.preference_weights`)
    e_j  its engagement weight (`History.engagement_weights`)

A *positive* interaction is a like, or a viewing without a rating. The *head* is the set of
most-rated films (`Snapshot.head_indexes`).
"""

from typing import Any, Protocol, Self, runtime_checkable

import numpy as np

from recommender.engine.data.query import Query
from recommender.engine.data.snapshot import Snapshot


class Scorer(Protocol):
    @classmethod
    def fit(cls, snapshot: Snapshot) -> Self:
        """Train on `snapshot`. Keyword-only parameters are the method's public options."""

    def score(self, query: Query) -> np.ndarray:
        """Return a finite score for every film. Higher is better."""


@runtime_checkable
class ExplainableScorer(Scorer, Protocol):
    """A scorer whose personalized term is a sum over the history's entries."""

    def compute_contributions(self, query: Query, film_indexes: np.ndarray) -> np.ndarray:
        """Return a (film, history entry) matrix whose rows sum to the personalized term."""


@runtime_checkable
class RatingPredictor(Scorer, Protocol):
    def predict_stars(self, query: Query, film_indexes: np.ndarray) -> np.ndarray:
        """Return the user's predicted rating of each of `film_indexes`."""


@runtime_checkable
class EmbeddingScorer(Scorer, Protocol):
    @property
    def film_embeddings(self) -> Any:
        """A dense or sparse matrix with a row for each film. Similar films have similar rows."""
