"""The interface of an outside source of films. `updates.registry` lists the implementations."""

from abc import ABC, abstractmethod
from datetime import timedelta
from pathlib import Path
from typing import Any

from django import forms
from django.conf import settings

from catalog.models import SourceState
from jobs.progress import ProgressTracker

# Jobs with this owner run one at a time and in order, so each source sees the films of the last.
JOB_OWNER_KEY = "film sources"


class Source(ABC):
    """A connector. Web processes import its module, so import large libraries in its methods."""

    name: str  # stored in rows and typed in commands
    title: str
    description: str  # what it brings, in a sentence or two
    terms: str  # in a sentence or two
    terms_url: str
    refresh_interval: timedelta | None = timedelta(days=1)  # None: only when an admin asks
    # Each field's `initial` is its default, and its cleaned value must be JSON-serializable.
    options_form_class: type[forms.Form] = forms.Form
    is_default = False  # whether "Get today's films" enables it
    requires_contact = False  # whether its service refuses requests without contact details

    @abstractmethod
    def update_films(self, state: SourceState, progress: ProgressTracker) -> str:
        """Bring the catalogue up to date, and return a one-line summary.

        The process may be killed at any point, so this must be idempotent, and should resume from
        `state.checkpoint`. Raise `ServiceError` with a message for the admin.
        """

    @abstractmethod
    def remove_data(self) -> None:
        """Withdraw what this source brought. The caller deletes its state and its downloads."""

    def get_configuration_error(self) -> str:
        """Return what the operator must configure before an update can run, or ""."""
        return ""

    def get_options(self, state: SourceState) -> dict[str, Any]:
        """Return the value of every field of `options_form_class`."""
        fields = self.options_form_class.base_fields
        return {name: state.options.get(name, field.initial) for name, field in fields.items()}

    @property
    def download_directory(self) -> Path:
        return get_download_directory(self.name)


def get_download_directory(source_name: str) -> Path:
    """Return where a source keeps files. Backups omit it, and each machine has its own."""
    return Path(settings.HOME) / "downloads" / source_name
