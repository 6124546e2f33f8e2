"""The rule for updating an aggregate that other people can read.

Subtracting two successive values discloses the changes between them. A value is therefore
replaced only if at least `MIN_RATER_COUNT` people account for the difference. There is no
exception for age or for deletions, because either would disclose a single change.
"""

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from policy.rating_statistics import MIN_RATER_COUNT


def count_changed_contributors(
    published: np.ndarray, current: np.ndarray, max_published_entries: Any = 1
) -> Any:
    """Return the fewest contributors whose changes can turn `published` into `current`.

    Both are histograms along the last axis. A contributor has at most one entry in `current`, and
    at most `max_published_entries` in `published`. The bound depends only on the two values, so
    repeated or reverted changes and reassigned ids cannot inflate it.
    """
    difference = current - published
    added_count = difference.clip(min=0).sum(axis=-1)
    removed_count = (-difference).clip(min=0).sum(axis=-1)
    return np.maximum(added_count, np.ceil(removed_count / max_published_entries))


def is_update_publishable(
    published: np.ndarray, current: np.ndarray, max_published_entries: Any = 1
) -> Any:
    """Return whether `current` may replace `published`. See `count_changed_contributors`."""
    return count_changed_contributors(published, current, max_published_entries) >= MIN_RATER_COUNT


def build_histograms(*collections: Iterable[Hashable]) -> list[np.ndarray]:
    """Return a histogram of each of `collections`, with one common bin per distinct element."""
    counters = [Counter(collection) for collection in collections]
    bins = set[Hashable]().union(*counters)
    return [np.array([counter[key] for key in bins], np.int64) for counter in counters]
