"""Formatting of an evaluation report as text and tables."""

import math
from typing import Any, NamedTuple

type Report = dict[str, Any]  # as returned by `compare_specs`
type MethodResult = dict[str, Any]  # an element of the report's "results"
type SerializedEstimate = dict[str, Any] | None  # {"value": ..., "margin": ...}


class Metric(NamedTuple):
    title: str
    description: str
    decimals: int = 3
    is_lower_better: bool = False

    def format_estimate(self, estimate: SerializedEstimate) -> str:
        if not estimate:
            return "-"
        text = f"{estimate['value']:.{self.decimals}f}"
        if estimate["margin"] is not None:
            text += f" ± {estimate['margin']:.{self.decimals}f}"
        return text


DEFAULT_METRIC_NAME = "ndcg"
METRICS = {
    "ndcg": Metric("nDCG", "Films that they went on to like, the more the nearer the top"),
    "precision": Metric("Precision", "The share of the list that they went on to like"),
    "recall": Metric("Recall", "The share of their likes that the list had"),
    "half_life": Metric("Half-life utility", "Stars above three, by the chance of being looked at"),
    "rmse": Metric(
        "RMSE", "The error of predicted stars; large ones count most", is_lower_better=True
    ),
    "mae": Metric("MAE", "The average error of predicted stars", is_lower_better=True),
    "coverage": Metric("Coverage", "The share of the catalogue that was in any list"),
    "novelty": Metric(
        "Novelty", "How little known the films are; one more is half the audience", decimals=2
    ),
    "diversity": Metric("Diversity", "How unlike each other a list's films are in genre"),
    "serendipity": Metric("Serendipity", "The share of the list that was liked and unexpected"),
    "calibration": Metric("Calibration", "How well the list's mix of genres matches their own"),
    "training_seconds": Metric("Training s", "Seconds to train", decimals=1, is_lower_better=True),
    "query_ms": Metric(
        "Query ms",
        "Milliseconds to score all films and choose a list",
        decimals=2,
        is_lower_better=True,
    ),
    "megabytes": Metric("MB", "Megabytes of arrays", decimals=1, is_lower_better=True),
}
_ACCURACY_METRICS = ("ndcg", "precision", "recall", "half_life", "rmse", "mae")
_BEYOND_ACCURACY_METRICS = ("coverage", "novelty", "diversity", "serendipity", "calibration")
_COST_METRICS = ("training_seconds", "query_ms", "megabytes")


class ReportTable(NamedTuple):
    title: str
    headings: list[str]
    rows: list[list[str]]


def summarize_report(report: Report) -> str:
    test_set = {
        "time": f"the latest {report['held_out']:.0%} were",
        "random": f"a random {report['held_out']:.0%} were",
        "kfold": f"each of {report['folds']} folds was",
    }[report["split"]]
    split_description = f"Of {report['ratings']:,} ratings, {test_set} held out"
    if report["is_undated"]:
        split_description += ", since too few have dates of their own for a split by time"
    return (
        f"{split_description}. {report['people']:,} people were given {report['questions']:,} "
        f"lists of {report['top']}, from {report['films']:,} films. Margins are 95% intervals."
    )


def sort_results(report: Report, metric_name: str = DEFAULT_METRIC_NAME) -> list[MethodResult]:
    """Return the report's results, best first. Those without `metric_name` come last."""
    sign = 1 if METRICS[metric_name].is_lower_better else -1

    def get_sort_key(result: MethodResult) -> float:
        estimate = result["metrics"][metric_name]
        return sign * estimate["value"] if estimate else math.inf

    return sorted(report["results"], key=get_sort_key)


def build_report_tables(report: Report) -> list[ReportTable]:
    results = sort_results(report)
    return [
        _build_metric_table("Accuracy", _ACCURACY_METRICS, results),
        _build_metric_table("Beyond accuracy", _BEYOND_ACCURACY_METRICS, results),
        _build_curve_table(results),
        _build_metric_table("Time and size", _COST_METRICS, results),
    ]


def format_report(report: Report) -> str:
    """Return `report` as plain text with aligned columns."""
    lines = [summarize_report(report)]
    for table in build_report_tables(report):
        rows = [table.headings, *table.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines += ["", table.title]
        lines += ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]
    return "\n".join(lines)


def _build_metric_table(
    title: str, metric_names: tuple[str, ...], results: list[MethodResult]
) -> ReportTable:
    rows = []
    for result in results:
        cells = [METRICS[name].format_estimate(result["metrics"][name]) for name in metric_names]
        rows.append([result["method"], *cells])
    return ReportTable(title, ["Method", *(METRICS[name].title for name in metric_names)], rows)


def _build_curve_table(results: list[MethodResult]) -> ReportTable:
    history_lengths = sorted(results[0]["ndcg_by_ratings_known"], key=int)  # jsonb reorders keys
    rows = []
    for result in results:
        curve = result["ndcg_by_ratings_known"]
        cells = [METRICS["ndcg"].format_estimate(curve[length]) for length in history_lengths]
        rows.append([result["method"], *cells])
    return ReportTable("nDCG by ratings known", ["Method", *history_lengths], rows)
