"""Access to every private page by its owner, a stranger and a visitor, and through each grant."""

import pytest
from django.urls import resolve

from accounts import follows
from accounts.models import Follow
from catalog.library import actions, lists
from catalog.models import Film
from recommender.training import pipeline
from tests.support import access, factories
from tests.support.access import LOGIN, PRIVATE_TEXT, create_browser

PASSWORD = factories.PASSWORD
# Each row: the request, its form data, and the status for the owner, a stranger and a visitor.
# Where a stranger succeeds, the request applies to the stranger's own data. "applicant" has a
# pending request to follow the owner.
ACCESS_MATRIX = [
    ("GET /welcome/", None, (302, 302, LOGIN)),  # there are too few films for starter groups
    ("POST /welcome/", {"birth_year": 1980}, (302, 302, LOGIN)),
    ("GET /films/states/?ids={film}", None, (200, 200, LOGIN)),
    ("GET /films/add/?q=Missing", None, (200, 200, LOGIN)),
    ("GET /films/{film}/why/", None, (200, 200, LOGIN)),
    ("GET /films/{film}/reviews/", None, (200, 200, LOGIN)),
    ("POST /films/{film}/superseded/", None, (302, 302, LOGIN)),
    ("POST /films/{film}/rating/", {"stars": 1}, (302, 302, LOGIN)),
    ("POST /films/{watchlist_film}/shelves/", {"remove": "watchlist"}, (302, 302, LOGIN)),
    ("POST /films/{film}/diary/", {"day": "2024-05-01", "forget": "on"}, (302, 302, LOGIN)),
    ("GET /films/{film}/review/", None, (200, 200, LOGIN)),
    ("POST /films/{film}/review/", {"delete": ""}, (302, 302, LOGIN)),
    ("POST /undo/{changes}/", None, (302, 302, LOGIN)),
    ("GET /library/", None, (200, 200, LOGIN)),
    ("GET /library/diary/", None, (200, 200, LOGIN)),
    ("GET /library/reviews/", None, (200, 200, LOGIN)),
    ("GET /library/lists/", None, (200, 200, LOGIN)),
    ("GET /library/watchlist/", None, (200, 200, LOGIN)),
    ("GET /lists/new/", None, (200, 200, LOGIN)),
    ("POST /lists/new/", {"name": "Mine"}, (302, 302, LOGIN)),
    ("GET /lists/{list}/", None, (200, 404, LOGIN)),
    ("GET /lists/{list}/edit/", None, (200, 404, LOGIN)),
    ("POST /lists/{list}/edit/", {"name": "Mine"}, (302, 404, LOGIN)),
    ("POST /lists/{list}/edit/", {"delete": ""}, (302, 404, LOGIN)),
    ("POST /lists/{list}/films/{film}/", {"act": "remove"}, (302, 404, LOGIN)),
    ("GET /taste/", None, (200, 200, LOGIN)),
    ("POST /taste/dials/", {"adventure": 1, "obscurity": 0, "recency": 0}, (302, 302, LOGIN)),
    ("GET /tonight/", None, (200, 200, LOGIN)),
    ("GET /friends/", None, (200, 200, LOGIN)),
    ("POST /friends/follow/", {"username": "owner"}, (302, 302, LOGIN)),
    ("GET /@owner/", None, (200, 200, LOGIN)),
    ("GET /@owner/diary/", None, (200, 404, LOGIN)),
    ("GET /@owner/ratings/", None, (200, 404, LOGIN)),
    ("GET /@owner/watchlist/", None, (200, 404, LOGIN)),
    ("GET /@owner/dismissed/", None, (200, 404, LOGIN)),
    ("POST /@owner/answer/", {"sees_ratings": "on"}, (404, 404, LOGIN)),
    ("POST /@applicant/answer/", {"sees_ratings": "on"}, (302, 404, LOGIN)),
    ("GET /account/", None, (200, 200, LOGIN)),
    ("POST /account/", {"birth_year": 1980}, (302, 302, LOGIN)),
    ("GET /account/drafts/", None, (200, 200, LOGIN)),
    ("POST /account/drafts/", {"discard": "/lists/new/"}, (302, 302, LOGIN)),
    ("GET /account/email/", None, (200, 200, LOGIN)),
    ("POST /account/email/", {"email": "a@example.org", "password": PASSWORD}, (302, 302, LOGIN)),
    ("POST /account/tracking/", {"off": ""}, (302, 302, LOGIN)),
    ("POST /account/devices/", {"login": "{device}"}, (302, 302, LOGIN)),
    ("GET /account/export/", None, (200, 200, LOGIN)),
    ("GET /account/export/letterboxd/", None, (200, 200, LOGIN)),
    ("GET /account/webhooks/", None, (200, 200, LOGIN)),
    ("POST /account/webhooks/", {"plex_name": "me", "time_zone": "UTC"}, (302, 302, LOGIN)),
    ("POST /account/webhooks/revoke/", None, (302, 302, LOGIN)),
    ("GET /accounts/password/", None, (200, 200, LOGIN)),
    ("GET /imports/", None, (200, 200, LOGIN)),
    ("GET /imports/waiting/", None, (200, 200, LOGIN)),
    ("POST /imports/waiting/", {"forget": "{entry}"}, (302, 302, LOGIN)),
    ("GET /imports/{import}/", None, (200, 404, LOGIN)),
    ("POST /imports/{import}/", {"step": "undo"}, (302, 404, LOGIN)),
    ("GET /imports/{import}/entries/{entry}/", None, (200, 404, LOGIN)),
    ("GET /imports/{import}/progress/", None, (200, 404, LOGIN)),
    ("GET /account/delete/", None, (200, 200, LOGIN)),
    # This row is last because it clears the client's session cookie.
    ("POST /account/delete/", {"password": PASSWORD}, (302, 302, LOGIN)),
]


@pytest.fixture
def owner(db):
    return access.create_private_library()


@pytest.fixture
def access_matrix(owner):
    """`ACCESS_MATRIX`, aimed at the data of `owner`."""
    follows.request_follow(factories.create_member_rater("applicant"), owner)
    placeholders = access.get_placeholders(owner)
    return [[access.fill_placeholders(part, placeholders) for part in row] for row in ACCESS_MATRIX]


def test_access_matrix_covers_every_members_page(access_matrix):
    covered_routes = {
        resolve(line.split()[1].partition("?")[0]).route for line, _, _ in access_matrix
    }
    assert {f"/{route}" for route in covered_routes} == {
        pattern
        for pattern, view in access.VIEWS_BY_PATTERN.items()
        if access.get_access_rule(view) == "members" and not pattern.startswith("/api/")
    }


def test_owner_gets_the_exact_status_and_their_private_data(owner, access_matrix):
    pipeline.train_model()
    browser = create_browser(owner)
    private_page_count = 0
    for line, body, (expected_status, _, _) in access_matrix:
        status, content = access.send_and_roll_back(browser, line, body)
        assert status == expected_status, line
        private_page_count += PRIVATE_TEXT.encode() in content
    assert private_page_count >= 12


@pytest.mark.parametrize("has_pending_request", [False, True])
def test_stranger_gets_the_exact_status_and_reads_and_changes_nothing(
    owner, access_matrix, member, member_client, has_pending_request
):
    pipeline.train_model()
    if has_pending_request:
        follows.request_follow(member.rater, owner)
    assert "Plain" not in member_client.get("/library/").text.split("<main")[1]
    assert member_client.get("/tonight/", {"companions": owner.pk}).status_code == 400
    for line, body, (_, expected_status, _) in access_matrix:
        status, _ = access.send_and_roll_back(member_client, line, body, protected_owner=owner)
        assert status == expected_status, line


def test_visitor_is_redirected_to_the_login_page(owner, access_matrix, client):
    for line, body, (_, _, expected_status) in access_matrix:
        status, _ = access.send_and_roll_back(client, line, body, protected_owner=owner)
        assert status == expected_status, line


@pytest.mark.parametrize("grant", [None, *Follow.GRANTS])
def test_each_grant_exposes_only_its_own_data(owner, member, member_client, grant):
    factories.create_approved_follow(member.rater, owner, grant)
    pipeline.train_model()
    film_path = owner.rating_set.get().film.get_absolute_url()

    def get_status_code(path):
        return member_client.get(path).status_code

    def contains_text(path, text):
        return text in member_client.get(path).text

    sees_ratings = grant == "sees_ratings"
    assert get_status_code("/@owner/ratings/") == (200 if sees_ratings else 404)
    for path in ("/@owner/", "/friends/", "/@owner/ratings/", "/rows/friends/"):
        assert contains_text(path, "owner gave it 5") == sees_ratings, path
    assert contains_text(film_path, "People you follow") == sees_ratings

    sees_diary = grant == "sees_diary"
    for path in ("/@owner/diary/", "/@owner/watchlist/"):
        assert get_status_code(path) == (200 if sees_diary else 404), path
    assert contains_text("/@owner/", "Plain watchlist") == sees_diary

    tonight_path = f"/tonight/?companions={owner.pk}"
    assert get_status_code(tonight_path) == (200 if grant == "may_invite" else 400)
    assert not contains_text(film_path, PRIVATE_TEXT)
    assert get_status_code(owner.lists.get().get_absolute_url()) == 404


@pytest.mark.parametrize(
    ("audience", "expected_readers"),
    [("nobody", set()), ("followers", {"follower"}), ("members", {"follower", "stranger"})],
)
def test_review_is_shown_to_its_audience_without_the_rating(
    owner, client, audience, expected_readers
):
    film = owner.rating_set.get().film
    follower = factories.create_member_rater("follower")
    factories.create_approved_follow(follower, owner)
    actions.save_review(owner, film, PRIVATE_TEXT, audience, False)
    browsers = {
        "follower": create_browser(follower),
        "stranger": create_browser(factories.create_member_rater("stranger")),
        "visitor": client,
    }
    pages = {role: browser.get(film.get_absolute_url()).text for role, browser in browsers.items()}
    assert {role for role, page in pages.items() if PRIVATE_TEXT in page} == expected_readers
    assert not any('class="rating"' in page for page in pages.values())


def test_shared_list_is_read_only_for_a_follower_until_removal(owner, member, member_client):
    path = lists.create_list(owner, "Season", is_shared=True).get_absolute_url()
    factories.create_approved_follow(member.rater, owner)
    assert member_client.get(path).status_code == 200
    assert member_client.post(f"{path}edit/", {"delete": ""}).status_code == 404
    entry_path = f"{path}films/{Film.objects.first().pk}/"
    assert member_client.post(entry_path, {"act": "add"}).status_code == 404

    create_browser(owner).post("/@viewer/answer/", {"remove": ""})
    assert member_client.get(path).status_code == 404


def test_admin_sees_only_public_reviews_and_can_withdraw_them(owner, admin_client):
    assert PRIVATE_TEXT not in admin_client.get("/admin/catalog/review/").text
    actions.save_review(owner, owner.rating_set.get().film, PRIVATE_TEXT, "members", False)
    assert PRIVATE_TEXT in admin_client.get("/admin/catalog/review/").text

    form_data = {"action": "withdraw_reviews", "_selected_action": owner.review_set.get().pk}
    admin_client.post("/admin/catalog/review/", form_data)
    assert owner.review_set.get().audience == "nobody"
