"""A temporary site, controlled through the `matinee` command."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil
import requests

MEGABYTE = 2**20
STARTUP_SECONDS = 8  # until the worker and the scheduler are idle
READINESS_TIMEOUT = 300  # seconds
_SITE_VARIABLE_PREFIXES = ("MATINEE_", "DATABASE_URL", "CELERY_BROKER_URL")


class CommandResult(NamedTuple):
    seconds: float
    peak_megabytes: float
    output: str


class RunningServer(NamedTuple):
    address: str
    process: psutil.Process
    data_directory: Path

    def measure_web_megabytes(self) -> float:
        """Return the largest private dirty memory of any web process."""
        private_bytes = [
            sum(mapping.private_dirty for mapping in process.memory_maps())
            for process in self.process.children(recursive=True)
            if "gunicorn" in process.cmdline()
        ]
        return max(private_bytes) / MEGABYTE

    def measure_total_megabytes(self) -> float:
        """Return the proportional set size of all processes, including PostgreSQL's."""
        [pid_file] = self.data_directory.glob("*/**/postmaster.pid")
        postgres = psutil.Process(int(pid_file.read_text().split()[0]))
        processes = {
            process
            for root in (self.process, postgres)
            for process in (root, *root.children(recursive=True))
        }
        total_bytes = 0
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                total_bytes += process.memory_full_info().pss
        return total_bytes / MEGABYTE


class BenchmarkSite:
    def __init__(self, data_directory: Path) -> None:
        self.data_directory = data_directory
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(_SITE_VARIABLE_PREFIXES)
        }
        self.environment["MATINEE_HOME"] = str(data_directory)
        self.environment["DJANGO_SETTINGS_MODULE"] = "benchmarks.settings"

    def run_command(self, *arguments: str | Path) -> CommandResult:
        start_time = time.perf_counter()
        with self._start_process(*arguments) as process:
            output = process.stdout.read()
            _, exit_status, usage = os.wait4(process.pid, 0)
        if exit_status:
            sys.exit(f"The command {arguments[0]} failed.")
        seconds = time.perf_counter() - start_time
        return CommandResult(seconds, usage.ru_maxrss * 1024 / MEGABYTE, output)

    def call_function(self, dotted_name: str, *arguments: str | float) -> Any:
        """Call `benchmarks.<dotted_name>` in the site's Django shell, and return its result."""
        module_name, function_name = dotted_name.split(".")
        code = (
            f"import json; from benchmarks.{module_name} import {function_name}; "
            f"print(json.dumps({function_name}(*{arguments!r})))"
        )
        return json.loads(self.run_command("shell", "--verbosity=0", "--command", code).output)

    @contextmanager
    def run_server(self) -> Iterator[RunningServer]:
        with self._start_process("--port=0") as process:
            try:
                matches = (re.search(r"http://([\d.:]+)", line) for line in process.stdout)
                address = next(filter(None, matches))[1]
                requests.get(
                    f"http://{address}/readyz", timeout=READINESS_TIMEOUT
                ).raise_for_status()
                time.sleep(STARTUP_SECONDS)
                yield RunningServer(address, psutil.Process(process.pid), self.data_directory)
            finally:
                process.terminate()

    def _start_process(self, *arguments: str | Path) -> Any:
        command = [sys.executable, "-m", "matinee", *arguments]
        return subprocess.Popen(command, env=self.environment, text=True, stdout=subprocess.PIPE)
