from datetime import timedelta

import pytest
from celery import current_app
from django.conf import settings
from django.db import OperationalError
from django.utils import timezone
from django.utils.module_loading import autodiscover_modules

from jobs import queue, worker
from jobs.models import Job
from jobs.queue import enqueue_job, enqueue_job_if_due, requeue_lost_jobs
from jobs.worker import register_job
from tests.support.locks import hold_lock_in_other_session

pytestmark = pytest.mark.django_db
handler_calls = []


@register_job("tests.report_success")
def report_success(progress):
    handler_calls.extend(progress("Counting", [1]))
    return "All done."


@register_job("tests.raise_disk_error")
def raise_disk_error(progress):
    raise OSError("The disk is full.")


@register_job("tests.raise_deadlock")
def raise_deadlock(progress):
    handler_calls.append(1)
    raise OperationalError("deadlock detected")


@register_job("tests.format_greeting")
def format_greeting(progress, name):
    return f"Hello, {name}."


@register_job("tests.fail_after_takeover")
def fail_after_takeover(progress):
    Job.objects.update(attempts=2)  # as another worker does when it claims the job
    raise OSError("Too late.")


@pytest.fixture(autouse=True)
def published_jobs(monkeypatch):
    handler_calls.clear()
    jobs = []
    monkeypatch.setattr(queue, "_publish_on_commit", jobs.append)
    return jobs


def expire_lease(job, **fields):
    lease_ends_at = timezone.now() - timedelta(seconds=1)
    Job.objects.filter(pk=job.pk).update(lease_ends_at=lease_ends_at, **fields)


def test_equal_requests_share_one_queued_job():
    assert enqueue_job(report_success.name) == enqueue_job(report_success.name)


def test_different_arguments_create_different_jobs():
    first_job = enqueue_job(format_greeting.name, "Ada")
    second_job = enqueue_job(format_greeting.name, "Bo")
    assert enqueue_job(format_greeting.name, "Ada") == first_job != second_job
    format_greeting(second_job.pk)
    assert list(Job.objects.values_list("note", flat=True)) == ["Hello, Bo.", ""]


def test_duplicate_message_runs_job_once():
    job = enqueue_job(report_success.name)
    report_success(job.pk)
    report_success(job.pk)
    job.refresh_from_db()
    assert (handler_calls, job.state, job.note) == ([1], "done", "All done.")


def test_failure_is_recorded_with_error_message():
    job = enqueue_job(raise_disk_error.name)
    raise_disk_error(job.pk)
    job.refresh_from_db()
    assert (job.state, job.note) == ("failed", "The disk is full.")


def test_job_stays_queued_while_equal_job_runs():
    Job.objects.filter(pk=enqueue_job(report_success.name).pk).update(state="running")
    duplicate = enqueue_job(report_success.name)
    report_success(duplicate.pk)
    duplicate.refresh_from_db()
    assert (handler_calls, duplicate.state) == ([], "queued")


@pytest.mark.parametrize("state", ["queued", "running"])
def test_job_with_expired_lease_is_republished(state, published_jobs):
    job = enqueue_job(report_success.name)
    requeue_lost_jobs()
    assert published_jobs == [job]
    expire_lease(job, state=state, attempts=1)
    requeue_lost_jobs()
    report_success(job.pk)
    assert (published_jobs, handler_calls) == ([job, job], [1])


def test_abandoned_job_fails_after_max_attempts():
    job = enqueue_job(report_success.name)
    expire_lease(job, state="running", attempts=queue.MAX_ATTEMPTS)
    requeue_lost_jobs()
    job.refresh_from_db()
    assert job.state == "failed"


@pytest.mark.parametrize("state", ["queued", "running"])
def test_job_with_unknown_task_name_fails(state, published_jobs):
    job = enqueue_job("tests.removed_task")
    expire_lease(job, state=state)
    requeue_lost_jobs()
    job.refresh_from_db()
    assert (job.state, job.note) == ("failed", "This release has no task named tests.removed_task.")
    assert job.finished_at is not None
    assert published_jobs == [job]


def test_job_is_requeued_when_worker_lock_is_released_and_precedes_duplicate(published_jobs):
    job = enqueue_job(report_success.name)
    with hold_lock_in_other_session(queue.get_worker_lock(job.pk)):
        worker._claim_job(job.pk)
        duplicate = enqueue_job(report_success.name)
        requeue_lost_jobs()
        report_success(job.pk)
        assert (published_jobs, handler_calls) == ([job, duplicate], [])
    requeue_lost_jobs()
    report_success(job.pk)
    assert (published_jobs, handler_calls) == ([job, duplicate, job, duplicate], [1])


def test_transient_database_error_is_retried_until_max_attempts():
    job = enqueue_job(raise_deadlock.name)
    for _ in range(queue.MAX_ATTEMPTS + 1):
        raise_deadlock(job.pk)
        requeue_lost_jobs()
    job.refresh_from_db()
    assert (len(handler_calls), job.state, job.note) == (3, "failed", "deadlock detected")


@pytest.mark.parametrize(
    ("state", "hours_ago", "is_due"),
    [("done", 23, False), ("done", 25, True), ("failed", 0, False), ("failed", 2, True)],
)
def test_periodic_job_is_due_according_to_previous_job(state, hours_ago, is_due, published_jobs):
    timestamp = timezone.now() - timedelta(hours=hours_ago)
    timestamps = dict.fromkeys(["created_at", "lease_ends_at", "finished_at"], timestamp)
    Job.objects.create(task=report_success.name, state=state, **timestamps)
    enqueue_job_if_due(report_success.name, timedelta(days=1))
    assert bool(published_jobs) == is_due


def test_superseded_attempt_does_not_finish_job():
    job = enqueue_job(fail_after_takeover.name)
    fail_after_takeover(job.pk)
    job.refresh_from_db()
    assert job.state == "running"


def test_scheduled_and_routed_task_names_are_registered():
    autodiscover_modules("tasks")
    scheduled_names = {entry["task"] for entry in settings.CELERY_BEAT_SCHEDULE.values()}
    assert (scheduled_names | set(settings.CELERY_TASK_ROUTES)) - set(current_app.tasks) == set()
