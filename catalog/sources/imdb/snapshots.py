"""Keeps a snapshot of IMDb on this machine: a directory with the extracts of one day's files.

A new snapshot is built beside the current one, file by file, so an interrupted update resumes at
the first missing extract. Each download is deleted once it has been read.
"""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

import pyarrow.compute as pc
from django.conf import settings

from catalog.sources import downloads
from catalog.sources.base import get_download_directory
from catalog.sources.http_client import ExternalService, ServiceError
from catalog.sources.imdb import title_index, titles
from catalog.sources.imdb.extracts import BASICS, FILES, RATINGS, ImdbFile
from jobs.progress import ProgressTracker

SERVICE = ExternalService("IMDb", "Check MATINEE_IMDB_URL.")
MAX_FILE_BYTES = 4_000_000_000  # the largest, title.principals, has under 1 GB
FORMAT_VERSION = 1  # of the extracts and the index; a snapshot of another format is replaced


def refresh_snapshot(progress: ProgressTracker) -> Path:
    """Bring the snapshot up to date, and return its directory.

    IMDb renews all of its files together, and votes change daily. So the version of title.ratings
    stands for the whole snapshot, and an unchanged source costs one conditional request.
    """
    root_directory = get_download_directory(titles.SOURCE_NAME)
    current_directory, next_directory = root_directory / "current", root_directory / "next"
    known_version = read_version(next_directory if next_directory.exists() else current_directory)
    version = _download_file(RATINGS, progress, known_version)
    if version != known_version:
        shutil.rmtree(next_directory, ignore_errors=True)
        next_directory.mkdir()
        _extract_download(RATINGS, next_directory, progress)
        _write_version(next_directory, version)

    if next_directory.exists():
        for file in FILES:
            if not file.get_extract_path(next_directory).exists():
                _fetch_extract(file, next_directory, progress)
        title_index.write_index(_read_searchable_titles(next_directory, progress))
        shutil.rmtree(current_directory, ignore_errors=True)
        next_directory.rename(current_directory)
    for leftover_path in root_directory.glob("*.tsv.gz*"):
        leftover_path.unlink()
    return current_directory


def read_version(directory: Path) -> str:
    """Return the version of the snapshot in `directory`, or "" if it cannot be reused."""
    try:
        format_version, url, version = json.loads((directory / "version.json").read_text())
    except FileNotFoundError, ValueError:
        return ""
    return version if (format_version, url) == (FORMAT_VERSION, settings.IMDB_URL) else ""


def _write_version(directory: Path, version: str) -> None:
    (directory / "version.json").write_text(
        json.dumps([FORMAT_VERSION, settings.IMDB_URL, version])
    )


def _fetch_extract(file: ImdbFile, directory: Path, progress: ProgressTracker) -> None:
    try:
        _download_file(file, progress)
    except downloads.MissingFileError:
        if not file.is_optional:
            raise
        file.write_extract(None, directory, progress)
    else:
        _extract_download(file, directory, progress)


def _download_file(file: ImdbFile, progress: ProgressTracker, known_version: str = "") -> str:
    path = _get_download_path(file)
    return downloads.download_file(
        SERVICE,
        f"{settings.IMDB_URL}/{path.name}",
        path,
        max_bytes=MAX_FILE_BYTES,
        progress=progress,
        known_version=known_version,
    )


def _extract_download(file: ImdbFile, directory: Path, progress: ProgressTracker) -> None:
    path = _get_download_path(file)
    try:
        file.write_extract(path, directory, progress)
    except ServiceError:
        path.unlink()  # otherwise a 304 would confirm the damaged copy
        raise
    path.unlink()


def _get_download_path(file: ImdbFile) -> Path:
    return get_download_directory(titles.SOURCE_NAME) / f"{file.name}.tsv.gz"


def _read_searchable_titles(
    directory: Path, progress: ProgressTracker
) -> Iterator[titles.TitleRow]:
    """Yield the films that have votes, and the feature films that are too new to have any."""
    is_new_feature = (pc.field("type") == "movie") & (
        pc.field("year") >= titles.get_first_recent_year()
    )
    is_rated_film = pc.field("type").isin(titles.FILM_TYPES) & pc.field("votes").is_valid()
    blocks = [
        block.filter(is_rated_film | is_new_feature) for block in BASICS.read_extract(directory)
    ]
    for block in progress("Indexing titles", blocks):
        yield from block.to_pylist()
