"""Reopens the match of a title without a year when another film with that title arrives.

The entry keeps its film, and lists the namesakes as further candidates until the member answers.
"""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date

from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.models import Rater
from catalog.films.matching.matcher import FilmMatcher
from catalog.films.matching.references import FilmReference, MatchTier
from catalog.models import Film, HistoryEntry, HistoryImport
from catalog.models.imports import ImportState, RowOutcome

IS_REOPENED = Q(outcome=RowOutcome.MATCHED, candidates__len__gt=1)


def get_yearless_matches() -> QuerySet[HistoryEntry]:
    """Return the entries that were matched by title alone, and that no member has confirmed."""
    return HistoryEntry.objects.filter(
        outcome=RowOutcome.MATCHED,
        film__isnull=False,
        year=None,
        imdb_id="",
        tmdb_id=None,
        run__state__in=[ImportState.READY, ImportState.DONE],
    ).exclude(candidates=[])


def get_imports_with_reopened_matches(rater: Rater) -> QuerySet[HistoryImport]:
    entries = HistoryEntry.objects.filter_applied().filter(IS_REOPENED, run__rater=rater)
    return rater.imports.filter(pk__in=entries.values("run"))


def reopen_yearless_matches(matcher: FilmMatcher) -> None:
    """Set each yearless match's candidates to its film and the namesakes released in time."""
    entries = get_yearless_matches().order_by()
    namesake_ids: dict[tuple[str, str], list[int]] = {}
    for title, original_title, old_ids in entries.values_list(
        "title", "original_title", "candidates"
    ).distinct():
        match = matcher.match_reference(FilmReference(title, original_title=original_title))
        film_ids = [film.id for film in match.candidates if match.tier == MatchTier.TITLE]
        if len(film_ids) > 1 or film_ids != old_ids:
            namesake_ids[title, original_title] = sorted(film_ids)
    release_dates = get_release_dates(pk for ids in namesake_ids.values() for pk in ids)

    entry_ids_by_change = defaultdict(list)
    for entry in entries.filter(title__in={title for title, _ in namesake_ids}).iterator():
        if (entry.title, entry.original_title) not in namesake_ids:
            continue
        other_ids = [
            film_id
            for film_id in namesake_ids[entry.title, entry.original_title]
            if film_id != entry.film_id and film_id in release_dates
            if not is_dated_before(entry, release_dates[film_id])
        ]
        if [entry.film_id, *other_ids] != entry.candidates:
            entry_ids_by_change[entry.film_id, *other_ids].append(entry.pk)
    for new_ids, entry_ids in entry_ids_by_change.items():
        # The filters of `entries` skip an entry that the member has answered in the meantime.
        entries.filter(pk__in=entry_ids, film=new_ids[0]).update(candidates=list(new_ids))


def get_release_dates(film_ids: Iterable[int]) -> dict[int, date]:
    """Return the earliest possible release date of each published film of `film_ids`."""
    films = Film.objects.filter_published().filter(pk__in=set(film_ids))
    return {
        film_id: release_date or date(year or date.min.year, 1, 1)
        for film_id, year, release_date in films.values_list("id", "year", "release_date")
    }


def is_dated_before(entry: HistoryEntry, day: date) -> bool:
    """Return whether the viewing or rating of `entry` precedes `day`. Undated, it is today's."""
    time = entry.rated_at or entry.logged_at
    return (entry.watched_on or (time or timezone.now()).date()) < day
