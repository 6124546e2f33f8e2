import pytest
from django.core.management import call_command
from rest_framework.test import APIClient

from tests.support.datasets import create_film

pytestmark = pytest.mark.django_db
CREDENTIALS = {"username": "viewer", "password": "a long passphrase"}


def test_login_token_is_valid_until_logout(member):
    client = APIClient()
    assert (
        client.post("/api/v1/auth/login/", {**CREDENTIALS, "password": "wrong"}).status_code == 400
    )
    token = client.post("/api/v1/auth/login/", CREDENTIALS).json()["token"]
    client.credentials(HTTP_AUTHORIZATION=f"Bearer {token}")
    assert client.get("/api/v1/me/").json()["username"] == "viewer"
    client.post("/api/v1/auth/logout/")
    assert client.get("/api/v1/me/").status_code == 401


def test_password_change_revokes_tokens(api, member):
    member.set_password("another long passphrase")
    member.save()
    assert api.get("/api/v1/me/").status_code == 401


def test_inactive_member_cannot_log_in(client, member):
    member.is_active = False
    member.save()
    assert "token" not in client.post("/api/v1/auth/login/", CREDENTIALS).json()


def test_registration_is_throttled_after_20_requests(client):
    responses = [
        client.post("/api/v1/auth/register/", {**CREDENTIALS, "username": f"person{number}"})
        for number in range(21)
    ]
    assert [response.status_code for response in responses] == [201] * 20 + [429]
    assert int(responses[-1].headers["Retry-After"]) > 0


@pytest.mark.parametrize("token", ["nonsense", "\xff\xfe", "a\0b"])
def test_invalid_token_returns_401(client, token):
    assert client.get("/api/v1/me/", HTTP_AUTHORIZATION=f"Bearer {token}").status_code == 401


def test_profile_is_editable_except_username(api):
    profile = api.patch("/api/v1/me/", {"birth_year": 1980, "username": "x"}, "json").json()
    assert (profile["birth_year"], profile["username"]) == (1980, "viewer")


def test_dials_accept_only_values_in_range(api):
    create_film("Heat", "Crime")
    assert api.get("/api/v1/me/dials/").json()["left_out_genres"] == []
    assert api.patch("/api/v1/me/dials/", {"recency": 3}, "json").status_code == 400
    expected = {"recency": -2, "left_out_genres": ["Crime"]}
    api.patch("/api/v1/me/dials/", expected, "json")
    assert api.get("/api/v1/me/dials/").json().items() >= expected.items()


def test_rating_is_created_listed_and_deleted(api):
    film = create_film("Heat", "Crime", year=1995, imdb_id="tt0113277")
    path = f"/api/v1/me/ratings/{film.pk}/"
    assert api.put(path, {"rating": 4.5}, "json").json() == {"rating": 4.5}
    [entry] = api.get("/api/v1/me/ratings/").json()["results"]
    assert (entry["rating"], entry["movie"]["title"]) == (4.5, "Heat")
    details = api.get(f"/api/v1/movies/{film.pk}/").json()
    expected = {"year": 1995, "genres": ["Crime"], "imdb_id": "tt0113277", "my_rating": 4.5}
    assert details.items() >= expected.items()
    assert api.delete(path).status_code == 204
    assert api.get("/api/v1/me/ratings/").json() == {"results": [], "next": None}


@pytest.mark.parametrize(
    "body",
    [
        "{",
        "[]",
        "{}",
        "[" * 100_000,
        *(f'{{"rating": {value}}}' for value in (0, 4.2, "true", "NaN", 9**999)),
    ],
    ids=range(9),
)
def test_invalid_rating_returns_400(api, body):
    path = f"/api/v1/me/ratings/{create_film('Heat').pk}/"
    assert api.put(path, body, content_type="application/json").status_code == 400


def test_following_next_returns_each_film_once(client):
    expected_ids = [create_film("Same").pk for _ in range(5)]
    returned_ids = []
    url = "/api/v1/movies/?limit=2"
    while url:
        page = client.get(url).json()
        returned_ids += [movie["id"] for movie in page["results"]]
        url = page["next"]
    assert returned_ids == expected_ids


@pytest.mark.parametrize("path", [f"movies/{10**30}/", "movies/0/similar/"])
def test_unknown_film_returns_404(client, path):
    assert client.get(f"/api/v1/{path}").status_code == 404


def test_openapi_document_is_served_and_valid(client, tmp_path):
    assert "/api/v1/me/home/" in client.get("/api/v1/schema/").json()["paths"]
    call_command("spectacular", "--validate", "--fail-on-warn", file=tmp_path / "schema.yaml")
