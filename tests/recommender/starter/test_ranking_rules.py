"""Calibration, franchise constraints, explanations and resistance to manipulation."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from catalog.films.browsing.filters import FilmFilter
from catalog.models import Film
from recommender.engine.ranking.blend import Blend
from recommender.engine.ranking.rows.row_reasons import explain_rows
from recommender.serving.context import RecommendationContext
from recommender.serving.film_explainer import FilmExplainer
from tests.recommender.starter.film_titles import (
    ANIMATION,
    CLASSICS,
    HORROR,
    MIXED,
    ROMANCE,
    SHILLED_TITLE,
    STUFFED_TITLE,
)
from tests.recommender.starter.viewer import Viewer, get_most_rated_film


@pytest.mark.parametrize(("titles", "genre"), [(HORROR, "Horror"), (ANIMATION, "Animation")])
def test_five_likes_in_a_genre_give_it_most_of_the_picks(viewer, titles, genre):
    assert viewer.rate_films(5, *titles).count_genre(genre) >= 9


def test_five_likes_of_old_films_give_them_most_of_the_picks(viewer):
    picks = viewer.rate_films(5, *CLASSICS).get_cards()
    assert sum(card.year < 1970 for card in picks) >= 9


def test_strong_preference_of_a_new_user_outweighs_popularity(viewer):
    picks = viewer.rate_films(5, *ROMANCE).get_cards()
    assert all({"Comedy", "Romance"} & set(card.genres) for card in picks[:10])


def test_three_low_ratings_exclude_a_niche_genre(viewer):
    viewer.rate_films(5, "Alien", *MIXED).rate_films(1, *HORROR[:3])
    rows = [row for row in viewer.get_rows() if row.kind not in {"trending", "top_rated"}]
    assert [card.title for row in rows for card in row.movies if "Horror" in card.genres] == []


def test_three_low_ratings_do_not_exclude_a_broad_genre(viewer):
    viewer.rate_films(5, "The Godfather").rate_films(2, "Titanic", "The English Patient", "Crash")
    assert "The Godfather: Part II" in [card.title for card in viewer.get_cards()]


def test_sequel_is_omitted_while_its_predecessor_is_on_the_watchlist(viewer):
    viewer.rate_films(5, *ANIMATION[1:]).shelve_films("watchlist", "Toy Story")
    assert not any(card.title.startswith("Toy Story") for card in viewer.get_cards())


def test_watchlist_genre_appears_in_picks_and_not_in_serendipity(viewer):
    viewer.shelve_films("watchlist", *HORROR)
    assert viewer.count_genre("Horror") >= 9
    assert viewer.count_genre("Horror", "serendipity") == 0


def test_two_preferred_genres_appear_in_approximate_proportion(viewer):
    viewer.rate_films(5, *HORROR[:3], *ANIMATION)
    assert 3 <= viewer.count_genre("Horror") < viewer.count_genre("Animation")


def test_rows_limit_each_franchise_and_put_predecessors_first(viewer):
    viewer.rate_films(
        5, "Star Trek: The Motion Picture", "Star Trek II: The Wrath of Khan", "Shrek"
    )
    for row in viewer.get_rows():
        assert sum(card.title.startswith("Star Trek") for card in row.movies) <= 2
    picks = viewer.rate_films(5, "Inception", "Gladiator", "Memento").get_cards()
    years = [card.year for card in picks if card.title.startswith("The Lord of the Rings")]
    assert years[0] == 2001


def test_removing_the_cited_film_lowers_the_score(viewer, model):
    viewer.rate_films(5, *MIXED, *ROMANCE[:2]).rate_films(2, "Titanic")
    context = RecommendationContext(viewer.rater)
    [row] = explain_rows(context.blend, [context.create_row_builder().build_picks_row(15)])
    citations = [
        (film_id, reason.film_id)
        for film_id, reason in zip(row.film_ids, row.reasons, strict=True)
        if reason.film_id
    ]
    assert len(citations) > 10
    history = context.query.history
    for film_id, cited_id in citations:
        film_index, cited_index = model.films.get_indexes([film_id, cited_id])
        ablated_query = replace(context.query, history=history[history.film_indexes != cited_index])
        assert Blend(model, ablated_query).scores[film_index] < context.blend.scores[film_index]


def test_explanation_names_the_cited_film_and_is_private(viewer, client):
    card = viewer.rate_films(5, *MIXED).get_cards()[0]
    explainer = FilmExplainer(Film.objects.get(pk=card.id), RecommendationContext(viewer.rater))
    cited_title = explainer.explain_score().cited_movie.title
    assert card.reason.endswith(cited_title)

    path = f"/films/{card.id}/why/"
    assert client.get(path).status_code == 302
    client.force_login(viewer.member)
    owner_response = client.get(path)
    assert owner_response.status_code == 200
    assert cited_title in owner_response.text
    client.force_login(Viewer("stranger").member)
    stranger_response = client.get(path)
    assert stranger_response.status_code == 200
    assert cited_title not in stranger_response.text


def test_film_with_every_genre_and_tag_is_similar_to_no_popular_film(db):
    similar_titles = [
        card.title
        for film in Film.objects.order_by("-rating_count")[:1000:10]
        for card in FilmExplainer(film, RecommendationContext(None)).get_similar_cards()
    ]
    assert len(similar_titles) == 1500
    assert STUFFED_TITLE not in similar_titles


@pytest.mark.parametrize("titles", [[], ["The Matrix"], HORROR, MIXED])
def test_stuffed_and_shilled_films_are_not_recommended(viewer, titles):
    rows = [row for row in viewer.rate_films(5, *titles).get_rows() if row.kind != "new"]
    shown_titles = {card.title for row in rows for card in row.movies}
    assert shown_titles.isdisjoint({STUFFED_TITLE, SHILLED_TITLE})


@pytest.mark.parametrize("sort_key", ["rating", "popular"])
def test_shill_accounts_do_not_affect_the_charts(db, sort_key):
    assert get_most_rated_film(SHILLED_TITLE) not in FilmFilter({"sort": sort_key}).qs[:2000]


def test_every_new_film_is_shown_to_some_members(db):
    viewers = [
        Viewer(f"viewer{number}").rate_films(5, MIXED[number % len(MIXED)]) for number in range(30)
    ]
    counts = Counter(card.title for viewer in viewers for card in viewer.get_cards("new"))
    assert len(counts) == 41
    assert np.median(list(counts.values())) >= 6
