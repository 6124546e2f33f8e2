"""The home rows and the dials in a present-day catalog, where a film has up to three genres."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from recommender.engine.data.history import SECONDS_PER_DAY, History, InteractionType
from recommender.engine.data.query import Dials, ImpressionHistory, Query
from recommender.engine.model import MIN_BLOCKBUSTER_VOTES, RecommenderModel
from recommender.engine.ranking.affinities import select_rating_outliers
from recommender.engine.ranking.blend import Blend
from recommender.engine.ranking.rows import RowKind
from recommender.engine.ranking.rows.builder import RowBuilder
from recommender.engine.ranking.rows.directors import select_director
from recommender.engine.ranking.rows.home_layout import build_home_rows
from tests.support.snapshots import build_credits, build_films, build_snapshot

FILM_COUNT = 3000
IDS = np.arange(FILM_COUNT)
YEARS = 1977 + IDS // 60  # up to 2026
DIRECTORS = IDS % 251
NOW = datetime(2026, 12, 1, tzinfo=UTC).timestamp()
GENRE_RATES = {
    **{"Drama": 0.55, "Comedy": 0.33, "Romance": 0.2, "Thriller": 0.2, "Action": 0.17},
    **{"Crime": 0.17, "Horror": 0.12, "Sci-Fi": 0.08, "Animation": 0.05},
}


@pytest.fixture(scope="module")
def model():
    rng = np.random.default_rng(0)
    genres = rng.random((FILM_COUNT, len(GENRE_RATES))) < list(GENRE_RATES.values())
    genres &= genres[:, ::-1].cumsum(axis=1)[:, ::-1] <= 3
    films = replace(
        build_films(genres, list(GENRE_RATES)),
        years=YEARS,
        votes=np.exp(rng.normal(10, 1.3, FILM_COUNT)),
        scores=rng.normal(6.8, 0.8, FILM_COUNT),
        credits=build_credits(DIRECTORS),
    )
    return RecommenderModel.fit(build_snapshot(films, [], History.from_columns()))


def build_rows(model, history=None, **query_fields):
    query = Query(history or History.from_columns(), **{"now": NOW, **query_fields})
    return build_home_rows(RowBuilder(Blend(model, query), np.zeros(FILM_COUNT, bool)))


def get_film_ids(rows, kind):
    return [film_id for row in rows if row.kind is kind for film_id in row.film_ids]


def get_genre_mask(model, genre):
    return model.films.genre_masks[list(GENRE_RATES).index(genre)]


def build_dated_history(film_indexes, interaction_type=InteractionType.RATED):
    timestamps = NOW - np.arange(len(film_indexes))[::-1]
    return History.from_columns(film_indexes, 5, timestamps, interaction_type)


@pytest.mark.parametrize("genre", ["Horror", "Animation", "Comedy", "Drama"])
@pytest.mark.parametrize("film_count", [3, 10, 60])
@pytest.mark.parametrize("start", ["skip", "groups", "watchlist", "import", "serendipity"])
def test_serendipity_row_is_good_lesser_known_and_outside_the_usual_genre(
    model, genre, film_count, start
):
    has_genre = get_genre_mask(model, genre)
    genre_ids, other_ids = IDS[has_genre][-film_count:], IDS[~has_genre]
    history, impressions = build_dated_history(genre_ids), ImpressionHistory()
    if start == "groups":
        picked = History.from_columns(
            other_ids[: film_count // 2], 5, np.nan, InteractionType.PICKED
        )
        history = history.merge_with(picked)
    elif start == "watchlist":
        history = build_dated_history(genre_ids, InteractionType.LISTED)
    elif start == "import":
        history = history.merge_with(History.from_columns(other_ids[: film_count // 5], 3))
    elif start == "serendipity":
        impressions = ImpressionHistory(serendipity_indexes=genre_ids)

    film_ids = get_film_ids(
        build_rows(model, history, impressions=impressions), RowKind.SERENDIPITY
    )
    assert len(film_ids) == 15
    assert not has_genre[film_ids].any()
    assert model.films.votes[film_ids].max() < MIN_BLOCKBUSTER_VOTES
    assert model.films.scores[film_ids].min() >= 6
    assert model.films.scores[film_ids].mean() > 7


@pytest.mark.parametrize("genre", ["Horror", "Animation"])
@pytest.mark.parametrize(("earlier_count", "later_count"), [(300, 0), (300, 2), (0, 3), (0, 8)])
def test_serendipity_row_omits_a_niche_genre_after_a_streak_of_ten_films(
    model, genre, earlier_count, later_count
):
    has_genre = get_genre_mask(model, genre)
    other_ids = IDS[~has_genre]
    history = build_dated_history(
        [*other_ids[:earlier_count], *IDS[has_genre][-10:], *other_ids[300:][:later_count]]
    )
    film_ids = get_film_ids(build_rows(model, history), RowKind.SERENDIPITY)
    assert len(film_ids) == 15
    assert not has_genre[film_ids].any()


def test_serendipity_row_is_not_a_chart_of_new_releases(model):
    history = build_dated_history(IDS[get_genre_mask(model, "Horror")][::12])
    film_ids = get_film_ids(build_rows(model, history), RowKind.SERENDIPITY)
    assert (YEARS[film_ids] >= 2025).sum() <= 2


def test_films_predicted_above_their_mean_are_also_above_the_mean_of_the_user(model):
    film_ids = IDS[model.films.scores < 7][::20]
    history = History.from_columns(film_ids, np.where(film_ids % 3, 4, 4.5))
    above, _ = select_rating_outliers(Blend(model, Query(history)), np.zeros(FILM_COUNT, bool), 15)
    assert len(above) == 15
    assert model.rating_predictor.predict(history, above).min() >= 4


def test_new_releases_follow_the_picks_and_end_with_the_catalog(model):
    rows = build_rows(model)
    assert [row.kind for row in rows[:2]] == [RowKind.PICKS, RowKind.NEW_RELEASES]
    assert len(rows[1].film_ids) == 15
    assert YEARS[rows[1].film_ids].min() >= 2025
    later_rows = build_rows(model, now=NOW + 800 * SECONDS_PER_DAY)
    assert not get_film_ids(later_rows, RowKind.NEW_RELEASES)


def test_director_row_has_unseen_films_and_no_film_appears_twice(model):
    rated_ids = IDS[DIRECTORS == 7][:2]
    rows = build_rows(model, build_dated_history(rated_ids))
    [row] = [row for row in rows if row.kind is RowKind.DIRECTOR]
    assert row.person_id == 7
    assert len(row.film_ids) >= 4
    assert set(DIRECTORS[row.film_ids]) == {7}
    assert model.films.scores[row.film_ids].min() >= 6
    film_ids = [*rated_ids, *(film_id for row in rows for film_id in row.film_ids)]
    assert len(film_ids) == len(set(film_ids))


@pytest.mark.parametrize(
    ("stars", "other_stars", "candidate_count", "expected"),
    [(3.5, 2, 4, 0), (4, 4.5, 4, None), (5, 5, 4, 0), (2, 3, 4, None), (5, 3, 3, None)],
)
def test_director_needs_ratings_above_the_mean_and_enough_candidates(
    model, stars, other_stars, candidate_count, expected
):
    history = History.from_columns(IDS[:100], [stars] + [other_stars] * 99)
    candidate_mask = np.isin(IDS, IDS[DIRECTORS == 0][-candidate_count:])
    assert select_director(model.films.credits, Query(history), candidate_mask) == expected


def test_directors_alternate_daily(model):
    history = History.from_columns(IDS[:6], [5, 5, 5, 2, 2, 2])

    def select_after(days):
        query = Query(history, now=NOW + days * SECONDS_PER_DAY)
        return select_director(model.films.credits, query, np.ones(FILM_COUNT, bool))

    assert select_after(0) == select_after(0.9)
    assert {select_after(days) for days in range(3)} == {0, 1, 2}


@pytest.mark.parametrize(
    ("dial", "min_difference"), [("recency", 15), ("obscurity", 1.5), ("adventure", 0.4)]
)
def test_dial_has_a_clear_effect_and_keeps_the_picks_good(model, dial, min_difference):
    is_horror = get_genre_mask(model, "Horror")
    metrics = {"recency": YEARS, "obscurity": -np.log(model.films.votes), "adventure": ~is_horror}
    history = build_dated_history(IDS[is_horror][::30])
    means = []
    for setting in (-1, 0, 1):
        rows = build_rows(model, history, dials=Dials(**{dial: setting}))
        film_ids = get_film_ids(rows, RowKind.PICKS)
        assert model.films.scores[film_ids].mean() > 6.8
        means.append(metrics[dial][film_ids].mean())
    assert means == sorted(means)
    assert means[-1] - means[0] > min_difference
