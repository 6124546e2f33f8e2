import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

import numpy as np

from recommender.engine.data.history import History
from recommender.engine.data.snapshot import Snapshot
from recommender.engine.scorers.common.base import FactorizedScorer

MAX_ITERATIONS = 100


@dataclass(frozen=True)
class NonNegativeMF(FactorizedScorer):
    """Non-negative matrix factorization of the positive preferences.

        score(i) = h_i . w,  w = argmin over w >= 0 of |max(p, 0) - Hw|^2

    H holds the film factors, and p is 0 for a film outside the history.

    Lee and Seung, "Learning the Parts of Objects by Non-negative Matrix Factorization", 1999.
    """

    film_vectors: np.ndarray

    @classmethod
    def fit(cls, snapshot: Snapshot, *, factors: Annotated[int, (1, 256)] = 24) -> Self:
        """Fit the film factors with scikit-learn.

        Args:
            snapshot: The training data.
            factors: The number of latent factors, capped at the numbers of raters and films.
        """
        from sklearn.decomposition import NMF

        likes = snapshot.build_matrix(snapshot.interactions.preference_weights.clip(0))
        if not likes.nnz:
            return cls(np.zeros((len(snapshot.films), 1), np.float32))
        factor_count = min(factors, *likes.shape)
        model = NMF(factor_count, init="nndsvda", max_iter=MAX_ITERATIONS, random_state=0)
        with warnings.catch_warnings(action="ignore"):  # stopping before convergence is intended
            model.fit(likes)
        return cls(np.ascontiguousarray(model.components_.T))

    @property
    def target_vectors(self) -> np.ndarray:
        return self.film_vectors

    @property
    def film_embeddings(self) -> np.ndarray:
        return self.film_vectors

    def compute_source_vectors(self, history: History) -> np.ndarray:
        """Split w by entry. Given the set of nonzero factors, w is linear in the preferences."""
        from scipy.optimize import nnls

        like_weights = history.preference_weights.clip(0)
        entry_vectors = self.film_vectors[history.film_indexes] * like_weights[:, None]
        cholesky = np.linalg.cholesky(self._gram)
        user_vector, _ = nnls(cholesky.T, np.linalg.solve(cholesky, entry_vectors.sum(axis=0)))
        is_active = user_vector > 0
        inverse_gram = np.linalg.inv(self._gram[is_active][:, is_active])
        source_vectors = np.zeros(entry_vectors.shape)
        source_vectors[:, is_active] = entry_vectors[:, is_active] @ inverse_gram
        return source_vectors

    @cached_property
    def _gram(self) -> np.ndarray:
        """H'H, regularized because a factor may be all zeros."""
        gram = self.film_vectors.T.astype(float) @ self.film_vectors
        return gram + 1e-4 * (1 + gram.max()) * np.eye(len(gram))
