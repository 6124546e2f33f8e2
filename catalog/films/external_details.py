"""What a film's page and the API show from Wikipedia and TMDB, with the credit each requires."""

import json
from datetime import datetime
from functools import cache
from importlib import resources
from typing import Any, NamedTuple
from urllib.parse import quote

from django.core.files.storage import default_storage

from catalog.models import Film, TmdbDetails
from database.prepared import PreparedQuery

TMDB_SOURCE_NAME = "tmdb"
WIKIPEDIA_SOURCE_NAME = "wikipedia"
WIKIPEDIA_URL = "https://en.wikipedia.org"
WIKIPEDIA_LICENSE_URL = "https://creativecommons.org/licenses/by-sa/4.0/"


class SummaryCredit(NamedTuple):
    url: str
    name: str = "Wikipedia"
    license: str = "CC BY-SA 4.0"
    license_url: str = WIKIPEDIA_LICENSE_URL


class WatchOffer(NamedTuple):
    offer_type: TmdbDetails.OfferType
    providers: list[str]


class WhereToWatch(NamedTuple):
    region: str
    region_name: str
    offers: list[WatchOffer]
    url: str | None
    checked_at: datetime
    credit: str = "JustWatch"  # TMDB revokes the token of a site that omits this


class TmdbDisplay(NamedTuple):
    backdrop_url: str | None = None
    trailer_url: str | None = None
    where_to_watch: WhereToWatch | None = None


def get_summary_credit(film: Film) -> SummaryCredit | None:
    """Return the credit that must accompany the summary of `film`, if it needs one."""
    if not film.summary or film.field_sources.get("summary") != WIKIPEDIA_SOURCE_NAME:
        return None
    if not film.wikipedia_title:  # only until the next update withdraws the summary
        return SummaryCredit(f"{WIKIPEDIA_URL}/w/index.php?search={quote(film.title)}")
    return SummaryCredit(f"{WIKIPEDIA_URL}/wiki/{quote(film.wikipedia_title.replace(' ', '_'))}")


def fetch_tmdb_display(film_id: int) -> TmdbDisplay:
    if not (rows := _fetch_tmdb_rows(film_id)):
        return TmdbDisplay()
    backdrop_name, trailer_url, region, watch_url, providers_json, fetched_at = rows[0]
    providers = json.loads(providers_json)
    offers = [WatchOffer(key, providers[key]) for key in TmdbDetails.OfferType if key in providers]
    region_name = get_region_names().get(region, region)
    return TmdbDisplay(
        backdrop_name and default_storage.url(backdrop_name),
        trailer_url or None,
        WhereToWatch(region, region_name, offers, watch_url or None, fetched_at)
        if offers
        else None,
    )


@cache
def get_region_names() -> dict[str, str]:
    """Return the name of each country by its ISO 3166-1 code, in order of name."""
    table = resources.read_text("tzdata.zoneinfo", "iso3166.tab", encoding="utf-8")
    rows = [line.split("\t") for line in table.splitlines() if not line.startswith("#")]
    return dict(sorted(rows, key=lambda row: row[1]))


@PreparedQuery
def _fetch_tmdb_rows(film_id: Any) -> Any:
    return TmdbDetails.objects.filter(film=film_id).values_list(
        "backdrop", "trailer_url", "watch_region", "watch_url", "watch_providers", "fetched_at"
    )
