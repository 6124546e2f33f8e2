"""Clusters of popular films for preference elicitation.

See Chang, Harper and Terveen, "Using Groups of Items for Preference Elicitation in Recommender
Systems", 2015.
"""

from typing import NamedTuple

import numpy as np

from recommender.engine.data.array_operations import select_top_k
from recommender.engine.data.film_arrays import FilmArrays
from recommender.engine.model import RecommenderModel

MAX_CLUSTER_COUNT = 16
FILMS_PER_CLUSTER = 4
CANDIDATE_COUNT = 900
QUALITY_WEIGHT = 1.5  # per star, relative to log popularity
RECENCY_WEIGHT = 0.6  # a film collects votes for years, so a recent one is better known per vote
RECENCY_AGE_OFFSET = 3  # years
CENTRALITY_WEIGHT = 20.0  # of the mean cosine within the cluster, relative to log popularity
GENRE_SHARE = 0.2  # added to the similarity, since genres make a cluster easy to label
LABEL_SAMPLE_SIZE = 12
MIN_LABEL_SHARE_GAIN = 0.3  # for a second genre, over its share of all candidates
MAX_LABEL_GENRES = 2


class FilmCluster(NamedTuple):
    film_indexes: np.ndarray
    genre_names: list[str]  # the genres that distinguish the cluster


def build_film_clusters(model: RecommenderModel, excluded_mask: np.ndarray) -> list[FilmCluster]:
    """Cluster the most familiar films outside `excluded_mask` by similarity, with Ward's method.

    Each cluster is represented by its most central and familiar films that have its genres, at
    most one per series. Clusters are ordered by their most familiar candidate, and those with too
    few films are omitted.
    """
    from scipy.cluster.hierarchy import fcluster, ward  # slow to import; only onboarding needs it

    films = model.films
    familiarities = _compute_familiarities(model)
    ranking = select_top_k(familiarities, ~excluded_mask, CANDIDATE_COUNT)
    _, first_of_each_series = np.unique(films.series_indexes[ranking], return_index=True)
    candidates = ranking[np.sort(first_of_each_series)]
    cluster_count = min(MAX_CLUSTER_COUNT, len(candidates) // (2 * FILMS_PER_CLUSTER))
    if not cluster_count:
        return []
    cosines = _compute_cosines(model, candidates)
    distances = np.sqrt((2 - 2 * cosines[np.triu_indices(len(candidates), 1)]).clip(0))
    labels = fcluster(ward(distances), cluster_count, "maxclust")

    base_rates = films.genres[candidates].mean(axis=0)
    clusters = []
    for label in dict.fromkeys(labels):
        is_member = labels == label
        mean_cosines = cosines[:, is_member].mean(axis=1)
        scores = CENTRALITY_WEIGHT * mean_cosines + familiarities[candidates]
        ranking = candidates[select_top_k(scores, is_member, LABEL_SAMPLE_SIZE)]
        if len(ranking) >= FILMS_PER_CLUSTER:
            clusters.append(_create_cluster(films, ranking, base_rates))
    return clusters


def _compute_familiarities(model: RecommenderModel) -> np.ndarray:
    """Return, per film, a log-scale estimate of how many people of today know and like it."""
    log_popularity = 2 * np.log(model.popularity + 1e-6)
    log_ages = np.log(model.films.ages + RECENCY_AGE_OFFSET)
    qualities = model.bayesian_average.chart_scores
    return log_popularity + QUALITY_WEIGHT * qualities - RECENCY_WEIGHT * log_ages


def _compute_cosines(model: RecommenderModel, film_indexes: np.ndarray) -> np.ndarray:
    vectors = model.similarity.build_vectors(film_indexes)
    dot_products = (vectors @ vectors.T).toarray()
    norms = np.sqrt(dot_products.diagonal())
    genres = model.similarity.attributes.genres[film_indexes]
    cosines = dot_products / np.outer(norms, norms)
    return (1 - GENRE_SHARE) * cosines + GENRE_SHARE * (genres @ genres.T)


def _create_cluster(films: FilmArrays, ranking: np.ndarray, base_rates: np.ndarray) -> FilmCluster:
    """Name the genres most overrepresented in `ranking`, and take its first films with them."""
    genre_names: list[str] = []
    is_unused = np.ones(len(base_rates), bool)
    for _ in range(MAX_LABEL_GENRES):
        flags = films.genres[ranking]
        gains = flags.mean(axis=0) - base_rates
        is_eligible = is_unused & (flags.sum(axis=0) >= FILMS_PER_CLUSTER)
        if genre_names:
            is_eligible &= gains > MIN_LABEL_SHARE_GAIN
        for genre in select_top_k(gains, is_eligible, 1):
            genre_names.append(str(films.genre_names[genre]))
            is_unused[genre] = False
            ranking = ranking[flags[:, genre]]
    return FilmCluster(ranking[:FILMS_PER_CLUSTER], genre_names)
