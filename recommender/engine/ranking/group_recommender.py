"""Group recommendation with the least-misery strategy: the lowest individual fit decides."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from recommender.engine.data.array_operations import select_top_k
from recommender.engine.data.history import InteractionType
from recommender.engine.data.query import Query
from recommender.engine.model import RecommenderModel
from recommender.engine.ranking.blend import Blend
from recommender.engine.ranking.reranking import rerank_films

REFERENCE_FILM_COUNT = 500
MEAN_FIT_WEIGHT = 0.1  # breaks ties; the minimum fit has weight 1


@dataclass(frozen=True)
class GroupRecommender:
    model: RecommenderModel
    fits: np.ndarray  # shape (user, film), in [0, 1]; see `_compute_fits`
    is_watched_by_any: np.ndarray
    is_watched_by_all: np.ndarray
    is_dismissed_by_any: np.ndarray

    @classmethod
    def from_queries(
        cls, model: RecommenderModel, queries: Sequence[Query], blends: Iterable[Blend]
    ) -> Self:
        """Score every film for each user in the group.

        Each user has one of `queries`, which gives their watched and dismissed films, and one of
        `blends`, which gives their fits.
        """
        is_watched, is_dismissed = np.zeros((2, len(queries), len(model.films)), bool)
        for user_index, query in enumerate(queries):
            dismissals = query.history.interaction_types == InteractionType.DISMISSED
            is_watched[user_index, query.watched_indexes] = True
            is_dismissed[user_index, query.history.film_indexes[dismissals]] = True
        return cls(
            model=model,
            fits=np.array([_compute_fits(blend) for blend in blends]),
            is_watched_by_any=is_watched.max(axis=0),
            is_watched_by_all=is_watched.min(axis=0),
            is_dismissed_by_any=is_dismissed.max(axis=0),
        )

    def select_films(
        self, candidate_mask: np.ndarray, count: int, bonuses: np.ndarray | float = 0
    ) -> np.ndarray:
        """Return `count` films from `candidate_mask`, by min(fits) + MEAN_FIT_WEIGHT * mean(fits).

        Each film's element of `bonuses` is added. A sequel is penalized by 1 until every user has
        watched its required predecessor.
        """
        scores = self.fits.min(axis=0) + MEAN_FIT_WEIGHT * self.fits.mean(axis=0) + bonuses
        sequels = self.model.sequels
        is_predecessor_watched = self.is_watched_by_all[sequels.predecessor_indexes]
        penalties = sequels.requires_predecessor & ~is_predecessor_watched
        # A pending predecessor would replace its sequel regardless of its own fit.
        pending_mask = np.zeros_like(candidate_mask)
        indexes = rerank_films(self.model, scores - penalties, candidate_mask, pending_mask, count)
        return indexes[np.argsort(-scores[indexes], kind="stable")]


def _compute_fits(blend: Blend) -> np.ndarray:
    """Return each film's utility as a quantile among the best-known films that are unwatched.

    Utility is the sum of the blend score and the predicted rating, each divided by its spread
    over those films, so that interest in a film and enjoyment of it count equally.
    """
    model, query = blend.model, blend.query
    film_count = len(model.films)
    watched_mask = np.zeros(film_count, bool)
    watched_mask[query.watched_indexes] = True
    unwatched_mask = ~watched_mask | watched_mask.all()
    reference = select_top_k(model.popularity, unwatched_mask, REFERENCE_FILM_COUNT)
    predicted_stars = model.rating_predictor.predict(query.history, slice(None))

    utilities = np.zeros(film_count, np.float32)
    # The spread is measured from the median to the 90th percentile, because films with an
    # exclusion penalty distort the lower tail.
    percentile_positions = [len(reference) // 2, len(reference) * 9 // 10]
    for scores in (blend.scores, predicted_stars):
        median, upper_decile = np.sort(scores[reference])[percentile_positions]
        if upper_decile > median:
            utilities += scores / (upper_decile - median)

    reference_utilities = np.sort(utilities[reference])
    knots = np.r_[reference_utilities, max(utilities.max(), reference_utilities[-1])]
    return np.interp(utilities, knots, np.linspace(0, 1, len(knots)))
