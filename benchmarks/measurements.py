"""All measurements that are taken on one dataset."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks import scenarios
from benchmarks.clients import BenchmarkClient, Latencies, SampleData
from benchmarks.scenarios import BASELINE, HOME_API, HOME_PAGE, Request, Scenario
from benchmarks.sites import BenchmarkSite, CommandResult, RunningServer

type Measurements = dict[str, Any]  # as `--json` writes them

MAIN_WARM_UP_ROUNDS = 10
MAIN_ROUNDS = 60
OTHER_ROUNDS = 5
MAX_REQUESTS_DURING_TRAINING = 500
CONCURRENT_CLIENT_COUNT = 16
LOAD_TEST_SECONDS = 6
MAX_BASELINE_RATINGS = 2_000_000  # above this, the targets are the times of a smaller site
IMPORT_ROW_COUNT = 3000
RECOMMEND_REQUEST_COUNT = 500
MEMBER_USERNAMES = ("light", "heavy")


def measure_dataset(
    dataset: str | Path | None, catalog: Path | None, directory: Path
) -> Measurements:
    """Measure a new site in `directory`. If `dataset` is None, load the starter catalogue."""
    site = BenchmarkSite(directory / "home")
    site.run_command("migrate", "--verbosity=0")
    import_command = ["import_dataset", dataset] if dataset else ["load_demo"]
    commands = {"import_dataset": site.run_command(*import_command)}
    if catalog:
        commands["import_catalog, the whole catalogue"] = site.run_command(
            "import_catalog", catalog
        )
    sample_data = site.call_function("sample_members.create_sample_data")
    commands["train"] = site.run_command("train")

    measurements = {}
    if sample_data["rating_count"] <= MAX_BASELINE_RATINGS:
        measurements["bare_copy"] = site.call_function("baselines.time_bare_copy")
        measurements["stock_lightfm"] = site.call_function("baselines.time_stock_lightfm")
    site.call_function("sample_members.add_member_ratings", 0.01)
    commands["retrain"] = site.run_command("train")

    with site.run_server() as server:
        measurements["idle_megabytes"] = server.measure_total_megabytes()
        measurements |= measure_requests(server, sample_data)
        measurements |= _measure_home_during_training(server, sample_data)
    commands |= _time_other_commands(site, directory)
    measurements["commands"] = {
        label: (result.seconds, result.peak_megabytes) for label, result in commands.items()
    }
    return measurements


def measure_requests(server: RunningServer, sample_data: SampleData) -> Measurements:
    latencies = {}
    for username in MEMBER_USERNAMES:
        latencies[username] = _time_scenarios(
            server,
            sample_data,
            username,
            scenarios.MAIN_SCENARIOS,
            MAIN_ROUNDS,
            MAIN_WARM_UP_ROUNDS,
        )
        latencies[f"{username}, others"] = _time_scenarios(
            server, sample_data, username, scenarios.OTHER_SCENARIOS
        )
    rates = {
        request.label: _measure_throughput(server, sample_data, request)
        for request in (BASELINE, HOME_API, HOME_PAGE)
    }
    # The admin comes last, because its dashboard starts a background job.
    changelists = [(Request(f"GET {path}"),) for path in sample_data["changelist_paths"]]
    latencies["admin, others"] = _time_scenarios(
        server, sample_data, "admin", [*scenarios.ADMIN_SCENARIOS, *changelists]
    )
    return {
        "milliseconds": latencies,
        "rates": rates,
        "web_megabytes": server.measure_web_megabytes(),
    }


def _measure_home_during_training(server: RunningServer, sample_data: SampleData) -> Measurements:
    def send_as_admin(label: str) -> bytes:
        client = BenchmarkClient(server.address, sample_data, "admin")
        client.send_requests(Request(label))
        return client.last_response_body

    def is_job_running() -> bool:
        return bool(send_as_admin("GET /admin/progress/"))

    def time_home_page(rounds: int, warm_up_rounds: int) -> list[float]:
        scenario = (scenarios.SET_RATING, HOME_PAGE, scenarios.DELETE_RATING)
        latencies = _time_scenarios(
            server, sample_data, "light", [scenario], rounds, warm_up_rounds
        )
        return latencies[HOME_PAGE.label]

    while is_job_running():
        time.sleep(1)
    idle_latencies = time_home_page(MAIN_ROUNDS, MAIN_WARM_UP_ROUNDS)
    send_as_admin("POST /admin/retrain/")
    training_latencies: list[float] = []
    while is_job_running() and len(training_latencies) < MAX_REQUESTS_DURING_TRAINING:
        training_latencies += time_home_page(rounds=10, warm_up_rounds=0)
    return {"home_before": idle_latencies, "home_during": training_latencies}


def _time_scenarios(
    server: RunningServer,
    sample_data: SampleData,
    username: str,
    timed_scenarios: Sequence[Scenario],
    rounds: int = OTHER_ROUNDS,
    warm_up_rounds: int = 1,
) -> Latencies:
    """Interleave `timed_scenarios` with the baseline request, so that noise affects all alike."""
    client = BenchmarkClient(server.address, sample_data, username, seed=time.time_ns())
    for round_index in range(warm_up_rounds + rounds):
        if round_index == warm_up_rounds:
            client.latencies.clear()
        for scenario in timed_scenarios:
            client.send_requests(BASELINE, *scenario)
    return client.latencies


def _measure_throughput(server: RunningServer, sample_data: SampleData, request: Request) -> float:
    """Return requests per second from concurrent clients. An error response raises."""
    start_time = time.perf_counter()

    def count_completed_requests(seed: int) -> int:
        client = BenchmarkClient(server.address, sample_data, "light", seed)
        while time.perf_counter() < start_time + LOAD_TEST_SECONDS:
            client.send_requests(*[request] * 5)
        return len(client.latencies[request.label])

    with ThreadPoolExecutor(CONCURRENT_CLIENT_COUNT) as pool:
        request_count = sum(pool.map(count_completed_requests, range(CONCURRENT_CLIENT_COUNT)))
        return request_count / (time.perf_counter() - start_time)


def _time_other_commands(site: BenchmarkSite, directory: Path) -> dict[str, CommandResult]:
    titles_path = directory / "titles.csv"
    requests_path = directory / "requests.jsonl"
    backup_path = directory / "backup"
    site.call_function("sample_members.write_titles_csv", str(titles_path), IMPORT_ROW_COUNT)
    requests_path.write_text('{"member": "light"}\n' * RECOMMEND_REQUEST_COUNT)
    return {
        f"recommend, {RECOMMEND_REQUEST_COUNT} requests": site.run_command(
            "recommend", "--site-ids", "--requests", requests_path
        ),
        f"import_history, {IMPORT_ROW_COUNT:,} rows": site.run_command(
            "import_history", titles_path, "--member=admin"
        ),
        f"import_catalog, {IMPORT_ROW_COUNT:,} rows": site.run_command(
            "import_catalog", titles_path
        ),
        "evaluate popular": site.run_command("evaluate", "popular"),
        "backup": site.run_command("backup", backup_path),
        "restore": BenchmarkSite(directory / "restored").run_command("restore", backup_path),
    }
