"""URL discovery, private sample data and assertions for the access tests."""

import re
from urllib.parse import urlsplit

from django.contrib.admindocs.views import extract_views_from_urlpatterns, simplify_regex
from django.db import transaction
from django.test import Client
from rest_framework.permissions import AllowAny, IsAuthenticated

from catalog.models import (
    Delivery,
    Dismissal,
    HistoryEntry,
    IgnoredFilm,
    LibraryChange,
    ListEntry,
    Rating,
    Review,
    Viewing,
    WatchlistEntry,
    Webhook,
)
from jobs.models import Job
from matinee import urls
from matinee.api.common.views import IsEditor
from tests.support import factories, histories

PRIVATE_TEXT = "Secret"
LOGIN = "302 to /accounts/login/"
ADMIN_LOGIN = "302 to /admin/login/"
VIEWS_BY_PATTERN = {
    simplify_regex(pattern): view
    for view, pattern, *_ in extract_views_from_urlpatterns(urls.urlpatterns)
}
_RULES_BY_PERMISSIONS = {(AllowAny,): "anyone", (IsAuthenticated,): "members", (IsEditor,): "staff"}


def get_access_rule(view):
    """Return "anyone", "members", "staff" or "secret", or None if `view` declares no rule."""
    if api_view_class := getattr(view, "cls", None):
        return _RULES_BY_PERMISSIONS.get(tuple(api_view_class.permission_classes))
    if is_django_admin_view(view):
        return "staff"
    return getattr(view, "access_rule", None)


def is_django_admin_view(view):
    # UserAdmin protects its password view without setting either attribute.
    is_password_view = view.__module__ == "django.contrib.auth.admin"
    return hasattr(view, "admin_site") or hasattr(view, "model_admin") or is_password_view


def fill_url_pattern(pattern, value):
    """Return `pattern` with `value` in place of every parameter."""
    return re.sub(r"<[^>]+>", str(value), pattern)


def get_status(response):
    """Return the status code, or `LOGIN` or `ADMIN_LOGIN` for a redirect to a login page."""
    if response.status_code == 302 and (path := urlsplit(response.url).path).endswith("/login/"):
        return f"302 to {path}"
    return response.status_code


def create_browser(rater):
    browser = Client()
    browser.force_login(rater.member)
    return browser


def create_private_library():
    """Return a rater named "owner" who shares nothing, with `PRIVATE_TEXT` in all private text."""
    rater = factories.create_member_rater("owner")
    factories.populate_library(rater, 1, is_shared=False)
    rater.lists.update(name=PRIVATE_TEXT)
    rater.review_set.update(text=PRIVATE_TEXT)
    rater.member.devices.update(name=PRIVATE_TEXT)
    history = f"Title,Year,Rating\n{PRIVATE_TEXT},2001,4\n"
    histories.import_history_file(rater, history, f"{PRIVATE_TEXT}.csv")
    Webhook.objects.create(rater=rater, plex_name=PRIVATE_TEXT, secret_hash="0" * 64)
    Delivery.objects.create(rater=rater, server="plex", result="saved", title=PRIVATE_TEXT)
    return rater


def get_placeholders(owner):
    """Return the values that aim a request template at the data of `owner`."""
    last_change = LibraryChange.objects.filter(rater=owner).latest("number")
    return {
        "film": owner.rating_set.earliest("id").film_id,
        "watchlist_film": owner.watchlistentry_set.earliest("id").film_id,
        "list": owner.lists.earliest("id").pk,
        "import": owner.imports.earliest("id").pk,
        "entry": HistoryEntry.objects.filter(run__rater=owner).earliest("id").pk,
        "device": f"app-{owner.member.devices.earliest('created').digest[:16]}",
        "changes": f"{last_change.number}-{last_change.number + 1}",
        "job": Job.objects.earliest("id").pk,
    }


def fill_placeholders(template, placeholders):
    """Format the strings in `template`, which is a string, a dictionary or any other value."""
    if isinstance(template, dict):
        return {key: fill_placeholders(value, placeholders) for key, value in template.items()}
    return template.format(**placeholders) if isinstance(template, str) else template


def read_private_rows(owner):
    """Return every row that only `owner` may change."""
    shelf_models = (Rating, Viewing, WatchlistEntry, Dismissal, IgnoredFilm, Review)
    querysets = [
        *(model.objects.filter(rater=owner) for model in shelf_models),
        LibraryChange.objects.filter(rater=owner),
        ListEntry.objects.filter(list__owner=owner),
        HistoryEntry.objects.filter(run__rater=owner),
        Webhook.objects.filter(rater=owner),
        owner.lists.all(),
        owner.imports.all(),
        owner.member.devices.all(),
        owner.followers.filter(is_approved=True),
    ]
    return [list(queryset.order_by("pk").values()) for queryset in querysets]


def send_and_roll_back(client, request_line, body=None, protected_owner=None):
    """Send `request_line` ("METHOD path"), undo its effects, and return its status and content.

    If `protected_owner` is given, assert that the request neither reads nor changes their data.
    """
    method, path = request_line.split()
    with transaction.atomic():
        rows_before = protected_owner and read_private_rows(protected_owner)
        response = getattr(client, method.lower())(path, body)
        content = response.getvalue()
        if protected_owner:
            assert PRIVATE_TEXT.encode() not in content, request_line
            assert read_private_rows(protected_owner) == rows_before, request_line
        transaction.set_rollback(True)
    return get_status(response), content
