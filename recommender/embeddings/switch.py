"""The switch for embeddings, their status and their schedule. This must not load NumPy."""

from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction

from jobs.models import Job
from jobs.queue import cancel_job, enqueue_job, enqueue_job_if_due
from recommender.embeddings import encoder_files
from recommender.models import EmbeddingState, FilmEmbedding
from recommender.task_names import EMBED_SUMMARIES
from recommender.training.fingerprint import compute_catalog_fingerprint

# Each job reads every film's text, so jobs are spaced out while a source is writing films.
CHANGED_CATALOG_PERIOD = timedelta(minutes=2)
FAILURE_PERIOD = timedelta(hours=1)
# Covers the changes that the fingerprint misses, such as a renamed tag or replaced model files.
UNCHANGED_CATALOG_PERIOD = timedelta(days=1)
_LABELS_BY_JOB_STATE: dict[str, str] = {
    Job.State.QUEUED: "Waiting",
    Job.State.RUNNING: "Updating",
    Job.State.FAILED: "Stopped",
}


@dataclass(frozen=True)
class EmbeddingStatus:
    """What the admin's page shows."""

    is_enabled: bool
    job: Job | None  # the latest
    film_count: int  # with a vector
    hub_host: str

    @property
    def is_busy(self) -> bool:
        return self.job is not None and self.job.state in Job.UNFINISHED_STATES

    @property
    def label(self) -> str:
        if not self.is_enabled:
            return "Off"
        return _LABELS_BY_JOB_STATE.get(self.job.state, "On") if self.job else "On"


def get_embedding_status() -> EmbeddingStatus:
    is_enabled = EmbeddingState.objects.exists()
    return EmbeddingStatus(
        is_enabled=is_enabled,
        job=Job.objects.filter(task=EMBED_SUMMARIES).first() if is_enabled else None,
        film_count=FilmEmbedding.objects.count() if is_enabled else 0,
        hub_host=encoder_files.get_hub_host(),
    )


def enable_embeddings() -> EmbeddingState:
    """Switch embeddings on, and queue the job that downloads the encoder and embeds the films."""
    state, _ = EmbeddingState.objects.get_or_create(pk=1)
    if not get_embedding_status().is_busy:
        enqueue_job(EMBED_SUMMARIES)
    return state


def disable_embeddings() -> None:
    """Stop the job, and delete the vectors and the encoder. The next training omits them."""
    for job in Job.objects.filter(task=EMBED_SUMMARIES, state__in=Job.UNFINISHED_STATES):
        cancel_job(job, "Embeddings were switched off.")
    digest = EmbeddingState.get_encoder_digest()
    with transaction.atomic():
        EmbeddingState.objects.all().delete()  # first, since it waits for the job's transaction
        FilmEmbedding.objects.all().delete()
    encoder_files.delete_local_files()
    encoder_files.delete_shared_files(digest)


def enqueue_embedding_if_due() -> None:
    state = EmbeddingState.objects.first()
    if state is None:
        return
    last_job = Job.objects.filter(task=EMBED_SUMMARIES).first()
    if last_job and last_job.state in Job.UNFINISHED_STATES:
        return
    if last_job and last_job.state == Job.State.FAILED:
        period = FAILURE_PERIOD
    elif state.is_complete_for(compute_catalog_fingerprint()):
        period = UNCHANGED_CATALOG_PERIOD
    else:
        period = CHANGED_CATALOG_PERIOD
    enqueue_job_if_due(EMBED_SUMMARIES, period)
