"""A member's shelves, diary and reviews, as seen by the member or by a follower."""

from typing import Any

from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from accounts.models import Rater
from catalog.films import cards
from catalog.films.browsing.sort_orders import SHELF_SORT_OPTIONS
from catalog.importing.history import namesakes
from catalog.library import queries, visibility
from matinee.http.access import require_member
from matinee.http.lookups import get_current_rater, get_library_owner_or_404
from matinee.pages.common.film_listing import build_film_list_context, paginate_queryset
from recommender.serving import card_annotations

SECTION_TITLES = {
    "ratings": "Ratings",
    "diary": "Diary",
    "watchlist": "Watchlist",
    "lists": "Lists",
    "reviews": "Reviews",
    "seen": "Seen",
    "dismissed": "Not interested",
    "ignored": "Ignored",
}
_RESTORABLE_SHELVES = {"dismissed", "ignored"}


@require_member
def show_shelf(request: HttpRequest, shelf: str, username: str = "") -> HttpResponse:
    """Show a `shelf` of the member called `username`, by default the current member."""
    if shelf not in SHELF_SORT_OPTIONS:
        raise Http404
    viewer = get_current_rater(request)
    owner = get_library_owner_or_404(request, username, shelf)
    films = queries.get_shelf_films(owner, shelf)
    context = build_film_list_context(request, films, SHELF_SORT_OPTIONS[shelf])
    context |= build_library_context(request, shelf, owner)
    context["can_restore"] = shelf in _RESTORABLE_SHELVES

    film_cards = context["page"].items if "page" in context else []  # no page for invalid filters
    if shelf in _RESTORABLE_SHELVES:
        for card in film_cards:
            card.reason = ""
    elif shelf == "ratings" and owner != viewer:
        owner_ratings = visibility.get_visible_ratings(viewer).filter(
            rater=owner, film__in=[card.id for card in film_cards]
        )
        card_annotations.set_friend_rating_reasons(film_cards, owner_ratings)
    return render(request, "library/shelf.html", context)


@require_member
def show_diary(request: HttpRequest, username: str = "") -> HttpResponse:
    """Show the diary of the member called `username`, by default the current member."""
    owner = get_library_owner_or_404(request, username, "diary")
    context = _build_entry_page_context(request, queries.get_diary(owner))
    context |= build_library_context(request, "diary", owner)
    return render(request, "library/diary.html", context)


@require_member
def list_own_reviews(request: HttpRequest) -> HttpResponse:
    rater = get_current_rater(request)
    reviews = visibility.get_visible_reviews(rater).filter(rater=rater)
    context = _build_entry_page_context(request, reviews)
    context |= build_library_context(request, "reviews", rater)
    return render(request, "library/reviews.html", context)


def build_library_context(request: HttpRequest, section: str, owner: Rater) -> dict[str, Any]:
    """Return the context of library/base.html for `section` of the library of `owner`."""
    is_own = owner == get_current_rater(request)
    return {
        "section": section,
        "title": SECTION_TITLES.get(section, ""),
        "section_titles": SECTION_TITLES,
        "owner": owner,
        "is_own": is_own,
        "reopened_imports": namesakes.get_imports_with_reopened_matches(owner) if is_own else [],
    }


def _build_entry_page_context(request: HttpRequest, entries: QuerySet[Any]) -> dict[str, Any]:
    """Return the requested page of `entries`, each with its film's `card`."""
    page = paginate_queryset(request, entries)
    return {"page": page, "entries": cards.attach_cards(page.items, get_current_rater(request))}
