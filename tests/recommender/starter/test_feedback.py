"""Dials, implicit feedback and impression fatigue."""

from datetime import timedelta

import numpy as np
import pytest
from django.db.models import F

from catalog.library.actions import add_to_shelf, rate_film
from catalog.models import Film, Genre
from recommender.models import Impression
from recommender.serving.context import RecommendationContext
from recommender.serving.film_explainer import FilmExplainer
from recommender.serving.preferences import update_preferences
from tests.recommender.starter.film_titles import ANIMATION, HORROR, MIXED
from tests.recommender.starter.viewer import Viewer, get_most_rated_film


def backdate_impressions(**duration):
    """Simulate the passing of `timedelta(**duration)`."""
    columns = ("shown_at", "opened_at", "clicked_at")
    Impression.objects.update(**{column: F(column) - timedelta(**duration) for column in columns})


@pytest.mark.parametrize(
    ("dial", "get_metric"),
    [
        ("recency", lambda card: card.year),
        ("obscurity", lambda card: -card.rating_count),
        ("adventure", lambda card: "Horror" not in card.genres),
    ],
)
def test_each_dial_increases_its_metric(viewer, client, dial, get_metric):
    client.force_login(viewer.rate_films(5, *HORROR).member)
    means = []
    for setting in (-2, 0, 2):
        client.post("/taste/dials/", {"adventure": 0, "obscurity": 0, "recency": 0, dial: setting})
        means.append(np.mean([get_metric(card) for card in viewer.get_cards()]))
    assert means[0] < means[1] < means[2]


def test_excluded_genre_appears_in_no_row(viewer):
    viewer.rate_films(5, *MIXED)
    update_preferences(viewer.rater, left_out_genres=Genre.objects.filter(name="Drama"))
    cards = [card for row in viewer.get_rows() for card in row.movies]
    assert len(cards) >= 120
    assert not any("Drama" in card.genres for card in cards)


def test_ignored_film_has_no_effect_and_is_not_recommended(viewer):
    initial_ids = viewer.rate_films(5, *HORROR).get_film_ids()
    assert viewer.rate_films(5, "Aladdin").get_film_ids() != initial_ids
    assert viewer.shelve_films("ignored", "Aladdin").get_film_ids() == initial_ids
    assert "Aladdin" not in str(viewer.get_rows())


def test_viewings_without_ratings_personalize_the_rows(viewer):
    viewer.shelve_films("seen", *ANIMATION)
    assert viewer.count_genre("Animation") >= 9
    assert viewer.get_cards("because_you_watched")


def test_contribution_increases_with_the_confidence_of_the_interaction(db, client):
    title = "The Shining"
    path = get_most_rated_film(title).get_absolute_url()
    interactions = [
        lambda viewer: client.get(path),
        lambda viewer: client.get(path, {"row": "picks"}),
        lambda viewer: viewer.shelve_films("watchlist", title),
        lambda viewer: viewer.shelve_films("seen", title),
        lambda viewer: viewer.rate_films(5, title),
    ]
    values = []
    for number, perform_interaction in enumerate(interactions):
        viewer = Viewer(f"viewer{number}").rate_films(5, *MIXED)
        client.force_login(viewer.member)
        perform_interaction(viewer)
        backdate_impressions(hours=2)
        explainer = FilmExplainer(
            get_most_rated_film("Psycho"), RecommendationContext(viewer.rater)
        )
        values += [item.value for item in explainer.explain_score().films if item.label == title]
    assert len(values) == len(interactions)
    assert 0 < values[0] < values[1] < values[2] < values[3] < values[4]


def test_clicks_take_effect_in_the_next_session(viewer, client):
    client.force_login(viewer.member)
    initial_ids = viewer.get_film_ids()
    for title in ANIMATION:
        client.get(get_most_rated_film(title).get_absolute_url(), {"row": "picks"})
    assert viewer.get_film_ids() == initial_ids
    backdate_impressions(hours=2)
    assert viewer.get_film_ids() != initial_ids
    assert any(card.reason.startswith("Because you looked at") for card in viewer.get_cards())


def test_fatigue_demotes_an_unopened_film_and_then_decays(viewer, client):
    client.force_login(viewer.rate_films(5, *MIXED).member)
    unopened_id, opened_id, *_ = viewer.get_film_ids()
    client.get(f"/films/{opened_id}/")
    for _ in range(4):  # with more days, the replacement films would be demoted too
        backdate_impressions(days=1)
        film_ids = viewer.get_film_ids()
        assert viewer.get_film_ids() == film_ids
    assert unopened_id not in film_ids[:5]
    assert opened_id in film_ids[:5]
    backdate_impressions(days=60)
    assert unopened_id in viewer.get_film_ids()[:5]


def test_disabling_learning_from_browsing_deletes_and_stops_impressions(viewer, client):
    client.force_login(viewer.member)
    viewer.get_rows()
    assert Impression.objects.exists()
    update_preferences(viewer.rater, learns_from_browsing=False)
    client.get("/")
    client.get(get_most_rated_film("Fargo").get_absolute_url())
    assert not Impression.objects.exists()


def test_feedback_on_a_serendipity_film_shifts_the_genres_of_that_row(db):
    liking, dismissing, control = (Viewer(name).rate_films(5, *HORROR) for name in ("a", "b", "c"))
    cards = liking.get_cards("serendipity")
    dismissing.get_rows()  # `control` is never shown the row
    film, genres = Film.objects.get(pk=cards[0].id), set(cards[0].genres)

    def compute_genre_overlap(viewer):
        other_cards = [card for card in viewer.get_cards("serendipity") if card.id != film.pk][:14]
        # The Jaccard index, because a count saturates when every card has a broad genre.
        genre_sets = [set(card.genres) for card in other_cards]
        return sum(len(genres & other) / len(genres | other) for other in genre_sets)

    initial_overlap = compute_genre_overlap(liking)
    rate_film(liking.rater, film, 5)
    rate_film(control.rater, film, 5)
    add_to_shelf(dismissing.rater, film, "dismissed")
    assert compute_genre_overlap(dismissing) < initial_overlap < compute_genre_overlap(liking)
    assert compute_genre_overlap(control) < compute_genre_overlap(liking)


def test_member_without_a_history_gets_a_full_serendipity_row(viewer):
    assert len(viewer.get_cards("serendipity")) == 15


def test_sequel_does_not_reinsert_its_fatigued_predecessor(viewer):
    predecessor = get_most_rated_film("Star Wars: Episode IV - A New Hope")
    viewer.rate_films(5, "Alien", "Blade Runner", "Raiders of the Lost Ark")
    assert predecessor.pk in viewer.get_film_ids()
    Impression.objects.filter(film=predecessor).update(days_shown=12)
    assert predecessor.pk not in viewer.get_film_ids()
