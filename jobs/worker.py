"""Execute jobs in a Celery worker: claim the row, renew its lease and record the result."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from celery import Task, shared_task
from django.db import DataError, Error, IntegrityError, connection, transaction
from django.db.models import F, Q
from django.utils import timezone

from database.errors import format_error_line, is_transient_database_error
from jobs.limits import get_task_group
from jobs.models import Job
from jobs.pool import exit_task_process
from jobs.progress import create_text_progress_tracker
from jobs.queue import MAX_ATTEMPTS, finish_job, get_worker_lock

logger = logging.getLogger(__name__)

LEASE_DURATION = timedelta(seconds=60)
HEARTBEAT_INTERVAL_SECONDS = 2

type JobHandler = Callable[..., str]


def register_job(task_name: str) -> Callable[[JobHandler], Task]:
    """Return a decorator that registers a job handler as the Celery task `task_name`.

    The handler takes a `ProgressTracker` followed by the job's arguments, and returns a summary.
    It must be idempotent, because an interrupted job runs again. A cancellation or the timeout of
    its group in `TASK_GROUPS` ends its process at any point. The task takes a job id.

    `task_name` and the arguments are stored in `Job` rows, so changing either needs a migration.
    """

    def create_task(handler: JobHandler) -> Task:
        @shared_task(name=task_name)
        def run_task(job_id: int) -> None:
            with get_worker_lock(job_id).hold_shared():
                if job := _claim_job(job_id):
                    _run_job(job, handler)

        return run_task

    return create_task


def _claim_job(job_id: int) -> Job | None:
    """Start a new attempt of `job_id`. Return None if it is finished, running or blocked."""
    now = timezone.now()
    is_abandoned = Q(state=Job.State.RUNNING, lease_ends_at__lt=now, attempts__lt=MAX_ATTEMPTS)
    claimable = Job.objects.filter(Q(state=Job.State.QUEUED) | is_abandoned, pk=job_id)
    # IntegrityError means that an equal job, or one of the same owner, is running. `finish_job`
    # then publishes this one.
    with suppress(IntegrityError), transaction.atomic():
        updated_count = claimable.update(
            state=Job.State.RUNNING,
            note="",
            attempts=F("attempts") + 1,
            lease_ends_at=now + LEASE_DURATION,
        )
        if updated_count:
            return Job.objects.get(pk=job_id)
    return None


def _run_job(job: Job, handler: JobHandler) -> None:
    def set_note(note: str) -> None:
        job.note = note  # the heartbeat saves it

    try:
        _abort_queries_on_disconnect()
        with _run_heartbeat(job):
            summary = handler(create_text_progress_tracker(set_note), *job.arguments)
    except Exception as error:
        if is_transient_database_error(error) and job.attempts < MAX_ATTEMPTS:
            logger.warning("%s will be run again: %s", job, format_error_line(error))
            return  # `requeue_lost_jobs` finds it running without a worker
        logger.exception("%s failed", job)
        finish_job(job, Job.State.FAILED, str(error) or repr(error))
    else:
        logger.info(summary)
        finish_job(job, Job.State.DONE, summary)


def _abort_queries_on_disconnect() -> None:
    """Otherwise the query of a process that has exited would keep its locks until it completes."""
    # A server on Windows rejects the setting.
    with suppress(DataError), connection.cursor() as cursor:
        cursor.execute("SET client_connection_check_interval = '1s'")


@contextmanager
def _run_heartbeat(job: Job) -> Iterator[None]:
    """Monitor `job` in a thread, whose connection is outside the job's transaction."""
    is_finished = threading.Event()
    start_time = time.monotonic()

    def send_heartbeats() -> None:
        while not is_finished.wait(HEARTBEAT_INTERVAL_SECONDS):
            with suppress(Error):  # the database may be available again at the next interval
                elapsed = timedelta(seconds=time.monotonic() - start_time)
                if not _renew_lease(job, elapsed) and not is_finished.is_set():
                    logger.warning("%s was stopped: it was cancelled or timed out", job)
                    exit_task_process()
                    is_finished.set()
            connection.close()

    threading.Thread(target=send_heartbeats, daemon=True).start()
    try:
        yield
    finally:
        is_finished.set()


def _renew_lease(job: Job, elapsed: timedelta) -> bool:
    """Save the note of `job`, and return whether this attempt may continue after `elapsed`."""
    timeout = get_task_group(job.task).timeout
    if elapsed > timeout:
        note = f"It exceeded its time limit of {timeout.total_seconds() / 60:,.0f} minutes."
        finish_job(job, Job.State.FAILED, note)
        return False
    lease_ends_at = timezone.now() + LEASE_DURATION
    return bool(job.filter_current_attempt().update(lease_ends_at=lease_ends_at, note=job.note))
