"""A Celery pool that forks a process for each task, within the limits of the task's group.

Celery's prefork pool has one limit for all tasks, so any kind of task can occupy every process.
A pool for each group would keep a dozen idle processes in memory. This one keeps none.
"""

import logging
import multiprocessing
import os
import time
from collections.abc import Callable, Sequence
from functools import partial
from multiprocessing.process import BaseProcess
from typing import Any, NamedTuple

from celery.concurrency.base import BasePool
from celery.concurrency.prefork import process_initializer

from jobs.limits import get_task_group

logger = logging.getLogger(__name__)

POLL_INTERVAL_SECONDS = 0.2
# After its timeout, a job has this long to record its own failure and exit.
KILL_DELAY_SECONDS = 30
_PROCESS_NAME = "TaskProcess"


class _TaskCall(NamedTuple):
    task_name: str
    body: str | bytes  # the serialized arguments


class _RunningTask(NamedTuple):
    process: BaseProcess
    kill_time: float  # of `time.monotonic`


class TaskGroupPool(BasePool):
    """Starts the tasks of each group in order of arrival. Equal calls never run concurrently."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._waiting: dict[_TaskCall, Callable[[], object]] = {}
        self._running: dict[_TaskCall, _RunningTask] = {}

    def register_with_event_loop(self, loop: Any) -> None:
        loop.call_repeatedly(POLL_INTERVAL_SECONDS, self.maintain_pool)

    def on_apply(
        self, target: Callable[..., object], args: Sequence[Any], kwargs: Any, **options: Any
    ) -> None:
        # Acknowledge the message now, so that a full group does not delay the messages of others.
        # A job that is lost with this worker is published again, and nothing reads task results.
        options["accept_callback"](os.getpid(), time.monotonic())
        options["callback"]((False, None, 0.0))
        task_name, _task_id, _request, body, *_ = args
        self._waiting[_TaskCall(task_name, body)] = partial(target, *args, **kwargs)
        self.maintain_pool()

    def maintain_pool(self) -> None:
        """Reap exited processes, kill overdue ones, and start the tasks that have capacity."""
        for call, (process, kill_time) in list(self._running.items()):
            if not process.is_alive():
                del self._running[call]
                process.close()
            elif time.monotonic() > kill_time:
                logger.error("Killing %s, which exceeded its timeout", call.task_name)
                process.kill()
        for call in list(self._waiting):
            if self.active and call not in self._running and self._has_capacity(call):
                self._start_process(call)

    def on_stop(self) -> None:
        for task in self._running.values():
            task.process.join()

    def on_terminate(self) -> None:
        for task in self._running.values():
            task.process.kill()

    def _has_capacity(self, call: _TaskCall) -> bool:
        group = get_task_group(call.task_name)
        running_count = sum(get_task_group(other.task_name) == group for other in self._running)
        return running_count < group.concurrency

    def _start_process(self, call: _TaskCall) -> None:
        process = multiprocessing.get_context("fork").Process(
            target=self._run_in_child, args=[self._waiting.pop(call)], name=_PROCESS_NAME
        )
        process.start()
        timeout_seconds = get_task_group(call.task_name).timeout.total_seconds()
        kill_time = time.monotonic() + timeout_seconds + KILL_DELAY_SECONDS
        self._running[call] = _RunningTask(process, kill_time)

    def _run_in_child(self, run_task: Callable[[], object]) -> None:
        process_initializer(*self.options["initargs"])
        run_task()


def exit_task_process() -> None:
    """Exit at once, from any thread. Do nothing unless `TaskGroupPool` started this process."""
    if multiprocessing.current_process().name == _PROCESS_NAME:
        os._exit(0)
