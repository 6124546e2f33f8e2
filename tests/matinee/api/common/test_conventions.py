"""Behavior common to all endpoints."""

import gzip
import json

import pytest
from django.db import IntegrityError
from django.test import Client

from tests.support.api_client import get_openapi_document, summarize_error
from tests.support.datasets import create_film

pytestmark = pytest.mark.django_db
APP_ORIGIN = "https://app.example.org"


def test_validation_error_lists_each_field(api):
    response = api.post("tonight/", {"guests": [{"favourites": []}, {}], "runtime": 0})
    assert summarize_error(response) == (400, "invalid", "guests.1.favourites", "runtime")
    assert [detail["code"] for detail in response.json()["details"]] == ["required", "min_value"]


def test_access_and_routing_errors_use_error_format(api, visitor):
    assert summarize_error(visitor.get("me/")) == (401, "not_authenticated")
    assert summarize_error(api.get("catalogue/movies/")) == (403, "permission_denied")
    assert summarize_error(api.get("nowhere/")) == (404, "not_found")
    assert summarize_error(api.get("movies/0/")) == (404, "not_found")
    assert summarize_error(api.delete("me/")) == (405, "method_not_allowed")


def test_malformed_requests_use_error_format(api):
    def post_body(body, content_type="application/json"):
        return summarize_error(api.post("me/lists/", body, content_type=content_type))

    assert post_body("{") == (400, "parse_error")
    assert post_body("[" * 99_999) == (400, "parse_error")
    assert post_body("<a/>", "text/xml") == (415, "unsupported_media_type")
    assert post_body(" " * 3_000_000) == (413, "too_large")
    assert post_body("x" * 3_000_000, "multipart/form-data; boundary=a") == (413, "too_large")
    assert summarize_error(api.get("movies/?cursor=x")) == (400, "invalid", "cursor")
    assert summarize_error(api.get("movies/", HTTP_HOST="other.example")) == (400, "bad_request")
    assert summarize_error(api.get("movies/?" + "a=1&" * 2000)) == (400, "bad_request")


@pytest.mark.parametrize(
    ("error_class", "expected"),
    [(IntegrityError, (409, "conflict")), (KeyError, (500, "server_error"))],
)
def test_unexpected_exception_uses_error_format_without_its_message(
    monkeypatch, error_class, expected
):
    def raise_error():
        raise error_class("private details")

    monkeypatch.setattr("matinee.api.films.browse.get_facets", raise_error)
    response = Client(raise_request_exception=False).get("/api/v1/movies/facets/")
    assert summarize_error(response) == expected
    assert "private" not in response.text


@pytest.mark.parametrize(
    "invalid_json", ['"a\\u0000"', '"\\ud83d"', "1e999", "9" * 400, "[[]]", '{"a":1}'], ids=range(6)
)
def test_every_body_field_rejects_invalid_value(api, member, invalid_json):
    member.is_staff = True
    member.save()
    film = create_film("Heat")
    schemas = get_openapi_document()["components"]["schemas"]
    components_by_operation = {
        ("post", "auth/register/"): "Registration",
        ("post", "auth/login/"): "Credentials",
        ("post", "auth/password-reset/"): "Address",
        ("put", "me/email/"): "NewAddress",
        ("patch", "me/"): "PatchedProfile",
        ("patch", "me/dials/"): "PatchedDialSettings",
        ("patch", f"catalogue/movies/{film.pk}/"): "PatchedRecord",
        ("post", "tonight/"): "Plan",
        ("post", "me/impressions/"): "Impressions",
        ("put", f"me/reviews/{film.pk}/"): "ReviewText",
    }
    for (method, path), component_name in components_by_operation.items():
        for field_name in schemas[f"{component_name}Request"]["properties"]:
            for value in (invalid_json, f"[{invalid_json}]"):
                body = f'{{"{field_name}": {value}}}'
                response = getattr(api, method)(path, body, content_type="application/json")
                assert response.status_code == 400, (path, body)


def test_oversized_list_is_rejected_before_its_items_are_validated(
    api, django_assert_max_num_queries
):
    create_film("Heat", "Crime")
    with django_assert_max_num_queries(3):
        response = api.patch("me/dials/", {"left_out_genres": ["Crime"] * 50_000})
    assert summarize_error(response) == (400, "invalid", "left_out_genres")


def test_matching_etag_returns_304_until_content_changes(api):
    films = [create_film(f"Film {index}") for index in range(5)]
    response = api.get("movies/")
    assert "private" in response["Cache-Control"]
    headers = {"If-None-Match": response["ETag"]}
    assert api.get("movies/", headers=headers).status_code == 304

    api.put(f"me/ratings/{films[0].pk}/", {"rating": 4})

    assert api.get("movies/", headers=headers).status_code == 200


def test_etag_of_compressed_response_matches(client):
    for index in range(5):
        create_film(f"Film {index}")
    compressed = client.get("/api/v1/movies/", headers={"Accept-Encoding": "gzip"})
    assert len(json.loads(gzip.decompress(compressed.content))["results"]) == 5
    response = client.get("/api/v1/movies/", headers={"If-None-Match": compressed["ETag"]})
    assert response.status_code == 304


def test_cors_allows_only_configured_origins_on_api_paths(client, settings):
    def is_origin_allowed(path, origin):
        return "Access-Control-Allow-Origin" in client.get(path, headers={"Origin": origin})

    assert not is_origin_allowed("/api/v1/movies/", APP_ORIGIN)
    settings.CORS_ALLOWED_ORIGINS = [APP_ORIGIN]
    assert is_origin_allowed("/api/v1/movies/", APP_ORIGIN)
    assert not is_origin_allowed("/films/", APP_ORIGIN)
    assert not is_origin_allowed("/api/v1/movies/", "https://other.example.org")


def test_next_link_uses_public_url(visitor, settings):
    create_film("Heat")
    create_film("Fargo")
    settings.PUBLIC_URL = "https://films.example.org"
    assert visitor.get_json("movies/", limit=1)["next"].startswith(settings.PUBLIC_URL)


def test_chunked_body_returns_411(client):
    response = client.generic("POST", "/api/v1/auth/login/", HTTP_TRANSFER_ENCODING="chunked")
    assert summarize_error(response) == (411, "length_required")


def test_missing_trailing_slash_redirects_with_308(client):
    assert client.post("/api/v1/auth/login").status_code == 308
