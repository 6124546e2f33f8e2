"""Group recommendations."""

import pytest
from django.core.exceptions import PermissionDenied

from catalog.films.search import find_film_by_title
from catalog.library.actions import add_to_shelf
from catalog.models import Film, Genre
from jobs.progress import ignore_progress
from matinee.services.film_merge import merge_duplicate_film
from recommender.serving.preferences import update_preferences
from recommender.serving.tonight import BlockingFilter, TonightRequest, recommend_for_tonight
from tests.recommender.serving.raters import (
    compute_genre_share,
    create_rater_with_ratings,
    rate_films,
)
from tests.recommender.training.helpers import train_version
from tests.support.datasets import create_film, get_film_by_title
from tests.support.factories import create_approved_follow

pytestmark = [pytest.mark.usefixtures("trained_site"), pytest.mark.django_db]


@pytest.fixture
def host():
    return create_rater_with_ratings("host", Horror=5, Comedy=4, Musical=1)


@pytest.fixture
def companion(host):
    companion = create_rater_with_ratings("companion", Musical=5, Comedy=4, Horror=1)
    create_approved_follow(host, companion, "may_invite")
    return companion


def get_suggested_cards(host, **request_fields):
    result = recommend_for_tonight(host, TonightRequest(**request_fields))
    return [suggestion.movie for suggestion in result.suggestions]


def test_suggestions_are_ranked_by_least_misery(host, companion):
    create_approved_follow(host, companion, "may_invite", "sees_ratings")
    assert compute_genre_share("Horror", get_suggested_cards(host)) > 0.5
    suggestions = recommend_for_tonight(host, TonightRequest([companion.pk])).suggestions
    assert compute_genre_share("Comedy", [suggestion.movie for suggestion in suggestions]) == 1
    min_fits = [min(fit.percent for fit in suggestion.fits) for suggestion in suggestions]
    assert min_fits == sorted(min_fits, reverse=True)
    assert [fit.name for fit in suggestions[0].fits] == ["host", "companion"]


def test_unreleased_film_is_not_suggested(host):
    film_id = get_suggested_cards(host)[0].id
    Film.objects.filter(pk=film_id).update(release_date="2999-01-01")
    train_version()
    assert film_id not in [card.id for card in get_suggested_cards(host)]


def get_full_ranking(host, companion):
    """Return (film id, fits) in order, as a host can read it by vetoing every suggestion."""
    ranking = []
    for _ in range(8):
        request = TonightRequest([companion.pk], vetoed_ids=[film_id for film_id, _ in ranking])
        suggestions = recommend_for_tonight(host, request).suggestions
        ranking += [(suggestion.movie.id, suggestion.fits) for suggestion in suggestions]
    return ranking


def test_private_ratings_count_but_their_fit_is_hidden(host, companion):
    suggestions = recommend_for_tonight(host, TonightRequest([companion.pk])).suggestions
    assert compute_genre_share("Comedy", [suggestion.movie for suggestion in suggestions]) == 1
    assert all(suggestion.fits[0].percent > 0 for suggestion in suggestions)
    assert {suggestion.fits[1] for suggestion in suggestions} == {("companion", None)}


def test_page_and_api_show_no_fit_for_private_ratings(member, member_client, api):
    companion = create_rater_with_ratings("companion", Musical=5)
    create_approved_follow(member.rater, companion, "may_invite")
    choices = api.post("/api/v1/tonight/", {"companions": ["companion"]}, format="json").json()
    assert [choice["fits"][1]["percent"] for choice in choices["choices"]] == [None] * 5
    page = member_client.get("/tonight/", {"companions": companion.pk}).text
    assert (page.count("companion <b>Private</b>"), page.count("<meter")) == (5, 5)


@pytest.mark.parametrize("title", ["Comedy 0", "Comedy 9"], ids=["changed", "new"])
def test_ranking_does_not_depend_on_the_value_of_one_private_rating(host, companion, title):
    get_full_ranking(host, companion)
    rankings = []
    for stars in (5, 0.5, 4.5, 1, 3, 2):
        rate_films(companion, stars, title)
        rankings.append(get_full_ranking(host, companion))
    assert all(ranking == rankings[0] for ranking in rankings)
    assert get_film_by_title(title).pk not in dict(rankings[0])


def test_deleting_one_private_rating_does_not_change_the_ranking(host, companion):
    ranking = get_full_ranking(host, companion)
    companion.rating_set.filter(film__title="Comedy 5").delete()  # the host has rated it too
    assert get_full_ranking(host, companion) == ranking


def test_private_ratings_take_effect_in_batches_of_five(host, companion):
    titles = [f"Horror {number}" for number in range(5)]
    rankings = [get_full_ranking(host, companion)]
    for title in titles:
        rate_films(companion, 5, title)
        rankings.append(get_full_ranking(host, companion))
    assert [ranking == rankings[0] for ranking in rankings] == [True] * 5 + [False]


def test_ranking_does_not_depend_on_a_private_watchlist_or_a_companions_friends(host):
    companion = create_rater_with_ratings("companion", Comedy=4)
    create_approved_follow(host, companion, "may_invite", "sees_ratings")
    ranking = get_full_ranking(host, companion)
    add_to_shelf(companion, get_film_by_title("Western 0"), "watchlist")
    friend = create_rater_with_ratings("friend", Western=5)
    create_approved_follow(companion, friend, "sees_ratings")
    assert get_full_ranking(host, companion) == ranking


def test_watched_dismissed_hidden_and_vetoed_films_are_excluded(host, companion):
    watched, dismissed, hidden, vetoed, last = get_suggested_cards(
        host, companion_ids=[companion.pk]
    )
    request_fields = {"companion_ids": [companion.pk], "vetoed_ids": [vetoed.id]}
    assert get_suggested_cards(host, **request_fields)[:4] == [watched, dismissed, hidden, last]

    add_to_shelf(companion, get_film_by_title(watched.title), "seen")
    add_to_shelf(companion, get_film_by_title(dismissed.title), "dismissed")
    Film.objects.filter(pk=hidden.id).update(status="hidden")
    suggested_ids = {card.id for card in get_suggested_cards(host, **request_fields)}
    assert len(suggested_ids - {watched.id, dismissed.id, hidden.id, vetoed.id}) == 5


def test_veto_of_a_merged_film_applies_to_the_merge_target(host):
    first_card, *other_cards = get_suggested_cards(host)
    duplicate_id = create_film("A duplicate").pk
    merge_duplicate_film(duplicate_id, first_card.id, ignore_progress)
    cards = get_suggested_cards(host, vetoed_ids=[duplicate_id])
    assert [card.id for card in cards[:4]] == [card.id for card in other_cards]


def test_guest_favorites_determine_the_guests_fit():
    favorites = [find_film_by_title(f"westren {number}") for number in (11, 12, 13)]  # misspelled
    cards = get_suggested_cards(create_rater_with_ratings("host"), guest_favorites=[favorites])
    assert compute_genre_share("Western", cards) > 0.5
    assert {film.pk for film in favorites}.isdisjoint(card.id for card in cards)


def test_companion_must_have_granted_permission(host, companion):
    with pytest.raises(PermissionDenied):
        recommend_for_tonight(companion, TonightRequest([host.pk]))


def test_empty_result_reports_the_blocking_filter(host, companion):
    Film.objects.update(runtime=150)
    request = TonightRequest([companion.pk], max_runtime=90, genres=["Western"])
    result = recommend_for_tonight(host, request)
    assert (result.suggestions, result.blocking_filters) == ([], [BlockingFilter("runtime", 80)])

    update_preferences(companion, left_out_genres=Genre.objects.filter(name="Western"))
    request = TonightRequest([companion.pk], max_runtime=150, genres=["Western"])
    assert BlockingFilter("dials", 80) in recommend_for_tonight(host, request).blocking_filters
