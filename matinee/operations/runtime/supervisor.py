"""Start, restart and stop child processes."""

import ctypes
import fcntl
import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil
from django.conf import settings
from django.core.management import CommandError

import matinee

logger = logging.getLogger(__name__)

CHILD_MARKER_VARIABLE = "MATINEE_CHILD_OF"  # identifies orphans by their environment
LOW_PRIORITY_NICENESS = 19
MIN_RESTART_INTERVAL_SECONDS = 2  # so that a failing child does not restart in a tight loop
SHUTDOWN_TIMEOUT_SECONDS = 5  # a job that is killed after this runs again later
PR_SET_PDEATHSIG = 1  # see prctl(2)

_IMPORT_ROOT = Path(matinee.__file__).parents[1]  # where `python -m` finds the project's packages
_libc = ctypes.CDLL(None)


@dataclass
class ChildProcess:
    """A `python -m` command that runs in its own process group."""

    name: str
    module_and_arguments: Sequence[str]
    inherited_fds: Sequence[int] = ()
    has_low_priority: bool = False  # leaves the CPU to the processes that serve requests
    inherits_stdout: bool = False  # otherwise its output goes to the log on stderr
    process: subprocess.Popen[bytes] = field(init=False)
    start_time: float = field(init=False)

    def start_process(self) -> None:
        self.start_time = time.monotonic()
        site_variables = dict.fromkeys(["MATINEE_HOME", CHILD_MARKER_VARIABLE], str(settings.HOME))
        self.process = subprocess.Popen(
            [sys.executable, "-m", *self.module_and_arguments],
            cwd=_IMPORT_ROOT,
            env=os.environ | site_variables,
            stdin=subprocess.DEVNULL,
            stdout=None if self.inherits_stdout else sys.stderr,
            pass_fds=self.inherited_fds,
            process_group=0,
            preexec_fn=_set_parent_death_signal if sys.platform == "linux" else None,
        )
        if self.has_low_priority:
            os.setpriority(os.PRIO_PGRP, self.process.pid, LOW_PRIORITY_NICENESS)

    def restart_if_exited(self) -> None:
        exit_code = self.process.poll()
        may_restart = time.monotonic() > self.start_time + MIN_RESTART_INTERVAL_SECONDS
        if exit_code is not None and may_restart:
            logger.warning("The %s ended (%s); restarting it", self.name, exit_code)
            self.kill_process_group()
            self.start_process()

    def kill_process_group(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


@contextmanager
def run_children(children: Sequence[ChildProcess]) -> Iterator[None]:
    """Start `children`, and stop them all after the block."""
    started_children = []
    try:
        for child in children:
            child.start_process()
            started_children.append(child)
        yield
    finally:
        _stop_children(started_children)


def _stop_children(children: Sequence[ChildProcess]) -> None:
    try:
        for child in children:
            child.process.terminate()
        deadline = time.monotonic() + SHUTDOWN_TIMEOUT_SECONDS
        for child in children:
            with suppress(subprocess.TimeoutExpired):
                child.process.wait(deadline - time.monotonic())
    finally:  # a second Ctrl-C skips the wait
        for child in children:
            child.kill_process_group()


@contextmanager
def lock_data_directory() -> Iterator[None]:
    """Prevent any other site from running on the data directory during the block."""
    with (settings.HOME / "site.lock").open("w") as lock_file:
        try:
            fcntl.flock(lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CommandError(f"A site is already running on {settings.HOME}.") from None
        _kill_orphans()
        yield


def _set_parent_death_signal() -> None:
    """Have Linux kill this child with its supervisor, so that it does not keep the port open."""
    _libc.prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))


def _kill_orphans() -> None:
    """Kill the descendants, such as pool processes, that outlived a supervisor of this site."""
    orphans = [
        process
        for process in psutil.process_iter(["environ"])
        if (process.info["environ"] or {}).get(CHILD_MARKER_VARIABLE) == str(settings.HOME)
    ]
    for orphan in orphans:
        with suppress(psutil.NoSuchProcess):
            orphan.kill()
    psutil.wait_procs(orphans, timeout=SHUTDOWN_TIMEOUT_SECONDS)
