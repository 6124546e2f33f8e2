"""Commands start the embedded database, and leave no process running."""

import os
import signal
import subprocess

import pytest

from matinee.operations.embedded_postgres.server import MAX_LOG_BYTES
from tests.support.processes import SiteProcess, wait_until


def test_command_fails_with_one_line_and_leaves_no_process(site, scratch):
    assert site.run_command("train").stdout.startswith("Published model version 1")
    postgres_log_path = site.home / "postgres.log"
    os.truncate(postgres_log_path, MAX_LOG_BYTES + 1)
    result = site.run_command("import_dataset", scratch / "nowhere")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr == f"There is no folder or zip at {scratch}/nowhere.\n"
    assert postgres_log_path.stat().st_size < MAX_LOG_BYTES
    assert site.find_processes() == []


@pytest.mark.parametrize("command_substring", ["initdb", "postgres -D"])
def test_sigint_during_database_start_leaves_no_process(site, command_substring):
    with subprocess.Popen([*site.program, "train"], env=site.environment) as process:
        wait_until(lambda: site.find_processes(command_substring))
        process.send_signal(signal.SIGINT)
    assert site.find_processes() == []
    assert site.run_command("train").returncode == 0


def test_data_directory_path_may_exceed_socket_path_limit(scratch):
    assert SiteProcess(scratch / ("deep, " * 20)).run_command("train").returncode == 0
