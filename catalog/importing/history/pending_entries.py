"""Imported entries that wait for the catalogue to gain their film, or for the member to pick it."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from django.db.models import F, Min, Q, QuerySet
from django.db.models.functions import Lower

from accounts.models import Rater
from catalog.films.matching.matcher import FilmMatcher
from catalog.importing import workflow
from catalog.importing.history import batching, film_resolution, library_writer, namesakes, rollback
from catalog.importing.history.entry_groups import group_entries_by_film
from catalog.importing.history.removed_facts import find_removed_facts
from catalog.models import HistoryEntry, HistoryImport
from catalog.models.imports import UNMATCHED_OUTCOMES, EntryEffect, ImportState, RowOutcome

# Sets `outcome`, `film_id` and `candidates` on the entries, in memory.
type EntryResolver = Callable[[list[HistoryEntry]], None]

_UNMATCHED = Q(outcome__in=UNMATCHED_OUTCOMES)


class _Match(NamedTuple):
    outcome: str
    film_id: int | None
    candidates: list[int]
    is_answered: bool


def get_pending_entries(rater: Rater) -> QuerySet[HistoryEntry]:
    return HistoryEntry.objects.filter_pending().filter(run__rater=rater)


def get_or_create_open_import(rater: Rater, source: str, file_name: str) -> HistoryImport:
    """Return the import that collects the pending entries from `source`, which has no file."""
    lookup = {"rater": rater, "source": source, "state": ImportState.DONE}
    run = HistoryImport.objects.filter(**lookup).first()
    return run or HistoryImport.objects.create(**lookup, file_name=file_name)


def append_entry(run: HistoryImport, entry: HistoryEntry) -> None:
    entry.file = run.file_name
    entry.line = run.entries.count() + 1
    library_writer.save_entries(run, [entry])


def has_entries_to_resolve() -> bool:
    """Return whether a new film could change any entry."""
    pending = HistoryEntry.objects.filter_pending()
    return pending.exists() or namesakes.get_yearless_matches().exists()


def get_pending_films(rater: Rater) -> QuerySet[Any]:
    """Return a (name, key) row for each film that `rater` has pending entries for, by title."""
    entries = get_pending_entries(rater).filter(key__in=set(_get_film_keys(rater).values()))
    films = entries.values("key").annotate(name=Min(Lower("title")))
    return films.order_by("name", "key").values_list("name", "key", named=True)


def get_pending_entries_by_film(rater: Rater, films: Iterable[Any]) -> list[list[HistoryEntry]]:
    """Return the pending entries of each of `films`, which are rows of `get_pending_films`.

    For display, `stars` is cleared on all but a film's latest rating.
    """
    entries_by_key: dict[str, list[HistoryEntry]] = {film.key: [] for film in films}
    film_keys = _get_film_keys(rater)
    entries = get_pending_entries(rater).filter(
        key__in=[key for key, film_key in film_keys.items() if film_key in entries_by_key]
    )
    for entry in entries.order_by(F("rated_at").desc(nulls_last=True), "-id"):
        later_entries = entries_by_key[film_keys[entry.key]]
        if any(later_entry.stars for later_entry in later_entries):
            entry.stars = None
        later_entries.append(entry)
    return [film_entries for film_entries in entries_by_key.values() if film_entries]


def delete_pending_film(rater: Rater, entry_id: int) -> str:
    """Delete the pending entries for the film of `entry_id`. Return its title, or "" if none."""
    entry = get_pending_entries(rater).filter(pk=entry_id).first()
    if entry is None:
        return ""
    film_keys = _get_film_keys(rater)
    keys = [key for key, film_key in film_keys.items() if film_key == film_keys.get(entry.key)]
    get_pending_entries(rater).filter(key__in=keys).delete()
    return entry.title


def _get_film_keys(rater: Rater) -> dict[str, str]:
    """Map the key of each pending entry of `rater` to the one key that represents its film."""
    # Namesakes of adjacent years stay apart, because a film's entries are deleted together.
    groups = group_entries_by_film(get_pending_entries(rater), max_year_difference=0)
    return {key: min(group.keys) for group in groups for key in group.keys}


def resolve_pending_entries() -> int:
    """Match and apply all members' pending entries, and return how many were matched.

    Call this after adding, changing or merging films, and outside a transaction, which would hold
    every matched member's library lock until it commits. It also reopens yearless matches.
    """
    if not has_entries_to_resolve():
        return 0
    imports = HistoryImport.objects.filter(
        pk__in=HistoryEntry.objects.filter_pending().values("run")
    )
    raters = list(Rater.objects.filter(pk__in=imports.values("rater")).order_by("id"))
    matcher = FilmMatcher()
    namesakes.reopen_yearless_matches(matcher)
    matched_count = 0
    for rater in raters:
        resolve = partial(film_resolution.resolve_entry_films, rater, matcher)
        matched_count += rematch_imports(rater, imports, _UNMATCHED, resolve)
    return matched_count


def rematch_imports(
    rater: Rater, imports: QuerySet[HistoryImport], entry_filter: Q, resolve: EntryResolver
) -> int:
    """Run `resolve` on the `entry_filter` entries of the previewed or applied `imports` of `rater`.

    Return the number of entries that gained a film.
    """
    active_imports = rater.imports.filter(
        pk__in=imports, state__in=[ImportState.READY, ImportState.DONE]
    )
    matched_count = 0
    for run in active_imports.select_related("job").order_by("id"):
        entries = list(run.entries.filter(entry_filter))
        old_matches = {entry.pk: _get_match(entry) for entry in entries}
        resolve(entries)
        changed_entries = [entry for entry in entries if _get_match(entry) != old_matches[entry.pk]]
        # If `run` has since been confirmed, it matches its own entries. If undone, it has none.
        with suppress(workflow.StepInterruptedError):
            for batch in batching.batch_entries_by_film(changed_entries):
                with workflow.lock_import(run):
                    library_writer.lock_entry_films(batch)
                    matched_count += _store_matches(run, batch, old_matches)
    return matched_count


def _get_match(entry: HistoryEntry) -> _Match:
    return _Match(entry.outcome, entry.film_id, entry.candidates, bool(entry.original_match))


def _store_matches(
    run: HistoryImport, entries: list[HistoryEntry], old_matches: Mapping[int, _Match]
) -> int:
    """Save and apply the new matches of `entries`, and return how many gained a film.

    An entry is skipped if it has been deleted, or no longer has its value in `old_matches`.
    """
    stored_entries = HistoryEntry.objects.filter(pk__in=[entry.pk for entry in entries])
    current_ids = {
        entry.pk
        for entry in stored_entries.select_for_update(no_key=True)
        if _get_match(entry) == old_matches[entry.pk]
    }
    entries = [entry for entry in entries if entry.pk in current_ids]
    old_film_ids = {
        entry.pk: film_id for entry in entries if (film_id := old_matches[entry.pk].film_id)
    }
    newly_matched = [entry for entry in entries if entry.film_id and entry.pk not in old_film_ids]

    for entry in entries:
        if entry.outcome == RowOutcome.SKIPPED:
            entry.effect = ""

    if run.state == ImportState.READY:
        # The entries of one film affect each other.
        film_ids = {*old_film_ids.values(), *(entry.film_id for entry in newly_matched)}
        entries += run.entries.filter(film__in=film_ids).exclude(pk__in=current_ids)
        library_writer.compute_effects(run.rater, entries)
    else:
        reassigned = [
            entry
            for entry in entries
            if entry.pk in old_film_ids and entry.film_id != old_film_ids[entry.pk]
        ]
        # A pending entry with another effect repeats one that was imported earlier.
        additions = [
            entry
            for entry in entries
            if old_matches[entry.pk].outcome == RowOutcome.SKIPPED
            or (entry in newly_matched and entry.effect == EntryEffect.ADDS)
        ]
        if reassigned:
            _reapply_entries(run, reassigned, {old_film_ids[entry.pk] for entry in reassigned})
        if additions:
            library_writer.apply_entries(run, additions)
    library_writer.save_entries(run, entries)
    return len(newly_matched)


def _reapply_entries(
    run: HistoryImport, entries: list[HistoryEntry], wrong_film_ids: set[int]
) -> None:
    """Revert what `run` wrote for `wrong_film_ids`, and apply the reassigned `entries`.

    Other entries of `run` may really mean those films, so they are applied again too.
    """
    removed_facts = find_removed_facts(run, entries, wrong_film_ids)
    rollback.revert_import(run, wrong_film_ids)
    other_entries = run.entries.filter(film__in=wrong_film_ids).exclude(
        pk__in=[entry.pk for entry in entries]
    )
    library_writer.apply_entries(run, [*entries, *other_entries], removed_facts)
