"""Enqueue jobs, and requeue those whose worker or broker message was lost.

The `Job` row is the source of truth. A broker message carries only the row's id, so a duplicate
message is harmless and a lost one only delays the job.
"""

import logging
from datetime import datetime, timedelta

from celery import current_app
from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.module_loading import autodiscover_modules

from database.errors import format_error_line
from database.locks import AdvisoryLock
from jobs.models import Job

logger = logging.getLogger(__name__)

MAX_ATTEMPTS = 3
REPUBLISH_DELAY = timedelta(seconds=15)  # for a job that no worker has claimed
PERIODIC_RETRY_DELAY = timedelta(hours=1)  # after a periodic job has failed
# A request must not block on a broker that is down or unresponsive.
FAIL_FAST_OPTIONS = {"max_retries": 0, "socket_connect_timeout": 2, "socket_timeout": 2}
BROKER_UNAVAILABLE_NOTE = "Waiting for the broker, which is not answering."


def enqueue_job(task_name: str, *arguments: int | str, owner_key: str = "") -> Job:
    """Queue the task `task_name` with `arguments`, or return the equal job that is already queued.

    The broker message is published when the current transaction commits. With an `owner_key`, it
    is published only after that owner's earlier jobs, so that owners are served round-robin.
    """
    job, is_created = Job.objects.get_or_create(
        task=task_name,
        arguments=list(arguments),
        state=Job.State.QUEUED,
        defaults={"owner_key": owner_key, "lease_ends_at": timezone.now() + REPUBLISH_DELAY},
    )
    if is_created:
        _publish_on_commit(job)
    return job


def enqueue_job_if_due(task_name: str, period: timedelta) -> None:
    """Queue `task_name` unless a job for it was created within the last `period`.

    The job table decides, because the scheduler's timers restart with the site. A failed job
    counts only for `PERIODIC_RETRY_DELAY`.
    """
    now = timezone.now()
    recent_jobs = Job.objects.filter(task=task_name, created_at__range=(now - period, now)).exclude(
        state=Job.State.FAILED, finished_at__lt=now - PERIODIC_RETRY_DELAY
    )
    if not recent_jobs.exists():
        enqueue_job(task_name)


def finish_job(job: Job, state: Job.State, note: str) -> None:
    """Record the result of the current attempt of `job`, and publish the jobs it blocked."""
    job.filter_current_attempt().update(state=state, note=note, finished_at=timezone.now())
    _publish_successors(job)


def cancel_job(job: Job, note: str = "Cancelled.") -> bool:
    """Fail `job` with `note`, and return whether it was unfinished. Its process then exits."""
    unfinished_job = Job.objects.filter(pk=job.pk, state__in=Job.UNFINISHED_STATES)
    if not unfinished_job.update(state=Job.State.FAILED, note=note, finished_at=timezone.now()):
        return False
    _publish_successors(job)
    return True


def get_worker_lock(job_id: int) -> AdvisoryLock:
    """Return the lock held while `job_id` runs. PostgreSQL releases it on disconnect.

    The lock detects a dead worker process at once. The lease covers an unreachable machine,
    whose connections stay open.
    """
    return AdvisoryLock(f"job {job_id}")


@transaction.atomic
def requeue_lost_jobs() -> None:
    """Republish each unclaimed or abandoned job, or fail it if it cannot run again."""
    autodiscover_modules("tasks")  # only a Celery worker has imported them already
    now = timezone.now()
    is_unclaimed = Q(state=Job.State.QUEUED, lease_ends_at__lt=now)
    candidates = Job.objects.filter(Q(state=Job.State.RUNNING) | is_unclaimed)
    for job in candidates.select_for_update(skip_locked=True):
        is_running = job.state == Job.State.RUNNING
        if is_running and job.lease_ends_at >= now and get_worker_lock(job.pk).is_locked():
            continue
        if job.task not in current_app.tasks:
            _fail_unknown_job(job)
        elif not is_running:
            _republish_job(job, lease_ends_at=now + REPUBLISH_DELAY)
        elif job.attempts < MAX_ATTEMPTS:
            _republish_job(job, lease_ends_at=now)  # an expired lease lets another worker claim it
        else:
            note = f"Its worker stopped, in all {job.attempts} attempts."
            finish_job(job, Job.State.FAILED, note)


def _fail_unknown_job(job: Job) -> None:
    note = f"This release has no task named {job.task}."
    logger.error("Job %s failed: %s", job.pk, note)
    Job.objects.filter(pk=job.pk).update(
        state=Job.State.FAILED, note=note, finished_at=timezone.now()
    )


def _publish_successors(job: Job) -> None:
    is_successor = Q(task=job.task, arguments=job.arguments)
    if job.owner_key:
        is_successor |= Q(owner_key=job.owner_key)
    for successor in Job.objects.filter(is_successor, state=Job.State.QUEUED):
        _publish_on_commit(successor)


def _is_waiting_for_owner(job: Job) -> bool:
    """Return whether `job` is queued behind another job with its `owner_key`."""
    if not job.owner_key or job.state != Job.State.QUEUED:
        return False
    is_ahead = Q(state=Job.State.RUNNING) | Q(state=Job.State.QUEUED, pk__lt=job.pk)
    return Job.objects.filter(is_ahead, owner_key=job.owner_key).exists()


def _republish_job(job: Job, lease_ends_at: datetime) -> None:
    Job.objects.filter(pk=job.pk).update(lease_ends_at=lease_ends_at)
    _publish_on_commit(job)


def _publish_on_commit(job: Job) -> None:
    transaction.on_commit(lambda: _publish_message(job), robust=True)


def _publish_message(job: Job) -> None:
    if _is_waiting_for_owner(job):
        return
    try:
        with current_app.connection_for_write(transport_options=FAIL_FAST_OPTIONS) as broker:
            current_app.send_task(job.task, [job.pk], connection=broker, ignore_result=True)
    except Exception as error:  # each transport raises its own exception classes
        logger.warning("%s waits for the broker: %s", job, format_error_line(error))
        # With its lease expired, the next `requeue_lost_jobs` publishes it again.
        Job.objects.filter(pk=job.pk, state=Job.State.QUEUED).update(
            note=BROKER_UNAVAILABLE_NOTE, lease_ends_at=timezone.now()
        )
