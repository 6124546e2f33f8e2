"""The pool with real processes, whose tasks block until a file appears."""

import pytest

from jobs import pool
from tests.support.processes import wait_until

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
IMPORT_TASK = "catalog.import_history"


class PoolDriver:
    def __init__(self, directory):
        self.directory = directory
        self.pool = pool.TaskGroupPool(initargs=())
        self.pool.start()

    def submit_task(self, task_name, body):
        def wait_for_release(*arguments):
            wait_until((self.directory / body).exists)

        def ignore_callback(*arguments):
            pass

        arguments = [task_name, "id", {}, body]
        self.pool.apply_async(
            wait_for_release, arguments, accept_callback=ignore_callback, callback=ignore_callback
        )

    def release_task(self, body):
        (self.directory / body).touch()
        wait_until(lambda: body not in self.list_running_bodies())

    def list_running_bodies(self):
        self.pool.maintain_pool()
        return [call.body for call in self.pool._running]


@pytest.fixture
def driver(tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "process_initializer", lambda: None)
    driver = PoolDriver(tmp_path)
    yield driver
    driver.pool.terminate()
    driver.pool.stop()


def test_full_group_does_not_delay_other_groups_and_starts_its_tasks_in_order(driver):
    for body in "abcde":
        driver.submit_task(IMPORT_TASK, body)
    other_tasks = [
        "recommender.retrain_model",
        "matinee.create_daily_backup",
        "jobs.requeue_lost_jobs",
        "matinee.merge_films",
    ]
    for task_name in other_tasks:
        driver.submit_task(task_name, task_name)
    assert driver.list_running_bodies() == [*"abc", *other_tasks]
    driver.release_task("b")
    assert driver.list_running_bodies() == [*"ac", *other_tasks, "d"]


def test_duplicate_messages_use_one_process_and_idle_pool_has_none(driver):
    for _ in range(3):
        driver.submit_task(IMPORT_TASK, "a")
    assert driver.list_running_bodies() == ["a"]
    driver.release_task("a")
    assert driver.list_running_bodies() == []


def test_process_that_exceeds_its_timeout_is_killed(driver, settings, monkeypatch):
    settings.TASK_GROUPS = {"default": {"concurrency": 1, "timeout_minutes": 0, "tasks": []}}
    monkeypatch.setattr(pool, "KILL_DELAY_SECONDS", 0)
    driver.submit_task(IMPORT_TASK, "a")
    wait_until(lambda: not driver.list_running_bodies(), timeout=30)
