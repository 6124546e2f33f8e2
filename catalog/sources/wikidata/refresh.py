"""Links the catalog's films to Wikidata items, reads the changed ones, and adds new films.

Each batch is committed with its lookup rows, so an interrupted refresh resumes at the next batch.
"""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from itertools import batched
from typing import NamedTuple

from django.db.models import Q, QuerySet
from django.utils import timezone

from catalog.films.matching.references import FilmReference
from catalog.films.records import FilmRecord
from catalog.films.writing import provenance, source_removal
from catalog.films.writing.source_matching import SourceMatcher
from catalog.films.writing.source_writes import write_source_records
from catalog.models import Film, SourceState
from catalog.sources.http_client import ServiceError, call_with_retries
from catalog.sources.lookups.schedule import LookupSchedule, order_by_popularity
from catalog.sources.wikidata import statements, wikidata_client
from catalog.sources.wikidata.wikidata_client import EntityCache, ListedFilm, WikidataFilm
from jobs.progress import ProgressTracker

SOURCE_NAME = "wikidata"
FILMS_PER_QUERY = 200  # keeps a query far below Wikidata's limit of 60 s
RECENT_PERIOD = timedelta(days=730)
# For what no revision reveals: an unlisted film's edits, or a person's new name.
MAX_LOOKUP_AGE = timedelta(days=30)
ID_SCHEDULE = LookupSchedule("wikidata-ids", timedelta(days=7), FILMS_PER_QUERY)
DETAILS_SCHEDULE = LookupSchedule(SOURCE_NAME, MAX_LOOKUP_AGE, FILMS_PER_QUERY)
_IMDB_SOURCE_NAME = "imdb"

type _Listing = Mapping[str, ListedFilm]  # by item id


class _ItemQuery(NamedTuple):
    """What determines a film's details. When it changes, the film is read again."""

    item_id: str
    revision: int | None  # None if the item is below the threshold
    has_imdb_values: bool  # if IMDb's values are withdrawn, Wikidata's must replace them

    def __str__(self) -> str:
        return " ".join(map(str, self))


def refresh_catalog(
    state: SourceState, progress: ProgressTracker, min_sitelinks: int, min_recent_sitelinks: int
) -> str:
    """Run one refresh, and return a summary."""
    listing = _fetch_listing(min_sitelinks, min_recent_sitelinks)
    entity_cache: EntityCache = {}
    _link_films(progress)
    read_count, updated_count = _update_films(listing, entity_cache, progress)
    summary = f"Films read: {read_count:,}. Changed: {updated_count:,}."
    # Otherwise Wikidata would add the films that the admin's vote threshold excludes.
    if SourceState.objects.filter(name=_IMDB_SOURCE_NAME, is_enabled=True).exists():
        return summary
    created_count = _add_new_films(listing, entity_cache, state, progress)
    linked_films = Film.objects.exclude(wikidata_id="").values_list("id", "wikidata_id")
    listed_film_ids = [film_id for film_id, item_id in linked_films if item_id in listing]
    deleted_count = source_removal.retire_source_films(SOURCE_NAME, listed_film_ids)
    return f"{summary} Added: {created_count:,}. Removed: {deleted_count:,}."


def remove_data() -> None:
    # First, so that a refresh after an interrupted removal restores the values.
    ID_SCHEDULE.delete_lookups()
    DETAILS_SCHEDULE.delete_lookups()
    source_removal.remove_source(SOURCE_NAME)


def _fetch_listing(min_sitelinks: int, min_recent_sitelinks: int) -> _Listing:
    listing = call_with_retries(wikidata_client.list_films, min_sitelinks)
    recent_start = timezone.localdate() - RECENT_PERIOD
    listing |= call_with_retries(wikidata_client.list_films, min_recent_sitelinks, recent_start)
    if not listing:  # which must not be taken for the removal of every film
        raise ServiceError(
            f"Wikidata lists no film with {min_sitelinks} sitelinks. "
            "Check that MATINEE_WIKIDATA_SPARQL_URL names a copy of the Wikidata Query Service."
        )
    return listing


def _link_films(progress: ProgressTracker) -> None:
    """Set `wikidata_id` on the films that lack one, or whose IMDb id an admin has set."""
    films = Film.objects.filter(
        provenance.build_writable_filter(SOURCE_NAME, "wikidata_id"),
        Q(wikidata_id="") | (Q(field_sources__imdb_id=provenance.ADMIN) & ~Q(imdb_id="")),
    )
    references, linked_item_ids = {}, {}
    columns = ("id", "wikidata_id", "field_sources__tmdb_id", "title", "year", "imdb_id", "tmdb_id")
    for film_id, item_id, tmdb_source, *values in order_by_popularity(films).values_list(*columns):
        reference = FilmReference(*values)
        if tmdb_source == SOURCE_NAME:  # it would lead back to the item in question
            reference = reference._replace(tmdb_id=None)
        if reference.imdb_id:  # so that a new title or year does not make the film due
            reference = reference._replace(title="", year=None)
        references[film_id] = reference
        linked_item_ids[film_id] = item_id

    def fetch_matches(batch: dict[int, FilmReference]) -> Iterable[tuple[int, set[str]]]:
        return call_with_retries(wikidata_client.find_item_ids, batch).items()

    def save_matches(matches: dict[int, set[str]]) -> int:
        records: dict[int, FilmRecord] = {}
        for film_id, item_ids in matches.items():
            if len(item_ids) == 1:
                records[film_id] = {"wikidata_id": min(item_ids)}
            elif linked_item_ids[film_id] and linked_item_ids[film_id] not in item_ids:
                # Its values describe another film. An empty record withdraws them.
                records[film_id] = statements.build_film_record("", {}, {})
        return _write_films(records)

    ID_SCHEDULE.look_up_due_films(references, fetch_matches, save_matches, progress)


def _update_films(
    listing: _Listing, entity_cache: EntityCache, progress: ProgressTracker
) -> tuple[int, int]:
    """Read the linked films that are due. Return their count, and that of the changed ones."""

    def fetch_items(batch: dict[int, _ItemQuery]) -> Iterable[tuple[int, WikidataFilm | None]]:
        item_ids = dict.fromkeys(query.item_id for query in batch.values())
        items = call_with_retries(wikidata_client.fetch_films, item_ids, entity_cache)
        return [(film_id, items.get(query.item_id)) for film_id, query in batch.items()]

    def save_items(items: dict[int, WikidataFilm | None]) -> int:
        return _write_films({film_id: item.record for film_id, item in items.items() if item})

    queries = _load_item_queries(Film.objects.exclude(wikidata_id=""), listing)
    return DETAILS_SCHEDULE.look_up_due_films(queries, fetch_items, save_items, progress)


def _add_new_films(
    listing: _Listing, entity_cache: EntityCache, state: SourceState, progress: ProgressTracker
) -> int:
    """Create the films of `listing` that the catalog lacks, best known first, and count them."""
    # The revisions of items that yielded no film of their own, such as duplicates.
    skipped_revisions = {
        item_id: revision
        for item_id, revision in state.checkpoint.get("skipped_revisions", {}).items()
        if item_id in listing and listing[item_id].revision == revision
    }
    linked_ids = set(Film.objects.values_list("wikidata_id", flat=True))
    new_ids = listing.keys() - linked_ids - skipped_revisions.keys()
    ranked_ids = sorted(new_ids, key=lambda item_id: (-listing[item_id].sitelink_count, item_id))
    batches = list(batched(ranked_ids, FILMS_PER_QUERY, strict=False))
    created_count = 0
    for item_ids in progress(f"Adding {len(new_ids):,} films", batches):
        items = call_with_retries(wikidata_client.fetch_films, item_ids, entity_cache)
        records = _exclude_duplicate_items([item.record for item in items.values()])
        created_count += write_source_records(SOURCE_NAME, records, may_create=True).created_count
        queries = _load_item_queries(Film.objects.filter(wikidata_id__in=item_ids), listing)
        DETAILS_SCHEDULE.record_lookups({film_id: str(query) for film_id, query in queries.items()})
        if skipped_ids := set(item_ids) - {query.item_id for query in queries.values()}:
            skipped_revisions |= {item_id: listing[item_id].revision for item_id in skipped_ids}
            state.save_checkpoint(skipped_revisions=skipped_revisions)
    return created_count


def _exclude_duplicate_items(records: list[FilmRecord]) -> list[FilmRecord]:
    """Omit the `records` whose film is linked to another item, or the two would alternate."""
    matches = SourceMatcher(SOURCE_NAME).match_by_ids(dict(enumerate(records)))
    matched_films = Film.objects.filter(pk__in=[match.film_id for match in matches.values()])
    linked_ids = set(matched_films.exclude(wikidata_id="").values_list("id", flat=True))
    return [
        record
        for index, record in enumerate(records)
        if index not in matches or matches[index].film_id not in linked_ids
    ]


def _load_item_queries(films: QuerySet[Film], listing: _Listing) -> dict[int, _ItemQuery]:
    """Return the query for each of `films` by film id, best known first."""
    rows = order_by_popularity(films).values_list("id", "wikidata_id", "field_sources")
    return {
        film_id: _ItemQuery(
            item_id,
            revision=listing[item_id].revision if item_id in listing else None,
            has_imdb_values=_IMDB_SOURCE_NAME in field_sources.values(),
        )
        for film_id, item_id, field_sources in rows.iterator()
    }


def _write_films(records: Mapping[int, FilmRecord]) -> int:
    """Write `records`, which are by film id, and return the number of changed films."""
    if not records:
        return 0
    identified_records = [record | {"id": film_id} for film_id, record in records.items()]
    return write_source_records(SOURCE_NAME, identified_records, may_create=False).updated_count
