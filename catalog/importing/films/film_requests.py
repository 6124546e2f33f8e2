"""Films that members have named and the catalogue lacks. Admins see how many ask, not who."""

import json
from typing import Any

from django.db.models import IntegerField, QuerySet
from django.db.models.expressions import RawSQL

from catalog.films import records
from catalog.films.writing import provenance
from catalog.films.writing.source_writes import begin_film_transaction
from catalog.importing.history import pending_entries
from catalog.importing.history.entry_groups import EntryGroup, group_entries_by_film
from catalog.models import Film, FilmRequest, HistoryEntry
from catalog.models.imports import RowOutcome

_RECORD_FIELDS = ("title", "year", "imdb_id", "tmdb_id", "runtime", "directors")


def get_open_film_requests() -> QuerySet[Any]:
    """Return one `FilmRequest` for each film, annotated with its `member_count`."""
    counts = {group.entry_id: len(group.rater_ids) for group in _group_open_entries()}
    member_count = RawSQL(
        f"(%s::jsonb ->> {HistoryEntry._meta.db_table}.id::text)::integer",
        [json.dumps(counts)],
        IntegerField(),
    )
    return FilmRequest.objects.filter(pk__in=counts).annotate(member_count=member_count)


def grant_film_requests(requests: QuerySet[FilmRequest]) -> int:
    """Create the films of `requests` as the members describe them, and return the count.

    Any source may later correct their values.
    """
    with begin_film_transaction():
        stored_imdb_ids = Film.objects.exclude(imdb_id="").values("imdb_id")
        rows = requests.exclude(title="").exclude(imdb_id__in=stored_imdb_ids)
        empty_record = records.build_empty_record()
        new_records = [
            provenance.plan_source_changes(provenance.MEMBER, empty_record, row)
            for row in rows.values(*_RECORD_FIELDS)
        ]
        records.create_films(new_records, provenance.MEMBER)
    pending_entries.resolve_pending_entries()
    return len(new_records)


def decline_film_requests(requests: QuerySet[FilmRequest]) -> None:
    """Close `requests`. The members keep their entries, and a later import requests again."""
    selected_keys = set(requests.values_list("key", flat=True))
    groups = [group for group in _group_open_entries() if group.keys & selected_keys]
    keys = [key for group in groups for key in group.keys]
    _get_open_entries().filter(key__in=keys).update(is_declined=True)


def _get_open_entries() -> QuerySet[HistoryEntry]:
    return HistoryEntry.objects.filter_pending().filter(
        outcome=RowOutcome.NEW, film=None, is_private=False, is_declined=False
    )


def _group_open_entries() -> list[EntryGroup]:
    return group_entries_by_film(_get_open_entries(), max_year_difference=1)  # as sites differ
