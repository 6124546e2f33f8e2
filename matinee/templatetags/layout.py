"""Template tags for the site layout: navigation, avatars and site settings."""

from datetime import UTC, date, datetime
from functools import cache

from django import template
from django.conf import settings
from django.http import HttpRequest

from accounts.follows import fetch_first_pending_follow
from accounts.models import Member
from accounts.public_urls import build_public_url
from accounts.time_zones import convert_to_date
from catalog.films.cache import get_catalog_version
from catalog.films.external_details import TMDB_SOURCE_NAME
from catalog.models import FetchedImage, TmdbDetails

register = template.Library()

AVATAR_HUE_COUNT = 6
# Any other first path segment is the name of its own section.
SECTIONS_BY_PATH_SEGMENT = {
    "": "home",
    "rows": "home",
    "collections": "home",
    "films": "browse",
    "people": "browse",
    "lists": "library",
    "imports": "library",
}

# A fragment cache key for markup that depends only on the catalog.
register.simple_tag(get_catalog_version)


@register.filter(name="navigation_section")
def get_navigation_section(path: str) -> str:
    """Return the navigation tab to highlight for the URL `path`."""
    first_segment = path.split("/")[1] if path else ""
    if first_segment.startswith("@"):
        return "friends"
    return SECTIONS_BY_PATH_SEGMENT.get(first_segment, first_segment)


@register.filter
def has_follow_requests(user: object) -> bool:
    return isinstance(user, Member) and bool(fetch_first_pending_follow(user.rater.pk))


@register.filter(name="local_date")
def get_local_date(instant: datetime, user: object) -> date:
    """Return the date of `instant` in the time zone of `user`, or in UTC for a visitor."""
    return convert_to_date(instant, user.rater.zone if isinstance(user, Member) else UTC)


@register.filter(name="avatar_hue")
def get_avatar_hue(name: object) -> int:
    """Return the index of the avatar color for `name`."""
    return sum(map(ord, str(name))) % AVATAR_HUE_COUNT


@register.filter(name="absolute_url")
def build_absolute_url(path: str, request: HttpRequest) -> str:
    return build_public_url(request, path)


@register.simple_tag(name="signup_mode")
def get_signup_mode() -> str:
    return settings.SIGNUP


@register.simple_tag(takes_context=True)
def requires_tmdb_attribution(context: template.Context) -> bool:
    # A server error's page has no request, and must render without the database.
    return bool(settings.TMDB_TOKEN) or ("request" in context and has_tmdb_data())


@cache  # without a token, nothing is fetched during the life of this process
def has_tmdb_data() -> bool:
    images = FetchedImage.objects.filter(source=TMDB_SOURCE_NAME)
    return images.exists() or TmdbDetails.objects.exists()
