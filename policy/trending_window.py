"""The time window of the trending counts, shared by the catalogue and the engine."""

from typing import Any

import numpy as np

MIN_WINDOW_SECONDS = 14 * 24 * 3600
MIN_WINDOW_FRACTION = 0.05  # of the interactions, so that a low-traffic site has a longer window
# An older interaction is stale: it shows what was watched then, even if it is a dataset's latest.
MAX_TRENDING_AGE_SECONDS = 90 * 24 * 3600


def build_recent_mask(timestamps: np.ndarray, dataset_ids: np.ndarray) -> np.ndarray:
    """Return whether each of `timestamps` is in the window of its element of `dataset_ids`.

    Each dataset, and the site's own members, has a window that ends at its latest interaction.
    """
    has_timestamp = ~np.isnan(timestamps)
    is_recent = np.zeros(len(timestamps), bool)
    for dataset_id in np.unique(dataset_ids[has_timestamp]):
        is_in_dataset = has_timestamp & (dataset_ids == dataset_id)
        dataset_timestamps = timestamps[is_in_dataset]
        window_start = min(
            dataset_timestamps.max() - MIN_WINDOW_SECONDS,
            np.quantile(dataset_timestamps, 1 - MIN_WINDOW_FRACTION),
        )
        is_recent[is_in_dataset] = dataset_timestamps >= window_start
    return is_recent


def is_stale(timestamps: Any, now: float) -> Any:
    """Return whether `timestamps` are too old to trend at the Unix time `now`. NaN is not."""
    return now - timestamps > MAX_TRENDING_AGE_SECONDS
