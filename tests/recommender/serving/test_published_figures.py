"""Reasons and charts come from the published statistics, not from the training data."""

import pytest

from catalog.library.actions import rate_film
from catalog.models import Film
from recommender.serving.context import RecommendationContext
from recommender.serving.home import build_home_page
from recommender.training.pipeline import train_model
from tests.support.datasets import get_film_by_title
from tests.support.factories import create_member_rater

pytestmark = [pytest.mark.usefixtures("trained_site"), pytest.mark.django_db]


@pytest.fixture(scope="module", autouse=True)  # autouse, so that it precedes `trained_site`
def _allow_old_likes_to_trend():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("policy.trending_window.MAX_TRENDING_AGE_SECONDS", float("inf"))
        yield


def get_model_counts():
    model = RecommendationContext(None).model
    arrays = *vars(model.bayesian_average).values(), model.trending.recent_likes
    return [array.tolist() for array in arrays]


def get_visitor_reasons():
    rows = build_home_page(None).rows
    return {(row.kind, card.id): card.reason for row in rows for card in row.movies}


def test_one_members_ratings_and_deletion_change_no_count_or_reason():
    reasons, counts = get_visitor_reasons(), get_model_counts()
    rater = create_member_rater("private")
    for film in Film.objects.filter(pk__in={film_id for _, film_id in reasons}):
        rate_film(rater, film, 5)
    for apply_change in (lambda: None, rater.member.delete):
        apply_change()
        train_model()
        new_reasons = get_visitor_reasons()
        assert get_model_counts() == counts
        common_keys = reasons.keys() & new_reasons.keys()
        assert {kind for kind, _ in common_keys} >= {"picks", "trending", "top_rated"}
        assert all(new_reasons[key] == reasons[key] for key in common_keys)


def test_model_counts_equal_the_films_published_counts():
    film, model = get_film_by_title("Horror 0"), RecommendationContext(None).model
    [index] = model.films.get_indexes([film.pk])
    assert model.bayesian_average.rating_counts[index] == film.rating_set.count()
    assert model.bayesian_average.like_counts[index] == film.rating_set.filter(stars__gte=4).count()
    assert model.trending.recent_likes[index] == film.recent_like_count > 0
