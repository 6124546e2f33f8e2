"""The collaborative model of ratings. Every vector here is [bias, *factors]."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix, diags

from recommender.engine.data.history import History
from recommender.engine.data.snapshot import Snapshot
from recommender.engine.scorers.common.base import FactorizedScorer
from recommender.engine.scorers.common.ridge import build_design_matrix

FACTOR_COUNT = 20
ITERATION_COUNT = 20
WARM_START_ITERATION_COUNT = 2
IMPLICIT_FEATURE_COUNT = 40
NOISE_VARIANCE_FRACTION = 0.6  # of the variance of the ratings
# With less noise, the precision matrices are too ill-conditioned to invert in single precision.
MIN_NOISE_VARIANCE = 0.1
PRIOR_RATINGS = np.array([2.5, 4.5])  # give a site without ratings a mean and a variance
BLOCK_SIZE = 512  # vectors per solve, which bounds the memory for their covariances

_VECTOR_SIZE = FACTOR_COUNT + 1
# A symmetric matrix is packed as its upper triangle in row-major order, which halves the work.
_PACKED_ROWS, _PACKED_COLUMNS = np.triu_indices(_VECTOR_SIZE)
_UNPACK_INDEXES = np.empty((_VECTOR_SIZE, _VECTOR_SIZE), int)
_UNPACK_INDEXES[_PACKED_ROWS, _PACKED_COLUMNS] = np.arange(len(_PACKED_ROWS))
_UNPACK_INDEXES[_PACKED_COLUMNS, _PACKED_ROWS] = np.arange(len(_PACKED_ROWS))


@dataclass(frozen=True)
class BayesianMF(FactorizedScorer):
    """Variational Bayesian matrix factorization, with an implicit-feedback prior as in SVD++.

        stars(i) = global_mean + user_bias + film_bias_i + q_i . u
        [user_bias, u] ~ Normal(prior_mean + sum_j y_j / sqrt(n), prior_precision^-1)

    y_j is the implicit factor vector of each of the user's n rated films. `score` is the part of
    q_i . u that comes from the history. `RatingPredictor` extends the model to predict ratings.

    Lim and Teh, "Variational Bayesian Approach to Movie Rating Prediction", 2007.
    Koren, "Factorization Meets the Neighborhood", 2008, for SVD++.
    """

    global_mean: np.ndarray
    noise_variance: np.ndarray
    film_vectors: np.ndarray  # posterior means
    film_variances: np.ndarray  # the diagonals of the posterior covariances
    implicit_factors: np.ndarray  # y
    prior_mean: np.ndarray
    prior_precision: np.ndarray

    @classmethod
    def fit(cls, snapshot: Snapshot, warm_start: BayesianMF | None = None) -> Self:
        """Fit the ratings in `snapshot` by alternating updates of the rater and film posteriors.

        `warm_start` is a fit of the same films and nearly the same ratings, to continue from.
        """
        interactions = snapshot.interactions
        stars = np.append(interactions.stars[interactions.is_rated], PRIOR_RATINGS)
        global_mean = stars.mean()
        noise_variance = max(NOISE_VARIANCE_FRACTION * stars.var(), MIN_NOISE_VARIANCE)
        observed = snapshot.build_matrix(interactions.is_rated)
        residuals = snapshot.build_matrix(
            (interactions.stars - global_mean) * interactions.is_rated
        )

        # Raters and films without ratings keep the prior, so they are not iterated.
        is_film_rated = observed.getnnz(axis=0) > 0
        has_rater_rated = observed.getnnz(axis=1) > 0
        observed = observed[has_rater_rated][:, is_film_rated]
        residuals = residuals[has_rater_rated][:, is_film_rated]

        raters = _Posterior(observed, residuals)
        films = _Posterior(observed.T.tocsr(), residuals.T.tocsr())
        if warm_start:
            films.restore_posteriors(
                warm_start.film_vectors[is_film_rated], warm_start.film_variances[is_film_rated]
            )
            coefficients = raters.basis.T @ warm_start.implicit_factors[is_film_rated]
            raters.prior_coefficients = np.vstack([coefficients, warm_start.prior_mean])
            raters.prior_precision = warm_start.prior_precision
        else:
            films.initialize_factors(raters.basis)
        for _ in range(WARM_START_ITERATION_COUNT if warm_start else ITERATION_COUNT):
            raters.update(films, noise_variance)
            films.update(raters, noise_variance)

        def expand_to_catalog(rated_rows: np.ndarray, default_row: np.ndarray) -> np.ndarray:
            rows = np.full((len(is_film_rated), _VECTOR_SIZE), default_row, np.float32)
            rows[is_film_rated] = rated_rows
            return rows

        return cls(
            global_mean=np.array(global_mean),
            noise_variance=np.array(noise_variance),
            film_vectors=expand_to_catalog(films.means, films.prior_coefficients[-1]),
            film_variances=expand_to_catalog(
                films.covariances[:, _UNPACK_INDEXES.diagonal()],
                np.linalg.inv(films.prior_precision).diagonal(),
            ),
            implicit_factors=expand_to_catalog(
                raters.basis @ raters.prior_coefficients[:-1], np.zeros(_VECTOR_SIZE)
            ),
            prior_mean=raters.prior_coefficients[-1],
            prior_precision=raters.prior_precision,
        )

    @property
    def target_vectors(self) -> np.ndarray:
        return self.film_vectors[:, 1:]

    def compute_source_vectors(self, history: History) -> np.ndarray:
        """Return each entry's additive part of the posterior mean of u."""
        design = self.film_vectors.take(history.film_indexes, axis=0)
        variances = self.film_variances.take(history.film_indexes, axis=0)
        implicit_factors = self.implicit_factors.take(history.film_indexes, axis=0)
        is_rated = history.is_rated.astype(np.float32)

        residuals = history.stars - float(self.global_mean) - design[:, 0]
        scaled_residuals = residuals / float(self.noise_variance)
        design[:, 0] = 1
        design *= is_rated[:, None]
        gram = design.T @ design + np.diag(np.r_[0, (is_rated @ variances)[1:]])
        covariance = np.linalg.inv(gram / self.noise_variance + self.prior_precision)
        prior_transform = self.prior_precision @ covariance

        rating_count = is_rated.sum()
        implicit_factors *= (is_rated / np.sqrt(np.maximum(rating_count, 1)))[:, None]
        entry_vectors = (design * scaled_residuals[:, None]) @ covariance.astype(np.float32)
        entry_vectors += implicit_factors @ prior_transform.astype(np.float32)
        return entry_vectors[:, 1:]


class _Posterior:
    """The Gaussian posteriors of one side of the factorization: the raters or the films."""

    def __init__(self, observed: csr_matrix, residuals: csr_matrix) -> None:
        """Take the rating indicators and the centered ratings, with this side as their rows."""
        row_count = observed.shape[0]
        self.observed = observed
        self.residuals = residuals

        # A row's prior mean is a linear function of which columns it has ratings in.
        normalized = diags(observed.getnnz(axis=1) ** -0.5) @ observed
        self.basis = _compute_singular_vectors(normalized)
        self.implicit_features = np.c_[normalized @ self.basis, np.ones(row_count)]
        self.prior_coefficients = np.zeros((self.implicit_features.shape[1], _VECTOR_SIZE))
        self.prior_precision = 10 * np.eye(_VECTOR_SIZE)

        self.means = np.zeros((row_count, _VECTOR_SIZE))
        self.covariances = np.zeros((row_count, len(_PACKED_ROWS)), np.float32)  # packed

    def initialize_factors(self, basis: np.ndarray) -> None:
        """Set the factors to the scaled leading columns of `basis`."""
        leading = basis[:, :FACTOR_COUNT]
        if leading.size:
            self.means[:, 1 : 1 + leading.shape[1]] = 0.3 * leading / (basis.std() + 1e-9)

    def restore_posteriors(self, means: np.ndarray, variances: np.ndarray) -> None:
        """Set the posteriors to `means` with diagonal covariances, and fit the prior to them."""
        self.means[:] = means
        self.covariances[:, _UNPACK_INDEXES.diagonal()] = variances
        self._update_prior()

    def update(self, other: _Posterior, noise_variance: float) -> None:
        """Recompute the posteriors and the prior, holding the `other` side fixed."""
        # Expectations under `other` of design * design' (packed) and of design * bias.
        design = build_design_matrix(other.means).astype(np.float32)
        second_moments = design.take(_PACKED_ROWS, axis=1) * design.take(_PACKED_COLUMNS, axis=1)
        second_moments[:, _VECTOR_SIZE:] += other.covariances[:, _VECTOR_SIZE:]
        bias_moments = (design * other.means[:, :1]).astype(np.float32)
        bias_moments[:, 1:] += other.covariances[:, 1:_VECTOR_SIZE]

        prior_means = self.implicit_features @ self.prior_coefficients
        grams = self.observed @ second_moments
        data_terms = (self.residuals @ design - self.observed @ bias_moments) / noise_variance
        right_hand_sides = data_terms + prior_means @ self.prior_precision

        packed_precision = self.prior_precision[_PACKED_ROWS, _PACKED_COLUMNS]
        for start in range(0, len(grams), BLOCK_SIZE):
            block = slice(start, start + BLOCK_SIZE)
            precisions = grams[block] / noise_variance + packed_precision
            unpacked = np.ascontiguousarray(precisions.T, np.float32)[_UNPACK_INDEXES]
            covariances = _invert_matrix_stack(unpacked)
            self.means[block] = np.einsum("ijn,nj->ni", covariances, right_hand_sides[block])
            self.covariances[block] = covariances[_PACKED_ROWS, _PACKED_COLUMNS].T
        self._update_prior()

    def _update_prior(self) -> None:
        features, means = self.implicit_features, self.means
        gram = features.T @ features + 0.3 * np.eye(features.shape[1])
        self.prior_coefficients = np.linalg.solve(gram, features.T @ means)
        deviations = means - features @ self.prior_coefficients
        packed_sum = self.covariances.sum(axis=0, dtype=float)
        scatter = deviations.T @ deviations + packed_sum[_UNPACK_INDEXES] + np.eye(_VECTOR_SIZE)
        self.prior_precision = np.linalg.inv(scatter / (len(deviations) + 10))


def _invert_matrix_stack(stack: np.ndarray) -> np.ndarray:
    """Invert the positive definite matrices `stack[:, :, n]` in place, by the bordering method.

    Each step is vectorized over n, which is three times as fast as separate inversions.
    """
    for size in range(len(stack)):
        inverse = stack[:size, :size]
        border = stack[size, :size]
        solution = np.einsum("ijn,jn->in", inverse, border)
        corner = 1 / (stack[size, size] - np.einsum("in,in->n", solution, border))
        stack[size, :size] = stack[:size, size] = -corner * solution
        stack[size, size] = corner
        inverse -= solution[:, None] * border  # `border` is a view, and holds the new row
    return stack


def _compute_singular_vectors(matrix: csr_matrix) -> np.ndarray:
    """Return the leading right singular vectors of `matrix`, as columns."""
    from sklearn.utils.extmath import randomized_svd

    if not matrix.nnz:
        return np.zeros((matrix.shape[1], 0))
    component_count = min(IMPLICIT_FEATURE_COUNT, *matrix.shape)
    return randomized_svd(matrix, component_count, random_state=0)[2].T
