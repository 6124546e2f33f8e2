from math import sqrt

import numpy as np
import pytest

from recommender.engine.data.history import History
from recommender.engine.ensemble.spec import EnsembleSpec
from recommender.engine.evaluation.comparison import (
    EvaluationPlan,
    TooFewRatingsError,
    compare_specs,
)
from recommender.engine.evaluation.splits import Split, split_by_time, split_into_folds
from tests.support.snapshots import (
    build_films,
    build_random_snapshot,
    build_snapshot,
    build_two_cluster_snapshot,
)

SNAPSHOT = build_two_cluster_snapshot()


def compare_methods(snapshot, methods, **plan_fields):
    specs = [EnsembleSpec.parse_text(method) for method in methods]
    return compare_specs(snapshot, specs, EvaluationPlan(**plan_fields))


def get_rater_film_pairs(snapshot):
    return set(zip(snapshot.rater_indexes, snapshot.interactions.film_indexes, strict=True))


def test_rating_errors_are_pooled_over_all_ratings():
    # Five raters each give six films 3 stars, and later give three films 4, 5 and 3.
    ratings = History.from_columns(
        [*range(9)] * 5, ([3] * 6 + [4, 5, 3]) * 5, ([1] * 6 + [2] * 3) * 5
    )
    snapshot = build_snapshot(build_films([[1, 0]] * 9), np.arange(5).repeat(9), ratings)
    [result] = compare_methods(snapshot, ["bayesian"], held_out=0.4)["results"]
    assert result["metrics"]["mae"]["value"] == pytest.approx((1 + 2 + 0) / 3)
    assert result["metrics"]["rmse"]["value"] == pytest.approx(sqrt((1 + 4 + 0) / 3))


def test_split_by_time_leaks_no_later_interaction():
    [(training, cases)] = split_by_time(SNAPSHOT, test_fraction=0.2, max_raters=50)
    assert len(training.interactions) == 0.8 * len(SNAPSHOT.interactions)
    assert len({case.rater_index for case in cases}) == 50
    for _, query, held_out in cases:
        assert training.interactions.timestamps.max() < held_out.timestamps.min()
        assert query.history.timestamps.max() < held_out.timestamps.min()


def test_each_rating_is_held_out_in_exactly_one_fold():
    all_held_out = []
    for training, cases in split_into_folds(SNAPSHOT, fold_count=3, max_raters=1000):
        held_out = set()
        visible = get_rater_film_pairs(training)
        for case in cases:
            held_out |= {(case.rater_index, film) for film in case.held_out.film_indexes}
            visible |= {(case.rater_index, film) for film in case.query.history.film_indexes}
        assert held_out.isdisjoint(visible)
        all_held_out += held_out
    assert sorted(all_held_out) == sorted(get_rater_film_pairs(SNAPSHOT))


@pytest.mark.parametrize("split", Split)
def test_personalized_method_beats_popularity_given_a_history(split):
    report = compare_methods(SNAPSHOT, ["popular", "item_knn"], split=split, folds=3, people=60)
    popular, personalized = report["results"]
    low, high = popular["metrics"]["ndcg"], personalized["metrics"]["ndcg"]
    assert low["value"] + low["margin"] < high["value"] - high["margin"]
    curve = personalized["ndcg_by_ratings_known"]
    assert popular["ndcg_by_ratings_known"]["10"] == curve["0"]
    assert curve["0"]["value"] < curve["10"]["value"]
    assert popular["metrics"]["rmse"] is None


def test_undated_ratings_fall_back_to_a_random_split():
    report = compare_methods(build_random_snapshot(30, 20, 10, timestamps=np.nan), ["popular"])
    assert (report["split"], report["is_undated"]) == ("random", True)


@pytest.mark.parametrize(
    "snapshot", [build_random_snapshot(0, 0, 0), build_random_snapshot(5, 1, 3)]
)
def test_too_few_ratings_raise_an_error(snapshot):
    with pytest.raises(TooFewRatingsError):
        compare_methods(snapshot, ["popular"])


def test_blend_and_its_ensemble_have_lower_rmse_than_the_bayesian_average():
    report = compare_methods(SNAPSHOT, ["bayesian", "blend", "blend + item_knn"], people=20)
    baseline, *others = (result["metrics"]["rmse"]["value"] for result in report["results"])
    assert max(others) < baseline
