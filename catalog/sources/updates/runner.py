"""Enables, updates, schedules and removes sources, and records the results in their states."""

import shutil
from datetime import timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from catalog import task_names
from catalog.importing.errors import BadInputError
from catalog.importing.history import pending_entries
from catalog.models import SourceState
from catalog.sources import http_client
from catalog.sources.base import JOB_OWNER_KEY, Source
from catalog.sources.http_client import ServiceError
from catalog.sources.updates import registry
from database.locks import AdvisoryLock
from jobs.models import Job
from jobs.progress import ProgressTracker
from jobs.queue import cancel_job, enqueue_job

INITIAL_RETRY_DELAY = timedelta(minutes=15)  # doubled after each failure
MAX_RETRY_DELAY = timedelta(days=1)
INTERRUPTED_MESSAGE = "The update was interrupted."
# The exception's own text may hold server details, which an editor must not see.
UNEXPECTED_ERROR_MESSAGE = "An unexpected error stopped the update. The log has the cause."


def enable_source(source: Source, options: dict[str, Any] | None = None) -> SourceState:
    """Enable `source` and queue its update. Without `options`, it keeps its stored ones."""
    values: dict[str, Any] = {"is_enabled": True, "next_update_at": timezone.now()}
    if options is not None:
        defaults = source.get_options(SourceState())
        values["options"] = {key: value for key, value in options.items() if value != defaults[key]}
    state, _ = SourceState.objects.update_or_create(name=source.name, defaults=values)
    enqueue_update(source.name)
    return state


def disable_source(source: Source) -> None:
    """Stop the updates of `source`, including a running one. What it has brought stays."""
    SourceState.objects.filter(name=source.name).update(is_enabled=False)
    for job in filter_unfinished_jobs(source).filter(task=task_names.UPDATE_SOURCE):
        cancel_job(job, f"{source.title} was switched off.")


def enqueue_update(name: str) -> Job:
    return enqueue_job(task_names.UPDATE_SOURCE, name, owner_key=JOB_OWNER_KEY)


def enqueue_removal(source: Source) -> Job:
    disable_source(source)
    return enqueue_job(task_names.REMOVE_SOURCE, source.name)


def enqueue_due_updates() -> None:
    for source in select_sources(SourceState.objects.filter_due()):
        is_busy = filter_unfinished_jobs(source).exists() or get_source_lock(source).is_locked()
        if not is_busy and not get_blocking_reason(source):
            enqueue_update(source.name)


def update_source(source: Source, progress: ProgressTracker) -> str:
    """Update `source`, which must have a state, and return a summary or raise `ServiceError`."""
    with get_source_lock(source).hold_exclusive():
        state = SourceState.objects.get(name=source.name)
        is_routine = bool(state.last_success_at) and not state.last_error
        retry_delay = min(INITIAL_RETRY_DELAY * 2 ** min(state.failure_count, 10), MAX_RETRY_DELAY)
        # Recorded in advance, because a killed process can record nothing.
        _save_failure(state, INTERRUPTED_MESSAGE, retry_delay)
        try:
            summary = _call_source(source, state, progress)
        except ServiceError as error:
            retry_after = timedelta(seconds=error.retry_after_seconds)
            _save_failure(state, str(error), retry_after or retry_delay)
            raise
        except Exception:
            _save_failure(state, UNEXPECTED_ERROR_MESSAGE, retry_delay)
            raise
        _save_success(source, summary)
    if not is_routine:
        _make_later_sources_due(source)
    return summary


def remove_source(source: Source) -> str:
    """Delete what `source` has brought, its downloads and its state, and return a summary."""
    with get_source_lock(source).hold_exclusive():
        states = SourceState.objects.filter(name=source.name)
        # First, so that an update after an interrupted removal starts from the beginning.
        states.update(checkpoint={})
        source.remove_data()
        shutil.rmtree(source.download_directory, ignore_errors=True)
        states.filter(is_enabled=False).delete()
    _make_later_sources_due(source)
    return f"Removed what {source.title} had brought."


def select_sources(states: QuerySet[SourceState]) -> list[Source]:
    """Return the sources of `states`, in the order of an update."""
    names = set(states.values_list("name", flat=True))
    return [source for source in registry.SOURCES if source.name in names]


def get_blocking_reason(source: Source) -> str:
    """Return what the operator must configure before `source` can update, or ""."""
    if source.requires_contact and not http_client.get_operator_contact():
        return (
            f"{source.title} requires an e-mail address or URL at which it can reach you. "
            "Enter one under Film sources in the admin, or set MATINEE_CONTACT."
        )
    return source.get_configuration_error()


def get_source_lock(source: Source) -> AdvisoryLock:
    """Return the lock that is held while a job or a command updates or removes `source`."""
    return AdvisoryLock(f"updating {source.name}")


def filter_unfinished_jobs(source: Source) -> QuerySet[Job]:
    return Job.objects.filter(
        task__in=[task_names.UPDATE_SOURCE, task_names.REMOVE_SOURCE],
        arguments=[source.name],
        state__in=Job.UNFINISHED_STATES,
    )


def _call_source(source: Source, state: SourceState, progress: ProgressTracker) -> str:
    if reason := get_blocking_reason(source):
        raise ServiceError(reason)
    try:
        return source.update_films(state, progress)
    except BadInputError as error:
        raise ServiceError(str(error)) from error
    finally:
        pending_entries.resolve_pending_entries()  # a failed update may have added films too


def _save_failure(state: SourceState, message: str, retry_delay: timedelta) -> None:
    """Record one more failure than `state` had when it was read."""
    SourceState.objects.filter(pk=state.pk).update(
        last_error=message,
        failure_count=state.failure_count + 1,
        next_update_at=timezone.now() + retry_delay,
    )


def _save_success(source: Source, summary: str) -> None:
    now = timezone.now()
    SourceState.objects.filter(name=source.name).update(
        last_success_at=now,
        last_summary=summary,
        last_error="",
        failure_count=0,
        next_update_at=now + source.refresh_interval if source.refresh_interval else None,
    )


def _make_later_sources_due(source: Source) -> None:
    """Let later sources describe the new films of `source`, or replace its withdrawn values."""
    index = [other.name for other in registry.SOURCES].index(source.name)
    later_sources = registry.SOURCES[index + 1 :]
    names = [later_source.name for later_source in later_sources if later_source.refresh_interval]
    SourceState.objects.filter(name__in=names, last_error="").update(next_update_at=timezone.now())
