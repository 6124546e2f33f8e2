"""Background tasks. Each imports its implementation lazily, to save memory in an idle worker."""

from celery import shared_task

from catalog import task_names
from catalog.models import SourceState
from jobs.progress import ProgressTracker
from jobs.worker import register_job


@register_job(task_names.IMPORT_CATALOG)
def import_catalog(progress: ProgressTracker, import_id: int) -> str:
    from catalog.importing.films import catalog_import

    return catalog_import.run_catalog_import_step(import_id, progress)


@register_job(task_names.IMPORT_HISTORY)
def import_history(progress: ProgressTracker, import_id: int) -> str:
    from catalog.importing.history import history_import

    return history_import.run_history_import_step(import_id, progress)


@register_job(task_names.IMPORT_SMALL_HISTORY)
def import_small_history(progress: ProgressTracker, import_id: int) -> str:
    """The same as `import_history`, in a task group that large imports cannot occupy."""
    from catalog.importing.history import history_import

    return history_import.run_history_import_step(import_id, progress)


@register_job(task_names.MATCH_PENDING_ENTRIES)
def match_pending_entries(progress: ProgressTracker) -> str:
    from catalog.importing.history import pending_entries

    matched_count = pending_entries.resolve_pending_entries()
    return f"Imported entries that found their film: {matched_count:,}."


@register_job(task_names.UPDATE_SOURCE)
def update_source(progress: ProgressTracker, name: str) -> str:
    from catalog.sources.updates import registry, runner

    source = registry.get_source(name)
    if not SourceState.objects.filter(name=name, is_enabled=True).exists():
        return f"{source.title} is switched off."
    # One step, so that the job names its source until that reports its own progress.
    for _ in progress(f"Updating from {source.title}", [source]):
        summary = runner.update_source(source, progress)
    return f"{source.title}: {summary}"


@register_job(task_names.REMOVE_SOURCE)
def remove_source(progress: ProgressTracker, name: str) -> str:
    from catalog.sources.updates import registry, runner

    return runner.remove_source(registry.get_source(name))


@shared_task(name="catalog.schedule_source_updates")
def schedule_source_updates() -> None:
    if SourceState.objects.filter_due().exists():  # usually none, which spares the import
        from catalog.sources.updates import runner

        runner.enqueue_due_updates()


@shared_task(name="catalog.expire_posters")
def expire_posters() -> None:
    """Delete TMDB's expired data, and the fetched images that no film uses."""
    from catalog.sources.lookups.images import delete_unused_images
    from catalog.sources.tmdb.source import TmdbSource

    TmdbSource().delete_expired_data()
    delete_unused_images()
