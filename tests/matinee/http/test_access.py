"""Every URL declares an access rule, and enforces it.

The status of each private URL for its owner, a stranger and a visitor is asserted in
tests/matinee/pages/test_privacy.py and tests/matinee/api/test_privacy.py.
"""

import pytest
from django.http import HttpResponse
from django.test import Client

from accounts.models import Member
from tests.support.access import (
    ADMIN_LOGIN,
    LOGIN,
    VIEWS_BY_PATTERN,
    fill_url_pattern,
    get_access_rule,
    get_status,
    is_django_admin_view,
    send_and_roll_back,
)
from tests.support.datasets import create_film

MISSING = 999_999  # an id, name or key that matches nothing
VIEWS_BY_PATH = {
    fill_url_pattern(pattern, MISSING): view for pattern, view in VIEWS_BY_PATTERN.items()
}
# Every public URL, and its status for a visitor on an empty site.
PUBLIC_STATUSES = {
    "/": 200,
    "/livez": 200,
    "/readyz": 200,
    "/films/": 200,
    "/films/top/": 200,
    "/films/suggestions/": 200,
    f"/films/{MISSING}/": 404,
    f"/films/{MISSING}/similar/": 404,
    f"/uploads/posters/{MISSING}": 404,
    f"/uploads/backdrops/{MISSING}": 404,
    f"/rows/{MISSING}/": 404,
    f"/rows/{MISSING}/{MISSING}/": 404,
    f"/people/{MISSING}/": 404,
    f"/collections/{MISSING}/": 404,
    "/admin/login/": LOGIN,
    "/accounts/signup/": 200,
    "/accounts/login/": 200,
    "/accounts/logout/": 302,
    "/accounts/inactive/": 200,
    "/accounts/lost/": 200,
    "/accounts/lost/sent/": 200,
    f"/accounts/reset/{MISSING}-{MISSING}/": 200,
    "/accounts/reset/done/": 200,
    "/api/v1/auth/register/": 405,
    "/api/v1/auth/login/": 405,
    "/api/v1/auth/password-reset/": 405,
    "/api/v1/schema/": 200,
    "/api/v1/docs/": 200,
    "/api/v1/home/": 200,
    f"/api/v1/rows/{MISSING}/": 404,
    f"/api/v1/rows/{MISSING}/{MISSING}/": 404,
    "/api/v1/movies/": 200,
    "/api/v1/movies/facets/": 200,
    "/api/v1/movies/top/": 200,
    f"/api/v1/movies/{MISSING}/": 404,
    f"/api/v1/movies/{MISSING}/similar/": 404,
    "/api/v1/people/": 400,
    f"/api/v1/people/{MISSING}/": 404,
    f"/api/v1/people/{MISSING}/movies/": 404,
    "/api/v1/collections/": 200,
    f"/api/v1/collections/{MISSING}/movies/": 404,
}
PRIVATE_VIEWS = {path: view for path, view in VIEWS_BY_PATH.items() if path not in PUBLIC_STATUSES}
# Matinee's own admin views: the status for an admin, an editor, a member and a visitor.
STAFF_STATUSES = {
    "POST /admin/load-starter/": (302, 403, 403, LOGIN),
    "POST /admin/retrain/": (302, 403, 403, LOGIN),
    "GET /admin/progress/": (200, 403, 403, LOGIN),
    "GET /admin/dashboard/": (200, 403, 403, LOGIN),
    "GET /admin/sources/": (200, 200, 403, LOGIN),
    "GET /admin/sources/progress/": (200, 200, 403, LOGIN),
    "POST /admin/sources/start/": (200, 403, 403, LOGIN),
    "POST /admin/sources/contact/": (200, 403, 403, LOGIN),
    "POST /admin/sources/embeddings/enable/": (302, 403, 403, LOGIN),
    "POST /admin/sources/embeddings/disable/": (302, 403, 403, LOGIN),
    f"POST /admin/sources/{MISSING}/enable/": (404, 403, 403, LOGIN),
    f"POST /admin/sources/{MISSING}/update/": (404, 404, 403, LOGIN),
    f"POST /admin/sources/{MISSING}/disable/": (404, 403, 403, LOGIN),
    f"POST /admin/sources/{MISSING}/remove/": (404, 403, 403, LOGIN),
    "GET /admin/lab/": (200, 403, 403, LOGIN),
    f"GET /admin/lab/{MISSING}/": (404, 403, 403, LOGIN),
    f"GET /admin/lab/{MISSING}.json": (404, 403, 403, LOGIN),
    "GET /admin/lab/preview/?method=als": (200, 403, 403, LOGIN),
    "POST /admin/lab/choose/?method=als": (302, 403, 403, LOGIN),
    "GET /admin/duplicates/": (200, 200, 403, LOGIN),
    "GET /admin/merge/?film={first}&film={second}": (200, 200, 403, LOGIN),
    "GET /admin/merge/progress/": (400, 400, 403, LOGIN),
}
POST_ONLY_PATHS = [
    *(f"/films/{MISSING}/{action}/" for action in ("rating", "shelves", "diary", "superseded")),
    *(f"/undo/{MISSING}-{MISSING}/", f"/lists/{MISSING}/films/{MISSING}/", f"/@{MISSING}/answer/"),
    *("/taste/dials/", "/friends/follow/"),
    *("/account/tracking/", "/account/devices/", "/account/webhooks/revoke/"),
    *("/admin/load-starter/", "/admin/retrain/", "/admin/lab/choose/", "/admin/logout/"),
    *("/admin/sources/start/", "/admin/sources/contact/"),
    *("/admin/sources/embeddings/enable/", "/admin/sources/embeddings/disable/"),
    *(f"/admin/sources/{MISSING}/{action}/" for action in ("enable", "update", "disable")),
]
READ_ONLY_ADMIN_PATHS = [
    "/admin/admin/logentry/",
    "/admin/catalog/filmrequest/",
    "/admin/catalog/review/",
    "/admin/jobs/job/",
    "/admin/recommender/modelversion/",
]
# The private URLs whose status differs from `get_default_empty_site_status`.
EMPTY_SITE_STATUSES = {
    **dict.fromkeys(POST_ONLY_PATHS, 405),
    **{f"{path}add/": 403 for path in READ_ONLY_ADMIN_PATHS},
    **{f"{path}{MISSING}/delete/": 403 for path in READ_ONLY_ADMIN_PATHS},
    "/welcome/": 302,
    "/webhooks/jellyfin/": 403,
    "/webhooks/plex/": 403,
    "/admin/lab/preview/": 302,
    "/admin/merge/": 400,
    "/admin/merge/progress/": 400,
    "/admin/autocomplete/": 403,
    "/admin/accounts/dataset/add/": 403,
    f"/admin/accounts/member/{MISSING}/password/": 404,
    f"/admin/catalog/catalogimport/{MISSING}/change/": 404,
    f"/admin/catalog/catalogimport/{MISSING}/delete/": 403,
    f"/admin/r/{MISSING}/{MISSING}/": 404,
    f"/admin/{MISSING}/": 404,
    f"/admin/{MISSING}": 404,
}


def get_visitor_denial_status(path, view):
    if path.startswith("/api/"):
        return 401
    if get_access_rule(view) == "secret":
        return 403
    return ADMIN_LOGIN if hasattr(view, "admin_site") else LOGIN


def get_member_denial_status(path, view):
    """Return the status with which the staff `view` rejects a member who is not staff."""
    if path == "/admin/logout/":
        return 302  # Django redirects to the admin's index
    return ADMIN_LOGIN if is_django_admin_view(view) else 403


def get_default_empty_site_status(path, view):
    """Return the usual status of an authorised GET of `path` when the site has no data."""
    if (api_view_class := getattr(view, "cls", None)) and not hasattr(api_view_class, "get"):
        return 405
    if str(MISSING) not in path:
        return 200
    return 302 if is_django_admin_view(view) else 404  # the admin redirects with a warning


def test_every_url_declares_an_access_rule():
    assert [path for path, view in VIEWS_BY_PATH.items() if not get_access_rule(view)] == []
    assert get_access_rule(lambda request: HttpResponse()) is None


def test_only_the_listed_urls_are_public():
    paths = {path for path, view in VIEWS_BY_PATH.items() if get_access_rule(view) == "anyone"}
    assert paths == PUBLIC_STATUSES.keys()


def test_public_urls_respond_to_a_visitor_on_an_empty_site(client, db):
    assert {path: get_status(client.get(path)) for path in PUBLIC_STATUSES} == PUBLIC_STATUSES


@pytest.mark.parametrize("method", ["GET", "POST", "PUT", "DELETE"])
def test_visitor_is_denied_every_private_url(client, db, method):
    actual = {path: get_status(client.generic(method, path)) for path in PRIVATE_VIEWS}
    assert actual == {
        path: get_visitor_denial_status(path, view) for path, view in PRIVATE_VIEWS.items()
    }


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_member_is_denied_every_staff_url(member_client, api, method):
    actual, expected = {}, {}
    for path, view in PRIVATE_VIEWS.items():
        if get_access_rule(view) == "staff":
            client = api if path.startswith("/api/") else member_client
            actual[path] = get_status(client.generic(method, path))
            expected[path] = get_member_denial_status(path, view)
    assert actual == expected


def test_custom_admin_views_have_the_exact_status_for_each_role(admin_client, member_client):
    editor_client = Client()
    editor_client.force_login(Member.objects.create_user("editor", is_staff=True))
    clients = (admin_client, editor_client, member_client, Client())
    film_ids = {"first": create_film("Heat").pk, "second": create_film("Heat").pk}
    actual = {
        line: tuple(send_and_roll_back(client, line.format(**film_ids))[0] for client in clients)
        for line in STAFF_STATUSES
    }
    assert actual == STAFF_STATUSES


def test_staff_statuses_cover_every_custom_admin_view():
    covered_paths = {line.split()[1].partition("?")[0] for line in STAFF_STATUSES}
    assert covered_paths == {
        path
        for path, view in PRIVATE_VIEWS.items()
        if path.startswith("/admin/") and not is_django_admin_view(view)
    }


def test_private_urls_respond_to_an_admin_on_an_empty_site(admin_client, api, member):
    member.is_staff = True
    member.save()
    actual, expected = {}, {}
    for path, view in PRIVATE_VIEWS.items():
        client = api if path.startswith("/api/") else admin_client
        actual[path] = get_status(client.get(path))
        expected[path] = EMPTY_SITE_STATUSES.get(path, get_default_empty_site_status(path, view))
    assert actual == expected
