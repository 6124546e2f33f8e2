"""Summarizes how a user's scores differ from the non-personalized baseline."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from policy.rating_statistics import BAYESIAN_PRIOR_COUNT
from recommender.engine.data.array_operations import select_top_k
from recommender.engine.ranking.blend import Blend

REFERENCE_FILM_COUNT = 1000
MIN_FILMS_PER_TRAIT = 8
STD_SMOOTHING = 0.01  # prevents standardization from amplifying rounding errors
MIN_STRENGTH = 0.15  # standard deviations
MIN_OUTLIER_DIFFERENCE = 0.5  # stars
MIN_FAVORABLE_STARS = 3.5
MAX_REQUIRED_STARS = 4.0  # caps the mean of a user who rates only their favorites


class Affinity(NamedTuple):
    trait: str  # a genre or a decade
    strength: float  # the mean z-score of the personalized scores of the trait's films

    @property
    def magnitude(self) -> float:
        return abs(self.strength)


def compute_affinities(blend: Blend) -> list[Affinity]:
    """Return the user's significant genre and decade affinities, by descending strength."""
    films, indexes = blend.model.films, _select_reference_films(blend)
    if not blend.query.history or len(indexes) < 2 * MIN_FILMS_PER_TRAIT:
        return []
    # Of the adjustments, only a unit penalty for disliked themes reflects the user's taste.
    scores = (blend.scores - blend.total_adjustment - blend.disliked_mask)[indexes]
    scores = scores - blend.compute_baseline_scores(indexes)
    z_scores = (scores - scores.mean()) / (scores.std() + STD_SMOOTHING)

    genre_masks = zip(films.genre_names.tolist(), films.genres[indexes].T, strict=True)
    decades = films.years[indexes] // 10 * 10
    decade_masks = (
        (f"The {decade}s", decades == decade) for decade in np.unique(decades[decades > 0])
    )
    decade_affinities = _compute_significant_affinities(decade_masks, z_scores)
    del decade_affinities[1:-1]  # adjacent decades correlate, so report only the two extremes
    affinities = _compute_significant_affinities(genre_masks, z_scores) + decade_affinities
    return sorted(affinities, key=lambda affinity: -affinity.strength)


def select_rating_outliers(
    blend: Blend, excluded_mask: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the `count` films predicted well above their mean rating, and furthest below it.

    Only well-known films outside `excluded_mask` are considered. The mean is the figure on the
    film's card: the site's own, or with few ratings the public score in stars. A prediction must
    differ from it by `MIN_OUTLIER_DIFFERENCE`. It must be below `MIN_FAVORABLE_STARS` in the second
    result, and reach both that and the user's own mean in the first.
    """
    average, predictor = blend.model.bayesian_average, blend.model.rating_predictor
    indexes = _select_reference_films(blend)
    indexes = indexes[~excluded_mask[indexes] & predictor.has_evidence[indexes]]
    counts, scores = average.rating_counts[indexes], blend.model.films.scores[indexes]
    uses_score = (scores > 0) & (counts < BAYESIAN_PRIOR_COUNT)
    mean_stars = np.where(uses_score, scores / 2, average.rating_sums[indexes] / counts.clip(1))
    predictions = predictor.predict(blend.query.history, indexes)
    differences = predictions - mean_stars
    is_outlier = (mean_stars > 0) & (abs(differences) >= MIN_OUTLIER_DIFFERENCE)
    is_favorable = predictions >= MIN_FAVORABLE_STARS
    history = blend.query.history
    own_mean = history.stars[history.is_rated].sum() / max(history.is_rated.sum(), 1)
    is_preferred = is_favorable & (predictions >= min(own_mean, MAX_REQUIRED_STARS))
    # The largest differences alone belong to mediocre films, whose means are lowest.
    above_scores = differences + predictions
    above = select_top_k(above_scores, is_outlier & (differences > 0) & is_preferred, count)
    below = select_top_k(-differences, is_outlier & (differences < 0) & ~is_favorable, count)
    return indexes[above], indexes[below]


def _compute_significant_affinities(
    trait_masks: Iterable[tuple[str, np.ndarray]], z_scores: np.ndarray
) -> list[Affinity]:
    """Return the affinities whose magnitude exceeds `MIN_STRENGTH`, by ascending strength."""
    affinities = [
        Affinity(trait, float(z_scores[mask].mean()))
        for trait, mask in trait_masks
        if mask.sum() >= MIN_FILMS_PER_TRAIT
    ]
    significant = [affinity for affinity in affinities if affinity.magnitude > MIN_STRENGTH]
    return sorted(significant, key=lambda affinity: affinity.strength)


def _select_reference_films(blend: Blend) -> np.ndarray:
    """Return the best-known films outside the library, whose own films raise their own scores."""
    candidate_mask = ~blend.model.films.build_unreleased_mask(blend.query.now)
    candidate_mask[blend.query.excluded_indexes] = False
    return select_top_k(blend.model.popularity, candidate_mask, REFERENCE_FILM_COUNT)
