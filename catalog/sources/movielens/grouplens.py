"""Downloads a MovieLens dataset from GroupLens, only when an operator names one."""

from pathlib import Path

from django.conf import settings

from catalog.sources import downloads
from catalog.sources.http_client import ExternalService
from jobs.progress import ProgressTracker

DATASET_NAMES = (
    *("ml-100k", "ml-1m", "ml-10m", "ml-20m", "ml-25m", "ml-32m"),
    *("ml-latest-small", "ml-latest"),
)
MAX_ZIP_BYTES = 1_000_000_000
GROUPLENS = ExternalService(
    "GroupLens", "Check MATINEE_MOVIELENS_URL.", url_setting="MATINEE_MOVIELENS_URL"
)


def download_dataset(zip_path: Path, progress: ProgressTracker, known_version: str = "") -> str:
    """Download the file that is named like `zip_path`, as `downloads.download_file` does."""
    return downloads.download_file(
        GROUPLENS,
        f"{settings.MOVIELENS_URL.rstrip('/')}/{zip_path.name}",
        zip_path,
        max_bytes=MAX_ZIP_BYTES,
        progress=progress,
        known_version=known_version,
    )
