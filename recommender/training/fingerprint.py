"""Cheap summaries of the training data, stored with each model version to detect changes.

They are read only from versions of the current format, so changing a key here requires
incrementing `MODEL_FORMAT_VERSION`.
"""

from typing import TypedDict

from django.db.models import Count, Max, QuerySet

from accounts.models import Dataset, Rater
from catalog.models import Film, Genre, LibraryChange
from recommender.models import FilmEmbedding, MethodChoice, ModelVersion


class DataFingerprint(TypedDict):
    """The value of `ModelVersion.data_fingerprint`."""

    catalog: list[str]
    datasets: list[str]
    method: str
    raters: str
    rater_count: int
    last_rater_id: int
    last_change_id: int


class FullTrainingBaseline(TypedDict):
    """The value of `ModelVersion.full_training_baseline`."""

    trained_at: float  # Unix time
    interaction_count: int
    rater_count: int
    last_rater_id: int
    last_change_id: int


def compute_catalog_fingerprint() -> list[str]:
    return [_fingerprint_table(Film.objects.all()), *Genre.objects.values_list("name", flat=True)]


def compute_data_fingerprint() -> DataFingerprint:
    raters = Rater.objects.aggregate(count=Count("*"), last_id=Max("id", default=0))
    return DataFingerprint(
        catalog=[*compute_catalog_fingerprint(), _fingerprint_table(FilmEmbedding.objects.all())],
        datasets=sorted(Dataset.objects.values_list("fingerprint", flat=True)),
        method=MethodChoice.get_current_method(),
        raters=_fingerprint_table(Rater.objects.all()),
        rater_count=raters["count"],
        last_rater_id=raters["last_id"],
        last_change_id=LibraryChange.objects.aggregate(last_id=Max("id", default=0))["last_id"],
    )


def has_deleted_raters(version: ModelVersion) -> bool:
    """Return whether a rater who existed when `version` was trained may have been deleted."""
    if not version.has_current_format:
        return True  # its fingerprint is unreadable
    return has_rater_count_changed(version.data_fingerprint)


def has_rater_count_changed(summary: DataFingerprint | FullTrainingBaseline) -> bool:
    """Return whether the raters that `summary` counted are no longer exactly those that exist."""
    return Rater.objects.filter(id__lte=summary["last_rater_id"]).count() != summary["rater_count"]


def count_library_changes(after_id: int) -> int:
    return LibraryChange.objects.filter(id__gt=after_id).count()


def _fingerprint_table(rows: QuerySet) -> str:
    """Return a string that changes when any of `rows` is inserted, updated or deleted."""
    totals = rows.aggregate(count=Count("*"), updated_at=Max("updated_at"))
    return f"{totals['count']} until {totals['updated_at']}"
