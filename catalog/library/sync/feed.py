"""The current state of everything that has changed for a member since a cursor.

A member's changes and the film merges are numbered in commit order, so a cursor that has passed a
number cannot have missed an earlier one.
"""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.contrib.postgres.expressions import ArraySubquery
from django.core import signing
from django.core.exceptions import BadRequest
from django.db.models import Max, OuterRef, Q

from accounts.models import Rater
from catalog.films import cards
from catalog.films.cards import FilmCard
from catalog.library.store import LibraryTransaction
from catalog.models import Film, LibraryChange, ListEntry, MergedFilm
from catalog.models.library import SHELF_MODELS, SIMPLE_SHELVES

# The cursors of release 0.1.0 have no rater id.
_CURSOR_PATTERN = re.compile(
    r"(?:(?P<rater_id>\d+)\.)?(?P<signed_value>[\w-]+:[\w-]{43})", re.ASCII
)


class SyncCursor(NamedTuple):
    """Devices store it as a signed JSON array, so the field order must not change."""

    change_number: int = 0
    change_time: str = ""  # detects a change number that was reused after a backup was restored
    merge_id: int = 0
    lists_digest: str = ""


@dataclass(frozen=True)
class FilmState:
    """Everything that a library has for one film. The attribute names are API fields."""

    movie_id: int
    movie: FilmCard | None
    rating: float | None
    rated_at: str | None
    shelves: list[str]
    viewings: list[str | None]
    viewing_tags: dict[str, list[str]]
    review: dict[str, Any] | None


@dataclass(frozen=True)
class ChangeFeed:
    """One page of the feed. The attribute names are API fields, described in docs/sync.md."""

    starts_over: bool
    library: list[FilmState]
    merges: list[MergedFilm]
    hidden: list[int]
    lists: list[dict[str, Any]] | None
    cursor: str
    has_more: bool


def get_change_feed(rater: Rater, cursor: str | None, page_size: int) -> ChangeFeed:
    """Return up to `page_size` changed films and merges after the signed `cursor`."""
    signer = signing.Signer(salt=f"feed {rater.pk}")
    resumed = _decode_resumable_cursor(rater, signer, cursor) if cursor else None
    start = resumed or SyncCursor()

    # Numbers are read before rows, so a concurrent write is sent twice and never lost.
    merges = list(MergedFilm.objects.filter(pk__gt=start.merge_id).order_by("id")[: page_size + 1])
    changed_films = _get_changed_films(rater, start.change_number, page_size + 1)
    has_more = max(len(merges), len(changed_films)) > page_size
    merges = merges[:page_size]
    last_numbers_by_film = dict(changed_films[:page_size])

    film_lists = _get_list_states(rater)
    change_number = max(last_numbers_by_film.values(), default=start.change_number)
    end = SyncCursor(
        change_number=change_number,
        change_time=_get_change_time(rater, change_number),
        merge_id=merges[-1].pk if merges else start.merge_id,
        lists_digest=hashlib.sha256(repr(film_lists).encode()).hexdigest()[:20],
    )
    return ChangeFeed(
        starts_over=resumed is None,
        library=get_film_states(rater, list(last_numbers_by_film)),
        merges=merges,
        hidden=_get_hidden_film_ids(rater),
        lists=None if end.lists_digest == start.lists_digest else film_lists,
        cursor=f"{rater.pk}.{signer.sign_object(end)}",
        has_more=has_more,
    )


def _decode_resumable_cursor(rater: Rater, signer: signing.Signer, text: str) -> SyncCursor | None:
    """Return the cursor in `text`, or None if a restore or pruning has invalidated it.

    Raise `BadRequest` if `text` is malformed or was issued to another rater.
    """
    match = _CURSOR_PATTERN.fullmatch(text)
    if not match or match["rater_id"] not in {None, str(rater.pk)}:
        raise BadRequest("That cursor is not one of this list's.")
    try:
        cursor = SyncCursor(*signer.unsign_object(match["signed_value"]))
    except signing.BadSignature:  # a restored site has a new secret key
        return None
    return cursor if cursor.change_time == _get_change_time(rater, cursor.change_number) else None


def get_film_states(rater: Rater, film_ids: Sequence[int]) -> list[FilmState]:
    library = LibraryTransaction(rater, film_ids)
    cards_by_id = cards.get_cards_by_id(film_ids, rater)
    return [_build_film_state(library, film_id, cards_by_id.get(film_id)) for film_id in film_ids]


def _build_film_state(
    library: LibraryTransaction, film_id: int, card: FilmCard | None
) -> FilmState:
    rating = library.get_row("ratings", film_id) or {}
    tags_by_date = {row["watched_on"]: row["tags"] for row in library.get_rows("seen", film_id)}
    return FilmState(
        movie_id=film_id,
        movie=card,
        rating=rating.get("stars"),
        rated_at=rating.get("rated_at"),
        shelves=[shelf for shelf in SIMPLE_SHELVES if library.get_rows(shelf, film_id)],
        viewings=sorted(tags_by_date, key=lambda iso_date: iso_date or ""),
        viewing_tags={iso_date: tags for iso_date, tags in tags_by_date.items() if tags},
        review=library.get_row("reviews", film_id),
    )


def _get_changed_films(rater: Rater, after_number: int, limit: int) -> list[tuple[int, int]]:
    """Return (film id, its last change number) for changes after `after_number`, oldest first."""
    changes = LibraryChange.objects.filter(rater=rater, number__gt=after_number)
    rows = changes.values_list("film").annotate(last_number=Max("number"))
    return list(rows.order_by("last_number")[:limit])


def _get_change_time(rater: Rater, change_number: int) -> str:
    changes = LibraryChange.objects.filter(rater=rater, number=change_number)
    return str(changes.values_list("made_at", flat=True).first() or "")


def _get_list_states(rater: Rater) -> list[dict[str, Any]]:
    film_ids = ListEntry.objects.filter(list=OuterRef("pk")).values("film")
    film_lists: Any = rater.lists.annotate(movie_ids=ArraySubquery(film_ids)).order_by("id")
    return list(film_lists.values("id", "key", "name", "description", "is_shared", "movie_ids"))


def _get_hidden_film_ids(rater: Rater) -> list[int]:
    """Return all unpublished films in the library: hiding one is not logged as a change."""
    is_in_library = Q(pk__in=ListEntry.objects.filter(list__owner=rater).values("film"))
    for model in SHELF_MODELS.values():
        is_in_library |= Q(pk__in=model.objects.filter(rater=rater).values("film"))
    films = Film.objects.exclude(status=Film.Status.PUBLISHED).filter(is_in_library)
    return list(films.order_by("id").values_list("id", flat=True))
