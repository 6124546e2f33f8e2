"""Helpers for tests on the clustered dataset of the `trained_site` fixture."""

from catalog.library.actions import rate_film
from tests.support.datasets import get_film_by_title
from tests.support.factories import create_member_rater


def rate_films(rater, stars, *titles):
    for title in titles:
        rate_film(rater, get_film_by_title(title), stars)


def create_rater_with_ratings(username, **stars_by_genre):
    """Create a member who has rated the first six films of each genre in `stars_by_genre`."""
    rater = create_member_rater(username)
    for genre, stars in stars_by_genre.items():
        rate_films(rater, stars, *(f"{genre} {number}" for number in range(6)))
    return rater


def compute_genre_share(genre, cards):
    return sum(genre in card.genres for card in cards) / len(cards)
