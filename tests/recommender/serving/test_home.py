"""The home page, similar films and explanations, as the API returns them."""

import pytest

from accounts.models import get_current_year
from catalog.library.actions import add_to_shelf
from catalog.models import Film
from recommender.models import ModelVersion
from tests.recommender.serving.raters import rate_films
from tests.support.datasets import create_film, get_film_by_title

pytestmark = pytest.mark.usefixtures("trained_site")


def get_rows(api, kind=None):
    rows = api.get("/api/v1/me/home/").json()["rows"]
    return [row for row in rows if kind in (None, row["kind"])]


def get_titles(*rows):
    return [movie["title"] for row in rows for movie in row["movies"]]


def compute_genre_share(genre, row):
    return sum(title.startswith(genre) for title in get_titles(row)) / len(row["movies"])


def get_similar_movies(api, film):
    return api.get(f"/api/v1/movies/{film.pk}/similar/").json()["results"]


def test_ratings_change_the_next_response_without_training(api, member):
    picks = get_rows(api)[0]
    assert (picks["kind"], picks["title"]) == ("picks", "Popular picks")
    assert compute_genre_share("Western", picks) < 0.5
    rate_films(member.rater, 5, "Western 1", "Western 2", "Western 3")
    [picks] = get_rows(api, "picks")
    assert picks["title"] == "Top picks"
    assert compute_genre_share("Western", picks) > 0.8
    assert picks["movies"][0]["reason"].startswith("Because you liked Western ")


def test_rows_are_full_disjoint_explained_and_stable(api, member):
    rate_films(member.rater, 5, "Horror 1", "Musical 1", "Horror 2")
    rows = get_rows(api)
    kinds = {"picks", "because_you_watched", "serendipity", "top_rated", "genre"}
    assert {row["kind"] for row in rows} == kinds
    assert {len(row["movies"]) for row in rows} == {15}
    assert len(set(get_titles(*rows))) == len(get_titles(*rows))
    assert all(movie["reason"] for row in rows for movie in row["movies"])
    assert get_rows(api) == rows


def test_seeds_are_diverse_liked_films_and_their_rows_share_a_genre(api, member):
    rate_films(member.rater, 5, "Musical 5", "Horror 1", "Horror 2", "Horror 3", "Horror 4")
    rate_films(member.rater, 2, "Western 1")
    rows = get_rows(api, "because_you_watched")
    assert [row["seed"]["genres"] for row in rows] == [["Horror"], ["Musical"], ["Horror"]]
    assert rows[1]["title"] == "Because you watched Musical 5"
    assert all(compute_genre_share(row["seed"]["genres"][0], row) == 1 for row in rows)


def test_serendipity_excludes_usual_genres_and_blockbusters(api, member):
    rate_films(member.rater, 5, "Horror 1", "Horror 2", "Horror 3", "Horror 4", "Comedy 9")
    [row] = get_rows(api, "serendipity")
    last_blockbuster = Film.objects.order_by("-rating_count")[Film.objects.count() // 10 - 1]
    assert compute_genre_share("Horror", row) == 0
    assert max(movie["rating_count"] for movie in row["movies"]) <= last_blockbuster.rating_count


def test_watched_dismissed_and_hidden_films_are_excluded(api, member):
    rate_films(member.rater, 5, "Horror 1", "Horror 2")
    excluded_titles = get_titles(*get_rows(api, "picks"))[:4]
    rated, watched, dismissed, hidden = excluded_titles
    rate_films(member.rater, 1, rated)
    add_to_shelf(member.rater, get_film_by_title(watched), "seen")
    add_to_shelf(member.rater, get_film_by_title(dismissed), "dismissed")
    Film.objects.filter(title__in=[hidden, "Horror 2"]).update(status="hidden")

    rows = get_rows(api)
    assert set(excluded_titles).isdisjoint(get_titles(*rows))
    assert {len(row["movies"]) for row in rows} == {15}
    headings = [row["title"] for row in rows]
    reasons = [movie["reason"] for row in rows for movie in row["movies"]]
    assert not any(text.endswith(" Horror 2") for text in headings + reasons)


def test_unrated_viewing_is_cited_as_watched_and_not_as_liked(api, member):
    add_to_shelf(member.rater, get_film_by_title("Musical 1"), "seen")
    [picks] = get_rows(api, "picks")
    assert picks["movies"][0]["reason"] == "Because you watched Musical 1"


@pytest.mark.parametrize(
    ("age", "gender", "occupation", "genre"),
    [(20, "male", "student", "Horror"), (70, "female", "retired", "Musical")],
)
def test_profile_personalizes_picks_without_a_history(api, age, gender, occupation, genre):
    profile = {"birth_year": get_current_year() - age, "gender": gender, "occupation": occupation}
    api.patch("/api/v1/me/", profile, "json")
    [picks] = get_rows(api, "picks")
    assert compute_genre_share(genre, picks) > 0.5
    assert picks["note"].startswith("From your profile")
    assert len(get_rows(api, "genre")) == 4


def test_profile_unknown_to_the_model_is_not_given_as_a_reason(api):
    api.patch("/api/v1/me/", {"occupation": "lawyer"}, "json")
    [picks] = get_rows(api, "picks")
    assert picks["title"] == "Popular picks"
    assert all(movie["reason"].startswith("Liked by") for movie in picks["movies"])


def test_like_count_in_a_reason_matches_the_database(api):
    movie = get_rows(api, "picks")[0]["movies"][0]
    like_count = Film.objects.get(pk=movie["id"]).rating_set.filter(stars__gte=4).count()
    assert movie["reason"] == f"Liked by {like_count} people"


def test_site_without_a_model_falls_back_to_unwatched_popular_films(api, member):
    ModelVersion.objects.all().delete()
    most_rated, second_most_rated = Film.objects.order_by("-rating_count", "id")[:2]
    rate_films(member.rater, 5, most_rated.title)
    [row] = get_rows(api)
    assert row["movies"][0]["id"] == second_most_rated.pk
    assert "when the first model has been trained" in row["note"]


def test_similar_films_exclude_watched_films(api, member):
    film = get_film_by_title("Western 3")
    title = get_similar_movies(api, film)[0]["title"]
    rate_films(member.rater, 5, title)
    assert title not in [movie["title"] for movie in get_similar_movies(api, film)]


def test_explanation_has_a_predicted_rating_and_contributing_films(api, member):
    rate_films(member.rater, 5, "Western 1")
    explanation = api.get(f"/api/v1/movies/{get_film_by_title('Western 3').pk}/why/").json()
    assert explanation["predicted_rating"] > 3
    [contribution] = explanation["films"]
    assert contribution["movie"]["title"] == "Western 1"
    assert contribution["value"] > 0


def test_film_added_after_training_has_similar_films(api, member):
    new_film = create_film("Brand New", "Western")
    rate_films(member.rater, 5, "Brand New")
    for film in (get_film_by_title("Western 3"), new_film):
        similar_movies = get_similar_movies(api, film)
        assert [movie["genres"] for movie in similar_movies] == [["Western"]] * 15
        assert film.pk not in [movie["id"] for movie in similar_movies]
    assert get_rows(api)
