"""Aggregation of metric values, with jackknife confidence intervals."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.stats import t as student_t

# One rater's cases are not independent, so each rater belongs to a single jackknife group.
GROUP_COUNT = 20


class Estimate(NamedTuple):
    value: float
    margin: float | None  # the half-width of the 95% interval, or None with only one group


class MetricAccumulator:
    def __init__(self, film_count: int) -> None:
        # For each metric, a row of [sum, count] per group.
        self.totals: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((GROUP_COUNT, 2)))
        self.recommendation_counts = np.zeros((GROUP_COUNT, film_count), int)

    def add_values(self, metric_name: str, group: int, values: float | np.ndarray) -> None:
        """Add a scalar or an array of `values`, unless any of them is NaN."""
        total = np.sum(values)
        if not np.isnan(total):
            self.totals[metric_name][group] += total, np.size(values)

    def add_recommendations(self, group: int, film_indexes: np.ndarray) -> None:
        self.recommendation_counts[group, film_indexes] += 1

    def estimate_mean(self, metric_name: str) -> Estimate | None:
        return _estimate_by_jackknife(self.totals[metric_name], lambda row: row[0] / row[1])

    def estimate_root_mean(self, metric_name: str) -> Estimate | None:
        return _estimate_by_jackknife(
            self.totals[metric_name], lambda row: np.sqrt(row[0] / row[1])
        )

    def estimate_coverage(self) -> Estimate | None:
        return _estimate_by_jackknife(self.recommendation_counts, lambda row: (row > 0).mean())


def _estimate_by_jackknife(
    group_totals: np.ndarray, statistic: Callable[[np.ndarray], float]
) -> Estimate | None:
    """Return `statistic` of the sum of the rows of `group_totals`, or None if all are empty."""
    group_totals = group_totals[group_totals.any(axis=1)]
    if not len(group_totals):
        return None
    total = group_totals.sum(axis=0)
    value = float(statistic(total))
    degrees_of_freedom = len(group_totals) - 1
    if not degrees_of_freedom:
        return Estimate(value, None)
    leave_one_out_values = [statistic(total - row) for row in group_totals]
    standard_error = np.std(leave_one_out_values) * np.sqrt(degrees_of_freedom)
    return Estimate(value, float(student_t.ppf(0.975, degrees_of_freedom) * standard_error))
