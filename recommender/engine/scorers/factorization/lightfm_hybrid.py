from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix, diags, hstack

from policy.rating_statistics import MIN_RATER_COUNT
from recommender.engine.data.array_operations import normalize_rows, take_rows
from recommender.engine.data.features import (
    build_film_features,
    build_rater_features,
    build_tag_features,
)
from recommender.engine.data.history import History
from recommender.engine.data.snapshot import Snapshot
from recommender.engine.scorers.common.base import FactorizedScorer

COMPONENT_COUNT = 48
MIN_EPOCHS = 10
MAX_EPOCHS = 100
TARGET_UPDATE_COUNT = 50_000  # a small site needs more epochs for the same number of updates
L2_PENALTY = 1e-5
METADATA_WEIGHT = 0.3  # an identity feature has weight 1
PRIOR_RATER_COUNT = 20  # average raters added to each demographic group


@dataclass(frozen=True)
class LightFMScorer(FactorizedScorer):
    """LightFM's hybrid factorization with the WARP loss. Only `fit` imports LightFM.

        score(i) = sum_j p_j * cosine(q_i, q_j)

    q_i is the weighted sum of the embeddings of the film's identity, genres, period and tags,
    centered on the reference films. Scoring from the history in this way is Matinee's addition.

    Kula, "Metadata Embeddings for User and Item Cold-start Recommendations", 2015.
    """

    film_vectors: np.ndarray  # q, normalized to unit length
    film_norms: np.ndarray  # the lengths before normalization
    mean_user_scores: np.ndarray  # LightFM's standardized scores for the mean rater
    user_feature_names: np.ndarray
    user_feature_scores: np.ndarray  # (demographic feature, film)

    @classmethod
    def fit(cls, snapshot: Snapshot) -> Self:
        """Fit LightFM on the positive interactions, films and demographics in `snapshot`."""
        from lightfm import LightFM

        likes = snapshot.build_matrix(snapshot.interactions.is_positive)
        is_active = likes.getnnz(axis=1) > 0
        rater_metadata, feature_names = build_rater_features(snapshot, is_active)
        film_metadata = hstack(
            [build_film_features(snapshot.films), build_tag_features(snapshot)], "csr"
        )
        if not likes.nnz:
            return cls._build_from_metadata(film_metadata, feature_names)

        film_features = _append_identities(film_metadata, snapshot.rater_counts >= MIN_RATER_COUNT)
        rater_features = _append_identities(rater_metadata, is_active)
        model = LightFM(
            COMPONENT_COUNT,
            loss="warp",
            item_alpha=L2_PENALTY,
            user_alpha=L2_PENALTY,
            random_state=0,
        )
        epochs = int(np.clip(TARGET_UPDATE_COUNT // likes.nnz, MIN_EPOCHS, MAX_EPOCHS))
        model.fit(likes.tocoo(), rater_features, film_features, epochs=epochs)

        reference_indexes = snapshot.reference_indexes
        film_biases, film_vectors = model.get_item_representations(film_features)
        film_vectors = film_vectors - film_vectors[reference_indexes].mean(axis=0)
        _, rater_vectors = model.get_user_representations(rater_features[is_active])
        mean_rater_vector = rater_vectors.mean(axis=0)

        mean_user_scores = film_biases + film_vectors @ mean_rater_vector
        mean_user_scores /= mean_user_scores[reference_indexes].std() + 1e-9
        group_offsets = _compute_group_offsets(rater_metadata[is_active], rater_vectors)
        score_std = (film_vectors[reference_indexes] @ mean_rater_vector).std()
        return cls(
            film_vectors=np.asfortranarray(normalize_rows(film_vectors)),
            film_norms=np.linalg.norm(film_vectors, axis=1),
            mean_user_scores=mean_user_scores,
            user_feature_names=feature_names,
            user_feature_scores=group_offsets @ film_vectors.T / (score_std + 1e-9),
        )

    @classmethod
    def _build_from_metadata(cls, film_metadata: csr_matrix, feature_names: np.ndarray) -> Self:
        """Embed films by a random projection of `film_metadata`, for a site without likes."""
        film_count, feature_count = film_metadata.shape
        projection = np.random.default_rng(0).normal(size=(feature_count, COMPONENT_COUNT))
        return cls(
            film_vectors=normalize_rows(film_metadata @ projection).astype(np.float32),
            film_norms=np.ones(film_count, np.float32),
            mean_user_scores=np.zeros(film_count, np.float32),
            user_feature_names=feature_names,
            user_feature_scores=np.zeros((0, film_count), np.float32),
        )

    @property
    def film_embeddings(self) -> np.ndarray:
        return self.film_vectors * self.film_norms[:, None]

    @property
    def target_vectors(self) -> np.ndarray:
        return self.film_vectors

    def compute_source_vectors(self, history: History) -> np.ndarray:
        entry_vectors = take_rows(self.film_vectors, history.film_indexes)
        return entry_vectors * history.preference_weights[:, None]

    def score_user_features(self, feature_names: list[str]) -> np.ndarray:
        """Return each film's score for raters with `feature_names`, relative to all raters."""
        has_feature = [name in feature_names for name in self.user_feature_names.tolist()]
        return self.user_feature_scores[has_feature].sum(axis=0)


def _compute_group_offsets(rater_metadata: csr_matrix, rater_vectors: np.ndarray) -> np.ndarray:
    """Return, for each demographic feature, its raters' damped mean offset from the mean rater."""
    group_sizes = rater_metadata.getnnz(axis=0).astype(np.float32)[:, None]
    offset_sums = rater_metadata.T @ (rater_vectors - rater_vectors.mean(axis=0))
    return offset_sums / (group_sizes + PRIOR_RATER_COUNT)


def _append_identities(metadata: csr_matrix, has_identity: np.ndarray) -> csr_matrix:
    """Append a one-hot identity feature to each row of `metadata` where `has_identity`.

    Without interactions an identity embedding is noise. With one, it discloses that rater.
    """
    identities = diags(has_identity.astype(np.float32))
    return hstack([metadata * METADATA_WEIGHT, identities], "csr", np.float32)
