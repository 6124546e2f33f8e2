"""The Top rated and Trending rows, and the films that no row offers."""

from datetime import timedelta

import pytest
from django.utils import timezone

from catalog.films.browsing.top_rated import get_top_rated_film_ids
from catalog.library.actions import rate_film
from catalog.models import Film, Rating
from recommender.serving.context import RecommendationContext
from recommender.serving.home import build_home_page, get_row_page
from recommender.serving.tonight import TonightRequest, recommend_for_tonight
from recommender.training.pipeline import train_model
from tests.support.datasets import create_film
from tests.support.factories import create_member_rater

pytestmark = pytest.mark.django_db


def rate_by_three_members(film, stars):
    for number in range(3):
        rate_film(create_member_rater(f"{film.title}{number}"), film, stars)


def list_trending_titles():
    _, page = get_row_page(None, "trending", None, None, 10)
    return [card.title for card in page.items]


def list_home_film_ids():
    return [card.id for row in build_home_page(None).rows for card in row.movies]


def test_top_rated_row_has_the_order_of_the_top_250():
    create_film("Poor", votes=500_000, score=5)
    good = create_film("Good", votes=500_000, score=8)
    loved = create_film("Loved", votes=500_000, score=7.9)
    best = create_film("Best", votes=500_000, score=9)
    rate_by_three_members(loved, 5)
    train_model()
    row = RecommendationContext(None).create_row_builder().build_top_rated_row(10)
    assert row.film_ids == get_top_rated_film_ids()[:3] == [best.pk, loved.pk, good.pk]


def test_series_is_offered_neither_in_rows_nor_for_tonight(member):
    film = create_film("Film", "War", votes=50_000, score=8)
    create_film("Series", "War", votes=500_000, score=9.4, kind=Film.Kind.SERIES)
    assert list_home_film_ids() == [film.pk]
    train_model()
    assert list_home_film_ids() == [film.pk]
    result = recommend_for_tonight(member.rater, TonightRequest())
    assert [suggestion.movie.id for suggestion in result.suggestions] == [film.pk]
    assert result.blocking_filters == []


def test_a_sources_recent_films_are_new_releases_and_other_additions_are_new_here():
    year = timezone.now().year
    create_film("Old", year=year - 5, listed_by=["imdb"])
    create_film("Undated", listed_by=["imdb"])
    recent = create_film("Recent", year=year, listed_by=["imdb"])
    added = create_film("Added", year=1950)
    train_model()
    builder = RecommendationContext(None).create_row_builder()
    assert builder.build_new_films_row(10).film_ids == [added.pk]
    assert builder.build_new_releases_row(10).film_ids == [recent.pk]


def test_trending_is_hidden_once_its_likes_are_stale(monkeypatch):
    rate_by_three_members(create_film("Hit"), 5)
    train_model()
    assert list_trending_titles() == ["Hit"]

    now = timezone.now()
    with monkeypatch.context() as patch:
        patch.setattr(timezone, "now", lambda: now + timedelta(days=91))
        assert list_trending_titles() == []

    # A current rating of another film does not revive the old likes.
    Rating.objects.update(rated_at=now - timedelta(days=91))
    rate_film(create_member_rater("active"), create_film("Other"), 5)
    train_model()
    assert list_trending_titles() == []
    assert Film.objects.get(title="Hit").recent_like_count == 0
