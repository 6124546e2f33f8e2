"""Run Matinee as a subprocess with its own data directory, as an operator does."""

import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import requests

REPOSITORY_ROOT = Path(__file__).parents[2]
MEMBER_PASSWORD = "a long passphrase"


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, timeout=120):
    """Poll `condition` for up to `timeout` seconds, and return its first truthy result."""
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        with suppress(requests.ConnectionError, psutil.NoSuchProcess):
            if result := condition():
                return result
        time.sleep(0.1)
    raise TimeoutError(f"The condition was not met within {timeout} seconds.")


@contextmanager
def create_traversable_directory():
    """Yield a temporary directory that the unprivileged user of PostgreSQL can traverse."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        directory = Path(name)
        directory.chmod(0o755)
        yield directory


class SiteProcess:
    """A site in the data directory `home`. `program` is the command line of `matinee`."""

    def __init__(
        self, home, program=(sys.executable, REPOSITORY_ROOT / "manage.py"), **environment
    ):
        self.home = home
        self.program = program
        self.port = find_free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log_path = home.with_name(f"{home.name}.log")
        self.environment = {**os.environ, "MATINEE_HOME": str(home)}
        del self.environment["DJANGO_SETTINGS_MODULE"]
        self.environment |= environment

    def run_command(self, *arguments, **options):
        return subprocess.run(
            [*self.program, *arguments],
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=300,
            **options,
        )

    @contextmanager
    def run_server(self, *arguments):
        try:
            self.start_server(*arguments)
            yield self
        finally:
            self.stop_server()

    def start_server(self, *arguments):
        self.spawn_server(*arguments)
        self.wait_until_started()
        assert self.is_ready()

    def spawn_server(self, *arguments):
        with self.log_path.open("w") as log_file:
            self.process = subprocess.Popen(
                [*self.program, "--port", str(self.port), *arguments],
                env=self.environment,
                cwd="/",
                stdout=log_file,
                stderr=log_file,
            )

    def wait_until_started(self):
        wait_until(lambda: self.process.poll() or "Ctrl-C" in self.read_log(), timeout=300)
        assert self.process.poll() is None

    def stop_server(self):
        self.process.send_signal(signal.SIGINT)
        self.process.wait(60)
        print(self.read_log())

    def is_ready(self):
        return requests.get(f"{self.url}/readyz", timeout=60).ok

    def read_log(self):
        return self.log_path.read_text()

    def search_log(self, pattern):
        """Return the first group of the first match of `pattern` in the server's output."""
        return re.search(pattern, self.read_log())[1]

    def read_demo_password(self, username):
        logins = (self.home / "demo-logins.txt").read_text()
        return re.search(rf"{username}  password: (\w+)", logins)[1]

    def read_first_admin_url(self):
        return (self.home / "first-admin.txt").read_text().split()[-1]

    def register_member(self, username):
        """Register `username` through the API, and return a session with its token."""
        body = {"username": username, "password": MEMBER_PASSWORD}
        token = requests.post(f"{self.url}/api/v1/auth/register/", json=body).json()["token"]
        session = requests.Session()
        session.headers["Authorization"] = f"Bearer {token}"
        return session

    def find_processes(self, command_substring=""):
        """Return the processes of this site whose command line contains `command_substring`."""
        return [
            process
            for process in psutil.process_iter(["environ", "cwd", "cmdline", "ppid"])
            if command_substring in " ".join(process.info["cmdline"] or [])
            and self._owns_process(process)
        ]

    def _owns_process(self, process):
        environment = process.info["environ"] or {}
        working_directory = process.info["cwd"] or ""
        home = str(self.home)
        return environment.get("MATINEE_HOME") == home or working_directory.startswith(home)
