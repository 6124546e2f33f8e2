"""Ranking in a catalog that is newer and larger than the site's ratings."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from recommender.engine.data.film_details import FilmDetails
from recommender.engine.data.history import History
from recommender.engine.data.origins import compute_origin_indexes
from recommender.engine.data.query import Query, UserSegment
from recommender.engine.data.sequels import Sequels
from recommender.engine.ensemble.rating_evidence import compute_rating_evidence
from recommender.engine.model import RecommenderModel
from recommender.engine.ranking.blend import Blend
from recommender.engine.ranking.reasons import ReasonType, build_reason_lists
from recommender.engine.ranking.rows.builder import RowBuilder
from recommender.engine.scorers.content.category_lift import AgeLift, CountryLift
from recommender.engine.scorers.content.release_recency import ReleaseRecency
from recommender.engine.scorers.heuristic.non_personalized import DecayedPopularity
from recommender.engine.scorers.heuristic.reputation import MemberLikes, OriginReach, PublicVotes
from tests.support.snapshots import build_credits, build_films, build_snapshot

FILM_COUNT = 600
IDS = np.arange(FILM_COUNT)
YEARS = 1997 + IDS // 20  # up to 2026
DIRECTORS, ACTORS = IDS % 101, 200 + IDS % 97
IS_KOREAN, IS_ABOUT_SEA = IDS % 7 == 0, IDS % 11 == 0


def get_unix_time(year, month=7):
    return datetime(year, month, 1, tzinfo=UTC).timestamp()


NOW = get_unix_time(2026, 12)


def build_catalog_snapshot(last_rated_year, rater_count=40):
    rng = np.random.default_rng(0)
    films = replace(
        build_films(rng.random((FILM_COUNT, 2)) < 0.5),
        years=YEARS,
        votes=np.exp(rng.normal(10, 0.5, FILM_COUNT)),
        scores=rng.normal(7, 0.3, FILM_COUNT),
        credits=build_credits(DIRECTORS, ACTORS),
    )
    details = replace(
        FilmDetails.build_empty(FILM_COUNT),
        countries=[["Korea" if is_korean else "France"] for is_korean in IS_KOREAN],
        summaries=np.where(
            IS_ABOUT_SEA, "sailor whale storm", [f"w{n % 29}" for n in IDS]
        ).tolist(),
    )
    rated_ids = IDS[(last_rated_year >= YEARS) & (last_rated_year - 10 < YEARS)]
    film_indexes = np.ravel([rng.choice(rated_ids, 60, False) for _ in range(rater_count)])
    ratings = History.from_columns(film_indexes, rng.integers(2, 6, len(film_indexes)), 1e9)
    snapshot = build_snapshot(films, np.arange(rater_count).repeat(60), ratings, details=details)
    return replace(snapshot, dataset_ids=np.ones(rater_count))


@pytest.fixture(scope="module")
def model():
    return RecommenderModel.fit(build_catalog_snapshot(last_rated_year=2016))


def build_blend(model, film_indexes=(), stars=5, now=NOW):
    return Blend(model, Query(History.from_columns(film_indexes, stars, now - 1e5), now=now))


def get_picks(blend):
    return RowBuilder(blend, np.zeros(FILM_COUNT, bool)).build_picks_row(10).film_ids


def test_likes_of_recent_films_bring_recent_films(model):
    picks = get_picks(build_blend(model, IDS[YEARS == 2025][:10]))
    assert (YEARS[picks] > 2016).sum() >= 9


def test_new_release_cites_only_a_like_with_the_same_genres(model):
    genres, liked_index = model.films.genres, IDS[(YEARS == 2025) & model.films.genres.all(1)][0]
    is_linked = (DIRECTORS[liked_index] == DIRECTORS) | (ACTORS[liked_index] == ACTORS)
    indexes = IDS[(YEARS == 2026) & genres.any(axis=1) & ~is_linked]
    [reasons] = build_reason_lists(build_blend(model, [liked_index]), [indexes], [0])
    expected_types = [
        ReasonType.LIKED if genres[index].all() else ReasonType.NEW_RELEASE for index in indexes
    ]
    assert [reason.type for reason in reasons] == expected_types


def test_unreleased_films_are_not_offered(model):
    assert YEARS[get_picks(build_blend(model, now=get_unix_time(2020)))].max() == 2020

    released_at = np.where(YEARS == 2026, NOW + 1, 0)
    dated_model = replace(model, films=replace(model.films, released_at=released_at))
    assert YEARS[get_picks(build_blend(dated_model))].max() == 2025


@pytest.mark.parametrize("mask", [DIRECTORS == 5, ACTORS == 205, IS_KOREAN, IS_ABOUT_SEA])
def test_likes_raise_unrated_films_with_the_same_attribute(model, mask):
    liked_indexes = IDS[mask & (YEARS <= 2016)][:8]
    gains = build_blend(model, liked_indexes).scores - build_blend(model).scores
    is_unrated = YEARS > 2016
    assert gains[is_unrated & mask].mean() > gains[is_unrated & ~mask].mean() + 0.25


def test_dislikes_lower_the_films_of_the_director(model):
    *disliked_indexes, other_index = IDS[DIRECTORS == 5]
    assert build_blend(model, disliked_indexes, 1).decompose_score(other_index)["directors"] < 0


def test_terms_add_up_to_the_score_whatever_the_rating_evidence():
    model = RecommenderModel.fit(build_catalog_snapshot(last_rated_year=2026))
    blend = build_blend(model, [590, 480, 3], [5, 4, 1])
    assert model.rating_evidence[0] == 0 < model.rating_evidence[599]
    for film_index in (0, 599):
        total = sum(blend.decompose_score(film_index).values())
        assert total == pytest.approx(blend.scores[film_index], abs=1e-4)


def test_rating_evidence_needs_ratings_of_current_films():
    outdated, few, many = (
        compute_rating_evidence(build_catalog_snapshot(*arguments)).max()
        for arguments in [(2016, 400), (2026, 20), (2026, 2000)]
    )
    assert outdated == 0 < few < 0.5 < many < 1


def test_a_few_dozen_raters_give_rating_evidence_only_in_a_catalog_without_votes():
    snapshot = build_catalog_snapshot(last_rated_year=2026, rater_count=60)
    assert compute_rating_evidence(snapshot).max() < 0.1

    snapshot = replace(snapshot, films=replace(snapshot.films, votes=np.zeros(FILM_COUNT)))
    assert compute_rating_evidence(snapshot).max() > 0.5


def test_only_a_strong_theme_preference_moves_a_new_user_toward_the_session_weights(model):
    weights = np.zeros_like(model.signal_weights)
    weights[UserSegment.IN_SESSION] = 1
    model = replace(model, signal_weights=weights)
    old_indexes = IDS[YEARS == 1997]
    assert 0 < build_blend(model, [*old_indexes[:2], 599]).signal_weights.max() < 0.1
    assert build_blend(model, old_indexes[:9]).signal_weights.min() > 0.6


def test_five_members_count_among_hundreds_of_dataset_raters():
    snapshot = build_catalog_snapshot(last_rated_year=2026, rater_count=400)
    is_member = np.arange(400) < 5
    first_entries = np.flatnonzero(is_member) * 60
    snapshot.interactions.film_indexes[first_entries] = [0, 0, 0, 1, 1]
    snapshot.interactions.stars[first_entries] = 5
    scores = MemberLikes.fit(replace(snapshot, dataset_ids=~is_member)).scores
    assert scores[0] > 0.8
    assert scores[1] <= 0  # two likes could be attributed to their authors


def test_only_estimated_votes_are_discounted_for_new_and_unrated_films():
    snapshot = build_catalog_snapshot(last_rated_year=2026)
    snapshot.interactions.timestamps[:] = NOW
    assert PublicVotes.fit(snapshot).scores == pytest.approx(np.log(snapshot.films.votes))

    snapshot = replace(snapshot, films=replace(snapshot.films, votes=np.zeros(FILM_COUNT)))
    discounts = DecayedPopularity.fit(snapshot).scores - PublicVotes.fit(snapshot).scores
    assert not discounts[YEARS == 2020].any()
    assert discounts[YEARS == 2026].min() > 0.5
    assert discounts[YEARS == 2000].min() > 0.5  # these films have no ratings


def test_newness_is_measured_from_the_query_until_the_catalog_ends():
    scorer = ReleaseRecency.fit(build_catalog_snapshot(2016))
    for now, newest_year in [(get_unix_time(2020, 12), 2020), (get_unix_time(2040), 2026)]:
        scores = scorer.score(Query(now=now))
        assert YEARS[scores.argmax()] == newest_year
        assert not scores[newest_year - 2 > YEARS].any()


@pytest.mark.parametrize(
    ("sequel_year", "sequel_votes", "requires_predecessor"),
    [(2024, 9e4, True), (2040, 9e4, False), (2024, 9e5, False)],
)
def test_an_unrated_sequel_can_stand_alone(sequel_year, sequel_votes, requires_predecessor):
    films = replace(
        build_films([[1, 0]] * 2),
        years=np.array([2021, sequel_year]),
        votes=np.array([1e5, sequel_votes]),
        series_indexes=np.zeros(2, int),
        is_sequel_candidate=np.array([False, True]),
    )
    sequels = Sequels.fit(build_snapshot(films, [], History.from_columns()))
    assert sequels.requires_predecessor[1] == requires_predecessor


def test_country_that_the_site_seldom_watches_is_discounted_until_the_user_likes_it():
    snapshot = build_catalog_snapshot(last_rated_year=2016)
    snapshot = snapshot.select_interactions(~IS_KOREAN[snapshot.interactions.film_indexes])
    reach = OriginReach.fit(snapshot).scores
    assert reach[IS_KOREAN].max() < -1
    assert reach[~IS_KOREAN].min() > 0

    query = Query(History.from_columns(IDS[IS_KOREAN][:10]))
    scores = reach + CountryLift.fit(snapshot).score(query)
    assert scores[IS_KOREAN].min() > scores[~IS_KOREAN].max()


def test_film_without_a_country_takes_that_of_its_director():
    films = replace(build_films([[1, 0]] * 4), credits=build_credits([1, 1, 2, 3], [4, 5, 6, 7]))
    details = replace(FilmDetails.build_empty(4), countries=[["Peru", "Chad"], [], ["Chad"], []])
    snapshot = build_snapshot(films, [], History.from_columns(), details=details)
    assert compute_origin_indexes(snapshot).tolist() == [2, 2, 1, 0]


def test_age_of_a_film_counts_from_the_day_that_it_was_rated():
    scorer = AgeLift.fit(build_catalog_snapshot(2016))
    liked_indexes = IDS[YEARS == 2000][:10]
    for rated_at, expected_years in [
        (get_unix_time(2000), {2025, 2026}),
        (NOW, {*range(1997, 2007)}),
    ]:
        scores = scorer.score(Query(History.from_columns(liked_indexes, 5, rated_at), now=NOW))
        assert set(YEARS[scores > 0]) == expected_years
