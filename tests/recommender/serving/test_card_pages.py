"""Pagination of rows and of lists that the model ranks."""

import pytest

from catalog.films.browsing.filters import FilmFilter
from catalog.films.browsing.sort_orders import SHELF_SORT_OPTIONS
from catalog.library.actions import add_to_shelf, rate_film
from catalog.library.queries import get_shelf_films
from catalog.models import Film
from recommender.serving.card_pages import get_filtered_card_page
from recommender.serving.context import RecommendationContext
from recommender.serving.home import get_row_page
from tests.recommender.serving.raters import rate_films
from tests.support.datasets import create_film, get_film_by_title

pytestmark = pytest.mark.usefixtures("trained_site")
PAGE_SIZE = 40


@pytest.fixture
def rater(member):
    """A member who likes westerns and dislikes horror films."""
    for number in range(5):
        rate_films(member.rater, 5, f"Western {number}")
        rate_films(member.rater, 2, f"Horror {number}")
    return member.rater


def get_browse_page(rater, cursor=None, **parameters):
    film_filter = FilmFilter(parameters, rater=rater)
    assert film_filter.is_valid()
    return get_filtered_card_page(RecommendationContext(rater), film_filter, cursor, PAGE_SIZE)


@pytest.mark.parametrize("order", ["best", "popular", "picks"])
def test_rating_between_pages_neither_repeats_nor_skips_films(rater, order):
    expected_ids = set(Film.objects.exclude_interacted(rater).values_list("id", flat=True))
    shown_ids, cursor = [], None
    while cursor or not shown_ids:
        if order == "picks":
            _, page = get_row_page(rater, order, None, cursor, PAGE_SIZE)
        else:
            page = get_browse_page(rater, cursor, sort=order, unseen="on")
        shown_ids += [card.id for card in page.items]
        cursor = page.next_cursor
        for card in page.items[-3:]:
            rate_film(rater, Film.objects.get(pk=card.id), 5)
    assert sorted(shown_ids) == sorted(expected_ids)


def test_best_order_is_personalized_and_puts_unknown_films_last(rater):
    new_film = create_film("Newer than the model", "Western", year=1955)
    cards = get_browse_page(rater, sort="best").items[:10]
    assert all(card.genres == ("Western",) and not card.is_seen for card in cards)
    assert cards[0].reason.startswith("Because you liked Western")
    last_card = get_browse_page(rater, sort="best", decade=1950, genre="western").items[-1]
    assert (last_card.id, last_card.predicted_rating) == (new_film.pk, None)


def test_predicted_order_matches_the_predictions_on_the_cards(rater):
    for title in ("Horror 9", "Western 9", "Comedy 9", "Western 30"):
        add_to_shelf(rater, get_film_by_title(title), "watchlist")
    watchlist = get_shelf_films(rater, "watchlist")
    film_filter = FilmFilter(
        {"sort": "predicted"}, watchlist, sort_options=SHELF_SORT_OPTIONS["watchlist"]
    )
    assert film_filter.is_valid()
    cards = get_filtered_card_page(RecommendationContext(rater), film_filter, None, 9).items
    predictions = [card.predicted_rating for card in cards]
    assert predictions == sorted(predictions, reverse=True)
    assert (cards[0].genres, len(cards)) == (("Western",), 4)


def test_see_all_url_of_every_row_returns_200(rater, member_client):
    rows = member_client.get("/").context["rows"]
    assert len(rows) >= 8
    assert {member_client.get(url).status_code for _, url in rows} == {200}
