"""A dense description of each film, which needs no ratings."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_matrix

from recommender.engine.data.credits import build_credit_indicators
from recommender.engine.data.features import encode_labels
from recommender.engine.data.snapshot import Snapshot

MAX_COUNTRY_COUNT = 24
MAX_FULL_WEIGHT_COUNTRIES = 3
LEADING_CAST_SIZE = 5
SUMMARY_WEIGHT = 1.5  # gives a summary topic the variance of a rare genre
TYPICAL_RUNTIME = 105  # minutes
# A numeric attribute becomes one feature per knot, so that a preference may peak anywhere.
AGE_KNOTS = (0, 6, 12, 19, 29, 39, 49, 59, 74, 94)  # years
LOG_VOTE_KNOTS = (-5, -3.5, -2, -1, 0, 1, 2)  # relative to the typical watched film
SCORE_KNOTS = (5, 6, 7, 7.7, 8.5)
DIRECTOR_PRIOR_FILM_COUNT = 2
CAST_PRIOR_FILM_COUNT = 5


def build_content_features(snapshot: Snapshot, *, include_summary: bool = True) -> np.ndarray:
    """Return a (film, feature) matrix, centered on the films that people typically watch.

    It covers genres, countries, period, runtime, votes, score, the makers' other films and, with
    `include_summary`, the topics of the summary.
    """
    films, details = snapshot.films, snapshot.details
    if not len(films):
        return np.zeros((0, 0), np.float32)
    log_votes = snapshot.log_votes - snapshot.attention_shares @ snapshot.log_votes
    runtimes = np.where(details.runtimes > 0, details.runtimes, TYPICAL_RUNTIME).clip(40, 220)
    features = np.c_[
        films.genre_weights,
        _encode_countries(details.countries),
        _expand_at_knots(films.ages, AGE_KNOTS),
        _expand_at_knots(log_votes, LOG_VOTE_KNOTS),
        _expand_at_knots(films.imputed_scores, SCORE_KNOTS),
        log_votes / 2,
        films.imputed_scores,
        compute_track_records(snapshot, log_votes / 2),
        compute_track_records(snapshot, films.imputed_scores),
        3 * np.log(runtimes),
    ]
    if include_summary:
        features = np.c_[features, SUMMARY_WEIGHT * details.summary_topics]
    features = features[:, np.ptp(features, axis=0) > 1e-4]
    return (features - snapshot.attention_shares @ features).astype(np.float32)


def compute_track_records(snapshot: Snapshot, values: np.ndarray) -> np.ndarray:
    """Return the mean of `values` over the other films of each film's makers.

    The first column is for its directors, and the second for its leading cast.
    """
    credits = snapshot.films.credits
    directors = build_credit_indicators(credits.directors)
    leading_cast = build_credit_indicators(credits.cast, LEADING_CAST_SIZE)
    return np.c_[
        _average_over_other_films(directors, values, DIRECTOR_PRIOR_FILM_COUNT),
        _average_over_other_films(leading_cast, values, CAST_PRIOR_FILM_COUNT),
    ]


def _average_over_other_films(
    indicators: csr_matrix, values: np.ndarray, prior_count: int
) -> np.ndarray:
    """Average `values` over the films that share a person, with `prior_count` average films."""

    def sum_over_other_films(addends: np.ndarray) -> np.ndarray:
        return indicators @ (indicators.T @ addends) - indicators.getnnz(axis=1) * addends

    totals = sum_over_other_films(values) + prior_count * values.mean()
    return totals / (sum_over_other_films(np.ones(len(values))) + prior_count)


def _encode_countries(countries: Sequence[Sequence[str]]) -> np.ndarray:
    """Return indicators of the commonest countries, scaled down for a long list."""
    indicators, _ = encode_labels(countries)
    commonest = np.argsort(-indicators.getnnz(axis=0), kind="stable")[:MAX_COUNTRY_COUNT]
    country_counts = indicators.getnnz(axis=1).clip(MAX_FULL_WEIGHT_COUNTRIES)[:, None]
    return indicators[:, commonest].toarray() * MAX_FULL_WEIGHT_COUNTRIES / country_counts


def _expand_at_knots(values: np.ndarray, knots: Sequence[float]) -> np.ndarray:
    """Return the piecewise linear basis of `values`, with one column for each of `knots`."""
    return np.transpose([np.interp(values, knots, peak) for peak in np.eye(len(knots))])
