"""Reverts logged library changes, except those that a later change has superseded."""

from django.db.models import Exists, F, OuterRef, Q, Subquery

from accounts.models import Rater
from catalog.library.commands.shelves import RestoreRows
from catalog.library.policies import HistoricalPolicy
from catalog.library.store import edit_library, lock_library
from catalog.models import Film, LibraryChange


def revert_changes(rater: Rater, change_numbers: range) -> list[LibraryChange]:
    """Revert each of `change_numbers` that is not superseded, and return them, latest first."""
    with lock_library(rater):
        changes = _find_revertible_changes(rater, change_numbers)
        policy = HistoricalPolicy.start_now()
        with edit_library(rater, {change.film_id for change in changes}) as library:
            for change in changes:
                RestoreRows(change.film_id, change.shelf, change.before).apply_to(library, policy)
    return changes


def _find_revertible_changes(rater: Rater, change_numbers: range) -> list[LibraryChange]:
    """Return the changes whose rows have no later changes, or only ones that cancel out."""
    rater_changes = LibraryChange.objects.filter(rater=rater)
    later_changes = rater_changes.filter(
        film=OuterRef("film"), shelf=OuterRef("shelf"), number__gte=change_numbers.stop
    )
    changes = rater_changes.filter(
        number__gte=change_numbers.start,
        number__lt=change_numbers.stop,
        film__in=Film.objects.all(),
    ).alias(
        resulting_rows=Subquery(later_changes.order_by("number").values("before")[:1]),
        current_rows=Subquery(later_changes.order_by("-number").values("after")[:1]),
    )
    is_current = ~Exists(later_changes) | Q(resulting_rows=F("current_rows"))
    return list(changes.filter(is_current).order_by("-number"))
