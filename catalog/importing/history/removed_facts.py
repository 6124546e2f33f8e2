"""Finds what a member has removed since an import, so that a correction does not restore it."""

from collections import defaultdict

from catalog.importing.history.conflict_policy import Fact, extract_facts
from catalog.library.store import LibraryTransaction
from catalog.models import HistoryEntry, HistoryImport, ListEntry


def find_removed_facts(
    run: HistoryImport, moved_entries: list[HistoryEntry], old_film_ids: set[int]
) -> set[Fact]:
    """Return the facts that `run` added for `old_film_ids` and that the library no longer has.

    `moved_entries` have their new films, unsaved, and their removed facts follow them. The
    exception is an answer in `run` for a title whose facts are all removed: the member removed
    them because the film was wrong, and now names the right one.
    """
    library = LibraryTransaction(run.rater, old_film_ids)
    list_entries = ListEntry.objects.filter(list__owner=run.rater, film__in=old_film_ids)
    list_facts = {
        Fact(film, "lists", name) for film, name in list_entries.values_list("film", "list__name")
    }
    new_film_ids = {entry.pk: entry.film_id for entry in moved_entries}

    removed_facts: set[Fact] = set()
    moved_facts_by_key: dict[str, set[Fact]] = defaultdict(set)
    keys_with_remaining_facts = set()
    for entry in run.entries.filter_applied().filter(film__in=old_film_ids):
        for fact in extract_facts(entry):
            if fact in list_facts or _is_on_shelf(library, fact):
                keys_with_remaining_facts.add(entry.key)
                continue
            removed_facts.add(fact)
            if new_film_id := new_film_ids.get(entry.pk):
                moved_facts_by_key[entry.key].add(fact._replace(film=new_film_id))

    answers = run.match_answers.filter(key__in=moved_facts_by_key)
    restored_keys = set(answers.values_list("key", flat=True)) - keys_with_remaining_facts
    return removed_facts.union(
        *(facts for key, facts in moved_facts_by_key.items() if key not in restored_keys)
    )


def _is_on_shelf(library: LibraryTransaction, fact: Fact) -> bool:
    """Return whether `library` has `fact`. An edited rating or review still counts."""
    film_id = int(fact.film)
    if isinstance(fact.value, tuple):
        watched_on, tag = fact.value
        return any(
            row["watched_on"] == watched_on.isoformat() and tag in row["tags"]
            for row in library.get_rows("seen", film_id)
        )
    if fact.shelf == "seen" and fact.value:
        return fact.value in library.get_viewing_dates(film_id)
    return fact.shelf != "lists" and bool(library.get_rows(fact.shelf, film_id))
