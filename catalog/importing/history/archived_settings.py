"""The member settings in a library archive, which an import restores and its undo reverts."""

from typing import Any, Protocol, TypedDict

from django.conf import settings
from django.utils.module_loading import import_string

from accounts.models import Rater
from catalog.models import HistoryImport
from catalog.models.imports import ImportState

type SettingValues = dict[str, Any]  # JSON values by setting name


class SettingChange(TypedDict):
    """Stored in `HistoryImport.setting_changes`. `after` equals `before` if it is not restored."""

    name: str
    before: Any
    after: Any
    description: str


class SettingsBackend(Protocol):
    """Access to the settings, most of which belong to an app that the catalogue cannot import."""

    def get_values(self, rater: Rater) -> SettingValues: ...

    def plan_changes(self, rater: Rater, archived: SettingValues) -> list[SettingChange]:
        """Return the changes that restore the valid values of `archived`."""

    def apply_changes(self, rater: Rater, changes: list[SettingChange]) -> None:
        """Make each of `changes`, unless the setting no longer has its `before` value."""


def get_backend() -> SettingsBackend:
    backend: SettingsBackend = import_string(settings.MEMBER_SETTINGS_BACKEND)()
    return backend


def plan_changes(rater: Rater, archived: SettingValues) -> list[SettingChange]:
    """Return the changes for `archived`, omitting values that an earlier import has restored."""
    if not archived:
        return []
    earlier_imports = rater.imports.filter(state=ImportState.DONE).exclude(archived_settings={})
    for earlier in earlier_imports.values_list("archived_settings", flat=True):
        archived = {name: value for name, value in archived.items() if earlier.get(name) != value}
    return get_backend().plan_changes(rater, archived)


def restore_settings(run: HistoryImport) -> None:
    """Plan the changes again, as settings may have changed since the preview, and make them."""
    run.setting_changes = plan_changes(run.rater, run.archived_settings)
    if run.setting_changes:
        get_backend().apply_changes(run.rater, run.setting_changes)


def revert_settings(run: HistoryImport) -> None:
    """Revert `run.setting_changes`. A setting that the member has changed since stays."""
    if run.setting_changes:
        inverse_changes = [
            change | {"before": change["after"], "after": change["before"]}
            for change in run.setting_changes
        ]
        get_backend().apply_changes(run.rater, inverse_changes)
