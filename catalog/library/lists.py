"""A member's online actions on their lists. Each action is one transaction.

A list's order is not synced, so reordering is not a command and has no conflict policy.
"""

import math
from collections.abc import Iterable
from typing import Any
from uuid import UUID, uuid4

from django.core.exceptions import ValidationError
from django.db.models import Max, QuerySet

from accounts.models import Rater
from catalog.library.commands.lists import (
    AppendListEntries,
    DeleteList,
    SetListEntry,
    UpdateList,
    mark_list_updated,
)
from catalog.library.policies import OnlinePolicy
from catalog.library.store import edit_library, lock_library
from catalog.models import Film, FilmList, ListEntry


def create_list(rater: Rater, name: str, **details: Any) -> FilmList:
    list_key = uuid4()
    _save_details(rater, list_key, {"name": name, **details})
    return rater.lists.get(key=list_key)


def update_list(film_list: FilmList, **details: Any) -> None:
    """Save the attributes in `details`, leaving the others unchanged."""
    _save_details(film_list.owner, film_list.key, details)


def delete_list(film_list: FilmList) -> None:
    with edit_library(film_list.owner, []) as library:
        DeleteList(film_list.key).apply_to(library, OnlinePolicy.start_now())


def add_to_list(film_list: FilmList, film_ids: Iterable[int]) -> None:
    """Append `film_ids`. A film that is already in `film_list` keeps its position."""
    command = AppendListEntries(film_list.key, list(film_ids))
    with edit_library(film_list.owner, command.film_ids) as library:
        command.apply_to(library, OnlinePolicy.start_now())


def remove_from_list(film_list: FilmList, film: Film) -> float | None:
    """Remove `film`, and return its former position, or None if it was not in `film_list`."""
    with edit_library(film_list.owner, [film.pk]) as library:
        position = film_list.entries.filter(film=film).values_list("position", flat=True).first()
        command = SetListEntry(film.pk, film_list.key, is_present=False)
        command.apply_to(library, OnlinePolicy.start_now())
    return position


def insert_into_list(film_list: FilmList, film: Film, position: float) -> None:
    """Add or move `film` to `position`, or directly before the entry that has `position`."""
    with lock_library(film_list.owner):
        add_to_list(film_list, [film.pk])
        other_entries = film_list.entries.exclude(film=film)
        if other_entries.filter(position=position).exists():
            position = _allocate_position_before(other_entries, position)
        film_list.entries.filter(film=film).update(position=position)


def insert_before_film(film_list: FilmList, film: Film, next_film_id: int) -> bool:
    """Add or move `film` directly before `next_film_id`. Return False if that is not listed."""
    with lock_library(film_list.owner):  # a concurrent write could change `next_entry.position`
        if next_entry := film_list.entries.filter(film=next_film_id).first():
            insert_into_list(film_list, film, next_entry.position)
    return next_entry is not None


def move_list_entry(film_list: FilmList, film: Film, *, earlier: bool) -> None:
    """Swap `film` with the previous published film if `earlier`, otherwise with the next."""
    with lock_library(film_list.owner):
        visible_entries = film_list.entries.filter(film__status=Film.Status.PUBLISHED)
        entry = visible_entries.filter(film=film).first()
        if entry is None:
            return
        if earlier:
            neighbor = visible_entries.filter(position__lt=entry.position).last()
        else:
            neighbor = visible_entries.filter(position__gt=entry.position).first()
        if neighbor:
            entry.position, neighbor.position = neighbor.position, entry.position
            ListEntry.objects.bulk_update([entry, neighbor], ["position"])
            mark_list_updated(film_list)


def reorder_list(film_list: FilmList, film_ids: list[int]) -> None:
    """Reassign the positions of `film_list` in the order of `film_ids`, which are all its films.

    The caller must hold the library lock.
    """
    entries = {entry.film_id: entry for entry in film_list.entries.all()}
    positions = [entry.position for entry in entries.values()]
    moved_entries = []
    for film_id, position in zip(film_ids, positions, strict=True):
        if entries[film_id].position != position:
            entries[film_id].position = position
            moved_entries.append(entries[film_id])
    _save_positions(moved_entries)


def _save_positions(entries: list[ListEntry]) -> None:
    # An upsert, because the cost of `bulk_update` is quadratic in the row count.
    ListEntry.objects.bulk_create(
        entries, update_conflicts=True, unique_fields=["id"], update_fields=["position"]
    )


def _allocate_position_before(entries: QuerySet[ListEntry], position: float) -> float:
    """Return an unused position between `position` and the one that precedes it in `entries`."""
    preceding_entries = entries.filter(position__lt=position)
    lower_bound = preceding_entries.aggregate(last=Max("position", default=position - 2))["last"]
    midpoint = (lower_bound + position) / 2
    if lower_bound < midpoint < position:
        return midpoint

    # The two floats are adjacent. Only the entries between the enclosing integers are respaced,
    # so that page cursors into the rest of the list stay valid.
    start = math.floor(lower_bound)
    dense_entries = list(entries.filter(position__gt=start, position__lt=start + 1))
    step_count = len(dense_entries) + 2
    positions = [start + step / step_count for step in range(1, step_count)]
    unused_position = positions.pop(sum(entry.position < position for entry in dense_entries))
    for entry, new_position in zip(dense_entries, positions, strict=True):
        entry.position = new_position
    _save_positions(dense_entries)
    return unused_position


def _save_details(owner: Rater, list_key: UUID, details: dict[str, Any]) -> None:
    with edit_library(owner, []) as library:
        # Online, the member can choose another name. The command would add a numeric suffix.
        other_lists = owner.lists.exclude(key=list_key)
        if "name" in details and other_lists.filter(name=details["name"]).exists():
            raise ValidationError(f"You have a list called “{details['name']}” already.")
        UpdateList(list_key, details).apply_to(library, OnlinePolicy.start_now())
