"""Sites with a small catalog and no imported dataset."""

import pytest

from accounts.models import Member
from catalog.library.actions import rate_film
from catalog.models import Film, Rating
from recommender.serving.home import build_home_page
from recommender.training.pipeline import train_model
from tests.support.datasets import create_film

pytestmark = [pytest.mark.django_db, pytest.mark.filterwarnings("error::RuntimeWarning")]
GENRES = ["War", "Noir", "Comedy"]


def populate_site(member_count, films_per_genre=20):
    """Create films and members, and return their raters. Member n likes GENRES[n % 3]."""
    films_by_genre = [
        [create_film(f"{genre} {n}", genre, year=1990 + n) for n in range(films_per_genre)]
        for genre in GENRES
    ]
    raters = [Member.objects.create_user(f"member{n}").rater for n in range(member_count)]
    for index, rater in enumerate(raters):
        genre_films = films_by_genre[index % len(GENRES)]
        for film in genre_films[index : index + films_per_genre // 4]:
            rate_film(rater, film, 5)
    return raters


@pytest.mark.parametrize("has_timestamps", [True, False])
@pytest.mark.parametrize("member_count", [1, 5])
def test_rows_follow_the_members_genre(member_count, has_timestamps):
    rater, *_ = populate_site(member_count)
    if not has_timestamps:
        Rating.objects.update(rated_at=None)
    train_model()
    picks, seeded, serendipity, *_ = build_home_page(rater).rows
    assert {card.genres[0] for card in picks.movies + seeded.movies} == {"War"}
    assert "War" not in {card.genres[0] for card in serendipity.movies}


def test_twelve_films_are_divided_among_several_rows():
    [rater] = populate_site(1, films_per_genre=4)
    train_model()
    assert {row.kind for row in build_home_page(rater).rows} >= {"picks", "serendipity"}


def test_ratings_of_a_single_member_do_not_change_the_public_home_page():
    populate_site(0)
    train_model()
    initial_rows = build_home_page(None).rows
    assert initial_rows[0].title == "From the catalogue"
    rater = Member.objects.create_user("only").rater
    for film in Film.objects.filter(genres__name="Noir")[:5]:
        rate_film(rater, film, 5)
    train_model()
    assert build_home_page(None).rows == initial_rows


def test_film_added_after_training_on_an_empty_catalog_is_shown():
    train_model()
    create_film("Heat")
    assert build_home_page(None).rows[0].movies[0].title == "Heat"


@pytest.mark.parametrize("has_model", [False, True])
def test_only_a_member_without_history_is_offered_onboarding(client, has_model):
    populate_site(0, films_per_genre=2)
    if has_model:
        train_model()
    member = Member.objects.create_user("ada")
    client.force_login(member)
    assert "Choose what you like" in client.get("/").text
    rate_film(member.rater, create_film("Absent from the model"), 5)
    html = client.get("/").text
    assert "Choose what you like" not in html
    assert "Now showing" in html
    assert ("Top pick for ada" in html) == has_model


def test_shill_accounts_do_not_affect_a_small_site():
    populate_site(5)
    target_film = create_film("Shilled", "War")
    for number in range(50):
        rate_film(Member.objects.create_user(f"shill{number}").rater, target_film, 5)
    train_model()
    assert build_home_page(None).rows[0].title == "From the catalogue"
    assert Film.objects.get(pk=target_film.pk).rating_count == 0
