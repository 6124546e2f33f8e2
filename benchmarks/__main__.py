"""Time every feature against the real server, on temporary sites. Use an idle machine."""

import argparse
import json
import tempfile
from pathlib import Path

from benchmarks.datasets import generate_dataset
from benchmarks.measurements import Measurements, measure_dataset
from benchmarks.report import format_report


def run_benchmark(dataset_name: str, catalog: Path | None) -> Measurements:
    with tempfile.TemporaryDirectory(dir="/tmp") as temporary_directory:
        directory = Path(temporary_directory)
        directory.chmod(0o755)  # under root, PostgreSQL runs as another user
        if dataset_name == "starter":
            return measure_dataset(None, catalog, directory)
        if dataset_name == "generated":
            dataset_directory = directory / dataset_name
            generate_dataset(
                dataset_directory, rating_count=10_000_000, user_count=100_000, film_count=50_000
            )
            return measure_dataset(dataset_directory, catalog, directory)
        return measure_dataset(dataset_name, catalog, directory)


def main() -> None:
    parser = argparse.ArgumentParser("./run benchmark", description=__doc__)
    parser.add_argument(
        "datasets",
        nargs="*",
        default=["starter", "ml-1m", "generated"],
        help="starter, generated (10 million ratings), or what import_dataset takes: a path, or a "
        "name to download. By default starter, ml-1m and generated",
    )
    parser.add_argument("--catalog", type=Path, metavar="FILE", help="films to add to each dataset")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every timing here")
    arguments = parser.parse_args()
    results = {}
    for dataset_name in arguments.datasets:
        results[Path(dataset_name).name] = run_benchmark(dataset_name, arguments.catalog)
        if arguments.json:
            arguments.json.write_text(json.dumps(results))
    print(format_report(results))


main()
