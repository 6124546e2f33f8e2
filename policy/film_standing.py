"""How well known and how well liked a film is, from this site's ratings and votes elsewhere.

The site's figures must be the published ones, so that neither result discloses a rating. The
arguments may be numbers, NumPy arrays or Django query expressions.
"""

from typing import Any

from policy.rating_statistics import compute_bayesian_mean

VOTES_PER_RATING = 1000.0
# A score needs 100,000 votes to weigh as much as `TYPICAL_STARS`. With a weaker prior, films that
# mostly their fans have scored lead the charts.
VOTES_PER_SCORE_WEIGHT = 5000.0
SCORE_PER_STAR = 2.0
TYPICAL_STARS = 3.25  # about the mean score of the films that have a thousand votes


def compute_popularity(rating_count: Any, votes: Any) -> Any:
    """Return how well known a film is, in ratings. With 0 `votes`, it is `rating_count`."""
    return rating_count + votes / VOTES_PER_RATING


def compute_quality(rating_sum: Any, rating_count: Any, score: Any, votes: Any) -> Any:
    """Return how well liked a film is, in stars. Without a `score`, use its Bayesian mean instead.

    `score` is shrunk towards `TYPICAL_STARS`, and is then the prior of the site's own ratings.
    """
    weight = 1 + votes / VOTES_PER_SCORE_WEIGHT  # the 1 keeps scores without `votes` in order
    prior_mean = compute_bayesian_mean(weight * score / SCORE_PER_STAR, weight, TYPICAL_STARS)
    return compute_bayesian_mean(rating_sum, rating_count, prior_mean)
