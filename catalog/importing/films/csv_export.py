"""Exports films as a CSV file that imports again without changes."""

from collections.abc import Iterator
from itertools import batched
from typing import IO

from django.db.models import Count, QuerySet

from catalog.films import records
from catalog.films.credits import CREDIT_ROLES, PersonReference
from catalog.importing.films.catalog_reader import RECORD_HEADINGS
from catalog.importing.tables import cells
from catalog.importing.tables.writer import format_csv_row
from catalog.models import Film, Person

BYTE_ORDER_MARK = "\ufeff"  # without it, Excel does not read the file as UTF-8


def write_catalog_csv(films: QuerySet[Film], file: IO[bytes]) -> str:
    """Write `films` to `file`, and return its name."""
    file.writelines(text.encode() for text in iter_catalog_csv(films))
    return "catalogue.csv"


def iter_catalog_csv(films: QuerySet[Film]) -> Iterator[str]:
    """Yield the header, and then the rows of `films` in batches."""
    yield BYTE_ORDER_MARK + format_csv_row(RECORD_HEADINGS)
    people_by_name = Person.objects.values("name").annotate(person_count=Count("id"))
    shared_names = {row["name"] for row in people_by_name.filter(person_count__gt=1)}
    film_ids = films.order_by("id").values_list("id", flat=True)
    for batch_ids in batched(film_ids, records.BATCH_SIZE, strict=False):
        batch = Film.objects.filter(pk__in=batch_ids).order_by("id")
        film_records = records.read_stored_records(batch, RECORD_HEADINGS).values()
        yield "".join(_format_record(record, shared_names) for record in film_records)


def _format_person(person: PersonReference, shared_names: set[str]) -> str:
    if person.has_external_id and person.name in shared_names:
        return f"{person.name} ({person.imdb_id or person.wikidata_id})"
    return person.name


def _format_record(record: records.FilmRecord, shared_names: set[str]) -> str:
    for field in CREDIT_ROLES:
        record[field] = [_format_person(person, shared_names) for person in record[field]]
    values = (record[field] for field in RECORD_HEADINGS)
    return format_csv_row(
        cells.join_values(value) if isinstance(value, list) else value for value in values
    )
