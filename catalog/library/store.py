"""One transaction on a member's library: rows are changed in memory, then saved and logged."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date, datetime
from functools import cached_property
from typing import Any, NamedTuple

from django.db import connection, transaction

from accounts.models import Rater
from catalog.library.last_writes import LastWriteRegister, LibraryField
from catalog.models import LibraryChange
from catalog.models.library import SHELF_MODELS
from database.prepared import PreparedQuery

# A row's columns without its keys. Dates are ISO strings, and so are times that were loaded.
type ShelfRow = dict[str, Any]
type _RowsByShelfAndFilm = dict[tuple[str, int], list[ShelfRow]]

_KEY_COLUMNS = {"id", "rater_id", "film_id"}
_SHELF_ROWS_SQL = " UNION ALL ".join(
    f"SELECT '{shelf}', film_id, row_to_json(entry) FROM {model._meta.db_table} AS entry"
    " WHERE rater_id = $1 AND film_id = ANY($2::bigint[])"
    for shelf, model in SHELF_MODELS.items()
)
_LAST_CHANGE_NUMBER_SQL = """
    SELECT '', coalesce(max(number), 0), NULL FROM catalog_librarychange WHERE rater_id = $1
"""
# The empty shelf name sorts the change number first.
_LOAD_QUERY = PreparedQuery(f"{_SHELF_ROWS_SQL} UNION ALL {_LAST_CHANGE_NUMBER_SQL} ORDER BY 1")


class _StoredLibrary(NamedTuple):
    rows: _RowsByShelfAndFilm
    last_change_number: int


def parse_row_time(value: datetime | str | None) -> datetime | None:
    """Return the time column `value` of a `ShelfRow` as a `datetime`."""
    return datetime.fromisoformat(value) if isinstance(value, str) else value


class LibraryTransaction:
    """The rows and last writes of `film_ids` in the library of `rater`, read on first use.

    The query count does not depend on the number of films. Without `edit_library` nothing is
    saved, which serves reads and previews.
    """

    def __init__(self, rater: Rater, film_ids: Iterable[int]) -> None:
        self.rater = rater
        self._film_ids = list(film_ids)
        self.last_writes = LastWriteRegister(rater, self._film_ids)
        self.change_numbers = range(0)  # set by `save`
        self._new_rows: _RowsByShelfAndFilm = {}

    @cached_property
    def _stored(self) -> _StoredLibrary:
        (_, last_change_number, _), *results = _LOAD_QUERY(self.rater.pk, self._film_ids)
        rows: _RowsByShelfAndFilm = defaultdict(list)
        for shelf, film_id, columns in results:
            row = {name: value for name, value in columns.items() if name not in _KEY_COLUMNS}
            rows[shelf, film_id].append(row)
        return _StoredLibrary(rows, last_change_number)

    def get_rows(self, shelf: str, film_id: int) -> list[ShelfRow]:
        return self._new_rows.get((shelf, film_id), self._stored.rows[shelf, film_id])

    def get_row(self, shelf: str, film_id: int) -> ShelfRow | None:
        """Return the film's row on a `shelf` that has at most one for each film."""
        return next(iter(self.get_rows(shelf, film_id)), None)

    def set_rows(self, shelf: str, film_id: int, rows: list[ShelfRow]) -> None:
        """Replace the film's rows on `shelf`. This bypasses the rules: apply a command instead."""
        self._new_rows[shelf, film_id] = rows

    def get_viewing_dates(self, film_id: int) -> set[date | None]:
        """Return the dates of the film's viewings, with None for an undated one."""
        iso_dates = (row["watched_on"] for row in self.get_rows("seen", film_id))
        return {date.fromisoformat(iso_date) if iso_date else None for iso_date in iso_dates}

    def get_entry_time(self, shelf: str, film_id: int) -> datetime | None:
        """Return when the member put the film on `shelf`, or None if it is not there.

        A synced row's `updated_at` is its arrival time, so the last write takes precedence. An
        imported row has no last write, and its `updated_at` is the date in the file.
        """
        rows = self.get_rows(shelf, film_id)
        if not rows:
            return None
        state = self.last_writes.get_state(LibraryField(film_id, shelf))
        return state.timestamp.time if state.is_present else parse_row_time(rows[0]["updated_at"])

    def save(self) -> None:
        changed_rows = {
            key: rows for key, rows in self._new_rows.items() if rows != self._stored.rows[key]
        }
        if changed_rows:
            for shelf in SHELF_MODELS:
                self._save_shelf(shelf, changed_rows)
            self._log_changes(changed_rows)
        self.last_writes.save()

    def _save_shelf(self, shelf: str, changed_rows: _RowsByShelfAndFilm) -> None:
        model = SHELF_MODELS[shelf]
        film_ids = [film_id for changed_shelf, film_id in changed_rows if changed_shelf == shelf]
        outdated_ids = [film_id for film_id in film_ids if self._stored.rows[shelf, film_id]]
        if outdated_ids:
            model.objects.filter(rater=self.rater, film__in=outdated_ids).delete()
        instances: Any = [
            model(rater=self.rater, film_id=film_id, **row)
            for film_id in film_ids
            for row in changed_rows[shelf, film_id]
        ]
        if instances:
            model.objects.bulk_create(instances)

    def _log_changes(self, changed_rows: _RowsByShelfAndFilm) -> None:
        first_number = self._stored.last_change_number + 1
        self.change_numbers = range(first_number, first_number + len(changed_rows))
        LibraryChange.objects.bulk_create(
            LibraryChange(
                rater=self.rater,
                number=number,
                shelf=shelf,
                film_id=film_id,
                before=self._stored.rows[shelf, film_id],
                after=rows,
            )
            for number, ((shelf, film_id), rows) in enumerate(changed_rows.items(), first_number)
        )


@contextmanager
def edit_library(rater: Rater, film_ids: Iterable[int]) -> Iterator[LibraryTransaction]:
    """Lock the library of `rater`, yield a transaction on `film_ids`, and save it on success."""
    with lock_library(rater):
        library = LibraryTransaction(rater, film_ids)
        yield library
        library.save()


@contextmanager
def lock_library(rater: Rater) -> Iterator[None]:
    """Serialize the writes of `rater`, so that change numbers are gapless and in commit order."""
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SELECT FROM accounts_rater WHERE id = %s FOR NO KEY UPDATE", [rater.pk])
        yield
