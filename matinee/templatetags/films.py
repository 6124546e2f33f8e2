"""Template tags for film cards and their parts.

The markup is in includes/film_card.html. For speed, each variant is rendered once to a format
string, so every value that is formatted into one must be escaped here.
"""

from collections.abc import Iterable
from functools import lru_cache
from html import escape
from typing import Any

from django import template
from django.template import RequestContext
from django.template.defaulttags import CsrfTokenNode
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from catalog.films import attribution
from catalog.films.cards import FilmCard
from catalog.models import Film
from catalog.models.library import HALF_STARS
from matinee.pages.common.format_strings import render_format_string
from matinee.pages.common.placeholder_posters import (
    choose_artwork_classes,
    choose_lettering_classes,
)

register = template.Library()

CARD_TEMPLATE = "includes/film_card.html"
SHELF_LABELS = (("watchlist", "Watchlist"), ("seen", "Seen"), ("dismissed", "Not interested"))
MAX_CACHED_POSTERS = 5000


@register.simple_tag(name="film_cards", takes_context=True)
def render_cards(
    context: RequestContext, cards: Iterable[FilmCard], row_kind: str = ""
) -> SafeString:
    """Render `cards` as list items. Links carry `row_kind`, so that clicks are attributed to it."""
    csrf_field = _get_csrf_field(context)
    items = [f'<li class="card">{_format_card(card, row_kind, csrf_field)}</li>' for card in cards]
    return SafeString("".join(items))


@register.simple_tag(name="film_card", takes_context=True)
def render_card(context: RequestContext, card: FilmCard) -> SafeString:
    return SafeString(_format_card(card, "", _get_csrf_field(context)))


@register.simple_tag(name="film_controls", takes_context=True)
def render_controls(context: RequestContext, card: FilmCard) -> SafeString:
    """Render the rating and shelf forms of `card`."""
    format_string = render_format_string(
        f"{CARD_TEMPLATE}#controls",
        ("id", "title", "csrf_field"),
        **_build_controls_context(card.my_rating, card.shelves),
    )
    csrf_field = _get_csrf_field(context)
    html = format_string.format(id=card.id, title=escape(card.title), csrf_field=csrf_field)
    return SafeString(html)


@register.simple_tag(name="predicted_rating")
def render_predicted_rating(card: FilmCard) -> SafeString:
    return _render_cached_prediction(card.predicted_rating or 0)


@register.simple_tag(name="film_poster")
def render_poster(card: FilmCard) -> SafeString:
    return _render_cached_poster(card.title, card.year, card.genres, card.poster_url)


@register.simple_tag(name="poster_classes")
def get_poster_classes(card: FilmCard) -> str:
    return choose_artwork_classes(card.title, card.year, card.genres)


@register.simple_tag(name="film_subtitle")
def format_subtitle(card: FilmCard) -> str:
    """Return the year and the directors, or up to two genres if no director is known."""
    label = Film.Kind.SERIES.label if card.kind == Film.Kind.SERIES else ""
    names = ", ".join(card.directors or card.genres[:2])
    return " · ".join(str(part) for part in (label, card.year, names) if part)


@register.filter(name="reason_query")
def format_reason_query(card: FilmCard) -> str:
    """Return the query string that makes "Why this?" name the film that `card` names."""
    return f"?cited={card.reason_movie_id}" if card.reason_movie_id else ""


register.filter("score_source", attribution.format_score_source)


@register.simple_tag(name="imdb_acknowledgement", takes_context=True)
def get_imdb_acknowledgement(context: template.Context) -> str:
    # A server error's page has no request, and must render without the database.
    is_required = "request" in context and attribution.has_imdb_data()
    return attribution.IMDB_ACKNOWLEDGEMENT if is_required else ""


@register.filter(name="duration")
def format_duration(total_minutes: int) -> str:
    """Format `total_minutes` like "2 h 5 min", with non-breaking spaces."""
    hours, minutes = divmod(total_minutes, 60)
    parts = [f"{count} {unit}" for count, unit in ((hours, "h"), (minutes, "min")) if count]
    return " ".join(parts).replace(" ", "\N{NO-BREAK SPACE}")


def _format_card(card: FilmCard, row_kind: str, csrf_field: str) -> str:
    is_member = bool(csrf_field)
    format_string = _get_card_format_string(
        row_kind, is_member, bool(card.reason), card.my_rating, card.shelves
    )
    return format_string.format(
        id=card.id,
        title=escape(card.title),
        subtitle=escape(format_subtitle(card)),
        reason=escape(card.reason),
        reason_query=format_reason_query(card),
        poster=render_poster(card),
        prediction=render_predicted_rating(card),
        csrf_field=csrf_field,
    )


def _get_csrf_field(context: RequestContext) -> str:
    """Return the hidden CSRF input, rendered once per request, or "" for a visitor."""
    request: Any = context.request
    if not hasattr(request, "csrf_field"):
        is_member = request.user.is_authenticated
        request.csrf_field = CsrfTokenNode().render(context) if is_member else ""
    return request.csrf_field


@lru_cache(maxsize=500)
def _get_card_format_string(
    row_kind: str, is_member: bool, has_reason: bool, rating: float | None, shelves: tuple[str, ...]
) -> str:
    return render_format_string(
        f"{CARD_TEMPLATE}#card",
        ("id", "title", "subtitle", "reason", "reason_query", "poster", "prediction", "csrf_field"),
        row_kind=row_kind,
        is_member=is_member,
        has_reason=has_reason,
        **_build_controls_context(rating, shelves),
    )


def _build_controls_context(rating: float | None, shelves: tuple[str, ...]) -> dict[str, Any]:
    return {
        "star_values": tuple(HALF_STARS),
        "rating": rating,
        "shelves": shelves,
        "shelf_labels": SHELF_LABELS,
    }


@lru_cache
def _render_cached_prediction(stars: float) -> SafeString:
    return render_to_string(f"{CARD_TEMPLATE}#prediction", {"stars": stars})


@lru_cache(maxsize=MAX_CACHED_POSTERS)
def _render_cached_poster(
    title: str, year: int | None, genres: tuple[str, ...], image_url: str | None
) -> SafeString:
    format_string = render_format_string(
        f"{CARD_TEMPLATE}#poster",
        ("title", "year", "image_url", "css_classes"),
        has_image=bool(image_url),
    )
    css_classes = f"{choose_artwork_classes(title, year, genres)} {choose_lettering_classes(title)}"
    html = format_string.format(
        title=escape(title),
        year=year or "",
        image_url=escape(image_url or ""),
        css_classes=css_classes,
    )
    return SafeString(html)
