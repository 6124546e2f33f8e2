"""Splits an import's work into short transactions, so that other writes proceed between them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from catalog.importing.history.film_resolution import UNUSABLE_OUTCOMES

BATCH_SIZE = 250


def pack_groups[T](groups: Iterable[list[T]]) -> list[list[T]]:
    """Concatenate `groups` into batches of at most `BATCH_SIZE` items. A group is never split."""
    batches: list[list[T]] = []
    for group in groups:
        if not batches or len(batches[-1]) + len(group) > BATCH_SIZE:
            batches.append([])
        batches[-1] += group
    return batches


def split_into_batches[T](items: Iterable[T]) -> list[list[T]]:
    return pack_groups([item] for item in items)


def batch_entries_by_film(entries: Iterable[Any]) -> list[list[Any]]:
    """Return batches that keep each film's `entries` together, because those affect each other.

    An entry needs only the attributes `film_id`, `key` and `outcome`.
    """
    groups = defaultdict(list)
    for index, entry in enumerate(entries):
        is_usable = entry.outcome not in UNUSABLE_OUTCOMES
        groups[(entry.film_id or entry.key) if is_usable else (index,)].append(entry)
    return pack_groups(groups.values())
