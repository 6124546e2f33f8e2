"""Each method, checked against a known result or a reference implementation."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_matrix, random_array
from scipy.stats import pearsonr
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import cosine_similarity

from recommender.engine.data.array_operations import select_top_k
from recommender.engine.data.film_details import FilmDetails
from recommender.engine.data.history import SECONDS_PER_DAY, History
from recommender.engine.data.query import DemographicProfile, Query
from recommender.engine.ensemble.spec import EnsembleSpec
from recommender.engine.ensemble.weighted_ensemble import Ensemble
from recommender.engine.methods import BLEND, METHODS, Family
from recommender.engine.scorers.common.ridge import solve_ridge_per_row
from recommender.engine.scorers.content.member_ridge import MemberRidge
from recommender.engine.scorers.content.tfidf import TfIdf, TfIdfNearest
from recommender.engine.scorers.factorization.als import ImplicitALS
from recommender.engine.scorers.factorization.svd import BiasedSVD
from recommender.engine.scorers.heuristic.recently_added import RecentlyAdded
from recommender.engine.scorers.heuristic.trending import Trending
from recommender.engine.scorers.neighborhood.item_knn import ItemKNN
from recommender.engine.scorers.neighborhood.similarity import (
    OVERLAP_SHRINKAGE,
    compute_row_norms,
    compute_similarities,
)
from recommender.engine.scorers.neighborhood.user_knn import UserKNN
from tests.support.snapshots import (
    build_credits,
    build_films,
    build_random_snapshot,
    build_snapshot,
    build_snapshot_from_table,
    build_two_cluster_snapshot,
)

SNAPSHOT = build_two_cluster_snapshot()
PERSONALIZED_METHODS = [
    pytest.param(key, marks=[pytest.mark.neural] if method.family is Family.NEURAL else [])
    for key, method in METHODS.items()
    if key != BLEND and (method.uses_history or key == "film_ridge")
]


def fit_ensemble(snapshot, spec_text):
    return Ensemble.fit(snapshot, EnsembleSpec.parse_text(spec_text))


def build_query(film_indexes, stars=5):
    return Query(History.from_columns(film_indexes, stars))


@pytest.mark.parametrize(
    "spec_text",
    [*PERSONALIZED_METHODS, "user_knn(similarity=pearson)", "item_knn(similarity=pearson)"],
)
def test_method_recommends_the_films_of_the_users_cluster(spec_text):
    ensemble = fit_ensemble(SNAPSHOT, spec_text)
    for cluster, gender in enumerate(["female", "male"]):
        film_indexes = np.r_[1 - cluster, 3 - cluster, np.arange(cluster, 12, 2)]
        history = History.from_columns(film_indexes, [1, 2, 5, 4, 5, 4, 5, 5], np.arange(8))
        scores = ensemble.score(Query(history, DemographicProfile(gender=gender)))
        top_indexes = select_top_k(scores, np.arange(60) >= 12, 10)
        assert (top_indexes % 2 == cluster).sum() >= 9


def test_member_ridge_matches_a_worked_example():
    genre_names = ["Action", "Romance", "Drama", "Comedy", "Children", "Documentary"]
    film_genres = [
        *["Romance Drama"] * 3,
        *["Drama Children"] * 2,
        "Romance Drama Comedy",
        "Documentary",
    ]
    genre_flags = [[name in genres for name in genre_names] for genres in film_genres]
    films = build_films(genre_flags, genre_names)
    scorer = MemberRidge.fit(build_snapshot(films, [], History.from_columns()))
    query = build_query(range(7), [3, 3, 3, 4, 4, 5, 2])
    coefficients = [0, -0.020833, 0.4375, 0.854167, 0.458333, -0.4375]
    expected = dict(zip(genre_names, coefficients, strict=True))
    assert scorer.compute_coefficients(query.history) == pytest.approx(expected, abs=1e-6)
    assert scorer.predict_stars(query, [5, 6]) == pytest.approx([4.145833, 2.4375])


def test_batched_ridge_matches_scikit_learn():
    rng = np.random.default_rng(0)
    observations = csr_matrix(random_array((40, 30), density=0.2, rng=rng))
    design = rng.normal(size=(30, 6))
    solutions = solve_ridge_per_row(observations, observations.data, design, np.full(6, 2.0))
    row_lengths = observations.getnnz(axis=1)
    assert row_lengths.min() < 6 < row_lengths.max()  # covers the primal and the dual form
    for row, coefficients in zip(observations, solutions, strict=True):
        expected = Ridge(2, fit_intercept=False).fit(design[row.indices], row.data).coef_
        assert coefficients == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("measure", ["cosine", "pearson"])
def test_similarities_match_the_reference_above_the_threshold(measure):
    rng = np.random.default_rng(0)
    table = rng.integers(1, 6, (12, 40)) * (rng.random((12, 40)) < 0.7)
    overlap_masks = (table[0] > 0) & (table > 0)
    if measure == "cosine":
        reference = cosine_similarity(table)[0]
    else:
        pairs = zip(table, overlap_masks, strict=True)
        reference = np.array([pearsonr(table[0, mask], row[mask])[0] for row, mask in pairs])
    threshold = np.median(reference)
    overlaps = overlap_masks.sum(axis=1)
    shrinkage = overlaps / (overlaps + OVERLAP_SHRINKAGE[measure])
    expected = reference * (reference > threshold) * shrinkage

    ratings = csr_matrix(table, dtype=np.float32)
    norms = compute_row_norms(ratings)
    similarities = compute_similarities(ratings, ratings.T.tocsr(), norms, measure, threshold)
    assert similarities.toarray()[0] == pytest.approx(expected, abs=1e-5)


def test_item_knn_keeps_k_neighbors_and_excludes_the_film_itself():
    similarities = ItemKNN.fit(SNAPSHOT, neighbours=5).similarities
    assert set(similarities.getnnz(axis=0)) == {5}
    assert not similarities.diagonal().any()


def test_user_knn_hides_a_film_that_only_one_neighbor_rated():
    scorer = UserKNN.fit(build_snapshot_from_table([[5, 5, 5, 5], [5, 5, 5, 0], [5, 5, 5, 0]]))
    scores = scorer.score(build_query([0, 1]))
    assert scores[2] > 0
    assert scores[3] == 0


def test_als_fold_in_matches_the_implicit_library():
    from implicit.cpu.als import AlternatingLeastSquares

    scorer = ImplicitALS.fit(SNAPSHOT, factors=4, penalty=2)
    reference = AlternatingLeastSquares(4, 2)
    reference.item_factors = scorer.film_vectors
    user_vector = reference.recalculate_user(0, csr_matrix(([5.0, 5.0], [2, 8], [0, 2]), (1, 60)))
    scores = scorer.score(build_query([2, 8], stars=4))
    assert scores == pytest.approx(scorer.film_vectors @ user_vector, abs=1e-4)


def test_als_factors_do_not_vanish_on_a_small_site():
    ensemble = fit_ensemble(build_two_cluster_snapshot(rater_count=10), "als")
    assert ensemble.score_components(build_query([0, 2]))


def test_svd_predicts_unobserved_ratings():
    scorer = BiasedSVD.fit(SNAPSHOT, penalty=3)
    stars = scorer.predict_stars(build_query(range(10), [5, 1] * 5), [20, 21])
    assert stars == pytest.approx([4.5, 1.5], abs=0.6)


@pytest.mark.parametrize("scorer_class", [TfIdf, TfIdfNearest])
def test_tfidf_matches_on_people_and_summaries(scorer_class):
    summaries = [
        "A submarine crew mutinies.",
        "The baker falls in love.",
        "The last voyage of a submarine.",
        "The wedding of a baker.",
    ]
    films = replace(build_films([[1, 0]] * 4), credits=build_credits(directors=[0, 0, 1, 1]))
    details = replace(FilmDetails.build_empty(4), summaries=summaries)
    snapshot = build_snapshot(films, [], History.from_columns(), details=details)
    scores = scorer_class.fit(snapshot).score(build_query([0]))
    assert min(scores[1], scores[2]) > scores[3]


def test_recently_added_ranks_a_manual_addition_above_dataset_films():
    snapshot = build_random_snapshot(5, 0, 0)
    snapshot.films.added_at[1] = 1e9
    assert RecentlyAdded.fit(snapshot).scores.argsort().tolist() == [0, 2, 3, 4, 1]


def test_trending_window_of_one_source_ignores_later_ratings_from_another():
    snapshot = build_random_snapshot(12, 30, 10)
    expected = Trending.fit(snapshot).recent_likes
    snapshot.dataset_ids[-1] = 1
    snapshot.interactions.timestamps[-10:] += 10 * 365 * SECONDS_PER_DAY
    assert expected.any()
    assert np.array_equal(Trending.fit(snapshot).recent_likes, expected)


def test_ensemble_is_the_weighted_sum_of_standardized_scores():
    query = build_query([0, 2])
    als, tfidf, combined = (
        fit_ensemble(SNAPSHOT, text).score(query) for text in ("als", "tfidf", "3*als + tfidf")
    )
    assert (als.std(), tfidf.std()) == pytest.approx((1, 1), abs=0.01)
    assert combined == pytest.approx(0.75 * als + 0.25 * tfidf)


@pytest.mark.parametrize("key", ["svd", "als", "user_knn", "item_knn", "clusters", "film_ridge"])
def test_method_allocates_no_dense_rater_by_film_matrix(key):
    rater_count, film_count = 12_000, 20_000
    first_films = (film_count ** np.random.default_rng(0).random(rater_count)).astype(int)
    ratings = History.from_columns(first_films.repeat(2) // np.tile([1, 2], rater_count))
    films = build_films([[1, 0]] * film_count)
    snapshot = build_snapshot(films, np.arange(rater_count).repeat(2), ratings)
    scorer_class = METHODS[key].scorer_class
    scorer_class.fit(SNAPSHOT)  # so that lazy imports are not measured

    tracemalloc.start()
    scorer_class.fit(snapshot).score(build_query([1, 2]))
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < rater_count * film_count / 2


@pytest.mark.parametrize("key", ["svd", "nmf", "als", "lightfm", "user_knn", "ease"])
def test_scores_do_not_depend_on_a_films_only_rating(key):
    def compute_scores(only_rating):
        snapshot = build_snapshot_from_table([[5, 4, 2, only_rating, 0], *[[4, 5, 1, 0, 0]] * 4])
        return fit_ensemble(snapshot, key).score(build_query([0]))

    assert np.array_equal(compute_scores(5), compute_scores(1))
