"""Commands for a member's lists. Unlike shelf rows, lists are written immediately."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, override
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from accounts.models import Rater
from catalog.library.commands.base import Command, FilmCommand
from catalog.library.last_writes import (
    NO_FILM_ID,
    FieldState,
    LibraryField,
    build_list_key,
    delete_list_records,
)
from catalog.library.policies import ConflictPolicy
from catalog.library.store import LibraryTransaction
from catalog.models import FilmList, ListEntry

MAX_LIST_COUNT = 500
MAX_LIST_LENGTH = 10_000
DEFAULT_LIST_NAME = "Untitled list"
_MAX_NAME_PREFIX_LENGTH = 94  # leaves room for a numeric suffix in `FilmList.name`


@dataclass(frozen=True)
class UpdateList(Command):
    """Set the attributes in `details`, creating the list if `list_key` is new.

    Each attribute is a separate field, so a rename cannot restore sharing that was ended later.
    A name that another list has gets a numeric suffix.
    """

    list_key: UUID
    details: dict[str, Any]

    @override
    def apply_to(self, library: LibraryTransaction, policy: ConflictPolicy) -> bool:
        values = {
            attribute: value
            for attribute, value in self.details.items()
            if policy.can_write(library, _get_attribute_field(self.list_key, attribute))
        }
        if (self.details and not values) or _is_deleted(library, self.list_key):
            return False
        if "name" in values:
            values["name"] = _find_unused_name(library.rater, values["name"], self.list_key)
        existing = library.rater.lists.filter(key=self.list_key)
        if not existing.update(**values, updated_at=timezone.now()):
            _create_list(library.rater, self.list_key, values)
        for attribute in values:
            policy.record_write_if_allowed(library, _get_attribute_field(self.list_key, attribute))
        return True


@dataclass(frozen=True)
class AppendListEntries(Command):
    """Append `film_ids` to the list. A film that is already there keeps its position."""

    list_key: UUID
    film_ids: Sequence[int]

    @override
    def apply_to(self, library: LibraryTransaction, policy: ConflictPolicy) -> bool:
        key = build_list_key(self.list_key)
        film_ids = [
            film_id
            for film_id in self.film_ids
            if policy.can_write(library, LibraryField(film_id, key))
        ]
        if self.film_ids and not film_ids:
            return False
        with transaction.atomic():
            film_list = _get_or_create_list(library, self.list_key)
            if film_list is None:
                return False
            _append_entries(film_list, film_ids)
        for film_id in film_ids:
            policy.record_write_if_allowed(library, LibraryField(film_id, key))
        return True


@dataclass(frozen=True)
class SetListEntry(FilmCommand):
    list_key: UUID
    is_present: bool

    @override
    def apply_to(self, library: LibraryTransaction, policy: ConflictPolicy) -> bool:
        if self.is_present:
            return AppendListEntries(self.list_key, [self.film_id]).apply_to(library, policy)
        field = LibraryField(self.film_id, build_list_key(self.list_key))
        if not policy.can_write(library, field):
            return False
        film_list = _get_or_create_list(library, self.list_key)
        if film_list is None:
            return False
        film_list.entries.filter(film=self.film_id).delete()
        mark_list_updated(film_list)
        return policy.record_write_if_allowed(library, field, is_present=False)


@dataclass(frozen=True)
class DeleteList(Command):
    """Delete the list permanently: no later command holds enough data to restore it.

    A policy that records no writes leaves no tombstone, so that an offline edit is not lost.
    """

    list_key: UUID

    @override
    def apply_to(self, library: LibraryTransaction, policy: ConflictPolicy) -> bool:
        library.rater.lists.filter(key=self.list_key).delete()
        if policy.records_writes:
            delete_list_records(library.rater, self.list_key)
            # Written whatever its timestamp, because any earlier tombstone was deleted just above.
            tombstone = _get_attribute_field(self.list_key, "deleted")
            state = FieldState(policy.timestamp, is_present=True)
            library.last_writes.set_state(tombstone, state, persist=True)
        return True


def mark_list_updated(film_list: FilmList) -> None:
    FilmList.objects.filter(pk=film_list.pk).update(updated_at=timezone.now())


def _get_attribute_field(list_key: UUID, attribute: str) -> LibraryField:
    return LibraryField(NO_FILM_ID, build_list_key(list_key, attribute))


def _is_deleted(library: LibraryTransaction, list_key: UUID) -> bool:
    return library.last_writes.get_state(_get_attribute_field(list_key, "deleted")).is_present


def _get_or_create_list(library: LibraryTransaction, list_key: UUID) -> FilmList | None:
    """Return the list, or None if it was deleted. Its entries may be synced before its name."""
    film_list = library.rater.lists.filter(key=list_key).first()
    if film_list is None and not _is_deleted(library, list_key):
        return _create_list(library.rater, list_key, {})
    return film_list


def _create_list(owner: Rater, list_key: UUID, details: dict[str, Any]) -> FilmList:
    if owner.lists.count() >= MAX_LIST_COUNT:
        raise ValidationError(f"A member may have {MAX_LIST_COUNT} lists.")
    if "name" not in details:
        details = details | {"name": _find_unused_name(owner, DEFAULT_LIST_NAME, list_key)}
    return FilmList.objects.create(owner=owner, key=list_key, **details)


def _find_unused_name(owner: Rater, name: str, list_key: UUID) -> str:
    """Return `name`, with a numeric suffix if a list other than `list_key` has that name."""
    used_names = set(owner.lists.exclude(key=list_key).values_list("name", flat=True))
    if name not in used_names:
        return name
    candidates = (f"{name[:_MAX_NAME_PREFIX_LENGTH]} ({number})" for number in count(2))
    return next(candidate for candidate in candidates if candidate not in used_names)


def _append_entries(film_list: FilmList, film_ids: list[int]) -> None:
    last_position = film_list.entries.aggregate(last=Max("position", default=0.0))["last"]
    entries = [
        ListEntry(list=film_list, film_id=film_id, position=position)
        for position, film_id in enumerate(film_ids, int(last_position) + 1)
    ]
    ListEntry.objects.bulk_create(entries, ignore_conflicts=True)
    if film_list.entries.count() > MAX_LIST_LENGTH:
        raise ValidationError(f"A list may hold {MAX_LIST_LENGTH:,} films.")
    mark_list_updated(film_list)
