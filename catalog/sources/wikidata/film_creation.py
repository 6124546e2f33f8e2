"""Searches Wikidata while a person waits, and adds the film that they choose."""

from typing import NamedTuple

from django.core.exceptions import ValidationError

from catalog import task_names
from catalog.films.matching.references import FilmReference, MatchTier
from catalog.films.matching.single_film import build_single_film_matcher
from catalog.films.records import FilmRecord
from catalog.films.writing import deletions
from catalog.films.writing.source_writes import write_source_records
from catalog.models import Film, SourceState
from catalog.sources import http_client, manual_edits
from catalog.sources.base import JOB_OWNER_KEY
from catalog.sources.wikidata import wikidata_client
from catalog.sources.wikidata.refresh import SOURCE_NAME
from catalog.sources.wikidata.wikidata_client import WikidataFilm
from jobs.queue import enqueue_job

TOTAL_TIMEOUT_SECONDS = 8  # for all the requests of one call
# These supply the summary and the poster of a new film.
_DEPENDENT_SOURCE_NAMES = ("wikipedia", "wikipedia-posters", "tmdb")


class SearchCandidate(NamedTuple):
    wikidata_film: WikidataFilm
    existing_film: Film | None


def search_candidates(query: str, year: int | None = None) -> list[SearchCandidate]:
    """Search by title words and `year`, or by an IMDb id or URL. This may raise `ServiceError`."""
    with http_client.limit_total_time(TOTAL_TIMEOUT_SECONDS):
        wikidata_films = wikidata_client.search_wikidata_films(query, year)
    return [SearchCandidate(film, _find_existing_film(film.record)) for film in wikidata_films]


def get_or_create_film(item_id: str, *, may_restore: bool = False) -> tuple[Film, bool]:
    """Return the film for the Wikidata item `item_id`, and whether this call created it.

    No refresh deletes the new film. A film that an admin has deleted requires `may_restore`.
    """
    if not wikidata_client.ITEM_ID_PATTERN.match(item_id):
        raise ValidationError("A Wikidata item looks like Q83495.")
    with http_client.limit_total_time(TOTAL_TIMEOUT_SECONDS):
        item = wikidata_client.fetch_films([item_id]).get(item_id)
    if not (item and item.is_film and "title" in item.record):
        raise ValidationError(f"Wikidata has no film {item_id}.")
    if film := _find_existing_film(item.record):
        return film, False
    if may_restore:
        deletions.forget_deletions(item.record)
    result = write_source_records(SOURCE_NAME, [item.record], may_create=True, is_permanent=True)
    if not (film_id := result.film_ids[0]):
        raise ValidationError("An admin has removed this film from the catalogue.")
    manual_edits.enqueue_pending_entry_matching()
    for state in SourceState.objects.filter(name__in=_DEPENDENT_SOURCE_NAMES, is_enabled=True):
        enqueue_job(task_names.UPDATE_SOURCE, state.name, owner_key=JOB_OWNER_KEY)
    return Film.objects.get(pk=film_id), bool(result.created_count)


def _find_existing_film(record: FilmRecord) -> Film | None:
    """Return the catalogue's film with an id of `record`, or with its title and exact year."""
    if film := Film.objects.filter(wikidata_id=record["wikidata_id"]).first():
        return film
    reference = FilmReference(record["title"], record["year"], record["imdb_id"], record["tmdb_id"])
    match = build_single_film_matcher(reference).match_reference(reference)
    is_id_match = match.tier in {MatchTier.ID, MatchTier.FORMER_ID}
    if match.film and (is_id_match or match.film.year == reference.year):
        return Film.objects.get(pk=match.film.id)
    return None
