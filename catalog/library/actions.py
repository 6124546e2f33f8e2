"""A member's online actions on one film.

Each action is one idempotent transaction. It returns its change numbers, for `undo_action`.
"""

from collections.abc import Sequence
from datetime import date, datetime

from django.core.exceptions import ValidationError
from django.db import transaction

from accounts.models import Rater
from catalog.library.commands.base import FilmCommand
from catalog.library.commands.shelves import (
    AddViewing,
    RemoveViewing,
    SetRating,
    SetReview,
    SetShelf,
    needs_undated_viewing,
)
from catalog.library.last_writes import LibraryField, revert_last_write
from catalog.library.policies import OnlinePolicy
from catalog.library.store import LibraryTransaction, edit_library, parse_row_time
from catalog.library.undo import revert_changes
from catalog.library.validators import validate_day_has_begun
from catalog.models import Film, LibraryChange

MAX_CHANGES_PER_ACTION = 10  # an upper bound for any action on one film


def rate_film(rater: Rater, film: Film, stars: float, rated_at: datetime | None = None) -> range:
    """Set the rating. `rated_at` defaults to now, and applies only to a first rating."""
    with edit_library(rater, [film.pk]) as library:
        if previous_rating := library.get_row("ratings", film.pk):
            first_rated_at = parse_row_time(previous_rating["rated_at"])
            command = SetRating(film.pk, stars, first_rated_at, is_revision=True)
        else:
            command = SetRating(film.pk, stars, rated_at or ...)
        command.apply_to(library, OnlinePolicy.start_now())
    return library.change_numbers


def add_to_shelf(rater: Rater, film: Film, shelf: str) -> range:
    """Add `film` to one of `SIMPLE_SHELVES`, and remove it from the conflicting shelf."""
    return _submit_command(rater, SetShelf(film.pk, shelf, is_present=True))


def remove_from_shelf(rater: Rater, film: Film, shelf: str) -> range:
    """Remove `film` from any `shelf`. Raise `ValidationError` if it would still count as seen."""
    if shelf == "ratings":
        return _submit_command(rater, SetRating(film.pk, stars=None))
    if shelf == "reviews":
        return _submit_command(rater, SetReview(film.pk, review=None))
    with edit_library(rater, [film.pk]) as library:
        if shelf == "seen":
            _validate_can_mark_unseen(library, film)
        SetShelf(film.pk, shelf, is_present=False).apply_to(library, OnlinePolicy.start_now())
    return library.change_numbers


def log_viewing(
    rater: Rater,
    film: Film,
    day: date,
    *,
    seen_before: bool = False,
    tags: Sequence[str] | None = None,
) -> range:
    """Add `day` to the diary. It replaces a lone undated viewing, unless `seen_before` is true.

    `tags` replace the viewing's tags, unless None.
    """
    validate_day_has_begun(rater, day)
    with edit_library(rater, [film.pk]) as library:
        seen_before = seen_before and needs_undated_viewing(library, film.pk, day)
        AddViewing(film.pk, day, seen_before, tags).apply_to(library, OnlinePolicy.start_now())
    return library.change_numbers


def remove_viewing(rater: Rater, film: Film, day: date) -> range:
    """Remove `day` from the diary. A film that was seen stays seen."""
    with edit_library(rater, [film.pk]) as library:
        was_seen = bool(library.get_rows("seen", film.pk))
        RemoveViewing(film.pk, day, was_seen).apply_to(library, OnlinePolicy.start_now())
    return library.change_numbers


def save_review(rater: Rater, film: Film, text: str, audience: str, has_spoilers: bool) -> range:
    review = {"text": text, "audience": audience, "has_spoilers": has_spoilers}
    return _submit_command(rater, SetReview(film.pk, review))


@transaction.atomic
def undo_action(rater: Rater, change_numbers: range) -> list[LibraryChange]:
    """Revert all of one action's `change_numbers` or none, and return the reverted changes.

    An undone action no longer supersedes older offline commands.
    """
    change_numbers = change_numbers[:MAX_CHANGES_PER_ACTION]
    changes = revert_changes(rater, change_numbers)
    if len(changes) < len(change_numbers):
        transaction.set_rollback(True)
        return []
    if changes:
        film_id = changes[0].film_id  # an action affects one film
        viewing_dates = LibraryTransaction(rater, [film_id]).get_viewing_dates(film_id)
        was_seen_before = None in viewing_dates and len(viewing_dates) > 1
        field = LibraryField(film_id, changes[0].shelf)
        revert_last_write(rater, field, was_seen_before=was_seen_before)
    return changes


def _submit_command(rater: Rater, command: FilmCommand) -> range:
    with edit_library(rater, [command.film_id]) as library:
        command.apply_to(library, OnlinePolicy.start_now())
    return library.change_numbers


def _validate_can_mark_unseen(library: LibraryTransaction, film: Film) -> None:
    # One tap on a card must not delete diary entries or a rating.
    if any(library.get_viewing_dates(film.pk)):
        raise ValidationError(f"{film.title} is in your diary, so it counts as seen.")
    if library.get_rows("ratings", film.pk):
        raise ValidationError(f"You have rated {film.title}, so it counts as seen.")
