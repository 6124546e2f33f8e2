from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from policy.rating_statistics import MIN_RATER_COUNT
from recommender.engine.data.features import (
    CONSTANT_FEATURE,
    build_rater_features,
    get_profile_features,
)
from recommender.engine.data.query import Query
from recommender.engine.data.snapshot import Snapshot
from recommender.engine.scorers.common.rating_prediction import (
    BIAS_DAMPING,
    PredictedRatingScorer,
    compute_global_mean,
)
from recommender.engine.scorers.common.ridge import solve_ridge_per_row


@dataclass(frozen=True)
class FilmRidge(PredictedRatingScorer):
    """One ridge regression per film, from its raters' demographics to their ratings.

        score(i) = global_mean + w_i . x

    x is the user's one-hot age band, gender and occupation, with a constant for the intercept.

    Hoerl and Kennard, "Ridge Regression: Biased Estimation for Nonorthogonal Problems", 1970.
    """

    global_mean: np.ndarray
    feature_names: np.ndarray
    coefficients: np.ndarray  # (feature, film)

    @classmethod
    def fit(cls, snapshot: Snapshot, *, alpha: Annotated[float, (0.001, 1000)] = 50) -> Self:
        """Fit a regression for each film with at least `MIN_RATER_COUNT` ratings.

        Args:
            snapshot: The training data.
            alpha: The L2 penalty on the demographic coefficients.
        """
        interactions = snapshot.interactions
        ratings = snapshot.build_matrix(interactions.stars * interactions.is_rated)
        rater_features, feature_names = build_rater_features(snapshot, ratings.getnnz(axis=1) > 0)
        ratings_by_film = ratings.T.tocsr()
        global_mean = compute_global_mean(snapshot)
        penalties = np.where(feature_names == CONSTANT_FEATURE, BIAS_DAMPING, float(alpha))
        coefficients = solve_ridge_per_row(
            ratings_by_film, ratings_by_film.data - global_mean, rater_features.toarray(), penalties
        )
        is_public = ratings_by_film.getnnz(axis=1) >= MIN_RATER_COUNT
        return cls(np.array(global_mean), feature_names, coefficients.T * is_public)

    def score(self, query: Query) -> np.ndarray:
        has_feature = np.isin(self.feature_names, get_profile_features(query.profile))
        return self.global_mean + self.coefficients[has_feature].sum(axis=0)
