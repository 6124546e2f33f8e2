"""The bulk reader and writer of films, as flat records that name their genres, tags and people.

It stores what it is given. `catalog.films.writing` decides which source may set which field.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import Max, OuterRef, QuerySet
from django.utils import timezone

from catalog.films import credits
from catalog.films.credits import CREDIT_ROLES
from catalog.models import Film, Genre, Person, Tag
from database import bulk

# The keys are any of `RECORD_FIELDS` and `PROVENANCE_FIELDS`. They are stored in
# `CatalogRow.before`, `CatalogRow.after` and `Film.field_sources`.
type FilmRecord = dict[str, Any]
type NameIds = dict[str, list[int]]  # by key of `_NAME_SOURCES`; stored in `CatalogImport`
type _LabelModel = type[Genre | Tag]
type _NameModel = type[Genre | Tag | Person]

BATCH_SIZE = 2000
COLUMN_FIELDS = (
    *("title", "year", "imdb_id", "tmdb_id", "other_titles", "series"),
    *("runtime", "language", "countries", "summary", "kind", "release_date"),
    *("votes", "score", "wikidata_id", "wikipedia_title", "sitelink_count"),
)
LABEL_MODELS: dict[str, _LabelModel] = {"genres": Genre, "tags": Tag}
RECORD_FIELDS = (*COLUMN_FIELDS, *LABEL_MODELS, *CREDIT_ROLES)
PROVENANCE_FIELDS = ("field_sources", "other_title_sources", "listed_by", "former_imdb_id")
_STORED_COLUMNS = (*COLUMN_FIELDS, *PROVENANCE_FIELDS)
_NAME_SOURCES: dict[str, tuple[_NameModel, list[str]]] = {  # a model and its record fields
    "genres": (Genre, ["genres"]),
    "tags": (Tag, ["tags"]),
    "people": (Person, list(CREDIT_ROLES)),
}
_SYNONYMS = {"science fiction": "sci fi", "scifi": "sci fi", "animated": "animation"}


def read_film_records(films: QuerySet[Film]) -> dict[int, FilmRecord]:
    """Return the record of each of `films` by film id, for display: a credit is only a name."""
    film_records = read_stored_records(films)
    for record in film_records.values():
        for field in CREDIT_ROLES:
            record[field] = [person.name for person in record[field]]
    return film_records


def read_stored_records(
    films: QuerySet[Film], fields: Collection[str] = RECORD_FIELDS
) -> dict[int, FilmRecord]:
    """Return `fields` of each of `films` by film id. A credit is a `PersonReference`."""
    expressions: dict[str, Any] = {field: field for field in fields if field not in CREDIT_ROLES}
    for field in expressions.keys() & LABEL_MODELS:
        labels = LABEL_MODELS[field].objects.filter(film=OuterRef("pk"))
        expressions[field] = ArraySubquery(labels.values("name"))
    film_records = {
        film_id: dict(zip(expressions, values, strict=True))
        for film_id, *values in films.values_list("id", *expressions.values())
    }
    if credit_fields := [field for field in fields if field in CREDIT_ROLES]:
        stored_credits = credits.read_credits(list(film_records))
        for film_id, record in film_records.items():
            record |= {field: stored_credits.get((film_id, field), []) for field in credit_fields}
    return film_records


def lock_films(film_ids: Iterable[int]) -> QuerySet[Film]:
    """Lock the films against edits, but not against new ratings, and return those that exist."""
    films = Film.objects.filter(pk__in=list(film_ids))
    list(films.order_by("id").select_for_update(no_key=True).values_list("id"))
    return films


def create_films(records: list[FilmRecord], source: str = "") -> list[int]:
    """Create a film from each of `records`, and return their ids in the same order.

    `source` is the outside source, if any, that owns the people whom this call creates.
    """
    rows = [
        _select_columns(record)
        | Film.build_derived_fields(record["title"], record.get("other_titles", []))
        for record in records
    ]
    film_ids = bulk.insert_rows(Film, rows)
    _replace_relations(dict(zip(film_ids, records, strict=True)), source)
    return film_ids


def update_films(changes: Mapping[int, FilmRecord], source: str = "") -> None:
    """Overwrite the fields that `changes` gives for each film id. Requires a transaction."""
    stored_titles = read_stored_records(lock_films(changes), ["title", "other_titles"])
    now = timezone.now()
    rows: dict[int, FilmRecord] = {}
    for film_id, titles in stored_titles.items():
        row = rows[film_id] = _select_columns(changes[film_id]) | {"updated_at": now}
        if not row.keys().isdisjoint(titles):
            new_values = titles | row
            row |= Film.build_derived_fields(new_values["title"], new_values["other_titles"])
    bulk.update_rows(Film, rows)
    _replace_relations({film_id: changes[film_id] for film_id in rows}, source)


def fill_missing_labels(model: _LabelModel, film_labels: Iterable[tuple[int, list[str]]]) -> None:
    """Give genres or tags to the films that have none.

    `film_labels` holds pairs of a film id and label names. `updated_at` does not change.
    """
    labeled_film_ids = set(model.film_set.through.objects.values_list("film", flat=True))
    links = [
        (film_id, name)
        for film_id, names in film_labels
        if film_id not in labeled_film_ids
        for name in names
    ]
    _insert_label_links(model, links)


def get_last_name_ids() -> dict[str, int]:
    """Return the highest id of the genres, of the tags and of the people."""
    return {
        key: model.objects.aggregate(last_id=Max("id", default=0))["last_id"]
        for key, (model, _) in _NAME_SOURCES.items()
    }


def list_name_ids_after(last_ids: Mapping[str, int]) -> NameIds:
    """Return the ids of the names created since `get_last_name_ids` returned `last_ids`."""
    return {
        key: list(model.objects.filter(pk__gt=last_ids[key]).values_list("id", flat=True))
        for key, (model, _) in _NAME_SOURCES.items()
    }


def delete_unused_names(name_ids: NameIds, records: list[FilmRecord]) -> None:
    """Delete those of `name_ids` that are unreferenced and still spelled as in `records`."""
    for key, ids in name_ids.items():
        model, fields = _NAME_SOURCES[key]
        rows = model.objects.filter(pk__in=ids, name__in=_collect_names(records, fields))
        delete_unreferenced_rows(rows)


def delete_unreferenced_rows(rows: QuerySet[Any]) -> None:
    no_references = {relation.name: None for relation in rows.model._meta.related_objects}
    rows.filter(**no_references).delete()


def get_default_value(field: str) -> Any:
    if field in LABEL_MODELS or field in CREDIT_ROLES:
        return []
    model_field: Any = Film._meta.get_field(field)
    return model_field.get_default()


def build_empty_record() -> FilmRecord:
    return {field: get_default_value(field) for field in (*RECORD_FIELDS, *PROVENANCE_FIELDS)}


def is_empty(value: Any) -> bool:
    """Return whether `value` is missing. Unlike in a truth test, 0 is a value."""
    return not value and value != 0


def is_unset(field: str, value: Any) -> bool:
    """Return whether `value` is what `field` holds in a film that was given no value for it."""
    return value == Film.Kind.FILM if field == "kind" else is_empty(value)


def are_field_values_equal(field: str, first_value: Any, second_value: Any) -> bool:
    """Compare a new `first_value` of `field` with a stored one. Only labels are unordered."""
    if field in LABEL_MODELS:
        return set(map(normalize_name, first_value)) == set(map(normalize_name, second_value))
    if field in CREDIT_ROLES:
        return credits.are_credits_equal(first_value, second_value)
    return bool(first_value == second_value)


def select_changed_fields(stored_record: FilmRecord, new_values: FilmRecord) -> FilmRecord:
    """Return the fields of `new_values` that differ from `stored_record`."""
    return {
        field: value
        for field, value in new_values.items()
        if not are_field_values_equal(field, value, stored_record[field])
    }


def normalize_name(name: str) -> str:
    """Return the comparison key of `name`, equal for "sci fi", "Sci-Fi" and "Science Fiction"."""
    key = name.casefold().replace("-", " ")
    return _SYNONYMS.get(key, key)


def _select_columns(record: FilmRecord) -> FilmRecord:
    return {field: record[field] for field in _STORED_COLUMNS if field in record}


def _replace_relations(records: Mapping[int, FilmRecord], source: str) -> None:
    """Replace the genres, tags and credits that `records` gives for each film id."""
    for field, model in LABEL_MODELS.items():
        names_by_film = {
            film_id: record[field] for film_id, record in records.items() if field in record
        }
        if names_by_film:
            model.film_set.through.objects.filter(film__in=names_by_film).delete()
            links = [(film_id, name) for film_id, names in names_by_film.items() for name in names]
            _insert_label_links(model, links)
    credits.replace_credits(
        {
            (film_id, field): record[field]
            for film_id, record in records.items()
            for field in CREDIT_ROLES
            if field in record
        },
        source,
    )


def _collect_names(records: Iterable[FilmRecord], fields: Iterable[str]) -> set[str]:
    """Return the names of the genres, tags or people that `records` list under `fields`."""
    values = (value for record in records for field in fields for value in record.get(field, []))
    return {credits.to_person_reference(value).name for value in values}


def _insert_label_links(model: _LabelModel, links: list[tuple[int, str]]) -> None:
    """Insert `links`, pairs of a film id and the name of a label that the film lacks."""
    if not links:
        return
    label_ids = _get_or_create_label_ids(model, dict.fromkeys(name for _, name in links))
    id_pairs = sorted({(film_id, label_ids[name]) for film_id, name in links})
    film_column, label_column = np.array(id_pairs, np.int64).T
    columns = {"film_id": film_column, f"{model._meta.model_name}_id": label_column}
    bulk.copy_links_to_table(model.film_set.through, columns)


def _get_or_create_label_ids(model: _LabelModel, names: Collection[str]) -> dict[str, int]:
    """Return the id of each of `names`, creating the first spelling of those that `model` lacks.

    The recommender orders its features by these ids, so the order of `names` affects training.
    """
    rows = model.objects.order_by("-id").values_list("name", "id")
    ids = {normalize_name(name): label_id for name, label_id in rows}
    new_rows: dict[str, dict[str, str]] = {}
    for name in names:
        if (key := normalize_name(name)) not in ids:
            new_rows.setdefault(key, {"name": name})
    ids |= zip(new_rows, bulk.insert_rows(model, list(new_rows.values())), strict=True)
    return {name: ids[normalize_name(name)] for name in names}
