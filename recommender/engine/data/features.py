"""Side features of films and raters, which describe those that have no ratings."""

from bisect import bisect
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_matrix, diags, hstack

from policy.rating_statistics import MIN_RATER_COUNT
from recommender.engine.data.film_arrays import FilmArrays
from recommender.engine.data.query import DemographicProfile
from recommender.engine.data.snapshot import Snapshot

AGE_BAND_STARTS = (18, 25, 35, 45, 50, 56)  # MovieLens 1M records ages only in these bands
CONSTANT_FEATURE = "everyone"
MIN_FILMS_PER_TAG = 3  # a rarer tag would only duplicate its film's identity feature
MAX_FULL_WEIGHT_TAGS = 5


def get_profile_features(profile: DemographicProfile) -> list[str]:
    """Return the names of the features of `profile`, starting with `CONSTANT_FEATURE`."""
    attributes = {
        "age": profile.age and bisect(AGE_BAND_STARTS, profile.age) + 1,
        "gender": profile.gender,
        "occupation": profile.occupation,
    }
    return [CONSTANT_FEATURE, *(f"{name}={value}" for name, value in attributes.items() if value)]


def build_rater_features(
    snapshot: Snapshot, active_raters: np.ndarray
) -> tuple[csr_matrix, np.ndarray]:
    """Return the (rater, feature) matrix and the feature names.

    Features shared by fewer than `MIN_RATER_COUNT` of `active_raters` are omitted.
    """
    matrix, names = encode_labels([get_profile_features(profile) for profile in snapshot.profiles])
    is_common = matrix[active_raters].getnnz(axis=0) >= MIN_RATER_COUNT
    return matrix[:, is_common], names[is_common]


def build_film_features(films: FilmArrays) -> csr_matrix:
    """Return the (film, feature) matrix of genres, decades and age buckets.

    The age bucket is floor(log2(1 + age)), which is finer than a decade for recent films.
    """
    age_buckets = np.log2(1 + films.ages).astype(int)
    period_labels = [
        [f"{year // 10}0s", f"age {bucket}"]
        for year, bucket in zip(films.years, age_buckets, strict=True)
    ]
    periods, _ = encode_labels(period_labels)
    return hstack([csr_matrix(films.genre_weights), periods], "csr", np.float32)


def build_tag_features(snapshot: Snapshot) -> csr_matrix:
    """Return the (film, tag) matrix, scaled by min(1, MAX_FULL_WEIGHT_TAGS / tag count)."""
    tags = snapshot.tags[:, snapshot.tags.getnnz(axis=0) >= MIN_FILMS_PER_TAG]
    tag_counts = tags.getnnz(axis=1).clip(MAX_FULL_WEIGHT_TAGS)
    return diags(MAX_FULL_WEIGHT_TAGS / tag_counts) @ tags


def encode_labels(labels: Sequence[Sequence[str]]) -> tuple[csr_matrix, np.ndarray]:
    """Return the multi-hot encoding of `labels`, and the label of each column."""
    # scikit-learn is slow to import, and serving does not need it.
    from sklearn.preprocessing import MultiLabelBinarizer

    encoder = MultiLabelBinarizer(sparse_output=True)
    matrix = csr_matrix(encoder.fit_transform(labels), dtype=np.float32)
    return matrix, encoder.classes_.astype(str)
