"""Where each film comes from, and how far films from there reach the site's audience."""

import numpy as np

from recommender.engine.data.credits import build_credit_indicators
from recommender.engine.data.features import encode_labels
from recommender.engine.data.snapshot import Snapshot

AUDIENCE_PRIOR_RATER_COUNT = 30


def compute_origin_indexes(snapshot: Snapshot) -> np.ndarray:
    """Return each film's first country, numbered from 1; 0 if it is unknown.

    A new film often has no country yet, so it takes the commonest of its directors' other films.
    """
    countries, names = encode_labels([countries[:1] for countries in snapshot.details.countries])
    if not names.size:
        return np.zeros(len(snapshot.films), int)
    directors = build_credit_indicators(snapshot.films.credits.directors)
    is_unknown = countries.getnnz(axis=1)[:, None] == 0
    counts = (countries + (directors @ (directors.T @ countries)).multiply(is_unknown)).toarray()
    return (counts.argmax(axis=1) + 1) * counts.any(axis=1)


def compute_audience_ratios(snapshot: Snapshot, origin_indexes: np.ndarray) -> np.ndarray:
    """Return, per origin, its raters on this site over the count that its votes elsewhere predict.

    Votes come from the whole world, so they overstate films that mostly their home audience knows.
    Films are compared within a release year, because the site's ratings may end early.
    """
    rater_counts = snapshot.sum_per_film(np.ones(len(snapshot.interactions)))
    _, year_indexes = np.unique(snapshot.films.years, return_inverse=True)
    attention = snapshot.attention_shares
    year_rates = np.bincount(year_indexes, rater_counts) / np.bincount(year_indexes, attention)
    observed, expected = (
        np.bincount(origin_indexes, counts, minlength=1) + AUDIENCE_PRIOR_RATER_COUNT
        for counts in (rater_counts, attention * year_rates[year_indexes])
    )
    ratios = observed / expected
    ratios[0] = 1
    return ratios
