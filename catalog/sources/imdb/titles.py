"""IMDb's title ids, types and genres, and their equivalents in a film record."""

import re
from collections.abc import Mapping
from typing import Any

from django.utils import timezone

from catalog.films.records import FilmRecord
from catalog.models import Film

SOURCE_NAME = "imdb"
FILM_TYPES = ("movie", "tvMovie", "short", "tvShort", "video", "tvSpecial")
SERIES_TYPES = ("tvSeries", "tvMiniSeries")

_RENAMED_GENRES = {"Family": "Children"}
_OMITTED_GENRES = {"Adult", "Game-Show", "News", "Reality-TV", "Short", "Talk-Show"}  # formats

type TitleRow = Mapping[str, Any]  # with the columns of `extracts.TITLE_SCHEMA`


def parse_title_id(imdb_id: str) -> int | None:
    """Return the number in `imdb_id`, such as 133093 for "tt0133093", or None if it is no id."""
    match = re.fullmatch(r"tt([0-9]{7,10})", imdb_id)
    return int(match[1]) if match else None


def get_first_recent_year() -> int:
    return timezone.localdate().year - 1


def build_film_record(row: TitleRow, **other_fields: Any) -> FilmRecord:
    """Return the record of `row`, with `other_fields` added or overridden.

    Empty fields are omitted, so that a gap in a file never erases a stored value.
    """
    genres = [name for name in (row["genres"] or "").split(",") if name not in _OMITTED_GENRES]
    record = {
        "imdb_id": f"tt{row['title_id']:07d}",
        "kind": Film.Kind.SERIES if row["type"] in SERIES_TYPES else Film.Kind.FILM,
        "other_titles": list({row["original_title"]} - {row["title"], None}),
        "genres": [_RENAMED_GENRES.get(name, name) for name in genres if name],
        **{field: row[field] for field in ("title", "year", "runtime", "votes", "score")},
        **other_fields,
    }
    return {field: value for field, value in record.items() if value}
