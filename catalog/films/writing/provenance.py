"""The rules for who may set a film's field. `Film.field_sources` names each field's owner.

A field without an owner was filled by a dataset or by an earlier release, and is never replaced.
"""

from django.db.models import Exists, OuterRef, Q

from catalog.films import records
from catalog.films.credits import CREDIT_ROLES
from catalog.films.records import FilmRecord
from catalog.models import Credit

ADMIN = "admin"  # owns what an admin or editor has set or cleared
MEMBER = "member"  # owns what a member typed, until any other source knows better
PRECEDENCE = (ADMIN, "imdb", "wikidata", "wikipedia", "tmdb", "movielens", MEMBER)
_PROTECTABLE_FIELDS = {*records.RECORD_FIELDS, "poster"} - {"other_titles"}


def build_writable_filter(source: str, field: str) -> Q:
    """Return the condition that `source` may set `field` of a film."""
    if field in CREDIT_ROLES:
        is_unset = ~Q(Exists(Credit.objects.filter(film=OuterRef("pk"), role=CREDIT_ROLES[field])))
    else:
        default = None if field in records.LABEL_MODELS else records.get_default_value(field)
        is_unset = Q(**{field: default})
    has_owner = Q(field_sources__has_key=field)
    replaceable_owners = [owner for owner in (*PRECEDENCE, source) if _may_replace(source, owner)]
    is_replaceable = has_owner & Q(**{f"field_sources__{field}__in": replaceable_owners})
    return is_replaceable | (~has_owner & is_unset)


def plan_source_changes(source: str, stored: FilmRecord, record: FilmRecord) -> FilmRecord:
    """Return the changes to `stored`, provenance included, that `source` may make with `record`."""
    field_sources = dict(stored["field_sources"])
    new_values: FilmRecord = {}
    for field, value in record.items():
        if field == "other_titles":
            continue
        owner = field_sources.get(field)
        if records.is_empty(value):
            if owner == source:
                new_values[field] = records.get_default_value(field)
                del field_sources[field]
        elif _may_replace(source, owner) if owner else records.is_unset(field, stored[field]):
            new_values[field] = value
            field_sources[field] = source
    if field_sources.get("other_titles") != ADMIN:
        title = new_values.get("title") or stored["title"]
        new_values |= _combine_other_titles(source, stored, record, title)
    return records.select_changed_fields(stored, new_values | {"field_sources": field_sources})


def plan_admin_changes(stored: FilmRecord, changes: FilmRecord) -> FilmRecord:
    """Return `changes` to `stored`, with the provenance that protects them from every source."""
    owners = dict.fromkeys(list_protected_fields(stored, changes), ADMIN)
    return changes | {"field_sources": stored.get("field_sources", {}) | owners}


def list_protected_fields(stored: FilmRecord, changes: FilmRecord) -> list[str]:
    """Return the fields that an admin owns after making `changes` to `stored`.

    Adding to the other titles does not stop sources from adding theirs. Removing one does.
    """
    fields = [field for field in changes if field in _PROTECTABLE_FIELDS]
    if "other_titles" in changes:
        kept_titles = {*changes["other_titles"], changes.get("title")}
        if not kept_titles.issuperset(stored.get("other_titles", [])):
            fields.append("other_titles")
    return fields


def is_outside_source(source: str | None) -> bool:
    return source not in {None, ADMIN, MEMBER}


def _may_replace(source: str, owner: str) -> bool:
    """Return whether `source` outranks `owner`. A source outside `PRECEDENCE` has no rank."""
    if source in PRECEDENCE and owner in PRECEDENCE:
        return PRECEDENCE.index(source) <= PRECEDENCE.index(owner)
    return source == owner


def _combine_other_titles(
    source: str, stored: FilmRecord, record: FilmRecord, main_title: str
) -> FilmRecord:
    """Add the titles of `record` to `stored`. Drop those of `source` that it no longer lists."""
    new_titles = [
        title for title in [record.get("title"), *record.get("other_titles", [])] if title
    ]
    old_sources = stored["other_title_sources"]
    titles = [
        title
        for title in stored["other_titles"]
        if old_sources.get(title) != source or title in new_titles or "other_titles" not in record
        if title != main_title or title not in old_sources
    ]
    title_sources = {title: old_sources[title] for title in titles if title in old_sources}
    keys = {title.casefold() for title in (main_title, *titles)}
    for title in new_titles:
        if title.casefold() not in keys:
            keys.add(title.casefold())
            titles.append(title)
            title_sources[title] = source
    return {"other_titles": titles, "other_title_sources": title_sources}
