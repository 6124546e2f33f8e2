"""Every page and API response displays the same predicted rating, or none without evidence."""

import pytest

from catalog.library.actions import add_to_shelf
from tests.recommender.serving.raters import rate_films
from tests.recommender.training.helpers import train_version
from tests.support.datasets import create_film, get_film_by_title

pytestmark = pytest.mark.usefixtures("trained_site")


def get_api_predictions(api, film):
    paths = [f"/api/v1/movies/{film.pk}/", f"/api/v1/movies/{film.pk}/why/"]
    return [api.get(path).json()["predicted_rating"] for path in paths]


def test_pages_and_api_display_the_same_prediction(api, member, member_client):
    rate_films(member.rater, 5, "Western 0", "Western 1")
    rate_films(member.rater, 2, "Horror 0")
    for title in ("Western 9", "Horror 9", "Comedy 9"):
        film = get_film_by_title(title)
        add_to_shelf(member.rater, film, "watchlist")
        stars, explained_stars = get_api_predictions(api, film)
        assert stars == explained_stars == round(stars, 1)
        assert f"{stars} <span>for you" in member_client.get(f"/films/{film.pk}/", follow=True).text
        assert f"give it {stars} stars" in member_client.get(f"/films/{film.pk}/why/").text


def test_member_without_ratings_gets_no_prediction(api, member):
    add_to_shelf(member.rater, get_film_by_title("Western 0"), "watchlist")
    assert get_api_predictions(api, get_film_by_title("Western 9")) == [None, None]


def test_film_without_ratings_or_score_gets_no_prediction(api, member):
    film = create_film("Unrated", "Western", year=1955)
    train_version()
    rate_films(member.rater, 5, "Western 0")
    assert get_api_predictions(api, film) == [None, None]
