"""Format measurements as Markdown tables, with one column for each dataset.

In the output, a "floor" is the median latency of the baseline request.
"""

from collections.abc import Callable, Iterator
from functools import partial
from statistics import median, quantiles
from typing import NamedTuple

from benchmarks.measurements import CONCURRENT_CLIENT_COUNT, MEMBER_USERNAMES, Measurements
from benchmarks.scenarios import (
    BASELINE,
    HOME_API,
    HOME_PAGE,
    MAIN_REQUESTS,
    OTHER_REQUESTS_TARGET,
    Request,
)

_COMMANDS_WITH_TARGETS = {"import_dataset", "train", "retrain"}


class ReportRow(NamedTuple):
    label: str
    target: str
    format_cell: Callable[[Measurements], str]


def format_report(results: dict[str, Measurements]) -> str:
    """Return the report of `results`, which maps each dataset's name to its measurements."""
    command_labels = list(next(iter(results.values()))["commands"])
    sections = {
        "Floors, for 20 and for 3,000 ratings": _iter_latency_rows(),
        "Under load": _iter_load_rows(),
        "Commands": _iter_command_rows(command_labels),
    }
    lines = []
    for title, rows in sections.items():
        lines.append(_format_table_line([title, "Target", *results]))
        lines.append(_format_table_line(["---"] * (2 + len(results))))
        for row in rows:
            cells = map(row.format_cell, results.values())
            lines.append(_format_table_line([row.label, row.target, *cells]))
        lines.append("")
    for dataset_name, measurements in results.items():
        slow_requests = ", ".join(
            f"`{label}` {ratio:.0f}"
            for label, ratio in _compute_other_request_ratios(measurements).items()
            if ratio > OTHER_REQUESTS_TARGET
        )
        lines.append(
            f"Over {OTHER_REQUESTS_TARGET} floors on {dataset_name}: {slow_requests or 'none'}."
        )
    return "\n".join(lines)


def _format_table_line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _iter_latency_rows() -> Iterator[ReportRow]:
    yield ReportRow("The floor", "", _format_baseline_latency)
    for label, (request, target) in MAIN_REQUESTS.items():
        yield ReportRow(label, str(target), partial(_format_latency_ratios, request, median))
        if request == HOME_API:
            format_cell = partial(_format_latency_ratios, request, _compute_p95)
            yield ReportRow("The same, 95th percentile", "15", format_cell)
    yield ReportRow("All other calls, their median", "", _format_other_requests_median)
    yield ReportRow(
        "Of them, within the target", str(OTHER_REQUESTS_TARGET), _format_count_within_target
    )


def _iter_load_rows() -> Iterator[ReportRow]:
    for kind, request in ("API", HOME_API), ("page", HOME_PAGE):
        label = f"Home {kind}, {CONCURRENT_CLIENT_COUNT} clients, against the floor's rate"
        yield ReportRow(label, "1/8", partial(_format_throughput, request))
    yield ReportRow("Home page's p95 during a training", "2x", _format_training_slowdown)
    for label, target, key in (
        ("A web process's own memory", "250 MB", "web_megabytes"),
        ("The idle site, all processes", "600 MB", "idle_megabytes"),
    ):
        yield ReportRow(label, target, partial(_format_megabytes, key))


def _iter_command_rows(command_labels: list[str]) -> Iterator[ReportRow]:
    format_import_time = partial(_format_command_time, "import_dataset", "bare_copy")
    format_train_time = partial(_format_command_time, "train", "stock_lightfm")
    format_retrain_time = partial(_format_command_time, "retrain", "stock_lightfm")
    yield ReportRow("A bare COPY of the ratings", "", partial(_format_seconds, "bare_copy"))
    yield ReportRow("Stock LightFM", "", partial(_format_seconds, "stock_lightfm"))
    yield ReportRow("`import_dataset`", "3x COPY", format_import_time)
    yield ReportRow("The first `train`", "2x LightFM", format_train_time)
    yield ReportRow("Its peak memory", "4,096 MB", _format_training_memory)
    yield ReportRow("`train` after 1% more ratings", "0.5x LightFM", format_retrain_time)
    for label in command_labels:
        if label not in _COMMANDS_WITH_TARGETS:
            yield ReportRow(label, "", partial(_format_command_time, label, None))


def _compute_other_request_ratios(measurements: Measurements) -> dict[str, float]:
    """Return each request's highest latency ratio over all members, in descending order."""
    ratios: dict[str, float] = {}
    for group_name, latencies in measurements["milliseconds"].items():
        if not group_name.endswith("others"):
            continue
        baseline_latency = median(latencies[BASELINE.label])
        for label, samples in latencies.items():
            if label != BASELINE.label:
                ratios[label] = max(ratios.get(label, 0), median(samples) / baseline_latency)
    return dict(sorted(ratios.items(), key=lambda item: -item[1]))


def _compute_p95(samples: list[float]) -> float:
    return quantiles(samples, n=20)[-1]


def _format_baseline_latency(measurements: Measurements) -> str:
    return f"{median(measurements['milliseconds']['light'][BASELINE.label]):.1f} ms"


def _format_latency_ratios(
    request: Request, statistic: Callable[[list[float]], float], measurements: Measurements
) -> str:
    ratios = []
    for username in MEMBER_USERNAMES:
        latencies = measurements["milliseconds"][username]
        ratios.append(statistic(latencies[request.label]) / median(latencies[BASELINE.label]))
    return ", ".join(f"{ratio:.1f}" for ratio in ratios)


def _format_other_requests_median(measurements: Measurements) -> str:
    return f"{median(_compute_other_request_ratios(measurements).values()):.1f}"


def _format_count_within_target(measurements: Measurements) -> str:
    ratios = _compute_other_request_ratios(measurements).values()
    return f"{sum(ratio <= OTHER_REQUESTS_TARGET for ratio in ratios)} of {len(ratios)}"


def _format_throughput(request: Request, measurements: Measurements) -> str:
    rate = measurements["rates"][request.label]
    baseline_rate = measurements["rates"][BASELINE.label]
    return f"{rate:.0f} a second, 1/{baseline_rate / rate:.1f}"


def _format_training_slowdown(measurements: Measurements) -> str:
    ratio = _compute_p95(measurements["home_during"]) / _compute_p95(measurements["home_before"])
    return f"{ratio:.1f}x"


def _format_megabytes(key: str, measurements: Measurements) -> str:
    return f"{measurements[key]:.0f} MB"


def _format_training_memory(measurements: Measurements) -> str:
    _, peak_megabytes = measurements["commands"]["train"]
    return f"{peak_megabytes:,.0f} MB"


def _format_seconds(key: str, measurements: Measurements) -> str:
    return f"{measurements[key]:.1f} s" if key in measurements else ""


def _format_command_time(label: str, baseline_key: str | None, measurements: Measurements) -> str:
    seconds, _ = measurements["commands"][label]
    if baseline_key is None or baseline_key not in measurements:
        return f"{seconds:.1f} s"
    return f"{seconds:.1f} s, {seconds / measurements[baseline_key]:.2f}x"
