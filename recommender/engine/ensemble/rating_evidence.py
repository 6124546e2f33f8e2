"""How far the site's ratings can be relied on to rank each film."""

import numpy as np

from recommender.engine.data.array_operations import select_top_k
from recommender.engine.data.snapshot import Snapshot

FILM_PRIOR_RATER_COUNT = 3
COVERAGE_PRIOR_RATER_COUNT = 10
# Votes from elsewhere rank films better than the ratings of a few dozen people do.
VOTED_COVERAGE_PRIOR_RATER_COUNT = 300
CURRENT_FILM_COUNT = 50
MAX_CURRENT_AGE = 5  # years


def compute_rating_evidence(snapshot: Snapshot) -> np.ndarray:
    """Return, per film, the share of its score that the site's weights give, from 0 to 1.

    It is the product of two factors of the form n / (n + prior): one for the film's own raters,
    and the mean of one for the best-known current films. The second is near 0 for ratings that
    ended years before the catalog does, whose patterns would hold every list in their period.
    """
    rater_counts = snapshot.sum_per_film(np.ones(len(snapshot.interactions)))
    is_current = snapshot.films.ages < MAX_CURRENT_AGE
    current_indexes = select_top_k(snapshot.log_votes, is_current, CURRENT_FILM_COUNT)
    prior_counts = np.where(
        snapshot.films.votes > 0, VOTED_COVERAGE_PRIOR_RATER_COUNT, COVERAGE_PRIOR_RATER_COUNT
    )
    coverages = (rater_counts / (rater_counts + prior_counts))[current_indexes]
    coverage = float(coverages.sum()) / max(len(coverages), 1)
    return coverage * rater_counts / (rater_counts + FILM_PRIOR_RATER_COUNT)
