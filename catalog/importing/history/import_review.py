"""The groups of entries and the ambiguous matches that a member reviews in an import."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from django.core.paginator import Paginator
from django.db.models import Case, Min, Q, QuerySet, When

from catalog import titles
from catalog.films import cards
from catalog.importing import reports
from catalog.importing.history import namesakes
from catalog.models import HistoryEntry, HistoryImport
from catalog.models.imports import EntryEffect, RowOutcome

MAX_AMBIGUOUS_MATCHES = 300  # per page, because Django accepts 1,000 fields in a form
_MATCHED = Q(outcome=RowOutcome.MATCHED)
_CERTAIN_ADDITION = _MATCHED & Q(effect=EntryEffect.ADDS, candidates=[])
_CLOSE_MATCH = _MATCHED & Q(effect=EntryEffect.ADDS) & ~Q(candidates=[])
# Each group's label and filter, by its name in URLs and in the API.
ENTRY_GROUPS = {
    "adds": ("New to your library", _CERTAIN_ADDITION & Q(reason="")),
    "remarked": ("With a remark", _CERTAIN_ADDITION & ~Q(reason="")),
    "close": ("Close matches", _CLOSE_MATCH),
    "overruled": ("Yours stays", _MATCHED & Q(effect=EntryEffect.OVERRULED)),
    "nothing": ("Nothing new", _MATCHED & Q(effect=EntryEffect.NOTHING)),
    "new": ("Not in the catalogue", Q(outcome=RowOutcome.NEW)),
    "ambiguous": ("Doubtful", Q(outcome=RowOutcome.AMBIGUOUS)),
    "skipped": ("Skipped", Q(outcome=RowOutcome.SKIPPED)),
    "invalid": ("Unreadable", Q(outcome=RowOutcome.INVALID)),
}


class AmbiguousMatch(NamedTuple):
    entry: HistoryEntry
    films: list[cards.FilmCard]  # the entry's published candidates


def build_history_report(
    run: HistoryImport, query_params: Mapping[str, Any], query: str = ""
) -> reports.ImportReport:
    """Count the entries of `run` by group. Given a `query`, list its results from all groups."""
    # Close matches are listed oldest film first, as the member may have meant a remake.
    entries = run.entries.order_by(Case(When(_CLOSE_MATCH, then="film__year")), "id")
    report = reports.build_import_report(entries, ENTRY_GROUPS, query_params)
    if not query:
        return report
    results = search_entries(run.entries.select_related("film"), query)
    page = Paginator(results, reports.ROWS_PER_PAGE).get_page(query_params.get("page"))
    return report._replace(shown="", page=page)


def search_entries(entries: QuerySet[HistoryEntry], query: str) -> QuerySet[HistoryEntry]:
    """Return the `entries` on line `query`, or with all its words in their own or film's title."""
    condition = Q(title__icontains=query) | Q(film__title__icontains=query)
    if words := titles.normalize_text(query).split():
        condition |= Q(*(Q(key__contains=word) | Q(title__icontains=word) for word in words))
        condition |= Q(*(Q(film__search_text__contains=f" {word}") for word in words))
    if query.isdecimal():
        condition |= Q(line=int(query))
    return entries.filter(condition)


def get_ambiguous_matches(run: HistoryImport) -> list[AmbiguousMatch]:
    """Return the first entry of each ambiguous title in `run`, up to `MAX_AMBIGUOUS_MATCHES`."""
    ambiguous_entries = run.entries.filter(Q(outcome=RowOutcome.AMBIGUOUS) | namesakes.IS_REOPENED)
    first_entry_ids = (
        ambiguous_entries.order_by().values("key").annotate(first_id=Min("id")).values("first_id")
    )
    entries = list(run.entries.filter(pk__in=first_entry_ids)[:MAX_AMBIGUOUS_MATCHES])
    film_ids = {film_id for entry in entries for film_id in entry.candidates}
    films_by_id = cards.get_cards_by_id(film_ids, run.rater)
    matches = []
    for entry in entries:
        films = [films_by_id[film_id] for film_id in entry.candidates if film_id in films_by_id]
        matches.append(AmbiguousMatch(entry, films))
    return matches
