"""Applies a batch of changes from a device, in one transaction."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import connection, transaction

from accounts.models import Device, Rater
from catalog.films.merged_ids import get_merge_targets
from catalog.library.commands.base import Command, FilmCommand
from catalog.library.commands.shelves import SetRating
from catalog.library.last_writes import WriteTimestamp
from catalog.library.policies import LastWriteWinsPolicy
from catalog.library.store import edit_library
from catalog.models import SyncResult

MAX_BATCH_SIZE = 500
MAX_CHANGE_AGE = timedelta(days=3650)


@dataclass(frozen=True)
class DeviceChange:
    id: UUID
    made_at: datetime  # by the device's clock
    command: Command


@transaction.atomic
def apply_batch(
    rater: Rater,
    changes: Sequence[DeviceChange],
    sent_at: datetime,
    arrived_at: datetime,
    device: Device | None = None,
) -> list[SyncResult]:
    """Apply `changes`, and return one result for each. A repeated id gets its first result.

    `sent_at` is by the clock of `device`, and `arrived_at` by the server's.
    """
    commands = [change.command for change in changes]
    current_film_ids = _lock_films(
        {command.film_id for command in commands if isinstance(command, FilmCommand)}
    )
    with edit_library(rater, current_film_ids.values()) as library:
        clock = _DeviceClock(device, sent_at, arrived_at)
        stored_results = SyncResult.objects.filter(
            rater=rater, change_id__in=[change.id for change in changes]
        )
        results = {result.change_id: result for result in stored_results}
        new_results = []
        for index, change in enumerate(changes):
            if change.id in results:
                continue
            server_time = clock.convert_time(change.made_at)
            policy = LastWriteWinsPolicy(WriteTimestamp(server_time, f"{index:04} {change.id}"))
            result = SyncResult(rater=rater, change_id=change.id)
            try:
                command = _normalize_command(change.command, current_film_ids, server_time)
                if command.apply_to(library, policy):
                    result.outcome = SyncResult.Outcome.APPLIED
                else:
                    result.outcome = SyncResult.Outcome.SUPERSEDED
            except ValidationError as error:
                result.outcome = SyncResult.Outcome.REJECTED
                result.code = error.code or "refused"
                result.message = error.messages[0]
            results[change.id] = result
            new_results.append(result)
        clock.save()
        SyncResult.objects.bulk_create(new_results)
    return [results[change.id] for change in changes]


def _normalize_command(
    command: Command, current_film_ids: dict[int, int], server_time: datetime
) -> Command:
    """Return `command` with its current film id, and with no `rated_at` after `server_time`."""
    if not isinstance(command, FilmCommand):
        return command
    if command.film_id not in current_film_ids:
        raise ValidationError("There is no such film.", code="not_found")
    if isinstance(command, SetRating) and isinstance(command.rated_at, datetime):
        command = replace(command, rated_at=min(command.rated_at, server_time))
    return replace(command, film_id=current_film_ids[command.film_id])


class _ChangeTime(NamedTuple):
    device_time: datetime
    server_time: datetime


class _DeviceClock:
    """Converts a device's times by their age, which is correct even if its clock is wrong."""

    def __init__(self, device: Device | None, sent_at: datetime, arrived_at: datetime) -> None:
        self._sent_at = sent_at
        self._arrived_at = arrived_at
        # Read again under the library lock: another batch may have committed since authentication.
        self._device_query = Device.objects.filter(pk=device.pk if device else "")
        synced_device = self._device_query.exclude(last_client_timestamp=None)
        stored_times = synced_device.values_list(
            "last_client_timestamp", "last_server_timestamp"
        ).first()
        self._previous_change = _ChangeTime._make(stored_times) if stored_times else None
        self._latest_change = self._previous_change

    def convert_time(self, device_time: datetime) -> datetime:
        age = min(max(self._sent_at - device_time, timedelta()), MAX_CHANGE_AGE)
        server_time = self._arrived_at - age
        # Transit time dates a slow batch too late, possibly after the same device's next changes.
        previous = self._previous_change
        if previous and device_time >= previous.device_time:
            server_time = max(server_time, previous.server_time + timedelta(microseconds=1))
        if self._latest_change is None or server_time > self._latest_change.server_time:
            self._latest_change = _ChangeTime(device_time, server_time)
        return server_time

    def save(self) -> None:
        if latest := self._latest_change:
            self._device_query.update(
                last_client_timestamp=latest.device_time, last_server_timestamp=latest.server_time
            )


def _lock_films(film_ids: set[int]) -> dict[int, int]:
    """Map `film_ids` to their current ids, and block merges of those films until the commit.

    Deleted films are omitted. A merge locks its film before the raters, so call this before
    locking the library.
    """
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT id, id FROM catalog_film WHERE id = ANY(%s::bigint[]) FOR KEY SHARE",
            [list(film_ids)],
        )
        current_ids = dict(cursor.fetchall())
    if missing_ids := film_ids - current_ids.keys():
        replacement_ids = get_merge_targets(missing_ids)
        # A replacement may itself be merged before it is locked.
        locked_ids = _lock_films(set(replacement_ids.values()))
        for former_id, replacement_id in replacement_ids.items():
            if replacement_id in locked_ids:
                current_ids[former_id] = locked_ids[replacement_id]
    return current_ids
