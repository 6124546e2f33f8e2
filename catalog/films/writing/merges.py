"""Decides what a surviving film takes from the duplicate that is merged into it."""

from catalog.films import records
from catalog.films.records import FilmRecord
from catalog.films.writing.provenance import ADMIN

MERGED_FIELDS = (*records.RECORD_FIELDS, *records.PROVENANCE_FIELDS, "poster")


def plan_merge(survivor: FilmRecord, duplicate: FilmRecord) -> FilmRecord:
    """Return the changes to `survivor`. Both records must have `MERGED_FIELDS`.

    It gains the titles and tags of `duplicate`. Each unset field takes the duplicate's value with
    its source, unless an admin cleared it.
    """
    field_sources = dict(survivor["field_sources"])
    changes = {"former_imdb_id": survivor["former_imdb_id"] or duplicate["former_imdb_id"]}
    for field in (*records.RECORD_FIELDS, "poster"):
        if records.is_unset(field, survivor[field]) and field not in field_sources:
            changes[field] = duplicate[field]
            if field in duplicate["field_sources"]:
                field_sources[field] = duplicate["field_sources"][field]

    own_titles = {survivor["title"], *survivor["other_titles"]}
    new_titles = {duplicate["title"], *duplicate["other_titles"]} - own_titles
    changes["other_titles"] = sorted({*survivor["other_titles"], *new_titles} - {survivor["title"]})
    changes["other_title_sources"] = survivor["other_title_sources"] | {
        title: source
        for title, source in duplicate["other_title_sources"].items()
        if title in new_titles
    }
    changes["tags"] = survivor["tags"] + duplicate["tags"]
    if survivor["tags"] and duplicate["tags"]:
        field_sources["tags"] = ADMIN  # no source lists the combination
    return changes | {"field_sources": field_sources}
