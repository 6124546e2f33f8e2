"""An SQLite index of IMDb's films by title, which web processes can search without pyarrow."""

import logging
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

from catalog.films.records import FilmRecord
from catalog.sources.base import get_download_directory
from catalog.sources.imdb.titles import SOURCE_NAME, TitleRow, build_film_record, parse_title_id
from catalog.titles import build_match_key

logger = logging.getLogger(__name__)

MIN_PREFIX_LENGTH = 3  # a shorter query must be a whole title, or it would scan too many rows
_COLUMNS = "title_id, type, title, original_title, year, runtime, genres, votes, score"


def get_index_path() -> Path:
    return get_download_directory(SOURCE_NAME) / "titles.sqlite3"


def write_index(rows: Iterable[TitleRow]) -> None:
    """Replace the index atomically. A film has one entry for each of its two titles."""
    column_names = _COLUMNS.split(", ")
    entries = (
        (key, *map(row.__getitem__, column_names))
        for row in rows
        for key in set(map(_build_key, {row["title"], row["original_title"]} - {None}))
    )
    partial_path = get_index_path().with_suffix(".partial")
    partial_path.unlink(missing_ok=True)
    with closing(sqlite3.connect(partial_path)) as connection, connection:
        connection.execute("PRAGMA journal_mode = OFF")
        connection.execute(f"CREATE TABLE titles (key, {_COLUMNS})")
        connection.executemany(f"INSERT INTO titles VALUES (?{', ?' * len(column_names)})", entries)
        connection.execute("CREATE INDEX by_key ON titles (key)")
        connection.execute("CREATE INDEX by_id ON titles (title_id)")
    partial_path.replace(get_index_path())


def search_titles(query: str, year: int | None = None, limit: int = 8) -> list[FilmRecord]:
    """Return the films whose title starts with `query`, or whose IMDb id is `query`.

    Exact titles come first, and then the most votes. A film's year may differ from `year` by one.
    The result is empty on a machine that has not run an update.
    """
    if title_id := parse_title_id(query):
        rows = _select_rows("title_id = :title_id", title_id=title_id)
    elif key := _build_key(query):
        max_key = f"{key}~" if len(key) >= MIN_PREFIX_LENGTH else key
        condition = "key BETWEEN :key AND :max_key AND (:year IS NULL OR abs(year - :year) < 2)"
        rows = _select_rows(condition, key=key, max_key=max_key, year=year, limit=limit)
    else:
        rows = []
    return list(map(build_film_record, rows))


def find_exact_title(title: str, year: int | None) -> list[TitleRow]:
    """Return the films with `title` and within one year of `year`, the most votes first.

    Without a year, a title identifies no film.
    """
    return _select_rows("key = :key AND abs(year - :year) < 2", key=_build_key(title), year=year)


def _select_rows(condition: str, **parameters: Any) -> list[TitleRow]:
    path = get_index_path()
    if not path.exists():
        return []
    sql = f"""
        SELECT {_COLUMNS} FROM titles WHERE {condition} GROUP BY title_id
        ORDER BY max(key = :key) DESC, votes DESC, title_id LIMIT :limit
    """
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection:
            connection.row_factory = sqlite3.Row
            return connection.execute(sql, {"key": "", "limit": -1} | parameters).fetchall()
    except sqlite3.DatabaseError as error:
        logger.error("Could not read %s: %s", path, error)
        return []


def _build_key(title: str) -> str:
    return build_match_key(title).replace(" ", "") or title.strip()
