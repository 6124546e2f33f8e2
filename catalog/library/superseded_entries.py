"""The ratings and reviews that a film merge replaced, which only their author may read."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from accounts.models import Rater
from catalog.library.store import LibraryTransaction, ShelfRow
from catalog.models import Film, SupersededEntry
from database.prepared import PreparedQuery, build_model_instance, get_column_names


@contextmanager
def record_superseded_entries(
    library: LibraryTransaction, duplicate: Film, survivor: Film
) -> Iterator[None]:
    """Store each rating and review of the two films that `survivor` lacks after the block."""
    previous_rows = [
        (film, library.get_row("ratings", film.pk), library.get_row("reviews", film.pk))
        for film in (duplicate, survivor)
    ]
    yield
    kept_rating = library.get_row("ratings", survivor.pk)
    kept_review: ShelfRow = library.get_row("reviews", survivor.pk) or {"text": ""}
    for film, rating, review in previous_rows:
        stars = rating["stars"] if rating and rating != kept_rating else None
        text = review["text"] if review and review["text"] not in kept_review["text"] else ""
        if stars or text:
            SupersededEntry.objects.create(
                rater=library.rater, film=survivor, film_title=str(film), stars=stars, review=text
            )


def list_superseded_entries(rater: Rater, film: Film) -> list[SupersededEntry]:
    rows = _fetch_entry_rows(rater.pk, film.pk)
    return [build_model_instance(SupersededEntry, iter(row)) for row in rows]


@PreparedQuery
def _fetch_entry_rows(rater_id: Any, film_id: Any) -> Any:
    entries = SupersededEntry.objects.filter(rater=rater_id, film=film_id).order_by("id")
    return entries.values_list(*get_column_names(SupersededEntry))
