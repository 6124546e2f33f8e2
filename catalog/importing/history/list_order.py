"""The position of an imported list entry whose film arrives after the rest of its list."""

from collections.abc import Container, Iterable, Sequence
from itertools import chain


def merge_orders[T](current: Sequence[T], source: Iterable[T], additions: Container[T]) -> list[T]:
    """Return `current` with those items of `source` that are in `additions`.

    Each follows its nearest predecessor in `source` that is in the result. Those without one
    precede their nearest successor, or go last. So the order of arrival does not matter, and the
    member's own reordering stays.
    """
    groups = {item: [item] for item in current}
    leading_items: list[T] = []
    group = leading_items
    for item in dict.fromkeys(source):
        if item in groups:
            group = groups[item]
            group[:0] = leading_items
            leading_items = []
        elif item in additions:
            group.append(item)
    return [*chain.from_iterable(groups.values()), *leading_items]
