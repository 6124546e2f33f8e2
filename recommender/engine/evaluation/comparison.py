"""Evaluation of several ensemble specifications on the same test cases."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from recommender.engine.data.array_operations import select_top_k
from recommender.engine.data.snapshot import Snapshot
from recommender.engine.ensemble.spec import EnsembleSpec
from recommender.engine.evaluation.accumulator import GROUP_COUNT, Estimate, MetricAccumulator
from recommender.engine.evaluation.evaluated_model import ComponentCache, EvaluatedModel
from recommender.engine.evaluation.metrics import RANKING_METRIC_NAMES, RankingMetrics
from recommender.engine.evaluation.splits import (
    EvaluationCase,
    Fold,
    Split,
    can_split_by_time,
    split_by_time,
    split_into_folds,
    split_randomly,
)
from recommender.engine.model import TrackProgress

CURVE_HISTORY_LENGTHS = (0, 1, 3, 5, 10)  # the points of the cold-start curve
MAX_CURVE_CASES = 500  # over all folds
MIN_CASES_PER_FOLD = 5


class TooFewRatingsError(ValueError):
    pass


@dataclass(frozen=True)
class EvaluationPlan:
    """The field names are public: they are command options, and keys in stored reports."""

    split: str = Split.TIME
    held_out: float = 0.2  # the test fraction, unless the split is k-fold
    folds: int = 5  # the number of folds, if the split is k-fold
    people: int = 500  # the maximum number of test raters per fold
    top: int = 10  # the cutoff of the ranking metrics


def compare_specs(
    snapshot: Snapshot,
    specs: Sequence[EnsembleSpec],
    plan: EvaluationPlan,
    progress: TrackProgress = lambda _, steps: steps,
) -> dict[str, Any]:
    """Evaluate each of `specs` on `snapshot`, and return a JSON-serializable report.

    A split by time falls back to a random split if too few interactions have timestamps.
    Reports are stored and exported, so their keys must not change.
    """
    is_undated = plan.split == Split.TIME and not can_split_by_time(snapshot, plan.held_out)
    if is_undated:
        plan = replace(plan, split=Split.RANDOM)
    fold_count = plan.folds if plan.split == Split.KFOLD else 1
    evaluators = [_SpecEvaluator(spec, plan.top, len(snapshot.films)) for spec in specs]
    case_raters: list[int] = []
    for fold_number, fold in enumerate(_generate_folds(snapshot, plan), 1):
        if len(fold.cases) < MIN_CASES_PER_FOLD:
            raise TooFewRatingsError(
                f"There are too few ratings to compare methods: those held out give "
                f"{len(fold.cases)} questions, and it takes {MIN_CASES_PER_FOLD}."
            )
        cache: ComponentCache = {}
        label = f"Fold {fold_number} of {fold_count}" if fold_count > 1 else "Comparing"
        for evaluator in progress(label, evaluators):
            model = EvaluatedModel(evaluator.spec, fold.training, cache)
            evaluator.evaluate_fold(model, fold, MAX_CURVE_CASES // fold_count)
        case_raters += [case.rater_index for case in fold.cases]
    return {
        **asdict(plan),
        "is_undated": is_undated,
        "ratings": len(snapshot.interactions),
        "films": len(snapshot.films),
        "people": len(set(case_raters)),
        "questions": len(case_raters),
        "results": [evaluator.build_result() for evaluator in evaluators],
    }


def _generate_folds(snapshot: Snapshot, plan: EvaluationPlan) -> Iterator[Fold]:
    if plan.split == Split.KFOLD:
        return split_into_folds(snapshot, plan.folds, plan.people)
    if plan.split == Split.TIME:
        return split_by_time(snapshot, plan.held_out, plan.people)
    return split_randomly(snapshot, plan.held_out, plan.people)


class _SpecEvaluator:
    """Accumulates the metrics of one specification over all folds."""

    def __init__(self, spec: EnsembleSpec, cutoff: int, film_count: int) -> None:
        self.spec = spec
        self.cutoff = cutoff
        self.accumulator = MetricAccumulator(film_count)
        self.groups_by_rater: dict[int, int] = {}
        self.fold_count = 0

    def evaluate_fold(self, model: EvaluatedModel, fold: Fold, max_curve_cases: int) -> None:
        fold_group = self.fold_count % GROUP_COUNT
        self.accumulator.add_values("training_seconds", fold_group, model.training_seconds)
        self.accumulator.add_values("megabytes", fold_group, model.size_bytes / 1e6)
        self.fold_count += 1
        for case in fold.cases:
            self._evaluate_case(model, fold, case)
        self._evaluate_cold_start_curve(model, fold, max_curve_cases)

    def build_result(self) -> dict[str, Any]:
        accumulator = self.accumulator
        mean_names = (*RANKING_METRIC_NAMES, "mae", "training_seconds", "query_ms", "megabytes")
        estimates = {name: accumulator.estimate_mean(name) for name in mean_names}
        estimates["rmse"] = accumulator.estimate_root_mean("squared_error")
        estimates["coverage"] = accumulator.estimate_coverage()
        curve = {
            str(length): accumulator.estimate_mean(f"ndcg_given_{length}")
            for length in CURVE_HISTORY_LENGTHS
        }
        return {
            "method": self.spec.text,
            "metrics": _serialize_estimates(estimates),
            "ndcg_by_ratings_known": _serialize_estimates(curve),
        }

    def _evaluate_case(self, model: EvaluatedModel, fold: Fold, case: EvaluationCase) -> None:
        # Slicing drops the history's caches, so that an earlier model does not affect the timing.
        query = replace(case.query, history=case.query.history[:])
        case = case._replace(query=query)
        started_at = time.perf_counter()
        metrics = self._rank_films(model.score(query), fold, case)
        self._add_values("query_ms", case, 1000 * (time.perf_counter() - started_at))
        self.accumulator.add_recommendations(self._get_group(case), metrics.ranked_indexes)
        for name in RANKING_METRIC_NAMES:
            self._add_values(name, case, getattr(metrics, name))

        ratings = case.held_out[case.held_out.is_rated]
        predictions = model.predict_stars(query, ratings.film_indexes)
        if predictions is not None:
            errors = predictions - ratings.stars
            self._add_values("mae", case, abs(errors))
            self._add_values("squared_error", case, errors**2)

    def _evaluate_cold_start_curve(self, model: EvaluatedModel, fold: Fold, max_cases: int) -> None:
        """Measure nDCG with truncated histories, using the same cases for every length."""
        eligible_cases = [
            case
            for case in fold.cases
            if len(case.query.history) >= CURVE_HISTORY_LENGTHS[-1]
            and case.held_out.is_positive.any()
        ]
        stride = len(eligible_cases) // max_cases + 1
        for case in eligible_cases[::stride]:
            history = case.query.history
            for length in CURVE_HISTORY_LENGTHS:
                query = replace(case.query, history=history[len(history) - length :])
                metrics = self._rank_films(model.score(query), fold, case)
                self._add_values(f"ndcg_given_{length}", case, metrics.ndcg)

    def _rank_films(self, scores: np.ndarray, fold: Fold, case: EvaluationCase) -> RankingMetrics:
        """Rank the films outside the case's full history by `scores`."""
        history = case.query.history
        is_candidate = np.ones(len(scores), bool)
        is_candidate[history.film_indexes] = False
        ranked_indexes = select_top_k(scores, is_candidate, self.cutoff)
        return RankingMetrics(ranked_indexes, self.cutoff, history, case.held_out, fold.training)

    def _add_values(
        self, metric_name: str, case: EvaluationCase, values: float | np.ndarray
    ) -> None:
        self.accumulator.add_values(metric_name, self._get_group(case), values)

    def _get_group(self, case: EvaluationCase) -> int:
        """Return the jackknife group of the case's rater, assigning groups round-robin."""
        next_group = len(self.groups_by_rater) % GROUP_COUNT
        return self.groups_by_rater.setdefault(case.rater_index, next_group)


def _serialize_estimates(estimates: dict[str, Estimate | None]) -> dict[str, Any]:
    return {name: estimate._asdict() if estimate else None for name, estimate in estimates.items()}
