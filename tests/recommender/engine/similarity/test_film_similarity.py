"""Similar films, seeds, friend scores and onboarding groups, where recent films are unrated."""

from dataclasses import replace

import numpy as np
import pytest

from recommender.engine.data.film_details import FilmDetails
from recommender.engine.data.history import History
from recommender.engine.data.query import FriendPreferences, Query
from recommender.engine.model import RecommenderModel
from recommender.engine.ranking.friend_scores import compute_friend_adjustment
from recommender.engine.ranking.onboarding_clusters import build_film_clusters
from recommender.engine.ranking.seed_selection import select_seed_films
from recommender.engine.ranking.similarity import SimilarityMeasure, compute_embedding_similarity
from recommender.engine.similarity.film_attributes import FilmAttributes
from tests.support.snapshots import build_credits, build_films, build_snapshot

GENRE_NAMES = ("Horror", "Musical", "Western")
THEMES = (
    "sailor whale",
    "heist vault",
    "chess prodigy",
    "desert caravan",
    "nun convent",
    "spy",
    "",
)
FILM_COUNT = 420
IDS = np.arange(FILM_COUNT)
YEARS = 1997 + IDS // 14
GENRES, AUDIENCES, THEME_INDEXES = IDS % 3, IDS % 2, IDS % len(THEMES)
DIRECTORS, ACTORS, IS_KOREAN = IDS % 41, 100 + IDS % 43, IDS % 5 == 0
IS_RATED = YEARS <= 2005
RATED_SEED, UNRATED_SEED = 60, 400
STUFFED, OBSCURE, POORLY_SCORED = 401, 379, 358  # the last two match the unrated seed's story
NO_FILMS_MASK = np.zeros(FILM_COUNT, bool)


@pytest.fixture(scope="module")
def model():
    genre_flags = np.eye(len(GENRE_NAMES), dtype=bool)[GENRES]
    genre_flags[STUFFED] = True
    summaries = [THEMES[index] for index in THEME_INDEXES]
    summaries[STUFFED] = " ".join(THEMES)
    films = replace(
        build_films(genre_flags, GENRE_NAMES),
        years=YEARS,
        votes=np.where(IDS == OBSCURE, 50, 2e5),
        scores=np.where(IDS == POORLY_SCORED, 2.5, 7.5),
        credits=build_credits(DIRECTORS, ACTORS),
    )
    countries = [["South Korea" if is_korean else "France"] for is_korean in IS_KOREAN]
    details = replace(FilmDetails.build_empty(FILM_COUNT), summaries=summaries, countries=countries)
    rng = np.random.default_rng(0)
    film_indexes = np.ravel(
        [rng.choice(IDS[IS_RATED & (rater % 2 == AUDIENCES)], 30, False) for rater in range(60)]
    )
    ratings = History.from_columns(film_indexes, 5, 1e9)
    snapshot = build_snapshot(films, np.arange(60).repeat(30), ratings, details=details)
    return RecommenderModel.fit(snapshot)


def select_nearest(scores, seed_index, count=10):
    return np.array([index for index in np.argsort(-scores) if index != seed_index][:count])


@pytest.mark.parametrize("values", [GENRES, THEME_INDEXES, DIRECTORS, ACTORS, IS_KOREAN, YEARS])
def test_shared_attribute_raises_similarity_without_ratings(model, values):
    scores, is_shared = model.get_similarity_scores(UNRATED_SEED), values == values[UNRATED_SEED]
    assert scores[is_shared].mean() > scores[~is_shared].mean() + 0.25


def fit_attributes(genre_flags, genre_names, summaries=None, directors=None, **detail_fields):
    films = build_films(genre_flags, genre_names)
    if directors:
        films = replace(films, credits=build_credits(np.array(directors)))
    details = FilmDetails.build_empty(len(films))
    details = replace(details, summaries=summaries or details.summaries, **detail_fields)
    return FilmAttributes.fit(build_snapshot(films, [], History.from_columns(), details=details))


def test_subgenre_comes_from_the_definition_in_the_summary():
    summaries = [
        "Ant is a 2019 American coming-of-age comedy film about a superhero.",
        "Bee is an upcoming coming-of-age film.",
        "Cod is a 2019 American superhero film about coming of age.",
        "A superhero is coming home.",
    ]
    subgenres = fit_attributes([[1]] * 4, ["Drama"], summaries).subgenres
    assert ((subgenres @ subgenres.T).toarray()[0] > 0).tolist() == [True, True, False, False]


def test_embeddings_relate_only_embedded_films_that_have_a_summary():
    summaries = ["A boxer.", "A prizefighter.", "A shark.", "", "Not embedded yet."]
    embeddings = np.array([[1, 0], [1, 0], [0, 1], [1, 0], [0, 0]], np.float32)
    vectors = fit_attributes([[1]] * 5, ["Drama"], summaries, embeddings=embeddings).embeddings
    assert vectors @ vectors[0] == pytest.approx([1, 1, -1, 0, 0], abs=1e-5)


def test_other_films_of_the_director_separate_films_with_equal_genres():
    fantasy, comedy, action = np.eye(3)
    genre_flags = [fantasy, fantasy, fantasy, comedy, comedy, action]
    names = ["Fantasy", "Comedy", "Action"]
    filmography = fit_attributes(genre_flags, names, directors=[1, 2, 3] * 2).filmography
    assert filmography[0] @ filmography[1] > filmography[0] @ filmography[2] + 0.25


def test_action_separates_films_more_than_an_equally_rare_genre():
    genre_flags = [[1, 0, 0], [1, 1, 0], [1, 0, 1]]
    genres = fit_attributes(genre_flags, ["Fantasy", "Romance", "Action"]).genres
    assert genres[0] @ genres[1] > genres[0] @ genres[2] + 0.1


def test_audience_counts_only_if_both_films_have_ratings(model):
    audience = model.similarity.compute_terms(RATED_SEED, IDS)["audience"]
    is_same_audience = AUDIENCES[RATED_SEED] == AUDIENCES
    assert audience[IS_RATED & is_same_audience].mean() > 0.2
    assert audience[IS_RATED & ~is_same_audience].mean() < 0
    assert not audience[~IS_RATED].any()
    assert not model.similarity.compute_terms(UNRATED_SEED, IDS)["audience"].any()


@pytest.mark.parametrize("seed_index", [RATED_SEED, UNRATED_SEED])
def test_terms_sum_to_the_similarity(model, seed_index):
    terms = model.similarity.compute_terms(seed_index, IDS)
    assert sum(terms.values()) == pytest.approx(model.similarity.get_scores(seed_index), abs=1e-4)


def test_obscure_and_poorly_scored_films_rank_below_their_similarity(model):
    scores = model.get_similarity_scores(UNRATED_SEED)
    priors = scores - model.similarity.get_scores(UNRATED_SEED)
    assert priors[[OBSCURE, POORLY_SCORED]].max() < np.median(priors) - 1


def test_film_with_every_genre_and_keyword_is_not_among_the_nearest(model):
    for seed_index in IDS[::10].tolist():
        assert STUFFED not in select_nearest(model.get_similarity_scores(seed_index), seed_index)


@pytest.mark.parametrize("measure", SimilarityMeasure)
def test_each_measure_favors_the_story_and_only_cosine_ignores_reputation(model, measure):
    scores = compute_embedding_similarity(model, UNRATED_SEED, measure)
    has_theme = THEME_INDEXES[UNRATED_SEED] == THEME_INDEXES
    assert np.median(scores[has_theme]) > np.median(scores[~has_theme])
    is_obscure_near = OBSCURE in select_nearest(scores, UNRATED_SEED)
    assert is_obscure_near == (measure is SimilarityMeasure.COSINE)


def test_seeds_differ_in_story_as_well_as_genre(model):
    different, same_story = UNRATED_SEED - 1, UNRATED_SEED - len(THEMES)
    history = History.from_columns([different, same_story, UNRATED_SEED], 5, [1, 2, 3])
    assert select_seed_films(model, history, NO_FILMS_MASK, 2) == [UNRATED_SEED, different]


def test_unrated_favorites_of_friends_raise_similar_films(model):
    has_theme = THEME_INDEXES[UNRATED_SEED] == THEME_INDEXES
    favorite_indexes = IDS[has_theme][-3:]
    query = Query(friend_preferences=FriendPreferences(favorite_indexes, np.ones(3)))
    adjustment = compute_friend_adjustment(model, query)
    assert np.median(adjustment[has_theme]) > np.median(adjustment[~has_theme]) + 1


def test_onboarding_groups_match_their_names_and_include_unrated_recent_films(model):
    clusters = build_film_clusters(model, NO_FILMS_MASK)
    assert {name for cluster in clusters for name in cluster.genre_names} == set(GENRE_NAMES)
    for film_indexes, genre_names in clusters:
        assert {GENRE_NAMES[genre] for genre in GENRES[film_indexes]} == set(genre_names)
    assert np.median([YEARS[cluster.film_indexes].max() for cluster in clusters]) > 2020
