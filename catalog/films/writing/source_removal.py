"""Withdraws the films and values that an outside source brought."""

from collections.abc import Iterable
from itertools import batched
from typing import Any

from django.db.models import BooleanField, Exists, OuterRef, Q, QuerySet
from django.db.models.expressions import RawSQL

from accounts.models import Rater
from catalog.films import records
from catalog.films.records import FilmRecord
from catalog.films.writing import provenance
from catalog.films.writing.source_writes import FILMS_PER_TRANSACTION, begin_film_transaction
from catalog.models import (
    CollectionEntry,
    DatasetFilm,
    Film,
    HistoryEntry,
    ListEntry,
    MatchAnswer,
    MergedFilm,
    Person,
    SupersededEntry,
)
from catalog.models.library import SHELF_MODELS

# A film is in use while a row of one of these models refers to it.
_FILM_REFERRERS: tuple[Any, ...] = (
    *SHELF_MODELS.values(),
    *(ListEntry, HistoryEntry, MatchAnswer, SupersededEntry),
    *(DatasetFilm, CollectionEntry, MergedFilm),
)
# A film that outlives its source must still be recognizable.
_IDENTITY_FIELDS = {"title", "year", "imdb_id"}


def retire_source_films(source: str, kept_film_ids: Iterable[int | None]) -> int:
    """Delete the films that only `source` listed, except `kept_film_ids`, and return their count.

    Call it after a complete refresh. A film that is in use, hidden or edited becomes permanent.
    """
    listed_films = Film.objects.filter(listed_by__contains=[source])
    retired_ids = set(listed_films.values_list("id", flat=True)).difference(kept_film_ids)
    deleted_count = 0
    for film_ids in batched(sorted(retired_ids), FILMS_PER_TRANSACTION, strict=False):
        with begin_film_transaction():
            films = Film.objects.filter(pk__in=film_ids)
            deleted_count += delete_unused_films(
                films.filter(listed_by=[source]).exclude(_build_owner_filter(provenance.ADMIN))
            )
            listings = records.read_stored_records(records.lock_films(film_ids), ["listed_by"])
            for listing in listings.values():
                listing["listed_by"] = [name for name in listing["listed_by"] if name != source]
            records.update_films(listings)
    _delete_uncredited_people()
    return deleted_count


def remove_source(source: str) -> int:
    """Withdraw every film and value of `source`, and return the number of films deleted."""
    owned_films = Film.objects.filter(_build_owner_filter(source))
    used_label_ids = {
        model: list(model.objects.filter(film__in=owned_films).values_list("id").distinct())
        for model in records.LABEL_MODELS.values()
    }
    deleted_count = retire_source_films(source, [])
    remaining_ids = owned_films.order_by("id").values_list("id", flat=True)
    for film_ids in batched(remaining_ids, FILMS_PER_TRANSACTION, strict=False):
        with begin_film_transaction():
            fields = [*records.COLUMN_FIELDS, *records.PROVENANCE_FIELDS]
            stored_records = records.read_stored_records(records.lock_films(film_ids), fields)
            records.update_films(
                {pk: _plan_withdrawal(source, stored) for pk, stored in stored_records.items()}
            )
    _delete_uncredited_people()
    with begin_film_transaction():
        for model, rows in used_label_ids.items():
            records.delete_unreferenced_rows(model.objects.filter(pk__in=[pk for (pk,) in rows]))
    return deleted_count


def delete_unused_films(films: QuerySet[Film]) -> int:
    """Delete those of `films` that are published and not in use, and return their count.

    Requires a transaction.
    """
    unused_films = films.filter(status=Film.Status.PUBLISHED)
    for model in _FILM_REFERRERS:
        unused_films = unused_films.filter(~Exists(model.objects.filter(film=OuterRef("pk"))))
    raters = Rater.objects.filter(**{"preferences__starting_films__len__gt": 0})
    picks = raters.values_list("preferences__starting_films", flat=True)
    # The lock waits for ratings that are being saved, and the second query then sees them.
    locked_ids = set(unused_films.order_by("id").select_for_update().values_list("id", flat=True))
    _, deleted_counts = unused_films.filter(pk__in=locked_ids.difference(*picks)).delete()
    return deleted_counts.get(Film._meta.label, 0)


def _build_owner_filter(source: str) -> Q:
    """Return the condition that `source` owns a field or another title of a film."""
    condition = """
        EXISTS (SELECT FROM jsonb_each_text(field_sources) WHERE value = %s)
        OR EXISTS (SELECT FROM jsonb_each_text(other_title_sources) WHERE value = %s)
    """
    return Q(RawSQL(condition, [source, source], BooleanField()))


def _plan_withdrawal(source: str, stored: FilmRecord) -> FilmRecord:
    """Return the changes that remove the values and the provenance of `source` from `stored`."""
    field_sources, title_sources = stored["field_sources"], stored["other_title_sources"]
    changes = {
        field: records.get_default_value(field)
        for field in records.RECORD_FIELDS
        if field_sources.get(field) == source and field not in _IDENTITY_FIELDS
    }
    if field_sources.get("other_titles") != provenance.ADMIN:
        changes["other_titles"] = [
            title for title in stored["other_titles"] if title_sources.get(title) != source
        ]
    for column in ("field_sources", "other_title_sources"):
        changes[column] = {key: owner for key, owner in stored[column].items() if owner != source}
    return changes


def _delete_uncredited_people() -> None:
    """Delete the people whom a source created, and who no longer have a credit."""
    people = Person.objects.exclude(source="").filter(credits=None).order_by()
    for person_ids in batched(people.values_list("id", flat=True), 5000, strict=False):
        with begin_film_transaction():
            people.filter(pk__in=person_ids).delete()
