"""The privacy threshold and the Bayesian mean, shared by the catalogue and the engine."""

from typing import Any

# A statistic over fewer raters would disclose one person's rating or viewing.
MIN_RATER_COUNT = 3
BAYESIAN_PRIOR_COUNT = 20
MIN_LIKED_STARS = 4.0


def compute_bayesian_mean(rating_sum: Any, rating_count: Any, prior_mean: Any) -> Any:
    """Return the mean rating after adding `BAYESIAN_PRIOR_COUNT` ratings of `prior_mean`.

    The arguments may be numbers, NumPy arrays or Django query expressions.
    """
    return (rating_sum + BAYESIAN_PRIOR_COUNT * prior_mean) / (rating_count + BAYESIAN_PRIOR_COUNT)
