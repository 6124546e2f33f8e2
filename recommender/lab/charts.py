"""The geometry of a report's charts. All coordinates are percentages of the plot area."""

from typing import NamedTuple

from recommender.lab.reports import METRICS, Report, sort_results

MAX_LINE_COUNT = 6
MIN_AXIS_RANGE = 1e-9  # avoids a division by zero


class MetricBar(NamedTuple):
    method: str
    formatted_value: str
    width: float
    interval_start: float
    interval_end: float


class ChartLine(NamedTuple):
    method: str
    points: list[tuple[float, float]]


class LineChart(NamedTuple):
    lines: list[ChartLine]
    x_ticks: list[tuple[str, float]]  # (label, coordinate)
    y_ticks: list[tuple[str, float]]


def build_metric_bars(report: Report, metric_name: str) -> list[MetricBar]:
    """Return a bar for each method that has `metric_name`, best first."""
    estimates = {
        result["method"]: estimate
        for result in sort_results(report, metric_name)
        if (estimate := result["metrics"][metric_name])
    }
    upper_bounds = [
        estimate["value"] + (estimate["margin"] or 0) for estimate in estimates.values()
    ]
    scale = 100 / max([MIN_AXIS_RANGE, *upper_bounds])

    def scale_value(value: float) -> float:
        return round(scale * max(value, 0), 1)

    bars = []
    for method, estimate in estimates.items():
        value = estimate["value"]
        margin = estimate["margin"] or 0
        bar = MetricBar(
            method=method,
            formatted_value=METRICS[metric_name].format_estimate(estimate),
            width=scale_value(value),
            interval_start=scale_value(value - margin),
            interval_end=scale_value(value + margin),
        )
        bars.append(bar)
    return bars


def build_cold_start_chart(report: Report) -> LineChart | None:
    """Chart nDCG against history length for the best methods, or return None without data."""
    curves = {}
    for result in sort_results(report)[:MAX_LINE_COUNT]:
        estimates = result["ndcg_by_ratings_known"]
        if all(estimates.values()):
            curves[result["method"]] = sorted(
                (int(length), estimate["value"]) for length, estimate in estimates.items()
            )
    points = [point for curve in curves.values() for point in curve]
    if not points:
        return None
    history_lengths = sorted({length for length, _ in points})
    max_length = max(MIN_AXIS_RANGE, *history_lengths)
    max_ndcg = max(MIN_AXIS_RANGE, *(ndcg for _, ndcg in points))

    def scale_x(length: int) -> float:
        return round(100 * length / max_length, 1)

    def scale_y(ndcg: float) -> float:
        return round(100 - 100 * ndcg / max_ndcg, 1)

    return LineChart(
        lines=[
            ChartLine(method, [(scale_x(length), scale_y(ndcg)) for length, ndcg in curve])
            for method, curve in curves.items()
        ],
        x_ticks=[(str(length), scale_x(length)) for length in history_lengths],
        y_ticks=[(f"{ndcg:.3f}", scale_y(ndcg)) for ndcg in (0, max_ndcg / 2, max_ndcg)],
    )
