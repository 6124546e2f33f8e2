"""Get the current member and the objects that a URL names, for both pages and the API."""

from typing import Any

from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404
from rest_framework.request import Request

from accounts.follows import find_rater_by_username
from accounts.models import Member, Rater
from catalog.library.visibility import can_view_section
from catalog.models import Collection, Film
from database.prepared import PreparedQuery, build_model_instance, get_column_names

MAX_ID = 2**63 - 1  # the range of PostgreSQL's bigint

type AnyRequest = HttpRequest | Request


def get_optional_rater(request: AnyRequest) -> Rater | None:
    """Return the authenticated member's rater, or None for a visitor."""
    return request.user.rater if isinstance(request.user, Member) else None


def get_current_member(request: AnyRequest) -> Member:
    """Return the authenticated member. Call it only in views that require one."""
    assert isinstance(request.user, Member)
    return request.user


def get_current_rater(request: AnyRequest) -> Rater:
    return get_current_member(request).rater


def get_rater_or_404(username: str) -> Rater:
    rater = find_rater_by_username(username)
    if not rater:
        raise Http404
    return rater


def get_library_owner_or_404(request: AnyRequest, username: str, section: str) -> Rater:
    """Return the rater named `username`, or the current rater if `username` is empty.

    Raise Http404 unless the current rater may view `section` of that library.
    """
    viewer = get_current_rater(request)
    owner = get_rater_or_404(username) if username else viewer
    if not can_view_section(viewer, owner, section):
        raise Http404
    return owner


def get_collection_or_404(request: AnyRequest, collection_id: int) -> Collection:
    """Return the collection. An unpinned one is a draft, which only editors may view."""
    collections = Collection.objects.all()
    if not request.user.has_perm("catalog.view_collection"):
        collections = collections.filter(is_pinned=True)
    return get_object_or_404(collections, pk=collection_id)


def get_published_film_or_404(film_id: int) -> Film:
    rows = _fetch_published_film_rows(film_id) if film_id <= MAX_ID else []
    if not rows:
        raise Http404("No Film matches the given query.")
    return build_model_instance(Film, iter(rows[0]))


@PreparedQuery
def _fetch_published_film_rows(film_id: Any) -> Any:
    return Film.objects.filter_published().filter(pk=film_id).values_list(*get_column_names(Film))
