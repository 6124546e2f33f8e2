"""Access to every private operation by owner, stranger and visitor, and through each grant."""

import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import resolve

from accounts import follows
from accounts.models import Follow
from catalog.films import cards
from catalog.library import actions, lists
from catalog.models import Collection, Film, Person
from recommender.training import pipeline
from tests.support import access, factories, histories
from tests.support.access import PRIVATE_TEXT
from tests.support.api_client import SchemaCheckingClient, get_openapi_document
from tests.support.datasets import create_film

CONFIRMATION = {"password": factories.PASSWORD}
# Each row: the request, its JSON body, and the status for the owner, a stranger and a visitor.
# Where a stranger succeeds, the request applies to the stranger's own data. "applicant" has a
# pending request to follow the owner. Neither the owner nor the stranger is an editor.
ACCESS_MATRIX = [
    ("POST auth/logout/", None, (204, 204, 401)),
    ("GET me/", None, (200, 200, 401)),
    ("PATCH me/", {"birth_year": 1980}, (200, 200, 401)),
    ("POST me/password/", CONFIRMATION | {"new_password": "another passphrase"}, (200, 200, 401)),
    ("PUT me/email/", CONFIRMATION | {"email": "a@example.org"}, (200, 200, 401)),
    ("POST me/deletion/", CONFIRMATION, (204, 204, 401)),
    ("GET me/devices/", None, (200, 200, 401)),
    ("DELETE me/devices/{device}/", None, (204, 204, 401)),
    ("GET me/export/", None, (200, 200, 401)),
    ("GET me/export/letterboxd/", None, (200, 200, 401)),
    ("GET me/home/", None, (200, 200, 401)),
    ("GET me/onboarding/", None, (200, 200, 401)),
    ("PUT me/onboarding/", {"movies": []}, (204, 204, 401)),
    ("POST me/impressions/", {"row": "picks", "movies": []}, (204, 204, 401)),
    ("POST me/clicks/", {"movies": []}, (204, 204, 401)),
    ("GET me/dials/", None, (200, 200, 401)),
    ("PATCH me/dials/", {"recency": 1}, (200, 200, 401)),
    ("GET me/taste/", None, (200, 200, 401)),
    ("GET movies/{film}/why/", None, (200, 200, 401)),
    ("GET movies/{film}/reviews/", None, (200, 200, 401)),
    ("GET movies/{film}/friends/", None, (200, 200, 401)),
    ("GET me/movies/{film}/", None, (200, 200, 401)),
    ("GET me/ratings/", None, (200, 200, 401)),
    ("PUT me/ratings/{film}/", {"rating": 1}, (200, 200, 401)),
    ("DELETE me/ratings/{film}/", None, (204, 204, 401)),
    ("GET me/shelves/watchlist/", None, (200, 200, 401)),
    ("PUT me/shelves/watchlist/{film}/", None, (204, 204, 401)),
    ("DELETE me/shelves/watchlist/{watchlist_film}/", None, (204, 204, 401)),
    ("GET me/diary/", None, (200, 200, 401)),
    ("PUT me/diary/{film}/2024-06-01/", {}, (204, 204, 401)),
    ("DELETE me/diary/{film}/2024-05-01/", None, (204, 204, 401)),
    ("GET me/reviews/", None, (200, 200, 401)),
    ("PUT me/reviews/{film}/", {"text": "Mine"}, (200, 200, 401)),
    ("DELETE me/reviews/{film}/", None, (204, 204, 401)),
    ("POST me/undo/", {"undo": "{changes}"}, (204, 409, 401)),
    ("GET me/lists/", None, (200, 200, 401)),
    ("POST me/lists/", {"name": "Mine"}, (201, 201, 401)),
    ("GET lists/{list}/", None, (200, 404, 401)),
    ("PATCH lists/{list}/", {"name": "Mine"}, (200, 404, 401)),
    ("DELETE lists/{list}/", None, (204, 404, 401)),
    ("GET lists/{list}/movies/", None, (200, 404, 401)),
    ("PUT lists/{list}/movies/{watchlist_film}/", {}, (204, 404, 401)),
    ("DELETE lists/{list}/movies/{film}/", None, (204, 404, 401)),
    ("GET me/sync/", None, (200, 200, 401)),
    ("POST me/sync/", {"sent_at": "2025-01-01T00:00:00Z", "changes": []}, (200, 200, 401)),
    ("GET me/following/", None, (200, 200, 401)),
    ("PUT me/following/applicant/", None, (200, 200, 401)),
    ("DELETE me/following/applicant/", None, (204, 204, 401)),
    ("GET me/followers/", None, (200, 200, 401)),
    ("PUT me/followers/applicant/", {"sees_ratings": True}, (204, 404, 401)),
    ("PUT me/followers/owner/", {"sees_ratings": True}, (404, 404, 401)),
    ("DELETE me/followers/applicant/", None, (204, 204, 401)),
    ("GET me/friends-ratings/", None, (200, 200, 401)),
    ("GET members/owner/", None, (200, 200, 401)),
    ("GET members/owner/ratings/", None, (200, 404, 401)),
    ("GET members/owner/diary/", None, (200, 404, 401)),
    ("GET members/owner/shelves/watchlist/", None, (200, 404, 401)),
    ("GET members/owner/lists/", None, (200, 200, 401)),
    ("POST tonight/", {}, (200, 200, 401)),
    ("GET tonight/companions/", None, (200, 200, 401)),
    ("GET me/imports/", None, (200, 200, 401)),
    ("POST me/imports/", {}, (415, 415, 401)),  # it accepts only multipart bodies
    ("GET movies/candidates/", None, (200, 200, 401)),
    ("POST movies/additions/", {"title": "Past Lives", "year": 2023}, (201, 201, 401)),
    ("GET me/imports/reopened/", None, (200, 200, 401)),
    ("GET me/imports/waiting/", None, (200, 200, 401)),
    ("DELETE me/imports/waiting/{entry}/", None, (204, 204, 401)),
    ("GET me/imports/{import}/", None, (200, 404, 401)),
    ("DELETE me/imports/{import}/", None, (409, 404, 401)),  # it must be undone first
    ("POST me/imports/{import}/steps/", {"step": "undo"}, (202, 404, 401)),
    ("GET me/imports/{import}/entries/", None, (200, 404, 401)),
    ("GET me/imports/{import}/doubts/", None, (200, 404, 401)),
    ("POST me/imports/{import}/doubts/", {"choices": []}, (200, 404, 401)),
    ("GET me/webhook/", None, (200, 200, 401)),
    ("PUT me/webhook/", {"plex_name": "me", "time_zone": "UTC"}, (200, 200, 401)),
    ("POST me/webhook/secret/", None, (200, 409, 401)),  # the stranger has no webhook
    ("DELETE me/webhook/secret/", None, (204, 204, 401)),
    ("GET me/webhook/log/", None, (200, 200, 401)),
    ("GET catalogue/movies/", None, (403, 403, 401)),
    ("POST catalogue/movies/", {"title": "Heat"}, (403, 403, 401)),
    ("GET catalogue/movies/{film}/", None, (403, 403, 401)),
    ("PATCH catalogue/movies/{film}/", {"title": "Heat"}, (403, 403, 401)),
    ("PUT catalogue/movies/{film}/poster/", None, (403, 403, 401)),
    ("DELETE catalogue/movies/{film}/poster/", None, (403, 403, 401)),
    ("POST catalogue/movies/{film}/merge/", {"duplicates": []}, (403, 403, 401)),
    ("GET catalogue/duplicates/", None, (403, 403, 401)),
    ("GET catalogue/merges/{job}/", None, (403, 403, 401)),
]


@pytest.fixture
def owner(db):
    return access.create_private_library()


@pytest.fixture
def owner_api(owner):
    return SchemaCheckingClient(owner)


@pytest.fixture
def access_matrix(owner):
    """`ACCESS_MATRIX`, aimed at the data of `owner`."""
    follows.request_follow(factories.create_member_rater("applicant"), owner)
    placeholders = access.get_placeholders(owner)
    return [[access.fill_placeholders(part, placeholders) for part in row] for row in ACCESS_MATRIX]


@pytest.fixture
def private_get_paths(access_matrix):
    return [line.removeprefix("GET ") for line, _, _ in access_matrix if line.startswith("GET ")]


def test_access_matrix_covers_every_private_operation(access_matrix):
    covered_operations = set()
    for line, _, _ in access_matrix:
        method, path = line.split()
        route = resolve(f"/api/v1/{path}").route
        covered_operations.add((method.lower(), "/" + re.sub(r"<\w+:(\w+)>", r"{\1}", route)))
    assert covered_operations == {
        (method, path)
        for path, operations in get_openapi_document()["paths"].items()
        for method, operation in operations.items()
        if {} not in operation["security"]
    }


def test_owner_gets_the_exact_status_and_their_private_data(owner_api, access_matrix):
    pipeline.train_model()
    private_response_count = 0
    for line, body, (expected_status, _, _) in access_matrix:
        status, content = access.send_and_roll_back(owner_api, line, body)
        assert status == expected_status, line
        private_response_count += line.startswith("GET ") and PRIVATE_TEXT.encode() in content
    assert private_response_count >= 11


@pytest.mark.parametrize("has_pending_request", [False, True])
def test_stranger_gets_the_exact_status_and_reads_and_changes_nothing(
    owner, access_matrix, member, api, has_pending_request
):
    pipeline.train_model()
    if has_pending_request:
        follows.request_follow(member.rater, owner)
    for line, body, (_, expected_status, _) in access_matrix:
        status, _ = access.send_and_roll_back(api, line, body, protected_owner=owner)
        assert status == expected_status, line


def test_visitor_is_unauthorized(owner, access_matrix, visitor):
    for line, body, (_, _, expected_status) in access_matrix:
        status, _ = access.send_and_roll_back(visitor, line, body, protected_owner=owner)
        assert status == expected_status, line


@pytest.mark.parametrize("grant", [None, *Follow.GRANTS])
def test_each_grant_exposes_only_its_own_data(owner, owner_api, api, grant):
    def get_section_status(section):
        return api.get(f"members/owner/{section}/").status_code

    film_id = owner.rating_set.get().film_id
    assert not api.put("me/following/owner/").json()["follow"]["is_approved"]
    followers = owner_api.get_all_results("me/followers/")
    assert [follower["username"] for follower in followers] == ["viewer"]
    owner_api.put("me/followers/viewer/", {grant: True} if grant else {})
    pipeline.train_model()

    sees_ratings = grant == "sees_ratings"
    for section in ("ratings", "shelves/ratings"):
        assert get_section_status(section) == (200 if sees_ratings else 404), section
    for path in ("me/friends-ratings/", f"movies/{film_id}/friends/", "rows/friends/"):
        assert bool(api.get_all_results(path)) == sees_ratings, path

    for section in ("diary", "shelves/watchlist"):
        assert get_section_status(section) == (200 if grant == "sees_diary" else 404), section

    may_invite = grant == "may_invite"
    tonight_response = api.post("tonight/", {"companions": ["Owner"]})
    assert tonight_response.status_code == (200 if may_invite else 403)
    assert bool(api.get_all_results("tonight/companions/")) == may_invite

    for shelf in ("seen", "dismissed", "ignored"):
        assert get_section_status(f"shelves/{shelf}") == 404, shelf
    assert api.get_all_results(f"movies/{film_id}/reviews/") == []
    assert api.get_all_results("members/owner/lists/") == []

    owner_api.delete("me/followers/viewer/")
    assert (get_section_status("ratings"), get_section_status("diary")) == (404, 404)
    assert api.get_all_results("me/following/") == []


@pytest.mark.parametrize(
    ("audience", "expected_readers"),
    [("nobody", set()), ("followers", {"follower"}), ("members", {"follower", "stranger"})],
)
def test_review_is_returned_to_its_audience_without_the_rating(
    owner, api, audience, expected_readers
):
    film = owner.rating_set.get().film
    follower = factories.create_member_rater("follower")
    factories.create_approved_follow(follower, owner)
    actions.save_review(owner, film, PRIVATE_TEXT, audience, False)
    for role, client in {"follower": SchemaCheckingClient(follower), "stranger": api}.items():
        reviews = client.get_all_results(f"movies/{film.pk}/reviews/")
        expected_ratings = [None] if role in expected_readers else []
        assert [review["rating"] for review in reviews] == expected_ratings, role


def test_shared_list_is_read_only_for_a_follower_until_they_unfollow(owner, member, api):
    path = f"lists/{lists.create_list(owner, 'Season', is_shared=True).pk}/"
    factories.create_approved_follow(member.rater, owner)
    assert api.get_all_results("members/owner/lists/") == [api.get_json(path)]

    entry_path = f"{path}movies/{Film.objects.first().pk}/"
    assert api.patch(path, {"name": "Mine"}).status_code == 404
    assert api.delete(path).status_code == 404
    assert api.put(entry_path).status_code == 404
    assert api.delete(entry_path).status_code == 404

    api.delete("me/following/owner/")
    assert api.get(f"{path}movies/").status_code == 404


def test_hidden_film_title_appears_only_in_exports(owner_api, private_get_paths):
    pipeline.train_model()
    Film.objects.update(status="hidden", title="Hidden")
    for path in [*private_get_paths, "home/", "movies/", "movies/top/", "rows/picks/"]:
        if "/export/" not in path:
            assert b"Hidden" not in owner_api.get(path).getvalue(), path


def test_query_count_does_not_grow_with_the_data(owner, owner_api, private_get_paths):
    owner.member.is_staff = True
    owner.member.save()
    collection = Collection.objects.create(title="Season")
    for index in range(30):  # so that the first home page already has rows with a seed film
        create_film(f"Unseen {index}")
    public_paths = [
        *("movies/", "movies/top/", "rows/picks/", "people/?q=plain", "collections/"),
        f"people/{Person.objects.get().pk}/movies/",
        f"collections/{collection.pk}/movies/",
    ]

    def add_data_and_count_queries(item_count):
        factories.populate_library(owner, item_count)
        factories.populate_friends(owner, item_count)
        for index in range(item_count):
            history = f"Title,Year,Rating\nLost {item_count} {index},2001,4\n"
            histories.import_history_file(owner, history)
            collection.entries.create(film=create_film("Twin", year=2000))
            create_film("Twin", year=2000)
        pipeline.train_model()
        owner_api.get("me/home/")
        query_counts = {}
        for path in private_get_paths + public_paths:
            cards._get_row_cache().clear()  # a hit would depend on which films were picked
            with CaptureQueriesContext(connection) as queries:
                owner_api.get(path)
            query_counts[path] = len(queries)
        return query_counts

    counts_before = add_data_and_count_queries(5)  # enough to exceed every privacy threshold
    counts_after = add_data_and_count_queries(3)
    for path, query_count in counts_after.items():
        assert query_count <= counts_before[path], path
