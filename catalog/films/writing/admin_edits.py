"""An admin's or editor's writes, which every source must respect."""

from collections.abc import Iterable

from django.db.models import F, Func, JSONField, QuerySet, Value

from catalog.films import records
from catalog.films.records import FilmRecord
from catalog.films.writing import provenance
from catalog.models import Film


def create_films_as_admin(film_records: list[FilmRecord]) -> list[int]:
    """Create a film from each of `film_records`. Sources may fill its unset fields."""
    return records.create_films(
        [provenance.plan_admin_changes({}, _select_set_fields(record)) for record in film_records]
    )


def update_films_as_admin(changes: dict[int, FilmRecord]) -> None:
    """Overwrite the fields that `changes` gives for each film id. Requires a transaction."""
    films = records.lock_films(changes)
    stored_records = records.read_stored_records(films, ["other_titles", "field_sources"])
    records.update_films(
        {
            film_id: provenance.plan_admin_changes(stored, changes[film_id])
            for film_id, stored in stored_records.items()
        }
    )


def read_film_for_edit(film_id: int | None) -> FilmRecord:
    """Return the record that `protect_edited_fields` needs. For None, that of an empty film."""
    films = Film.objects.filter(pk=film_id or 0)
    stored_records = records.read_stored_records(films, [*records.RECORD_FIELDS, "poster"])
    return stored_records.get(film_id or 0) or records.build_empty_record() | {"poster": ""}


def protect_edited_fields(film_id: int, previous_record: FilmRecord) -> None:
    """Give the admin the fields of `film_id` that differ from `previous_record`."""
    changes = records.select_changed_fields(previous_record, read_film_for_edit(film_id))
    fields = provenance.list_protected_fields(previous_record, changes)
    protect_fields(Film.objects.filter(pk=film_id), fields)


def protect_fields(films: QuerySet[Film], fields: Iterable[str]) -> None:
    """Give the admin `fields` of `films`, so that no source replaces or refills them."""
    if owners := dict.fromkeys(fields, provenance.ADMIN):
        sources = Func(F("field_sources"), Value(owners, JSONField()), function="jsonb_concat")
        films.update(field_sources=sources)


def _select_set_fields(record: FilmRecord) -> FilmRecord:
    return {field: value for field, value in record.items() if not records.is_unset(field, value)}
