"""Fairness between owners, cancellation and timeouts."""

import threading

import pytest
from celery import current_app
from django.conf import settings
from django.contrib.admin.models import LogEntry
from django.urls import reverse
from django.utils.module_loading import autodiscover_modules

from accounts.models import Member
from jobs import worker
from jobs.models import Job
from jobs.queue import cancel_job, enqueue_job, requeue_lost_jobs
from jobs.worker import register_job

pytestmark = pytest.mark.django_db(transaction=True)
exit_requested = threading.Event()


@register_job("tests.return_argument")
def return_argument(progress, argument):
    return argument


@register_job("tests.wait_for_exit")
def wait_for_exit(progress, should_cancel):
    if should_cancel:
        cancel_job(Job.objects.get())
    assert exit_requested.wait(60)
    return "Completed."


@pytest.fixture(autouse=True)
def published_ids(monkeypatch):
    job_ids = []
    monkeypatch.setattr(current_app, "send_task", lambda name, args, **_: job_ids.extend(args))
    monkeypatch.setattr(worker, "HEARTBEAT_INTERVAL_SECONDS", 0.05)
    monkeypatch.setattr(worker, "exit_task_process", exit_requested.set)
    exit_requested.clear()
    return job_ids


def enqueue_owned_jobs(*names):
    """Queue a job for each of `names`, whose first letter is its owner."""
    return [enqueue_job(return_argument.name, name, owner_key=name[0]) for name in names]


def test_owners_are_served_round_robin(published_ids):
    enqueue_owned_jobs("a1", "a2", "a3", "b1", "b2", "c1")
    for job_id in published_ids:  # finishing a job appends its successor
        return_argument(job_id)
    notes = Job.objects.order_by("finished_at").values_list("note", flat=True)
    assert list(notes) == ["a1", "b1", "c1", "a2", "b2", "a3"]


def test_owner_has_one_running_job_and_cancelling_it_publishes_the_next(published_ids):
    first_job, second_job = enqueue_owned_jobs("a1", "a2")
    worker._claim_job(first_job.pk)
    assert worker._claim_job(second_job.pk) is None
    cancel_job(first_job)
    assert published_ids == [first_job.pk, second_job.pk]


@pytest.mark.parametrize(
    ("should_cancel", "timeout_minutes", "expected_note"),
    [(1, 60, "Cancelled."), (0, 0, "It exceeded its time limit of 0 minutes.")],
)
def test_cancelled_or_timed_out_job_exits_and_does_not_run_again(
    should_cancel, timeout_minutes, expected_note, settings, published_ids
):
    group = {"concurrency": 1, "timeout_minutes": timeout_minutes, "tasks": []}
    settings.TASK_GROUPS = {"default": group}
    job = enqueue_job(wait_for_exit.name, should_cancel)
    wait_for_exit(job.pk)
    requeue_lost_jobs()
    wait_for_exit(job.pk)
    job.refresh_from_db()
    assert exit_requested.is_set()
    assert (job.state, job.note, job.attempts) == ("failed", expected_note, 1)
    assert published_ids == [job.pk]


@pytest.mark.parametrize("is_admin", [True, False])
def test_only_an_admin_cancels_any_job(client, is_admin):
    client.force_login(Member.objects.create_user("staff", is_staff=True, is_superuser=is_admin))
    finished_job, queued_job = enqueue_owned_jobs("a1", "b1")
    return_argument(finished_job.pk)
    form_data = {"action": "cancel_jobs", "_selected_action": [finished_job.pk, queued_job.pk]}
    client.post(reverse("admin:jobs_job_changelist"), form_data)
    states = list(Job.objects.order_by("id").values_list("state", flat=True))
    assert states == ["done", "failed" if is_admin else "queued"]
    assert LogEntry.objects.count() == int(is_admin)


def test_grouped_task_names_are_registered():
    autodiscover_modules("tasks")
    task_names = {name for group in settings.TASK_GROUPS.values() for name in group["tasks"]}
    assert task_names - set(current_app.tasks) == set()
