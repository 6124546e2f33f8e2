"""Predicts a user's ratings from the site's ratings, public scores and film content."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import block_diag
from scipy.sparse import csr_matrix, diags

from recommender.engine.data.array_operations import gather_rows
from recommender.engine.data.content_features import build_content_features, compute_track_records
from recommender.engine.data.credits import build_credit_indicators
from recommender.engine.data.film_arrays import TYPICAL_SCORE
from recommender.engine.data.history import History, cache_per_history
from recommender.engine.data.query import RECENT_HISTORY_LENGTH
from recommender.engine.data.snapshot import Snapshot
from recommender.engine.scorers.common.rating_prediction import clip_stars
from recommender.engine.scorers.factorization.bayesian_mf import BayesianMF

# Stars per unit of each of `build_catalog_features`. benchmarks/rating_weights.py fits them.
CATALOG_COEFFICIENTS = {
    "intercept": 2.875,
    "score": 0.573,
    "log_votes": -0.064,
    "director_score": 0.103,
    "director_votes": -0.037,
    "cast_score": 0.046,
    "cast_votes": -0.060,
}
# People rate a lesser-known film above its score, but obscurity beyond this adds nothing.
MIN_RELATIVE_LOG_VOTES = -2
CATALOG_PRIOR_RATING_COUNT = 30  # the rating count at which the factorization counts half
OFFSET_PRIOR_FILM_COUNT = 10
SLOPE_PENALTY = 15
CONTENT_PENALTY = 60
RECENCY_HALF_LIFE = 100  # in ratings
MIN_RECENCY_WEIGHT = 0.3
DRIFT_HALF_LIFE = 20  # in ratings
DRIFT_PRIOR_RATING_COUNT = 8
DIRECTOR_PRIOR_RATING_COUNT = 2


class _UserFit(NamedTuple):
    coefficients: np.ndarray
    drift: float
    director_totals: np.ndarray  # per director: the sum and the count of the residuals


@dataclass(frozen=True)
class RatingPredictor:
    """A Bayesian linear regression of one user's ratings, solved for each request.

        stars(i) = baseline_i + x_i . coefficients + drift + director_residual_i

    baseline_i moves from an estimate by public score to the bias in `BayesianMF` as film i gains
    ratings. x_i holds a constant and the film's factors, whose prior is that of `BayesianMF`,
    then the baseline and the content features, whose prior mean is 0. The last two terms are
    shrunk means of the residuals: of the latest ratings, and of the films by the same directors.
    """

    baselines: np.ndarray
    design: np.ndarray  # x, with shape (film, coefficient)
    design_variances: np.ndarray  # the posterior variances of the leading columns of `design`
    implicit_factors: np.ndarray
    prior_mean: np.ndarray  # of the leading coefficients
    penalties: np.ndarray  # the prior precision matrix times the noise variance
    director_links: csr_matrix  # (film, director); a row sums to 1 or 0
    has_site_ratings: np.ndarray
    has_evidence: np.ndarray  # per film, whether it has ratings here or a public score

    @classmethod
    def fit(cls, snapshot: Snapshot, factorization: BayesianMF) -> Self:
        """Combine `factorization`, which was trained on `snapshot`, with the catalog's data."""
        rated_indexes = snapshot.interactions.film_indexes[snapshot.interactions.is_rated]
        rating_counts = np.bincount(rated_indexes, minlength=len(snapshot.films))
        has_score = snapshot.films.scores > 0
        site_shares = np.where(
            has_score, rating_counts / (rating_counts + CATALOG_PRIOR_RATING_COUNT), 1
        )
        site_stars = factorization.global_mean + factorization.film_vectors[:, 0]
        catalog_stars = _estimate_catalog_stars(snapshot)
        # Aligns the two estimates, since a site's raters may be more or less generous.
        overlaps = site_shares * has_score
        offset = overlaps @ (site_stars - catalog_stars)
        catalog_stars += offset / (overlaps.sum() + OFFSET_PRIOR_FILM_COUNT)
        baselines = catalog_stars + site_shares * (site_stars - catalog_stars)

        content = build_content_features(snapshot, include_summary=False)
        design = np.c_[
            np.ones(len(baselines)),
            site_shares[:, None] * factorization.film_vectors[:, 1:],
            (1 - site_shares) * (baselines - snapshot.attention_shares @ baselines),
            content,
        ]
        variances = site_shares[:, None] ** 2 * factorization.film_variances
        variances[:, 0] = 0
        directors = build_credit_indicators(snapshot.films.credits.directors)
        directors = directors[:, directors.getnnz(axis=0) > 0]
        director_links = diags(1 / directors.getnnz(axis=1).clip(1)) @ directors
        return cls(
            baselines=baselines.astype(np.float32),
            design=np.ascontiguousarray(design, np.float32),
            design_variances=variances.astype(np.float32),
            implicit_factors=factorization.implicit_factors,
            prior_mean=factorization.prior_mean,
            penalties=block_diag(
                factorization.noise_variance * factorization.prior_precision,
                np.diag([SLOPE_PENALTY] + [CONTENT_PENALTY] * content.shape[1]),
            ),
            director_links=csr_matrix(director_links, dtype=np.float32),
            has_site_ratings=rating_counts > 0,
            has_evidence=has_score | (rating_counts > 0),
        )

    def predict(self, history: History, film_indexes: np.ndarray | slice) -> np.ndarray:
        """Return the predicted rating of each of `film_indexes`, from the ratings in `history`.

        For all films, pass `slice(None)`, which does not copy `design`.
        """
        coefficients, drift, director_totals = self._fit_user(history)
        sums, counts = (self.director_links[film_indexes] @ director_totals).T
        personal_terms = self.design[film_indexes] @ coefficients + drift
        personal_terms += sums / (counts + DIRECTOR_PRIOR_RATING_COUNT)
        return clip_stars(self.baselines[film_indexes] + personal_terms)

    @cache_per_history
    def _fit_user(self, history: History) -> _UserFit:
        ratings = history[history.is_rated][-RECENT_HISTORY_LENGTH:]
        indexes = ratings.film_indexes
        recency = ratings.compute_recency_weights(RECENCY_HALF_LIFE)
        weights = MIN_RECENCY_WEIGHT + (1 - MIN_RECENCY_WEIGHT) * recency / recency.max(initial=0)
        # With rows scaled by sqrt(weight), the Gram matrix is X'X, for which BLAS halves the work.
        row_scales = np.sqrt(weights)
        design = self.design.take(indexes, axis=0)
        design *= row_scales[:, None]
        targets = (ratings.stars - self.baselines[indexes]) * row_scales

        implicit_factors = self.implicit_factors.take(indexes[self.has_site_ratings[indexes]], 0)
        implicit_term = np.einsum("ef->f", implicit_factors) / max(len(implicit_factors), 1) ** 0.5
        prior_mean = self.prior_mean + implicit_term
        precision = design.T @ design + self.penalties
        leading = np.arange(len(prior_mean))
        precision[leading, leading] += weights @ self.design_variances.take(indexes, axis=0)
        coefficients = np.linalg.solve(
            precision, targets @ design + self.penalties[:, : len(prior_mean)] @ prior_mean
        ).astype(np.float32)

        residuals = (targets - design @ coefficients) / row_scales
        drift_weights = ratings.compute_recency_weights(DRIFT_HALF_LIFE)
        drift = drift_weights @ residuals / (drift_weights.sum() + DRIFT_PRIOR_RATING_COUNT)
        entries, directors, shares = gather_rows(self.director_links, indexes)
        director_totals = np.zeros((self.director_links.shape[1], 2), np.float32)
        np.add.at(director_totals[:, 0], directors, shares * residuals[entries])
        np.add.at(director_totals[:, 1], directors, shares)
        return _UserFit(coefficients, drift, director_totals)


def build_catalog_features(snapshot: Snapshot) -> dict[str, np.ndarray]:
    """Return the per-film predictors of a mean rating that need no ratings on this site."""
    films = snapshot.films
    scores = films.shrunk_scores - TYPICAL_SCORE
    log_votes = snapshot.log_votes - snapshot.attention_shares @ snapshot.log_votes
    log_votes = log_votes.clip(MIN_RELATIVE_LOG_VOTES)
    director_scores, cast_scores = compute_track_records(snapshot, scores).T
    director_votes, cast_votes = compute_track_records(snapshot, log_votes).T
    return {
        "intercept": np.ones(len(films)),
        "score": scores,
        "log_votes": log_votes,
        "director_score": director_scores,
        "director_votes": director_votes,
        "cast_score": cast_scores,
        "cast_votes": cast_votes,
    }


def _estimate_catalog_stars(snapshot: Snapshot) -> np.ndarray:
    if not len(snapshot.films):
        return np.zeros(0)
    features = build_catalog_features(snapshot)
    terms = [coefficient * features[name] for name, coefficient in CATALOG_COEFFICIENTS.items()]
    return np.sum(terms, axis=0)
