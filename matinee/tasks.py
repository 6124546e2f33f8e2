"""Celery tasks. Handlers import heavy modules lazily, to keep the idle worker small."""

from datetime import timedelta

from celery import shared_task

from jobs.progress import ProgressTracker
from jobs.queue import enqueue_job, enqueue_job_if_due
from jobs.worker import register_job
from matinee import task_names
from matinee.operations import pruning
from matinee.operations.backups import automatic
from recommender.task_names import RETRAIN_MODEL
from recommender.training.retention import prune_model_versions


@register_job(task_names.LOAD_STARTER_CATALOGUE)
def load_starter_catalogue(progress: ProgressTracker) -> str:
    from catalog.importing.datasets import dataset_import

    summary = dataset_import.import_starter_dataset(progress)
    enqueue_job(RETRAIN_MODEL)
    return summary


@register_job(task_names.MERGE_FILMS)
def merge_films(progress: ProgressTracker, duplicate_id: int, kept_id: int) -> str:
    from matinee.services import film_merge

    return film_merge.merge_duplicate_film(duplicate_id, kept_id, progress)


@register_job(task_names.REFRESH_SITE_STATISTICS)
def refresh_site_statistics(progress: ProgressTracker) -> str:
    from matinee.admin import site_statistics

    site_statistics.refresh_site_statistics(progress)
    return "Counted the dashboard's figures."


@register_job(task_names.PRUNE_EXPIRED_DATA)
def prune_expired_data(progress: ProgressTracker) -> str:
    return pruning.prune_expired_data(progress)


@register_job(task_names.CREATE_DAILY_BACKUP)
def create_daily_backup(progress: ProgressTracker) -> str:
    return automatic.create_automatic_backup(automatic.BackupKind.DAILY, progress)


@shared_task(name="matinee.schedule_maintenance")
def schedule_maintenance() -> None:
    enqueue_job_if_due(task_names.PRUNE_EXPIRED_DATA, timedelta(days=1))
    enqueue_job_if_due(task_names.CREATE_DAILY_BACKUP, timedelta(days=1))
    prune_model_versions()  # not a job, so that a full queue cannot delay it
