"""Decides which of IMDb's titles the catalogue gets."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from django.conf import settings

from catalog.films.writing.provenance import build_writable_filter
from catalog.importing.films import film_requests
from catalog.models import Film
from catalog.sources.imdb import title_index, titles
from catalog.sources.imdb.extracts import BASICS

RECENT_VOTES_DIVISOR = 10
# A namesake from an adjacent year is the requested film if it has this many times the votes.
ADJACENT_YEAR_VOTES_RATIO = 10


class Selection(NamedTuple):
    rows: pa.Table  # the titles to write, the most votes first
    # The others are written only because the catalogue has them, and do not prevent retirement.
    listed_ids: set[int]

    @property
    def title_ids(self) -> list[int]:
        return list(self.rows["title_id"].to_pylist())


def select_titles(snapshot_directory: Path, min_votes: int) -> Selection:
    is_requested = _build_id_filter(set(_find_requested_ids()))
    is_film = pc.field("type").isin(titles.FILM_TYPES)
    is_listed = is_film & (
        is_requested | (_build_votes_filter(min_votes) & ~_build_format_filter())
    )
    is_selected = is_listed | _build_id_filter(set(_find_catalog_ids()))
    blocks = [block.filter(is_selected) for block in BASICS.read_extract(snapshot_directory)]
    rows = pa.concat_tables(blocks).sort_by([("votes", "descending"), ("title_id", "ascending")])
    return Selection(rows, set(rows.filter(is_listed)["title_id"].to_pylist()))


def _build_votes_filter(min_votes: int) -> pc.Expression:
    votes = pc.field("votes")
    is_recent = pc.field("year") >= titles.get_first_recent_year()
    return (votes >= min_votes) | (is_recent & (votes >= min_votes // RECENT_VOTES_DIVISOR))


def _build_format_filter() -> pc.Expression:
    """Match music videos, and broadcasts of ceremonies, sport and television shows."""
    title_type, genres = pc.field("type"), pc.coalesce(pc.field("genres"), "")
    is_music_video = pc.match_substring_regex(genres, r"\bMusic,.*Short")
    is_broadcast = pc.match_substring_regex(genres, "Game-Show|News|Reality-TV|Sport|Talk-Show")
    return ((title_type == "video") & is_music_video) | ((title_type == "tvSpecial") & is_broadcast)


def _build_id_filter(title_ids: set[int | None]) -> pc.Expression:
    return pc.field("title_id").isin(pa.array(title_ids - {None}, pa.int64()))


def _find_requested_ids() -> Iterator[int | None]:
    """Yield the ids of the films that members have asked for, by id or by title and year."""
    if settings.FILM_APPROVAL:  # a granted request is in the catalog, and is completed from there
        return
    requests = film_requests.get_open_film_requests()
    for imdb_id, title, year in requests.values_list("imdb_id", "title", "year"):
        if imdb_id:
            yield titles.parse_title_id(imdb_id)
        elif rows := title_index.find_exact_title(title, year):
            weights = [
                (row["votes"] or 1) * (ADJACENT_YEAR_VOTES_RATIO if row["year"] == year else 1)
                for row in rows
            ]
            yield rows[weights.index(max(weights))]["title_id"]


def _find_catalog_ids() -> Iterator[int | None]:
    """Yield the ids of the catalogue's films. One without an id needs a unique title and year."""
    yield from map(titles.parse_title_id, Film.objects.values_list("imdb_id", flat=True))
    unidentified_films = Film.objects.filter(
        build_writable_filter(titles.SOURCE_NAME, "imdb_id"), imdb_id=""
    )
    for title, year in unidentified_films.values_list("title", "year"):
        rows = [row for row in title_index.find_exact_title(title, year) if row["year"] == year]
        if len(rows) == 1:
            yield rows[0]["title_id"]
