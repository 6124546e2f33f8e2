"""Construction of unsaved history entries from records."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress

from catalog.films.matching.references import FilmReference
from catalog.importing.history.parsing.dates import PartialDateError
from catalog.importing.tables import cells, headings
from catalog.importing.tables.table import Record
from catalog.models import HistoryEntry
from catalog.models.films import MAX_TITLE_LENGTH
from catalog.models.imports import MAX_LIST_DESCRIPTION_LENGTH, RowOutcome
from catalog.models.library import MAX_REVIEW_LENGTH

MAX_DIRECTORS = 20
# Like "3", "Season 3" or "S01E02". Not 0, which some trackers write for a film, nor a year.
_SEASON_OR_EPISODE_NUMBER = re.compile(
    r"(?:[^\W\d]+\.? ?)?0*[1-9]\d{0,2}(?:[.,]0)?|s?\d+ ?[ex]\d+", re.IGNORECASE
)
_FIRST_EPISODE = re.compile(r"(?:s0*1)?e?0*1", re.IGNORECASE)


def build_entries(
    records: Iterable[Record], fill_entry: Callable[[HistoryEntry, Record], None]
) -> list[HistoryEntry]:
    """Return an entry for each of `records`, with the fields that identify its film.

    `fill_entry` adds the member's rating, viewing, review or list. If it raises `ValueError`,
    only that entry is invalid.
    """
    entries = []
    for record in records:
        entry = HistoryEntry(
            file=record.file, line=record.line, title=record["title"][:MAX_TITLE_LENGTH]
        )
        try:
            if record.error:
                raise ValueError(record.error)
            _skip_unless_film(entry, record)
            _set_film_fields(entry, record)
            fill_entry(entry, record)
            _validate_entry(entry)
        except ValueError as error:
            if entry.outcome != RowOutcome.SKIPPED:
                entry.set_outcome(RowOutcome.INVALID, str(error))
        entry.key = build_film_reference(entry).key
        entries.append(entry)
    return entries


def build_film_reference(entry: HistoryEntry) -> FilmReference:
    return FilmReference(
        entry.title, entry.year, entry.imdb_id, entry.tmdb_id, entry.original_title
    )


def parse_optional_stars(cell: str, scale: int) -> float | None:
    return None if cells.is_blank(cell) else cells.parse_stars(cell, scale)


def set_rating(entry: HistoryEntry, cell: str, scale: int) -> None:
    """Set `entry.stars` from a rating out of `scale`. An invalid `cell` is noted and ignored."""
    if cells.parse_number(cell) == 0:
        add_remark(entry, "a rating of 0 is taken as none")
        return
    try:
        entry.stars = parse_optional_stars(cell, scale)
    except ValueError as error:
        record_cell_error(entry, error)


def set_review(entry: HistoryEntry, text: str) -> None:
    entry.review = text[:MAX_REVIEW_LENGTH]
    if len(text) > MAX_REVIEW_LENGTH:
        add_remark(entry, f"only the first {MAX_REVIEW_LENGTH:,} characters of its review are kept")


def set_list(entry: HistoryEntry, name: str, description: str = "") -> None:
    entry.list_name, entry.list_description = truncate_list_metadata(name, description)


def truncate_list_metadata(name: str, description: str) -> tuple[str, str]:
    """Cut both to their stored lengths. Call it once per list, or each entry repeats the work."""
    return cells.truncate_name(name), description[:MAX_LIST_DESCRIPTION_LENGTH]


def add_remark(entry: HistoryEntry, text: str) -> None:
    """Append `text` to `entry.reason`, once."""
    if text not in entry.reason:
        entry.reason = f"{entry.reason}; {text}" if entry.reason else text


def record_cell_error(entry: HistoryEntry, error: ValueError) -> None:
    """Note on `entry` that one cell was ignored because of `error`."""
    add_remark(entry, str(error))
    if not isinstance(error, PartialDateError):  # "2019" is still evidence of a viewing
        entry.has_invalid_cell = True


def _skip_unless_film(entry: HistoryEntry, record: Record) -> None:
    """Skip `entry` if the type, season or episode of `record` shows that it is not a film.

    Given only a type, the IMDb id may still match: catalogues contain the occasional mini-series.
    """
    reason = cells.get_non_film_reason(record["kind"])
    numbers = [record["season"], record["episode"]]
    if not _FIRST_EPISODE.fullmatch(record["last_episode"]):  # an anime film is its own episode 1
        numbers.append(record["last_episode"])
    if any(map(_SEASON_OR_EPISODE_NUMBER.fullmatch, numbers)):
        entry.set_outcome(RowOutcome.SKIPPED, reason or "it is a season or an episode of a series")
    elif reason:
        entry.skip_reason_if_unmatched = reason
        if not cells.parse_imdb_id(record["imdb_id"]):
            entry.set_outcome(RowOutcome.SKIPPED, reason)


def _set_film_fields(entry: HistoryEntry, record: Record) -> None:
    entry.title, entry.year = headings.parse_title_and_year(record["title"], record["year"])
    entry.original_title = cells.clean_title(record["original_title"])
    entry.imdb_id = cells.parse_imdb_id(record["imdb_id"])
    if not entry.skip_reason_if_unmatched:  # TMDB has separate id ranges for series and films
        entry.tmdb_id = cells.parse_tmdb_id(record["tmdb_id"])
    # These only help an admin to add the film, so an error must not invalidate the entry.
    with suppress(ValueError):
        entry.directors = cells.parse_people(record["directors"])[:MAX_DIRECTORS]
        entry.runtime = cells.parse_runtime(record["runtime"])


def _validate_entry(entry: HistoryEntry) -> None:
    """Raise `ValueError` if `entry` names no film, or has an invalid cell and no other data."""
    if not (entry.outcome or entry.title or entry.imdb_id or entry.tmdb_id):
        raise ValueError("it has no title")
    has_data = entry.stars or entry.watched_on or entry.review or entry.list_name
    if entry.has_invalid_cell and not has_data:
        raise ValueError(entry.reason)
