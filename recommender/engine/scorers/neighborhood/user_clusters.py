import warnings
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from scipy.sparse import csr_matrix

from policy.rating_statistics import MIN_RATER_COUNT
from recommender.engine.data.array_operations import normalize_rows
from recommender.engine.data.query import Query
from recommender.engine.data.snapshot import Snapshot

SVD_COMPONENT_COUNT = 20
MIN_MEAN_CLUSTER_SIZE = 10


@dataclass(frozen=True)
class UserClusters:
    """Popularity within the user's k-means cluster.

        score(i) = log(1 + positive_count[c, i])

    c is the centroid nearest to the normalized sum_j max(p_j, 0) * film_factors_j.

    After Sarwar, Karypis, Konstan and Riedl, "Recommender Systems for Large-scale E-Commerce:
    Scalable Neighborhood Formation Using Clustering", 2002.
    """

    film_factors: np.ndarray  # (film, SVD component)
    centroids: np.ndarray
    cluster_scores: np.ndarray  # (cluster, film)

    @classmethod
    def fit(cls, snapshot: Snapshot, *, clusters: Annotated[int, (2, 200)] = 30) -> Self:
        """Cluster the raters by a truncated SVD of their positive interactions.

        Args:
            snapshot: The training data.
            clusters: The number of clusters, reduced to keep `MIN_MEAN_CLUSTER_SIZE`.
        """
        from sklearn.cluster import MiniBatchKMeans
        from sklearn.utils.extmath import randomized_svd

        likes = snapshot.build_matrix(snapshot.interactions.is_positive)
        likes = likes[likes.getnnz(axis=1) > 0]
        rater_count, film_count = likes.shape
        cluster_count = min(clusters, rater_count // MIN_MEAN_CLUSTER_SIZE)
        if cluster_count < 2:
            return cls(np.zeros((film_count, 0)), np.zeros((0, 0)), np.zeros((0, film_count)))

        component_count = min(SVD_COMPONENT_COUNT, rater_count, film_count)
        film_factors = randomized_svd(likes, component_count, random_state=0)[2].T
        kmeans = MiniBatchKMeans(cluster_count, n_init=3, random_state=0)
        with warnings.catch_warnings(action="ignore"):  # duplicate raters cause a warning
            kmeans.fit(normalize_rows(likes @ film_factors))
        memberships = csr_matrix(
            (np.ones(rater_count), (kmeans.labels_, np.arange(rater_count))),
            (cluster_count, rater_count),
        )
        like_counts = (memberships @ likes).toarray()
        like_counts *= like_counts >= MIN_RATER_COUNT
        return cls(film_factors, kmeans.cluster_centers_, np.log1p(like_counts, dtype=np.float32))

    def score(self, query: Query) -> np.ndarray:
        history = query.history
        user_vector = history.preference_weights.clip(0) @ self.film_factors[history.film_indexes]
        if not user_vector.any():
            return np.zeros(len(self.film_factors))
        distances = np.linalg.norm(self.centroids - normalize_rows(user_vector[None]), axis=1)
        return self.cluster_scores[distances.argmin()]
