"""The incremental job that keeps each film's stored vector up to date."""

import hashlib
from collections.abc import Iterator
from itertools import batched
from typing import NamedTuple

from django.db import transaction

from catalog.models import Film
from jobs.progress import ProgressTracker
from recommender.embeddings import encoder_files
from recommender.embeddings.encoder import TextEncoder
from recommender.embeddings.encoder_files import EMBEDDING_LOCK, EncoderError
from recommender.engine.search.story_text import extract_story_text
from recommender.models import EmbeddingState, FilmEmbedding, ModelVersion
from recommender.training.film_loader import annotate_label_names
from recommender.training.fingerprint import compute_catalog_fingerprint, compute_data_fingerprint
from recommender.training.pipeline import train_model

FILMS_PER_TRANSACTION = 256
SWITCHED_OFF_SUMMARY = "Embeddings are switched off."


class FilmText(NamedTuple):
    film_id: int
    text: str
    digest: str


def update_embeddings(progress: ProgressTracker, *, enable: bool = False) -> str:
    """Embed the films whose text is new or has changed, and return a summary.

    With `enable`, switch embeddings on once the encoder has loaded. Raise `EncoderError` if it
    cannot be downloaded or loaded. An interrupted call loses one transaction at most.
    """
    with EMBEDDING_LOCK.hold_exclusive():
        if not enable and not EmbeddingState.objects.exists():
            return SWITCHED_OFF_SUMMARY
        encoder = _fetch_encoder(progress)
        if enable:
            EmbeddingState.objects.get_or_create(pk=1)
        _adopt_encoder(encoder.digest)
        # Computed before the texts are read, so that a concurrent change triggers another job.
        catalog_fingerprint = compute_catalog_fingerprint()
        film_texts = list(_iter_pending_texts())
        chunks = list(batched(film_texts, FILMS_PER_TRANSACTION, strict=False))
        for chunk in progress("Embedding summaries", chunks):
            if not _store_embeddings(chunk, encoder):
                return SWITCHED_OFF_SUMMARY
        EmbeddingState.objects.update(catalog_fingerprint=catalog_fingerprint)
    return f"Films embedded: {len(film_texts):,}."


def ensure_embeddings(progress: ProgressTracker) -> None:
    """Switch embeddings on, embed what is missing, and publish a model that has the vectors.

    This does only the steps that are needed, and respects an admin's rollback. Raise
    `EncoderError` or `ModelRejectedError` if one fails.
    """
    has_files = encoder_files.get_modification_times(encoder_files.get_encoder_directory())
    state = EmbeddingState.objects.first()
    if not (has_files and state and state.is_complete_for(compute_catalog_fingerprint())):
        update_embeddings(progress, enable=True)
    latest = ModelVersion.objects.order_by("id").last()
    if ModelVersion.objects.filter(pinned_at__isnull=False).exists() or (
        latest
        and latest.is_loadable
        and latest.data_fingerprint["catalog"] == compute_data_fingerprint()["catalog"]
    ):
        return
    train_model(progress)


def _fetch_encoder(progress: ProgressTracker) -> TextEncoder:
    directory = encoder_files.fetch_encoder_files(progress)
    try:
        return TextEncoder(directory)
    except EncoderError:
        encoder_files.delete_local_files()  # so that the next attempt downloads them again
        raise


@transaction.atomic
def _adopt_encoder(digest: str) -> None:
    """Make `digest` the site's encoder. The vectors of another one are not comparable."""
    if state := EmbeddingState.objects.select_for_update().first():
        encoder_files.share_encoder_files(digest)
        if state.encoder_digest != digest:
            FilmEmbedding.objects.all().delete()
            encoder_files.delete_shared_files(state.encoder_digest)
            EmbeddingState.objects.update(encoder_digest=digest, catalog_fingerprint=[])


def _iter_pending_texts() -> Iterator[FilmText]:
    """Yield the texts that have no stored vector, the best-known film first."""
    films = annotate_label_names(Film.objects.order_by("-popularity", "id"))
    columns = "id", "title", "summary", "genre_labels", "tag_labels", "embedding__text_digest"
    for film_id, title, summary, genres, tags, stored_digest in films.values_list(*columns):
        text = extract_story_text(title, summary, genres, tags)
        digest = hashlib.blake2b(text.encode(), digest_size=16).hexdigest()
        if digest != stored_digest:
            yield FilmText(film_id, text, digest)


def _store_embeddings(film_texts: tuple[FilmText, ...], encoder: TextEncoder) -> bool:
    """Embed and store `film_texts`. Return False if embeddings have been switched off."""
    vectors = encoder.embed_texts([film_text.text for film_text in film_texts])
    rows = {
        film_id: FilmEmbedding(film_id=film_id, text_digest=digest, vector=vector.tobytes())
        for (film_id, _, digest), vector in zip(
            film_texts, vectors.astype(FilmEmbedding.VECTOR_DTYPE), strict=True
        )
    }
    with transaction.atomic():
        if not EmbeddingState.objects.select_for_update().filter(encoder_digest=encoder.digest):
            return False
        FilmEmbedding.objects.bulk_create(
            [rows[pk] for pk in Film.objects.filter(pk__in=rows).values_list("id", flat=True)],
            update_conflicts=True,
            unique_fields=["film"],
            update_fields=["text_digest", "vector", "updated_at"],
        )
    return True
