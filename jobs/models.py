import re

from django.db import models
from django.utils import timezone


class Job(models.Model):
    """One execution of the Celery task named `task`, with `arguments`."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    UNFINISHED_STATES = (State.QUEUED, State.RUNNING)

    task = models.CharField(max_length=200)
    arguments = models.JSONField(default=list, blank=True)
    owner_key = models.CharField(
        max_length=50, blank=True, help_text="Jobs that share one run one at a time, in order."
    )
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    note = models.TextField(blank=True, help_text="Its progress, its result, or why it failed.")
    attempts = models.PositiveSmallIntegerField(default=0)
    lease_ends_at = models.DateTimeField(help_text="Unfinished after this, it counts as lost.")
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(
                fields=["task", "arguments", "state"],
                condition=models.Q(state__in=["queued", "running"]),
                name="one_queued_and_one_running_job_per_task",
            ),
            models.UniqueConstraint(
                fields=["owner_key"],
                condition=models.Q(state="running") & ~models.Q(owner_key=""),
                name="one_running_job_per_owner",
            ),
        ]

    def __str__(self) -> str:
        return self.task.rpartition(".")[2].replace("_", " ").capitalize()

    @property
    def percentage(self) -> str:
        """The number at the end of a progress note, or ""."""
        match = re.search(r"(\d+)%$", self.note)
        return match[1] if match else ""

    def filter_current_attempt(self) -> models.QuerySet[Job]:
        """Return a queryset that matches this job only while this attempt is running.

        A worker that was presumed lost thus cannot overwrite the attempt that replaced its own.
        """
        return Job.objects.filter(pk=self.pk, state=Job.State.RUNNING, attempts=self.attempts)
