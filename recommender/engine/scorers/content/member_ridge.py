from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np

from recommender.engine.data.history import History
from recommender.engine.data.query import Query
from recommender.engine.data.snapshot import Snapshot
from recommender.engine.scorers.common.rating_prediction import (
    PredictedRatingScorer,
    compute_global_mean,
)
from recommender.engine.scorers.common.ridge import compute_ridge_contributions


@dataclass(frozen=True)
class MemberRidge(PredictedRatingScorer):
    """One ridge regression per user, from film features to ratings, solved on each request.

        score(i) = b + w . x_i
        b, w = argmin sum_j (r_j - b - w . x_j)^2 + alpha * |w|^2

    The features x are binary, so each coefficient is in stars.

    Hoerl and Kennard, "Ridge Regression: Biased Estimation for Nonorthogonal Problems", 1970.
    """

    film_features: np.ndarray  # (film, feature)
    feature_names: np.ndarray
    alpha: np.ndarray
    global_mean: np.ndarray  # the prediction for a user without ratings

    @classmethod
    def fit(
        cls,
        snapshot: Snapshot,
        *,
        alpha: Annotated[float, (0.001, 1000)] = 1,
        features: Literal["genres", "genres_and_decades"] = "genres",
    ) -> Self:
        """Build the film features.

        Args:
            snapshot: The films, and the ratings for the global mean.
            alpha: The L2 penalty on the coefficients.
            features: The film attributes to regress on.
        """
        film_features = snapshot.films.genres
        feature_names = snapshot.films.genre_names
        if features == "genres_and_decades":
            film_decades = snapshot.films.years // 10 * 10
            decades = np.unique(film_decades[film_decades > 0])
            film_features = np.c_[film_features, film_decades[:, None] == decades]
            decade_names = np.array([f"{decade}s" for decade in decades], str)
            feature_names = np.append(feature_names, decade_names)
        return cls(
            film_features=film_features.astype(np.float32),
            feature_names=feature_names,
            alpha=np.array(float(alpha)),
            global_mean=np.array(compute_global_mean(snapshot)),
        )

    def compute_coefficients(self, history: History) -> dict[str, float]:
        """Return the coefficients fitted to `history`, by feature name."""
        _, coefficients = self._solve_regression(history)
        return dict(zip(self.feature_names.tolist(), coefficients.tolist(), strict=True))

    def score(self, query: Query) -> np.ndarray:
        intercept, coefficients = self._solve_regression(query.history)
        return intercept + self.film_features @ coefficients

    def _solve_regression(self, history: History) -> tuple[float, np.ndarray]:
        """Return the intercept and the coefficients."""
        ratings = history[history.is_rated]
        if not ratings:
            return float(self.global_mean), np.zeros(len(self.feature_names))
        design = self.film_features[ratings.film_indexes].astype(float)
        stars = ratings.stars.astype(float)
        feature_means = design.mean(axis=0)  # centering leaves the intercept unpenalized
        coefficients = compute_ridge_contributions(
            design - feature_means, stars - stars.mean(), self.alpha
        ).sum(axis=0)
        return stars.mean() - feature_means @ coefficients, coefficients
