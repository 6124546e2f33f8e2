from dataclasses import replace
from math import log2, sqrt

import numpy as np
import pytest
from scipy import stats

from recommender.engine.data.history import History
from recommender.engine.evaluation.accumulator import MetricAccumulator
from recommender.engine.evaluation.metrics import RankingMetrics
from tests.support.snapshots import build_films, build_snapshot

# Films 0-5 have genre A, 6-8 genre B, and 9 both. All seven raters have rated film 6, which makes
# it the only blockbuster. Three have rated film 1, and one film 7.
TRAINING = build_snapshot(
    build_films([[1, 0]] * 6 + [[0, 1]] * 3 + [[1, 1]]),
    [*range(7), 0, 1, 2, 0],
    History.from_columns([6] * 7 + [1, 1, 1, 7]),
)
METRICS = RankingMetrics(
    ranked_indexes=np.array([1, 6, 9, 7]),
    cutoff=4,
    history=History.from_columns([0, 2]),
    # Three likes, of which two are ranked second and fourth.
    held_out=History.from_columns([6, 7, 3, 1], [4, 5, 4.5, 3.5]),
    training=TRAINING,
)
LIST_SHARE = 0.375  # of genre A: 1.5 of the 4 films
MEAN_SHARE = (1 + LIST_SHARE) / 2  # of genre A, over the history and the list
DIVERGENCE = (
    log2(1 / MEAN_SHARE) + LIST_SHARE * log2(LIST_SHARE / MEAN_SHARE) + (1 - LIST_SHARE)
) / 2
EXPECTED_VALUES = {
    "ndcg": (1 / log2(3) + 1 / log2(5)) / (1 + 1 / log2(3) + 1 / log2(4)),
    "precision": 2 / 4,
    "recall": 2 / 3,
    "half_life": (0.5 + 1 / 2**0.25 + 2 / 2**0.75)
    / (2 + 1.5 / 2**0.25 + 1 / 2**0.5 + 0.5 / 2**0.75),
    "novelty": (log2(8 / 4) + log2(8 / 8) + log2(8 / 1) + log2(8 / 2)) / 4,
    "diversity": 1 - (1 + 3 * sqrt(0.5)) / 6,  # one identical pair, and three that share a genre
    "serendipity": 1 / 4,  # film 7; film 6 is a blockbuster
    "calibration": 1 - DIVERGENCE,
}


@pytest.mark.parametrize(("metric_name", "expected"), EXPECTED_VALUES.items())
def test_metric_matches_its_formula(metric_name, expected):
    assert getattr(METRICS, metric_name) == pytest.approx(expected)


def test_case_without_relevant_films_is_excluded_from_recall():
    without_likes = replace(METRICS, held_out=History.from_columns([6], 1))
    accumulator = MetricAccumulator(film_count=10)
    accumulator.add_values("recall", 0, METRICS.recall)
    accumulator.add_values("recall", 1, without_likes.recall)
    assert accumulator.estimate_mean("recall") == (pytest.approx(2 / 3), None)


def test_coverage_counts_each_film_once():
    accumulator = MetricAccumulator(film_count=10)
    accumulator.add_recommendations(0, [1, 2, 3])
    accumulator.add_recommendations(1, [3, 4])
    assert accumulator.estimate_coverage().value == 4 / 10


def test_margin_of_a_mean_matches_the_t_interval():
    values = [0.1, 0.5, 0.2, 0.9, 0.4]
    accumulator = MetricAccumulator(film_count=0)
    for group, value in enumerate(values):
        accumulator.add_values("metric", group, value)
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert accumulator.estimate_mean("metric") == pytest.approx((np.mean(values), (high - low) / 2))
