"""Joins selected titles with their people and other titles."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from catalog.films.credits import PersonReference
from catalog.films.records import FilmRecord
from catalog.sources.imdb.extracts import AKAS, CREW, NAMES, PRINCIPALS
from catalog.sources.imdb.titles import TitleRow, build_film_record
from catalog.titles import normalize_text

CHUNK_TITLE_COUNT = 10_000  # bounds memory; each chunk scans the extracts once
MAX_OTHER_TITLES = 6
MAX_CREDITS_PER_ROLE = 20


def read_film_records(snapshot_directory: Path, title_rows: pa.Table) -> Iterator[FilmRecord]:
    """Yield the complete record of each of `title_rows`, in order."""
    for offset in range(0, len(title_rows), CHUNK_TITLE_COUNT):
        rows = title_rows.slice(offset, CHUNK_TITLE_COUNT).to_pylist()
        title_ids = [row["title_id"] for row in rows]
        credits = _load_credits(snapshot_directory, title_ids)
        english_titles = _load_english_titles(snapshot_directory, title_ids)
        for title_id, row in zip(title_ids, rows, strict=True):
            other_titles = _select_other_titles(row, english_titles[title_id])
            yield build_film_record(row, other_titles=other_titles, **credits[title_id])


def _load_credits(
    directory: Path, title_ids: list[int]
) -> defaultdict[int, dict[str, list[PersonReference]]]:
    """Return the people of each of `title_ids` by role, in billing order."""
    # title.crew lists every director and writer, and title.principals only the first few.
    person_ids: dict[tuple[int, str], list[int]] = {}
    for file in (PRINCIPALS, CREW):
        rows = file.find_rows(directory, title_ids).sort_by("rank")
        # Without threads, each list keeps the order of `rows`.
        groups = rows.group_by(["title_id", "role"], use_threads=False)
        for group in groups.aggregate([("person_id", "list")]).to_pylist():
            person_ids[group["title_id"], group["role"]] = group["person_id_list"]

    names = NAMES.find_rows(directory, set().union(*person_ids.values()))
    people = {
        row["person_id"]: PersonReference(row["name"], imdb_id=f"nm{row['person_id']:07d}")
        for row in names.to_pylist()
    }
    credits: defaultdict[int, dict[str, list[PersonReference]]] = defaultdict(dict)
    for (title_id, role), ids in person_ids.items():
        # An actor has one row for each character, and name.basics lacks some people.
        role_people = [people[person_id] for person_id in dict.fromkeys(ids) if person_id in people]
        credits[title_id][role] = role_people[:MAX_CREDITS_PER_ROLE]
    return credits


def _load_english_titles(directory: Path, title_ids: list[int]) -> defaultdict[int, list[str]]:
    english_titles = defaultdict(list)
    for row in AKAS.find_rows(directory, title_ids).sort_by("rank").to_pylist():
        english_titles[row["title_id"]].append(row["title"])
    return english_titles


def _select_other_titles(row: TitleRow, english_titles: list[str]) -> list[str]:
    """Return the original title and then `english_titles`, omitting mere variants of spelling."""
    titles_by_key: dict[str, str] = {}
    for title in filter(None, [row["title"], row["original_title"], *english_titles]):
        titles_by_key.setdefault(normalize_text(title), title)
    return list(titles_by_key.values())[1 : MAX_OTHER_TITLES + 1]
