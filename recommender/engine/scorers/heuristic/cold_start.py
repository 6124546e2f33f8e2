"""The expected popularity of a film before anyone has rated it."""

import numpy as np

from recommender.engine.data.features import build_film_features
from recommender.engine.data.snapshot import Snapshot

L2_PENALTY = 60  # in films
GENRE_TREND_HALF_LIFE_YEARS = 3


def predict_cold_start_popularity(snapshot: Snapshot, like_counts: np.ndarray) -> np.ndarray:
    """Return each film's expected `like_counts`, as a multiple of the mean over all films.

    Fit a Poisson regression on genres, release period and the rest of the film's series.
    The choice of features is Matinee's own.
    """
    from sklearn.linear_model import PoissonRegressor

    films = snapshot.films
    relative_likes = like_counts / like_counts.mean(dtype=float)
    liked_sibling_counts = _sum_over_siblings(films.series_indexes, like_counts > 0)
    sibling_likes = _sum_over_siblings(films.series_indexes, relative_likes)
    has_liked_sibling = liked_sibling_counts > 0
    design = np.c_[
        build_film_features(films).toarray(),
        films.genre_weights * 0.5 ** (films.ages[:, None] / GENRE_TREND_HALF_LIFE_YEARS),
        np.log1p(films.genre_weights.sum(axis=1)),  # popular films tend to list more genres
        has_liked_sibling,
        films.is_sequel_candidate & has_liked_sibling,
        np.log1p(sibling_likes / liked_sibling_counts.clip(1)),
    ]
    regression = PoissonRegressor(alpha=L2_PENALTY / len(films), solver="newton-cholesky")
    return regression.fit(design, relative_likes).predict(design)


def _sum_over_siblings(series_indexes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return, for each film, the sum of `values` over the other films of its series."""
    return np.bincount(series_indexes, values)[series_indexes] - values
