"""The encoder's files on this machine. The supervisor imports this, so it must not load NumPy."""

import hashlib
import os
import shutil
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from django.conf import settings
from django.core.files.storage import storages

from database.locks import AdvisoryLock
from jobs.progress import ProgressTracker
from recommender.models import EmbeddingState

HUB_MODEL_ID = "Xenova/all-MiniLM-L6-v2"
TOKENIZER_FILE = "tokenizer.json"
MODEL_FILE = "onnx/model_quantized.onnx"
FILE_NAMES = (TOKENIZER_FILE, MODEL_FILE)
# Held by the one process of the site that may download the files or write embeddings.
EMBEDDING_LOCK = AdvisoryLock("embedding summaries")
_STORAGE_PREFIX = "encoder"  # in the "models" storage


class EncoderError(Exception):
    """The encoder cannot be downloaded or loaded. The message is one line, for an admin."""


def get_encoder_directory() -> Path:
    return settings.ENCODER_DIRECTORY or settings.ENCODER_CACHE


def get_hub_host() -> str:
    """Return the host that a download contacts, or "" if the operator supplies the files."""
    return "" if settings.ENCODER_DIRECTORY else urlsplit(settings.HUB_URL).hostname or ""


def get_modification_times(directory: Path) -> tuple[int, ...]:
    """Return the mtime of each of `FILE_NAMES` in `directory`; an empty tuple if one is missing."""
    try:
        return tuple((directory / name).stat().st_mtime_ns for name in FILE_NAMES)
    except OSError:
        return ()


def compute_digest(directory: Path) -> str:
    """Return the SHA-256 that identifies the encoder in `directory`."""
    digest = hashlib.sha256()
    for name in FILE_NAMES:
        with (directory / name).open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def fetch_encoder_files(progress: ProgressTracker) -> Path:
    """Return the encoder's directory, after downloading the files that it lacks."""
    if settings.ENCODER_DIRECTORY:
        return settings.ENCODER_DIRECTORY
    _copy_from_storage()
    missing_names = [name for name in FILE_NAMES if not (settings.ENCODER_CACHE / name).exists()]
    for name in progress("Downloading the model", missing_names):
        _download_file(name)
    return settings.ENCODER_CACHE


def share_encoder_files(digest: str) -> None:
    """Copy the encoder `digest` to the object store, if there is one, for the other machines."""
    if not settings.S3_OPTIONS:
        return
    for name in FILE_NAMES:
        if not storages["models"].exists(storage_name := _build_storage_name(digest, name)):
            with (get_encoder_directory() / name).open("rb") as file:
                storages["models"].save(storage_name, file)


def delete_shared_files(digest: str) -> None:
    if settings.S3_OPTIONS and digest:
        for name in FILE_NAMES:
            storages["models"].delete(_build_storage_name(digest, name))


def delete_local_files() -> None:
    """Delete the downloaded files. A directory that the operator supplies is never changed."""
    shutil.rmtree(settings.ENCODER_CACHE, ignore_errors=True)


def sync_local_files() -> None:
    """Copy the site's encoder from the object store, or delete the copy if embeddings are off."""
    if EmbeddingState.objects.exists():
        _copy_from_storage()
    elif settings.ENCODER_CACHE.exists() and not EMBEDDING_LOCK.is_locked():
        delete_local_files()


def _copy_from_storage() -> None:
    if settings.ENCODER_DIRECTORY or not settings.S3_OPTIONS:
        return
    directory, digest = settings.ENCODER_CACHE, EmbeddingState.get_encoder_digest()
    if not digest or (get_modification_times(directory) and compute_digest(directory) == digest):
        return
    for name in FILE_NAMES:
        if not storages["models"].exists(storage_name := _build_storage_name(digest, name)):
            return
        partial_path = (directory / name).with_suffix(f".{os.getpid()}.part")
        partial_path.parent.mkdir(parents=True, exist_ok=True)
        with storages["models"].open(storage_name) as source, partial_path.open("wb") as target:
            shutil.copyfileobj(source, target)
        partial_path.replace(directory / name)


def _build_storage_name(digest: str, file_name: str) -> str:
    return f"{_STORAGE_PREFIX}/{digest}/{file_name}"


def _download_file(name: str) -> None:
    # The client reads these on import. Xet is a second transfer protocol, with its own cache.
    os.environ.update(
        HF_HUB_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_XET="1", HF_HUB_DISABLE_PROGRESS_BARS="1"
    )
    import huggingface_hub as hub
    from huggingface_hub.constants import HF_HUB_ETAG_TIMEOUT
    from huggingface_hub.errors import HfHubHTTPError

    try:
        # Fails at once without a network, where the download would retry for half a minute.
        with suppress(HfHubHTTPError):
            url = hub.hf_hub_url(HUB_MODEL_ID, name, endpoint=settings.HUB_URL)
            hub.get_hf_file_metadata(url, token=False, timeout=HF_HUB_ETAG_TIMEOUT)
        hub.hf_hub_download(
            HUB_MODEL_ID,
            name,
            local_dir=settings.ENCODER_CACHE,
            cache_dir=settings.ENCODER_CACHE,
            endpoint=settings.HUB_URL,
            token=False,
        )
    except Exception as error:  # the client raises its own, its transport's and OS errors
        reason = str(error.__cause__ or error).partition("\n")[0].rstrip(".")
        raise EncoderError(
            f"{HUB_MODEL_ID} could not be downloaded from {get_hub_host()}: {reason}."
        ) from error
