"""Background jobs. They import the engine lazily, to keep an idle worker's memory low."""

import json
from datetime import timedelta

from celery import shared_task
from django.utils import timezone

from accounts.models import Rater
from jobs.models import Job
from jobs.progress import ProgressTracker
from jobs.queue import enqueue_job
from jobs.worker import register_job
from recommender import task_names
from recommender.embeddings.switch import enqueue_embedding_if_due
from recommender.training.schedule import is_training_due

FAILURE_BACKOFF = timedelta(minutes=15)


@register_job(task_names.RETRAIN_MODEL)
def retrain_model(progress: ProgressTracker) -> str:
    from recommender.training.pipeline import train_model

    # The job may have waited in the queue, or be a repeated attempt, since before a rollback.
    running_jobs = Job.objects.filter(task=task_names.RETRAIN_MODEL, state=Job.State.RUNNING)
    requested_at = running_jobs.values_list("created_at", flat=True).first()
    return train_model(progress, requested_at=requested_at)


@shared_task(name="recommender.retrain_if_due")
def retrain_if_due() -> None:
    enqueue_embedding_if_due()  # here, because a periodic task of its own would cost a process
    recent_failures = Job.objects.filter(
        task=task_names.RETRAIN_MODEL,
        state=Job.State.FAILED,
        finished_at__gt=timezone.now() - FAILURE_BACKOFF,
    )
    if not recent_failures.exists() and is_training_due():
        enqueue_job(task_names.RETRAIN_MODEL)


@register_job(task_names.EMBED_SUMMARIES)
def embed_summaries(progress: ProgressTracker) -> str:
    from recommender.embeddings.film_embeddings import update_embeddings

    return update_embeddings(progress)


@register_job(task_names.COMPARE_METHODS)
def compare_methods(progress: ProgressTracker, form_data_json: str) -> str:
    """Run the evaluation described by `form_data_json`, the cleaned data of `EvaluationForm`."""
    from recommender.lab.evaluations import run_evaluation

    run_evaluation(progress, **json.loads(form_data_json))
    return "Compared the methods."


@register_job(task_names.PREVIEW_METHOD)
def preview_method(progress: ProgressTracker, rater_id: int, spec_text: str) -> str:
    from recommender.engine.ensemble.spec import EnsembleSpec
    from recommender.lab.previews import create_preview

    rater = Rater.objects.get(pk=rater_id)
    create_preview(rater, EnsembleSpec.parse_trainable(spec_text), progress)
    return f"Made a preview of {spec_text}."
