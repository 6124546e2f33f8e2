"""The state of each outside source of films. `catalog.sources` defines the sources themselves."""

from typing import Any

from django.db import models
from django.utils import timezone


class SourceStateQuerySet(models.QuerySet["SourceState"]):
    def filter_due(self) -> SourceStateQuerySet:
        return self.filter(is_enabled=True, next_update_at__lte=timezone.now())


class SourceState(models.Model):
    """What an admin chose for the source `name`, and the result of its updates.

    The row exists from the source's first use until its removal.
    """

    name = models.CharField(max_length=30, primary_key=True)
    is_enabled = models.BooleanField(default=False, help_text="Whether it updates on a schedule.")
    options = models.JSONField(default=dict, help_text="Those that differ from the defaults.")
    checkpoint = models.JSONField(default=dict, help_text="Where its next update resumes.")
    last_success_at = models.DateTimeField(null=True)
    last_summary = models.TextField(blank=True)
    last_error = models.TextField(blank=True, help_text="Cleared by the next successful update.")
    failure_count = models.PositiveIntegerField(default=0, help_text="Since the last success.")
    next_update_at = models.DateTimeField(null=True)

    objects = SourceStateQuerySet.as_manager()

    class Meta:
        verbose_name = "film source"
        default_permissions = ()

    def __str__(self) -> str:
        return self.name

    def save_checkpoint(self, **values: Any) -> None:
        """Merge `values` into `checkpoint` and save only it, since an admin may edit the rest."""
        self.checkpoint |= values
        SourceState.objects.filter(pk=self.pk).update(checkpoint=self.checkpoint)


class OperatorContact(models.Model):
    """The e-mail address or URL that an admin entered for outside services. It has one row."""

    address = models.CharField(max_length=200)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.address
