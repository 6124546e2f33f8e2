"""Records when a member last wrote each library field, so that an older command cannot replace it.

A field is a shelf of a film, a diary date of a film, that date's tags, a film's membership of a
list, or an attribute of a list. The field keys are stored, so their formats must not change.
"""

from collections.abc import Iterable
from datetime import UTC, date, datetime
from functools import cached_property
from typing import NamedTuple
from uuid import UUID

from django.db import connection
from django.db.models import Value
from django.db.models.functions import Coalesce

from accounts.models import Rater
from catalog.films.merged_ids import get_former_ids
from catalog.models import LastWrite

NO_FILM_ID = 0  # the film id of a list's own attributes
SEEN_BEFORE_KEY = "seen before"  # whether an undated viewing precedes the dated ones
NEVER_WRITTEN_AT = datetime(1900, 1, 1, tzinfo=UTC)

# Raw SQL for speed: it runs whenever a rating is saved.
_UPSERT_SQL = """
    INSERT INTO catalog_lastwrite (rater_id, film_id, field_key, written_at, tiebreak, is_present)
    SELECT %s, * FROM unnest(%s::bigint[], %s::text[], %s::timestamptz[], %s::text[], %s::bool[])
    ON CONFLICT (rater_id, film_id, field_key) DO UPDATE SET
        written_at = excluded.written_at,
        tiebreak = excluded.tiebreak,
        is_present = excluded.is_present,
        previous_written_at = catalog_lastwrite.written_at
"""


class LibraryField(NamedTuple):
    film_id: int
    key: str


class WriteTimestamp(NamedTuple):
    time: datetime
    tiebreak: str = ""


class FieldState(NamedTuple):
    timestamp: WriteTimestamp = WriteTimestamp(NEVER_WRITTEN_AT)
    is_present: bool = False


_UNWRITTEN_STATE = FieldState()


def build_diary_key(watched_on: date) -> str:
    return f"day {watched_on}"


def build_tags_key(watched_on: date) -> str:
    return f"tags {watched_on}"


def build_list_key(list_key: UUID, attribute: str = "") -> str:
    """Return the field key of a list's `attribute`, or without one, of a film's membership."""
    return f"list {list_key} {attribute}"


class LastWriteRegister:
    """The field states of some films, read on first use and changed in memory.

    The caller must hold the library lock.
    """

    def __init__(self, rater: Rater, film_ids: Iterable[int]) -> None:
        self._rater = rater
        self._film_ids = list(film_ids)
        self._changed_states: dict[LibraryField, FieldState] = {}
        self._fields_to_save: set[LibraryField] = set()

    @cached_property
    def _stored_states(self) -> dict[LibraryField, FieldState]:
        states: dict[LibraryField, FieldState] = {}
        # The records of a merged film keep its former id, and count for the film that replaced it.
        current_ids = {film_id: film_id for film_id in (NO_FILM_ID, *self._film_ids)}
        current_ids |= get_former_ids(self._film_ids)
        records = LastWrite.objects.filter(rater=self._rater, film_id__in=current_ids)
        for film_id, key, written_at, tiebreak, is_present in records.values_list(
            "film_id", "field_key", "written_at", "tiebreak", "is_present"
        ):
            field = LibraryField(current_ids[film_id], key)
            state = FieldState(WriteTimestamp(written_at, tiebreak), is_present)
            states[field] = max(state, states.get(field, _UNWRITTEN_STATE))
        return states

    def get_state(self, field: LibraryField) -> FieldState:
        if field in self._changed_states:
            return self._changed_states[field]
        return self._stored_states.get(field, _UNWRITTEN_STATE)

    def set_state(self, field: LibraryField, state: FieldState, *, persist: bool) -> None:
        """Set the `state` of `field`; unless `persist` is true, for this transaction only."""
        self._changed_states[field] = state
        if persist:
            self._fields_to_save.add(field)

    def save(self) -> None:
        rows = [
            (*field, *state.timestamp, state.is_present)
            for field, state in self._changed_states.items()
            if field in self._fields_to_save
        ]
        if not rows:
            return
        columns = [list(column) for column in zip(*rows, strict=True)]
        with connection.cursor() as cursor:
            cursor.execute(_UPSERT_SQL, [self._rater.pk, *columns])


def revert_last_write(rater: Rater, field: LibraryField, *, was_seen_before: bool) -> None:
    """Restore the previous timestamp of `field`, and of the fields that were written with it.

    Previous values are not stored. The rules derive them from the library's rows, except for
    `SEEN_BEFORE_KEY`, which is set to `was_seen_before`.
    """
    film_records = LastWrite.objects.filter(rater=rater, film_id=field.film_id)
    written_at = film_records.filter(field_key=field.key).values("written_at")
    records = film_records.filter(written_at__in=written_at)
    records.filter(field_key=SEEN_BEFORE_KEY).update(is_present=was_seen_before)
    records.update(written_at=Coalesce("previous_written_at", Value(NEVER_WRITTEN_AT)))


def delete_list_records(rater: Rater, list_key: UUID) -> None:
    LastWrite.objects.filter(rater=rater, field_key__startswith=build_list_key(list_key)).delete()
