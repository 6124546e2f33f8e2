"""What each source is doing, for the admin's page."""

from dataclasses import dataclass

from catalog import task_names
from catalog.models import SourceState
from catalog.sources.base import Source
from catalog.sources.updates import registry, runner
from jobs.models import Job


@dataclass(frozen=True)
class SourceStatus:
    source: Source
    state: SourceState  # unsaved if the source has never been used
    job: Job | None  # its oldest unfinished one
    is_locked: bool  # true without a `job` while a command updates it

    @property
    def is_in_use(self) -> bool:
        return not self.state._state.adding

    @property
    def is_busy(self) -> bool:
        return bool(self.job) or self.is_locked

    @property
    def label(self) -> str:
        if self.job and self.job.task == task_names.REMOVE_SOURCE:
            return "Removing"
        if self.is_busy:
            return "Waiting" if self.job and self.job.state == Job.State.QUEUED else "Updating"
        if not self.state.is_enabled:
            return "Off"
        return "Stopped" if self.state.last_error else "On"


def list_source_statuses() -> list[SourceStatus]:
    states = SourceState.objects.defer("checkpoint").in_bulk()
    return [
        SourceStatus(
            source,
            states.get(source.name) or SourceState(name=source.name),
            runner.filter_unfinished_jobs(source).last(),
            runner.get_source_lock(source).is_locked(),
        )
        for source in registry.SOURCES
    ]
