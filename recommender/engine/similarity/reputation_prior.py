"""How well known and well liked a film is, as a term beside its similarity."""

import numpy as np

from policy.film_standing import compute_popularity
from recommender.engine.data.film_arrays import FilmArrays
from recommender.engine.scorers.heuristic.bayesian_average import BayesianAverage

FAME_WEIGHT = 0.7
FAME_SATURATION_QUANTILE = 0.97
QUALITY_WEIGHT = 1.2  # per star
QUALITY_SATURATION_QUANTILE = 0.99
MAX_GAIN_OVER_SEED = 0.7
MIN_CAP = -2.5


def compute_reputation_scores(films: FilmArrays, average: BayesianAverage) -> np.ndarray:
    """Return a penalty for obscurity and for low quality, which is near 0 for a good, known film.

    Both terms saturate, or the same few classics would be in every list.
    """
    popularity = 1 + compute_popularity(average.rating_counts, films.votes)
    saturation = np.quantile(popularity, FAME_SATURATION_QUANTILE)
    fame = np.log(popularity / (popularity + saturation))
    qualities = average.chart_scores
    quality = (qualities - np.quantile(qualities, QUALITY_SATURATION_QUANTILE)).clip(max=0)
    return (FAME_WEIGHT * fame + QUALITY_WEIGHT * quality).astype(np.float32)


def cap_reputation_scores(scores: np.ndarray, seed_index: int) -> np.ndarray:
    """Cap `scores` slightly above that of `seed_index`, so a small film leads to its own kind."""
    return scores.clip(max=max(scores[seed_index] + MAX_GAIN_OVER_SEED, MIN_CAP))
