"""The state of background jobs and models."""

from typing import Any

from django.http import HttpRequest
from django.utils.functional import SimpleLazyObject

from accounts.models import Dataset
from catalog.sources.updates.forms import DefaultSourcesForm
from catalog.sources.updates.status import list_source_statuses
from jobs.models import Job
from recommender.embeddings.switch import get_embedding_status
from recommender.models import ModelVersion


def build_overview_context(request: HttpRequest) -> dict[str, Any]:
    """Return the state of jobs and models, for the admin's index and a new site's home page.

    It is empty unless `request` is from an admin: job notes hold training details and paths.
    """
    if not request.user.has_perm("jobs.view_job"):
        return {}
    return {
        "default_sources_form": DefaultSourcesForm(),
        "embeddings": SimpleLazyObject(get_embedding_status),  # only that form reads it
        "job": get_oldest_unfinished_job(),
        "last_job": Job.objects.first(),
        "live_version": ModelVersion.objects.filter_usable().first(),
        "has_starter": has_starter_dataset(),
    }


def build_sources_context() -> dict[str, Any]:
    """Return the variables of admin/sources/summary.html."""
    statuses = [status for status in list_source_statuses() if status.state.is_enabled]
    return {
        "enabled_sources": [status.source for status in statuses],
        "stopped_sources": [status.source for status in statuses if status.label == "Stopped"],
    }


def has_starter_dataset() -> bool:
    return Dataset.objects.filter(name="starter").exists()


def get_oldest_unfinished_job() -> Job | None:
    return Job.objects.filter(state__in=Job.UNFINISHED_STATES).last()
