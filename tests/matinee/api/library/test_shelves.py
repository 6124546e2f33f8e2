import pytest

from catalog.library import actions
from tests.support.api_client import summarize_error
from tests.support.datasets import create_film

pytestmark = pytest.mark.django_db


@pytest.fixture
def heat():
    return create_film("Heat", "Crime")


def test_undo_reverts_an_action_with_its_side_effect_only_once(api, heat):
    api.put(f"me/shelves/watchlist/{heat.pk}/")
    rating_response = api.put(f"me/ratings/{heat.pk}/", {"rating": 4})
    assert api.get_titles("me/shelves/watchlist/") == []
    assert "Undo" not in api.put(f"me/ratings/{heat.pk}/", {"rating": 4})
    api.post("me/undo/", {"undo": rating_response["Undo"]})
    assert (api.get_titles("me/shelves/watchlist/"), api.get_titles("me/ratings/")) == (
        ["Heat"],
        [],
    )
    assert summarize_error(api.post("me/undo/", {"undo": rating_response["Undo"]})) == (
        409,
        "refused",
    )


def test_a_shelf_is_filtered_sorted_and_emptied(api, heat):
    for item in (heat, create_film("Alien", "Horror")):
        api.put(f"me/shelves/dismissed/{item.pk}/")
    assert api.get_titles("me/shelves/dismissed/", sort="title", limit=1) == ["Alien", "Heat"]
    assert api.get_titles("me/shelves/dismissed/", genre="Crime") == ["Heat"]
    assert summarize_error(api.get("me/shelves/dismissed/?sort=stars")) == (400, "invalid", "sort")
    api.delete(f"me/shelves/dismissed/{heat.pk}/")
    assert api.get_titles("me/shelves/dismissed/") == ["Alien"]
    assert api.put(f"me/shelves/ratings/{heat.pk}/").status_code == 404


def test_a_viewing_is_logged_validated_and_removed(api, heat):
    api.put(f"me/diary/{heat.pk}/2024-01-01/", {"seen_before": True})
    [entry] = api.get_all_results("me/diary/")
    assert (entry["day"], entry["is_rewatch"]) == ("2024-01-01", True)
    assert summarize_error(api.delete(f"me/shelves/seen/{heat.pk}/")) == (409, "refused")
    assert summarize_error(api.put(f"me/diary/{heat.pk}/2999-01-01/")) == (409, "refused")
    assert api.put(f"me/diary/{heat.pk}/2024-02-30/").status_code == 404
    api.delete(f"me/diary/{heat.pk}/2024-01-01/")
    assert (api.get_all_results("me/diary/"), api.get_titles("me/shelves/seen/")) == ([], ["Heat"])


def test_a_review_is_private_by_default(api, heat):
    assert api.put(f"me/reviews/{heat.pk}/", {"text": "Long."}).json()["audience"] == "nobody"
    assert [item["text"] for item in api.get_all_results("me/reviews/")] == ["Long."]
    assert api.get_json(f"me/movies/{heat.pk}/")["review"]["text"] == "Long."
    api.delete(f"me/reviews/{heat.pk}/")
    assert api.get_all_results(f"movies/{heat.pk}/reviews/") == []


def test_pagination_is_stable_while_ratings_change(api, member):
    films = [create_film(f"Film {number}") for number in range(6)]
    for item in films:
        actions.rate_film(member.rater, item, 3)
    first_page = api.get_json("me/ratings/", limit=2)
    actions.remove_from_shelf(member.rater, films[5], "ratings")
    actions.rate_film(member.rater, films[4], 1)
    actions.rate_film(member.rater, create_film("New"), 5)
    assert api.get_titles(first_page["next"]) == [f"Film {number}" for number in (3, 2, 1, 0)]


def test_a_list_is_created_reordered_and_deleted(api, heat):
    created_list = api.post("me/lists/", {"name": "Noir"}).json()
    path, fargo = f"lists/{created_list['id']}/", create_film("Fargo")
    assert summarize_error(api.post("me/lists/", {"name": "Noir"})) == (409, "refused")
    assert api.get_all_results("me/lists/", movie=heat.pk) == []
    api.put(f"{path}movies/{heat.pk}/")
    api.put(f"{path}movies/{fargo.pk}/")
    api.put(f"{path}movies/{fargo.pk}/", {"before": heat.pk})
    assert api.get_titles(f"{path}movies/") == ["Fargo", "Heat"]
    assert [item["size"] for item in api.get_all_results("me/lists/", movie=heat.pk)] == [2]
    api.delete(f"{path}movies/{fargo.pk}/")
    updated_list = api.patch(path, {"description": "Dark"}).json()
    assert (updated_list["name"], updated_list["description"], updated_list["size"]) == (
        "Noir",
        "Dark",
        1,
    )
    api.delete(path)
    assert api.get(path).status_code == 404
