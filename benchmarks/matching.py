"""Measure title matching on a loaded site: `python -m benchmarks.matching FILE`.

FILE is a CSV with the columns Name, Year and expected_imdb_id. The last is empty for a film that
is not in the catalogue.
"""

import csv
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any


def classify_match(report_row: dict[str, Any], expected_imdb_id: str) -> str:
    outcome = report_row["outcome"]
    if outcome == "matched":
        is_correct = report_row["imdb_id"] == expected_imdb_id
        outcome = "matched rightly" if is_correct else "matched wrongly"
    return f"{'in' if expected_imdb_id else 'not in'} the catalogue: {outcome}"


def main(path: Path) -> None:
    command = [sys.executable, "manage.py", "import_history", str(path), "--dry-run", "--json"]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    report_rows = map(json.loads, output.splitlines())
    with path.open(encoding="utf-8", newline="") as file:
        expected_imdb_ids = [row["expected_imdb_id"] for row in csv.DictReader(file)]
    counts = Counter(map(classify_match, report_rows, expected_imdb_ids, strict=False))
    for category, count in sorted(counts.items()):
        print(f"{count:6,} {category}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
