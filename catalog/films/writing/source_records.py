"""Cleans a source's record, so that one bad value cannot fail its whole batch."""

from functools import cache
from typing import Any

from django.core.exceptions import ValidationError

from catalog.films import credits, records
from catalog.films.credits import CREDIT_ROLES, PersonReference
from catalog.films.records import FilmRecord
from catalog.models import Film, Person


def clean_source_record(record: FilmRecord) -> FilmRecord:
    """Return `record` with over-long text truncated, and without its invalid values."""
    cleaned: FilmRecord = {}
    for field, value in record.items():
        try:
            cleaned[field] = _clean_value(field, value)
        except ValidationError:
            continue
    if not cleaned.get("title"):
        cleaned.pop("title", None)  # a title cannot be withdrawn
    return cleaned


def _clean_value(field: str, value: Any) -> Any:
    if field == "id":
        return value
    if records.is_empty(value):
        return None if field not in {"other_titles", *CREDIT_ROLES} else []
    if field in CREDIT_ROLES:
        people = map(_clean_person, map(credits.to_person_reference, value))
        return [person for person in people if person.name]
    if field in records.LABEL_MODELS:
        return _clean_texts(value, _get_model_field(records.LABEL_MODELS[field], "name"))
    model_field = _get_model_field(Film, field)
    if isinstance(value, list | tuple):
        return _clean_texts(value, model_field.base_field)
    if isinstance(value, str) and not field.endswith("_id"):
        value = _clean_text(value, model_field)
    if value != value:  # NaN passes the range validators
        raise ValidationError(f"{field} is not a number.")
    return model_field.clean(value, None)


def _clean_person(person: PersonReference) -> PersonReference:
    return PersonReference(
        _clean_text(person.name, _get_model_field(Person, "name")),
        _clean_person_id(person.imdb_id, "imdb_id"),
        _clean_person_id(person.wikidata_id, "wikidata_id"),
    )


def _clean_person_id(external_id: str, field: str) -> str:
    if not external_id:
        return ""
    try:
        _get_model_field(Person, field).run_validators(external_id)
    except ValidationError:
        return ""
    return external_id


def _clean_texts(texts: Any, model_field: Any) -> list[str]:
    return list(dict.fromkeys(filter(None, (_clean_text(text, model_field) for text in texts))))


def _clean_text(text: str, model_field: Any) -> str:
    """Remove what PostgreSQL cannot store: NUL, lone surrogates and text over `max_length`."""
    storable_text = text.replace("\0", "").encode(errors="ignore").decode()
    return storable_text.strip()[: model_field.max_length].rstrip()


@cache
def _get_model_field(model: Any, name: str) -> Any:
    return model._meta.get_field(name)
