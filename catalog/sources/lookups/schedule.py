"""Looks up the films that are due. One row per film and source records the last lookup."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from itertools import batched

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from catalog.films.statistics import BULK_FILM_UPDATE_LOCK
from catalog.models import Film, SourceLookup
from catalog.sources.http_client import ServiceError
from jobs.progress import ProgressTracker

NOTHING_DUE_SUMMARY = "No film was due."
_FAILED_KEY = ""  # equal to no real query, so the film remains due


def order_by_popularity(films: QuerySet[Film]) -> QuerySet[Film]:
    return films.order_by("-popularity", "id")


@dataclass(frozen=True)
class LookupSchedule:
    """A film is due if its query has changed, or its last lookup is older than `interval`.

    A query is anything whose `str` determines the result, such as an article's title.
    """

    source_name: str
    interval: timedelta
    # Each write to the film table invalidates the catalog caches, so results are saved in batches.
    batch_size: int = 100

    def look_up_due_films[Query, Result](
        self,
        queries: Mapping[int, Query],
        fetch_results: Callable[[dict[int, Query]], Iterable[tuple[int, Result]]],
        save_results: Callable[[dict[int, Result]], int],
        progress: ProgressTracker,
    ) -> tuple[int, int]:
        """Look up the due films of `queries`, which maps film ids in order of priority.

        `fetch_results` yields film ids of a batch with their results, and any that it omits remain
        due. Return the number of due films, and the sum of the counts from `save_results`.
        """
        due_ids = self._list_due_film_ids(queries)
        batches = list(batched(due_ids, self.batch_size, strict=False))
        saved_count = 0
        for film_ids in progress(f"Looking up {len(due_ids):,} films", batches):
            batch = {film_id: queries[film_id] for film_id in film_ids}
            results: dict[int, Result] = {}
            try:
                for film_id, result in fetch_results(batch):
                    results[film_id] = result
            except ServiceError:
                # It moves to the end of the queue, so that it cannot block the other films.
                failed_id = next(film_id for film_id in film_ids if film_id not in results)
                self.record_lookups({failed_id: _FAILED_KEY})
                raise
            finally:
                if results:
                    saved_count += save_results(results)
                    self.record_lookups({film_id: str(batch[film_id]) for film_id in results})
        return len(due_ids), saved_count

    def record_lookups(self, keys: dict[int, str]) -> None:
        """Record that each film id of `keys` was looked up now, with that query."""
        with lock_films(keys) as film_ids:
            SourceLookup.objects.bulk_create(
                [
                    SourceLookup(film_id=film_id, source=self.source_name, key=keys[film_id])
                    for film_id in film_ids
                ],
                update_conflicts=True,
                unique_fields=["film", "source"],
                update_fields=["key", "requested_at"],
            )

    def delete_lookups(self) -> None:
        """Make every film due."""
        SourceLookup.objects.filter(source=self.source_name).delete()

    def _list_due_film_ids(self, queries: Mapping[int, object]) -> list[int]:
        """Return the films that were never looked up, then the least recently requested."""
        lookups = SourceLookup.objects.filter(source=self.source_name).order_by("requested_at")
        rows = list(lookups.values_list("film", "key", "requested_at"))
        cutoff = timezone.now() - self.interval
        known_ids = {film_id for film_id, _, _ in rows}
        return [film_id for film_id in queries if film_id not in known_ids] + [
            film_id
            for film_id, key, requested_at in rows
            if film_id in queries and (key != str(queries[film_id]) or requested_at < cutoff)
        ]


@contextmanager
def lock_films(film_ids: Iterable[int]) -> Iterator[list[int]]:
    """In a transaction, lock and yield those of `film_ids` that were not deleted meanwhile."""
    with BULK_FILM_UPDATE_LOCK.hold_exclusive(), transaction.atomic():
        films = Film.objects.filter(pk__in=list(film_ids)).select_for_update(no_key=True)
        yield list(films.values_list("id", flat=True))
