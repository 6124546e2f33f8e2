"""Writes a source's records to the catalog, in short transactions that block no rating."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import batched

from django.db import transaction
from django.db.models import QuerySet

from catalog.films import credits, records, statistics
from catalog.films.records import FilmRecord
from catalog.films.writing import provenance
from catalog.films.writing.deletions import ID_FIELDS, DeletedFilmIndex
from catalog.films.writing.source_matching import SourceMatch, SourceMatcher
from catalog.films.writing.source_records import clean_source_record
from catalog.models import Credit, Film, Person
from database import bulk

FILMS_PER_TRANSACTION = 1000
# What `provenance.plan_source_changes` reads of a film, whichever fields the record has.
PLANNING_FIELDS = ("title", "other_titles", *records.PROVENANCE_FIELDS)

type _IndexedRecords = dict[int, FilmRecord]  # by index in the source's records


@dataclass
class WriteResult:
    created_count: int = 0
    updated_count: int = 0
    unchanged_count: int = 0
    film_ids: list[int | None] = field(default_factory=list)  # by record; None if it has no film

    @property
    def skipped_count(self) -> int:
        return self.film_ids.count(None)


def write_source_records(
    source: str, records: Iterable[FilmRecord], *, may_create: bool, is_permanent: bool = False
) -> WriteResult:
    """Match `records` to films, and write what `source` may set under `provenance`'s rules.

    A record's "id" names its film. An omitted field is left alone, and an empty one withdraws the
    source's own value. With `may_create`, unmatched records become films that the source may
    later retire, unless `is_permanent`. Call this outside a transaction.
    """
    return _SourceWriter(source, may_create, is_permanent).write_records(records)


@contextmanager
def begin_film_transaction() -> Iterator[None]:
    with statistics.BULK_FILM_UPDATE_LOCK.hold_exclusive(), transaction.atomic():
        yield


class _SourceWriter:
    def __init__(self, source: str, may_create: bool, is_permanent: bool) -> None:
        self._source = source
        self._may_create = may_create
        self._is_permanent = is_permanent or not provenance.is_outside_source(source)
        self._matcher = SourceMatcher(source)
        self._result = WriteResult()
        self._empty_record = records.build_empty_record()

    def write_records(self, source_records: Iterable[FilmRecord]) -> WriteResult:
        # A match by title waits until the end, because a later record may have the film's id.
        deferred: _IndexedRecords = {}
        for batch in _iter_batches(enumerate(map(clean_source_record, source_records))):
            self._result.film_ids += [None] * len(batch)
            with begin_film_transaction():
                unmatched = self._write_id_matches(batch)
                for index, record in list(unmatched.items()):
                    if self._matcher.find_title_candidates(record):
                        deferred[index] = unmatched.pop(index)
                self._create_films(unmatched)

        title_matches = self._matcher.match_by_titles(deferred)
        for batch in _iter_batches(deferred.items()):
            with begin_film_transaction():
                matches = {index: title_matches[index] for index in batch.keys() & title_matches}
                self._update_films(batch, matches)
                remaining = {index: batch[index] for index in batch if index not in matches}
                self._create_films(self._write_id_matches(remaining))
        if self._result.created_count >= FILMS_PER_TRANSACTION:
            bulk.analyze_tables(Film, Person, Credit, Film.genres.through)
        return self._result

    @cached_property
    def _deleted_films(self) -> DeletedFilmIndex:
        return DeletedFilmIndex()

    def _write_id_matches(self, batch: _IndexedRecords) -> _IndexedRecords:
        """Update the films that `batch` names by id. Return the records that may be other films."""
        matches = self._matcher.match_by_ids(batch)
        self._update_films(batch, matches)
        return {
            index: record
            for index, record in batch.items()
            if index not in matches and "id" not in record and "title" in record
            if not self._deleted_films.find_deletion_ids(record)
        }

    def _update_films(self, batch: _IndexedRecords, matches: dict[int, SourceMatch]) -> None:
        records_by_film = {}
        for index, match in matches.items():
            self._result.film_ids[index] = match.film_id
            if match.is_writable:
                record = {field: value for field, value in batch[index].items() if field != "id"}
                records_by_film[match.film_id] = record
        stale_ids = {match.film_id: match.stale_imdb_id for match in matches.values()}

        # Planned twice, so that unchanged films are not locked, which would itself be a write.
        films = Film.objects.filter(pk__in=records_by_film)
        if changes := self._plan_changes(films, records_by_film, stale_ids):
            changes = self._plan_changes(records.lock_films(changes), records_by_film, stale_ids)
            records.update_films(changes, self._source)
        self._result.updated_count += len(changes)
        self._result.unchanged_count += len(matches) - len(changes)

    def _plan_changes(
        self,
        films: QuerySet[Film],
        records_by_film: dict[int, FilmRecord],
        stale_ids: dict[int, str],
    ) -> dict[int, FilmRecord]:
        """Return the changes to `films` by film id, and correct the names of their people."""
        fields = set(PLANNING_FIELDS).union(*records_by_film.values())
        stored_records = records.read_stored_records(films, fields)
        _remove_taken_ids(records_by_film, stored_records)
        changes: dict[int, FilmRecord] = {}
        new_names: dict[int, str] = {}
        for film_id, stored in stored_records.items():
            record = records_by_film[film_id]
            film_changes: FilmRecord = {}
            if stale_ids[film_id] and record.get("imdb_id"):
                film_changes["former_imdb_id"], stored["imdb_id"] = stale_ids[film_id], ""
            film_changes |= provenance.plan_source_changes(self._source, stored, record)
            if (listed_by := self._plan_listing(stored["listed_by"])) != stored["listed_by"]:
                film_changes["listed_by"] = listed_by
            if film_changes:
                changes[film_id] = film_changes
            for role in record.keys() & credits.CREDIT_ROLES:
                new_names |= credits.find_renamed_people(record[role], stored[role])
        credits.rename_people(new_names, self._source)
        return changes

    def _plan_listing(self, listed_by: list[str]) -> list[str]:
        """Return a matched film's next `listed_by`. A permanent film stays permanent."""
        if not self._may_create or not listed_by:
            return listed_by
        return [] if self._is_permanent else sorted({*listed_by, self._source})

    def _create_films(self, unmatched: _IndexedRecords) -> None:
        if not self._may_create:
            return
        new_records: _IndexedRecords = {}
        first_indexes: dict[int, int] = {}  # for each record, that of the first with its ids
        indexes_by_key: dict[object, int] = {}
        for index, record in unmatched.items():
            keys = list(filter(None, map(record.get, ID_FIELDS[:2])))
            keys = keys or [record.get("tmdb_id") or (record["title"], record.get("year"))]
            first_indexes[index] = min(indexes_by_key.setdefault(key, index) for key in keys)
            if first_indexes[index] == index:
                new_records[index] = self._build_new_record(record)

        film_ids = records.create_films(list(new_records.values()), self._source)
        for index, film_id in zip(new_records, film_ids, strict=True):
            self._result.film_ids[index] = film_id
        for index, first_index in first_indexes.items():
            self._result.film_ids[index] = self._result.film_ids[first_index]
        self._matcher.claimed_film_ids.update(film_ids)
        self._result.created_count += len(film_ids)
        self._result.unchanged_count += len(unmatched) - len(film_ids)

    def _build_new_record(self, record: FilmRecord) -> FilmRecord:
        new_record = provenance.plan_source_changes(self._source, self._empty_record, record)
        return new_record | {"listed_by": [] if self._is_permanent else [self._source]}


def _iter_batches(indexed_records: Iterable[tuple[int, FilmRecord]]) -> Iterator[_IndexedRecords]:
    return map(dict, batched(indexed_records, FILMS_PER_TRANSACTION, strict=False))


def _remove_taken_ids(
    records_by_film: dict[int, FilmRecord], stored_records: dict[int, FilmRecord]
) -> None:
    """Delete from the records each new IMDb or TMDB id that another film has, or is about to."""
    for id_field in ("imdb_id", "tmdb_id"):
        records_with_new_id = [
            records_by_film[film_id]
            for film_id, stored in stored_records.items()
            if (new_id := records_by_film[film_id].get(id_field)) and new_id != stored[id_field]
        ]
        new_ids = [record[id_field] for record in records_with_new_id]
        films = Film.objects.filter(**{f"{id_field}__in": new_ids})
        taken_ids = set(films.values_list(id_field, flat=True))
        for record in records_with_new_id:
            if record[id_field] in taken_ids:
                del record[id_field]
            else:
                taken_ids.add(record[id_field])
