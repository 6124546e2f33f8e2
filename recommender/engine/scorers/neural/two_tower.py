from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_matrix, diags, hstack

from policy.rating_statistics import MIN_RATER_COUNT
from recommender.engine.data.features import (
    build_film_features,
    build_rater_features,
    build_tag_features,
    get_profile_features,
)
from recommender.engine.data.history import History
from recommender.engine.data.query import (
    NEW_USER_FILM_LIMIT,
    SESSION_TIMEOUT_SECONDS,
    Query,
    UserSegment,
)
from recommender.engine.data.snapshot import Snapshot
from recommender.engine.scorers.neural.torch_training import (
    Parameters,
    Tensor,
    sum_embeddings,
    train_parameters,
)

EMBEDDING_SIZE = 48
MAX_HISTORY_LENGTH = 150
RECENCY_HALF_LIFE = 5  # in ratings
TARGET_HORIZON = 8  # the target is one of this many next positive interactions
AGE_HALF_LIFE = 0.4  # of an example's sampling weight, as a fraction of all interactions
BATCH_SIZE = 256
NEGATIVE_COUNT = 512
EPOCH_COUNT = 2
MIN_STEP_COUNT = 20
MAX_STEP_COUNT = 800
LEARNING_RATE = 0.02
WEIGHT_DECAY = 3
MASK_PENALTY = 30  # subtracted from a logit to remove its film from the softmax


class _Batch(NamedTuple):
    anchors: np.ndarray  # the interaction before which each history ends
    is_in_session: np.ndarray
    targets: np.ndarray  # the positive interaction to predict


@dataclass(frozen=True)
class TwoTower:
    """A two-tower retrieval network, trained with a sampled softmax.

        score(i) = tower(user features) . tower(film features of i)
        tower(x) = h + relu(h @ A) @ B,  h = x @ embeddings

    The user features are the history and demographics. The film features are identity, genres,
    period, tags and popularity. Negatives are sampled uniformly, so the paper's correction for
    sampling bias is not needed.

    After Yi and others, "Sampling-Bias-Corrected Neural Modeling for Large Corpus Item
    Recommendations", 2019.
    """

    demographic_names: np.ndarray
    user_embeddings: np.ndarray  # a row for each column of `_build_user_features`
    user_layers: np.ndarray  # [A, B]
    film_vectors: np.ndarray  # the output of the film tower

    @classmethod
    def fit(cls, snapshot: Snapshot) -> Self:
        """Train both towers to predict a later like from each sampled history of `snapshot`."""
        interactions = snapshot.interactions
        film_count = len(snapshot.films)
        demographics, demographic_names = build_rater_features(
            snapshot, np.unique(snapshot.rater_indexes)
        )
        film_features = _build_film_tower_features(snapshot)
        watched = snapshot.build_matrix(np.ones(len(interactions)))
        rng = np.random.default_rng(0)
        batches = _generate_batches(snapshot, rng)

        def compute_batch_loss(parameters: Parameters) -> Tensor:
            batch = next(batches)
            rater_indexes = snapshot.rater_indexes[batch.anchors]
            user_features = _build_user_features(
                interactions,
                end_indexes=batch.anchors,
                history_lengths=snapshot.preceding_counts[batch.anchors],
                is_in_session=batch.is_in_session,
                demographics=demographics[rater_indexes],
                film_count=film_count,
            )
            negatives = rng.choice(film_count, min(NEGATIVE_COUNT, film_count), replace=False)
            candidates = np.r_[interactions.film_indexes[batch.targets], negatives]
            user_inputs = sum_embeddings(parameters["user_embeddings"], user_features)
            user_vectors = _apply_tower(user_inputs, parameters["user_layers"])
            film_inputs = sum_embeddings(parameters["film_embeddings"], film_features[candidates])
            film_vectors = _apply_tower(film_inputs, parameters["film_layers"])

            positive_logits = (user_vectors * film_vectors[:BATCH_SIZE]).sum(1)
            # Mask the rater's own films, or a long history would penalize popular films.
            is_watched = user_vectors.new_tensor(watched[rater_indexes][:, negatives].toarray())
            negative_logits = user_vectors @ film_vectors[BATCH_SIZE:].T - MASK_PENALTY * is_watched
            log_partitions = positive_logits.logaddexp(negative_logits.logsumexp(1))
            return (log_partitions - positive_logits).mean()

        shapes = {
            "user_embeddings": (2 * film_count + 1 + len(demographic_names), EMBEDDING_SIZE),
            "film_embeddings": (film_features.shape[1], EMBEDDING_SIZE),
            "user_layers": (2, EMBEDDING_SIZE, EMBEDDING_SIZE),
            "film_layers": (2, EMBEDDING_SIZE, EMBEDDING_SIZE),
        }
        positive_count = int(interactions.is_positive.sum())
        step_count = MIN_STEP_COUNT + EPOCH_COUNT * positive_count // BATCH_SIZE
        step_count = min(step_count, MAX_STEP_COUNT) if positive_count else 0
        trained = train_parameters(
            shapes, compute_batch_loss, step_count, LEARNING_RATE, WEIGHT_DECAY
        )
        film_inputs = film_features @ trained["film_embeddings"]
        return cls(
            demographic_names=demographic_names,
            user_embeddings=trained["user_embeddings"],
            user_layers=trained["user_layers"],
            film_vectors=_apply_tower(film_inputs, trained["film_layers"]),
        )

    @property
    def film_embeddings(self) -> np.ndarray:
        return self.film_vectors

    def score(self, query: Query) -> np.ndarray:
        has_feature = np.isin(self.demographic_names, get_profile_features(query.profile))
        history_lengths = np.array([len(query.history)])
        user_features = _build_user_features(
            query.history,
            end_indexes=history_lengths,
            history_lengths=history_lengths,
            is_in_session=np.array([query.segment is not UserSegment.RETURNING]),
            demographics=csr_matrix(has_feature[None]),
            film_count=len(self.film_vectors),
        )
        user_vectors = _apply_tower(user_features @ self.user_embeddings, self.user_layers)
        return self.film_vectors @ user_vectors[0]


def _generate_batches(snapshot: Snapshot, rng: np.random.Generator) -> Iterator[_Batch]:
    """Yield random batches without end.

    Anchors at the start of a session are rare on some sites, so they are oversampled to half.
    """
    interactions = snapshot.interactions
    rater_indexes = snapshot.rater_indexes
    positives = np.flatnonzero(interactions.is_positive)
    # For each interaction, the range in `positives` of its rater's remaining positive ones.
    target_starts = np.searchsorted(positives, np.arange(len(interactions)))
    target_ends = np.searchsorted(rater_indexes[positives], rater_indexes, "right")
    target_counts = (target_ends - target_starts).clip(0, TARGET_HORIZON)

    is_in_session = np.diff(interactions.timestamps, prepend=0) < SESSION_TIMEOUT_SECONDS
    is_in_session |= snapshot.preceding_counts < NEW_USER_FILM_LIMIT
    weights = 0.5 ** (snapshot.relative_ages / AGE_HALF_LIFE) * (target_counts > 0)
    segment_totals = np.bincount(is_in_session, weights, 2).clip(1e-9)
    cumulative_weights = (weights / segment_totals[is_in_session.astype(int)]).cumsum()
    while True:
        draws = cumulative_weights[-1] * rng.random(BATCH_SIZE)
        anchors = np.searchsorted(cumulative_weights, draws, "right")
        targets = positives[target_starts[anchors] + rng.integers(target_counts[anchors])]
        yield _Batch(anchors, is_in_session[anchors], targets)


def _apply_tower(inputs: Any, layers: Any) -> Any:
    """Apply one residual block to tensors or arrays."""
    return inputs + (inputs @ layers[0]).clip(0) @ layers[1]


def _build_user_features(
    interactions: History,
    *,
    end_indexes: np.ndarray,
    history_lengths: np.ndarray,
    is_in_session: np.ndarray,
    demographics: csr_matrix,
    film_count: int,
) -> csr_matrix:
    """Return a row for each history `interactions[end_index - history_length : end_index]`.

    The columns are short-term film weights, long-term film weights, `is_in_session` and
    `demographics`.
    """
    rows, distances = np.nonzero(np.arange(MAX_HISTORY_LENGTH) < history_lengths[:, None])
    entry_indexes = end_indexes[rows] - 1 - distances
    short_term_weights = (
        (is_in_session[rows] * interactions.engagement_weights[entry_indexes])
        * 0.5 ** (distances / RECENCY_HALF_LIFE)
        / np.sqrt(RECENCY_HALF_LIFE)
    )
    normalizers = np.sqrt(history_lengths.clip(1, MAX_HISTORY_LENGTH))
    long_term_weights = interactions.preference_weights[entry_indexes] / normalizers[rows]
    coordinates = (rows, interactions.film_indexes[entry_indexes])
    blocks = [
        csr_matrix((weights, coordinates), (len(end_indexes), film_count))
        for weights in (short_term_weights, long_term_weights)
    ]
    return hstack([*blocks, csr_matrix(is_in_session[:, None]), demographics], "csr", np.float32)


def _build_film_tower_features(snapshot: Snapshot) -> csr_matrix:
    popularity = np.log1p(snapshot.sum_per_film(snapshot.interactions.is_positive))
    blocks = [
        diags(snapshot.rater_counts >= MIN_RATER_COUNT, dtype=np.float32),  # identities
        build_film_features(snapshot.films),
        build_tag_features(snapshot),
        csr_matrix(popularity[:, None]),
    ]
    return hstack(blocks, "csr", np.float32)
