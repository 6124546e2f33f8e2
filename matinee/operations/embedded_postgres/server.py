"""A private PostgreSQL server in the data directory, running while any process uses it."""

import fcntl
import hashlib
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import psutil
import psycopg2
from django.core.management import CommandError

from matinee.operations.embedded_postgres import unprivileged_user

DATABASE_USER = "matinee"
DATABASE_NAME = "postgres"
PORT = 5432  # only part of the socket's name: the server does not listen on TCP
SOCKET_FILE_NAME = f".s.PGSQL.{PORT}"
MAX_SOCKET_PATH_BYTES = 103  # the limit on macOS; Linux allows 107
MAX_LOG_BYTES = 5_000_000  # a larger log is rotated at the next start
START_TIMEOUT_SECONDS = 120  # crash recovery replays the write-ahead log
INITDB_OPTIONS = (
    f"--username={DATABASE_USER}",
    "--auth=trust",  # only its owner can access the socket directory
    "--encoding=UTF8",
    "--locale=C.UTF-8",
    "--locale-provider=builtin",
    "--builtin-locale=C.UTF-8",
)
SERVER_OPTIONS = (
    "--listen_addresses=",
    f"--port={PORT}",
    "--log_checkpoints=off",
    "--random_page_cost=1.1",  # the default suits spinning disks, and penalises index scans
    # A failed statement and its error details may contain a session key.
    "--log_min_error_statement=panic",
    "--log_error_verbosity=terse",
)


class EmbeddedPostgres:
    """Manages the server whose files are in the subdirectory `postgres` of `data_directory`."""

    def __init__(self, data_directory: Path) -> None:
        self.data_directory = data_directory
        self.server_directory = data_directory / "postgres"
        self.cluster_directory = self.server_directory / "data"  # PGDATA
        self.log_path = data_directory / "postgres.log"
        self._server_user_id = unprivileged_user.get_server_user_id()

    @property
    def socket_directory(self) -> Path:
        socket_path = os.fsencode(self.server_directory / SOCKET_FILE_NAME)
        # Both the server and libpq parse the directory as a comma-separated list.
        if len(socket_path) <= MAX_SOCKET_PATH_BYTES and b"," not in socket_path:
            return self.server_directory
        return Path("/tmp", f"matinee-{hashlib.sha256(socket_path).hexdigest()[:16]}")

    def get_django_settings(self) -> dict[str, Any]:
        return {
            "ENGINE": "django.db.backends.postgresql",
            "NAME": DATABASE_NAME,
            "USER": DATABASE_USER,
            "HOST": str(self.socket_directory),
            "PORT": PORT,
        }

    def open_connection(self) -> psycopg2.extensions.connection:
        return psycopg2.connect(
            host=str(self.socket_directory), port=PORT, user=DATABASE_USER, dbname=DATABASE_NAME
        )

    @contextmanager
    def keep_running(self) -> Iterator[None]:
        """Keep the server running during the block.

        Each process holds a shared file lock, and the last one to release it stops the server.
        """
        with (self.data_directory / "postgres-users.lock").open("w") as lock_file:
            fcntl.flock(lock_file, fcntl.LOCK_SH)
            try:
                self.ensure_running()
                yield
            finally:
                fcntl.flock(lock_file, fcntl.LOCK_UN)
                with suppress(BlockingIOError):
                    fcntl.flock(lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    self._stop_server()

    def ensure_running(self) -> None:
        """Start the server if necessary, and wait until it accepts connections."""
        with (self.data_directory / "postgres-start.lock").open("w") as lock_file:
            fcntl.flock(lock_file, fcntl.LOCK_EX)
            if process := self._find_server_process():
                if not self._needs_ownership_transfer():
                    self._wait_until_ready(lambda: self._find_server_process() is not None)
                    return
                _signal_and_wait(process, signal.SIGINT)
            self._stop_orphaned_backends()
            bin_directory = self._prepare_installation()
            if not self.cluster_directory.exists():
                self._initialize_cluster(bin_directory)
            self._start_server(bin_directory)

    def _find_server_process(self) -> psutil.Process | None:
        with suppress(FileNotFoundError, ValueError, psutil.Error):
            pid_line = (self.cluster_directory / "postmaster.pid").read_text().partition("\n")[0]
            process = psutil.Process(int(pid_line))
            if Path(process.cwd()) == self.cluster_directory:
                return process
        return None

    def _needs_ownership_transfer(self) -> bool:
        """Return whether the files belong to an earlier user of the server, such as `nobody`."""
        return (
            self._server_user_id is not None
            and self.server_directory.exists()
            and self.server_directory.lstat().st_uid != self._server_user_id
            and unprivileged_user.is_server_owned(self.server_directory)
        )

    def _prepare_installation(self) -> Path:
        """Create the directories, rotate the log, and return the directory of the binaries."""
        if self._server_user_id and self._needs_ownership_transfer():
            # Any user may have created a socket directory in /tmp, so it is not reused.
            if self.socket_directory != self.server_directory:
                shutil.rmtree(self.socket_directory, ignore_errors=True)
            unprivileged_user.transfer_ownership(self.server_directory, self._server_user_id)
        self._create_private_directory(self.server_directory)
        package = distribution("embedded-postgres")
        self._require_major_version(package.version.partition(".")[0])
        self._create_private_directory(self.socket_directory)
        # The lock files of a killed server may name a process id that has been reused.
        (self.cluster_directory / "postmaster.pid").unlink(missing_ok=True)
        (self.socket_directory / f"{SOCKET_FILE_NAME}.lock").unlink(missing_ok=True)
        if self.log_path.exists() and self.log_path.stat().st_size > MAX_LOG_BYTES:
            self.log_path.replace(self.log_path.with_suffix(".log.old"))
        install_directory = Path(str(package.locate_file("")))
        if self._server_user_id:
            unprivileged_user.grant_traverse_permission(self.data_directory)
            accessible_copy = self.server_directory / f"programs-{package.version}"
            unprivileged_user.copy_binaries(install_directory, accessible_copy)
            install_directory = accessible_copy
        return install_directory / "embedded_postgres/pginstall/bin"

    def _initialize_cluster(self, bin_directory: Path) -> None:
        print(f"Creating a database in {self.data_directory}", file=sys.stderr)
        temporary_directory = self.cluster_directory.with_suffix(".new")
        shutil.rmtree(temporary_directory, ignore_errors=True)
        arguments = ("--pgdata", temporary_directory, *INITDB_OPTIONS)
        with (
            self._lend_directory_to_initdb() as user_id,
            self._spawn_process(user_id, bin_directory / "initdb", *arguments) as process,
        ):
            if process.wait():
                raise self._build_start_error()
        temporary_directory.rename(self.cluster_directory)

    @contextmanager
    def _lend_directory_to_initdb(self) -> Iterator[int | None]:
        """Yield the user id to run initdb as, which owns the server directory during the block."""
        if self._server_user_id is None:
            yield None
            return
        user_id = unprivileged_user.get_initdb_user_id()
        unprivileged_user.transfer_ownership(self.server_directory, user_id)
        try:
            yield user_id
        finally:
            unprivileged_user.transfer_ownership(self.server_directory, self._server_user_id)

    def _require_major_version(self, bundled_version: str) -> None:
        version_path = self.cluster_directory / "PG_VERSION"
        if not version_path.exists():
            return
        stored_version = version_path.read_text().strip()
        if stored_version != bundled_version:
            raise CommandError(
                f"The database in {self.server_directory} is PostgreSQL {stored_version}'s, and "
                f"this release has PostgreSQL {bundled_version}. To move it: "
                "(1) run `backup FILE` with the release that made it, or with DATABASE_URL naming "
                f"a PostgreSQL {stored_version} that serves {self.cluster_directory}; "
                f"(2) stop that, and move {self.server_directory} elsewhere; "
                "(3) run `restore FILE` with this release."
            )

    def _create_private_directory(self, directory: Path) -> None:
        owner_id = self._server_user_id or os.geteuid()
        with suppress(FileExistsError):
            directory.mkdir(mode=0o700)
            os.chown(directory, owner_id, -1)
        if directory.lstat().st_uid != owner_id:
            raise CommandError(f"{directory} belongs to another user. Run Matinee as that user.")

    @contextmanager
    def _spawn_process(
        self, user_id: int | None, *command: str | Path
    ) -> Iterator[subprocess.Popen[bytes]]:
        """Start `command` as `user_id`. It keeps running after a block that does not raise."""
        user_options: dict[str, Any] = {}
        if user_id:
            user_options = {"user": user_id, "group": user_id, "extra_groups": []}
        with self.log_path.open("a") as log_file:
            process = subprocess.Popen(
                command,
                cwd=self.server_directory,
                env={"PATH": os.defpath},  # our environment contains secrets
                stdin=subprocess.DEVNULL,
                stdout=log_file,
                stderr=log_file,
                start_new_session=True,  # Ctrl-C must not stop a server that other commands use
                **user_options,
            )
        try:
            yield process
        except BaseException:
            process.send_signal(signal.SIGINT)
            process.wait()
            raise

    def _stop_orphaned_backends(self) -> None:
        """A killed server's children hold its shared memory until they detect its exit."""
        for process in psutil.process_iter(["name", "cwd"]):
            is_in_cluster = process.info["cwd"] == str(self.cluster_directory)
            if is_in_cluster and process.info["name"] == "postgres":
                _signal_and_wait(process, signal.SIGQUIT)

    def _start_server(self, bin_directory: Path) -> None:
        socket_option = f'--unix_socket_directories="{self.socket_directory}"'
        arguments = ("-D", self.cluster_directory, socket_option, *SERVER_OPTIONS)
        with self._spawn_process(
            self._server_user_id, bin_directory / "postgres", *arguments
        ) as process:
            self._wait_until_ready(lambda: process.poll() is None)

    def _wait_until_ready(self, is_alive: Callable[[], bool]) -> None:
        deadline = time.monotonic() + START_TIMEOUT_SECONDS
        while is_alive() and time.monotonic() < deadline:
            with suppress(psycopg2.OperationalError):
                self.open_connection().close()
                return
            time.sleep(0.02)
        raise self._build_start_error()

    def _stop_server(self) -> None:
        if process := self._find_server_process():
            _signal_and_wait(process, signal.SIGINT)  # PostgreSQL's "fast shutdown"
        if self.socket_directory != self.server_directory:
            with suppress(OSError):
                self.socket_directory.rmdir()

    def _build_start_error(self) -> CommandError:
        lines = self.log_path.read_text(errors="replace").splitlines()
        error_lines = [line for line in lines if "FATAL" in line or "error" in line]
        cause = (error_lines or lines or [""])[-1]
        return CommandError(f"PostgreSQL did not start: {cause} (more in {self.log_path})")


def _signal_and_wait(process: psutil.Process, signal_number: signal.Signals) -> None:
    with suppress(psutil.NoSuchProcess, psutil.TimeoutExpired):
        process.send_signal(signal_number)
        # Only the parent can reap a process, and the parent may be another command.
        while process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.01)
        process.wait(0)
