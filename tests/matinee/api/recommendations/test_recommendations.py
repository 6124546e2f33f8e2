"""The API for discovering films: rows, onboarding, feedback, search, taste and Tonight."""

import pytest

from catalog.models import Collection, Film, Person
from recommender.models import Impression
from tests.support.api_client import summarize_error
from tests.support.datasets import get_film_by_title

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("trained_site")]
UNKNOWN_FILM_ID = 10**9


def like_film(api, title):
    api.put(f"me/ratings/{get_film_by_title(title).pk}/", {"rating": 5})


def like_westerns(api):
    for number in range(6):
        like_film(api, f"Western {number}")


def test_selecting_an_onboarding_group_personalizes_the_home_page(api):
    group = api.get_all_results("me/onboarding/")[-1]
    api.put("me/onboarding/", {"movies": [movie["id"] for movie in group["movies"]]})
    selected_groups = [item for item in api.get_all_results("me/onboarding/") if item["is_chosen"]]
    assert selected_groups == [group | {"is_chosen": True}]
    top_pick = api.get_json("me/home/")["rows"][0]["movies"][0]
    assert top_pick["genres"] == group["movies"][0]["genres"]
    assert api.get_all_results("me/ratings/") == []


def test_all_url_of_every_row_returns_results(api, visitor):
    like_westerns(api)
    Collection.objects.create(title="Season").entries.create(film=get_film_by_title("Horror 70"))
    for client, path in ((api, "me/home/"), (visitor, "home/")):
        rows = client.get_json(path)["rows"]
        assert {"picks", "curated"} < {row["kind"] for row in rows}
        for row in rows:
            assert client.get_json(row["all"])["results"], row["kind"]


def test_rating_between_pages_of_a_row_repeats_no_film(api):
    like_westerns(api)
    first_page = api.get_json("rows/picks/", limit=100)
    like_film(api, "Horror 0")
    titles = [movie["title"] for movie in first_page["results"]]
    titles += api.get_titles(first_page["next"])
    assert len(titles) == len(set(titles)) > 200


def test_prefetch_records_no_impressions_until_the_client_reports_them(api):
    picks = api.get_json("me/home/", prefetch=True)["rows"][0]
    film_ids = [movie["id"] for movie in picks["movies"]]
    api.get_json(f"movies/{film_ids[0]}/", prefetch=True)
    assert not Impression.objects.exists()

    for _ in range(2):
        api.post("me/impressions/", {"row": "picks", "movies": [*film_ids, UNKNOWN_FILM_ID]})
        api.post("me/clicks/", {"row": "picks", "movies": [film_ids[1], UNKNOWN_FILM_ID]})
    assert dict(Impression.objects.values_list("film", "days_shown")) == dict.fromkeys(film_ids, 1)
    assert Impression.objects.exclude(clicked_at=None).get().film_id == film_ids[1]

    api.patch("me/dials/", {"learns_from_browsing": False})
    api.post("me/impressions/", {"row": "picks", "movies": film_ids})
    api.post("me/clicks/", {"movies": film_ids})
    assert not Impression.objects.exists()


def test_visitor_can_search_and_read_facets_and_top_rated_films(visitor):
    assert visitor.get_json("movies/", q="westren 12")["is_guess"]
    assert "Western" in visitor.get_json("movies/facets/")["genres"]
    assert len(visitor.get_all_results("movies/top/")) == 250
    assert summarize_error(visitor.get("movies/?decade=x")) == (400, "invalid", "decade")


def test_person_is_reachable_by_credit_and_name_while_a_film_is_published(api, visitor):
    like_westerns(api)
    person, film = Person.objects.create(name="John Ford"), get_film_by_title("Western 1")
    film.credits.create(person=person, role="director")
    assert visitor.get_json(f"movies/{film.pk}/")["credits"][0]["person_id"] == person.pk
    assert visitor.get_all_results("people/", q="ford") == [{"id": person.pk, "name": "John Ford"}]
    assert api.get_json(f"people/{person.pk}/")["own"] == {"films": 1, "mean": 5}
    assert visitor.get_json(f"people/{person.pk}/")["own"] is None
    assert visitor.get_titles(f"people/{person.pk}/movies/") == ["Western 1"]
    Film.objects.filter(pk=film.pk).update(status="hidden")
    assert visitor.get(f"people/{person.pk}/").status_code == 404


def test_unpinned_collection_is_visible_only_to_staff(api, member, visitor):
    collection = Collection.objects.create(title="Draft", is_pinned=False)
    path = f"collections/{collection.pk}/movies/"
    assert visitor.get(path).status_code == 404
    assert api.get(path).status_code == 404
    assert api.get_all_results("collections/") == []
    member.is_staff = True
    member.save()
    assert api.get_all_results(path) == []


def test_taste_and_explanation_reflect_ratings(api):
    assert api.get_json("me/taste/")["beliefs"] is None
    like_westerns(api)
    taste = api.get_json("me/taste/")
    assert taste["figures"]["seen"] == 6
    assert taste["beliefs"]["likes"][0]["trait"] == "Western"
    explanation = api.get_json(f"movies/{get_film_by_title('Western 9').pk}/why/")
    assert explanation["films"][0]["movie"]["genres"] == ["Western"]


def test_tonight_applies_guests_genres_vetoes_and_runtime(api):
    body = {"guests": [{"favourites": [get_film_by_title("Comedy 0").pk]}], "genres": ["Comedy"]}
    first_choice, *other_choices = api.post("tonight/", body).json()["choices"]
    assert [fit["name"] for fit in first_choice["fits"]] == ["viewer", "Guest"]
    after_veto = api.post("tonight/", body | {"vetoed": [first_choice["movie"]["id"]]}).json()
    assert after_veto["choices"][:4] == other_choices
    assert api.post("tonight/", {"runtime": 5}).json()["obstacles"][0]["filter"] == "runtime"
