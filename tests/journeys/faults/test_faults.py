"""Inject faults into a running site. The `admin` fixture adds assertions after each test."""

import fcntl
import resource
import shutil
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import psutil
import pytest
from celery import Celery

from jobs.queue import BROKER_UNAVAILABLE_NOTE
from recommender.training.model_loader import MODIFICATION_CHECK_INTERVAL_SECONDS
from tests.journeys.faults.harness import AdminClient
from tests.support.processes import find_free_port, wait_until

WORKER_COMMAND = "--quiet worker"
SCHEDULER_COMMAND = "--quiet beat"
HISTORY_CSV = "Title,Year,Rating\n" + "".join(f"Comedy {n},{1950 + n},4\n" for n in range(30))


def list_model_versions(site):
    """Return the id and directory name of each model version, newest first."""
    sql = "SELECT id, directory_name FROM recommender_modelversion ORDER BY id DESC"
    return site.execute_sql(sql)


def test_training_is_retried_after_pool_process_is_killed(site, admin):
    previous_version = admin.get_model_version()
    with site.block_writes("catalog_film") as wait_until_blocked:
        job_id = admin.request_training()
        wait_until_blocked()
        [worker] = [
            process
            for process in site.find_processes(WORKER_COMMAND)
            if process.ppid() == site.process.pid
        ]
        for process in worker.children():  # as the out-of-memory killer would
            with suppress(psutil.NoSuchProcess):
                process.kill()
        assert admin.rate_next_film()
    assert site.wait_for_job(job_id) == ("done", 2)
    assert admin.get_model_version() > previous_version


def test_import_is_applied_exactly_once_after_worker_is_killed(site, admin):
    import_path, job_id = admin.upload_history(HISTORY_CSV)
    site.wait_for_job(job_id)
    previous_ratings = admin.get_stored_ratings()
    # The import writes this table after the ratings.
    with site.block_writes("catalog_librarychange") as wait_until_blocked:
        assert admin.request_api("POST", f"{import_path}steps/", json={"step": "confirm"}).ok
        wait_until_blocked()
        site.kill_processes(WORKER_COMMAND)
    assert admin.get_stored_ratings() == previous_ratings
    wait_until(lambda: admin.request_api("GET", import_path).json()["state"] == "done")
    assert len(admin.get_stored_ratings()) == len(previous_ratings) + 30
    assert site.execute_sql("SELECT count(*) FROM catalog_historyentry") == [(30,)]


def test_blocked_import_delays_only_its_owner_and_exits_when_cancelled(site):
    owner = AdminClient(site, "owner")  # has no ratings, so its import must write
    import_path, job_id = owner.upload_history(HISTORY_CSV)
    site.wait_for_job(job_id)
    other_member = AdminClient(site, "other")
    with site.block_writes("catalog_librarychange") as wait_until_blocked:
        assert owner.request_api("POST", f"{import_path}steps/", json={"step": "confirm"}).ok
        wait_until_blocked()
        queued_job_ids = [owner.upload_history(HISTORY_CSV)[1] for _ in range(3)]
        assert site.wait_for_job(other_member.upload_history(HISTORY_CSV)[1]) == ("done", 1)
        states_sql = "SELECT DISTINCT state FROM jobs_job WHERE id = ANY(%s)"
        assert site.execute_sql(states_sql, queued_job_ids) == [("queued",)]
        # The response needs the import's row lock, which only the process's exit releases.
        assert owner.request_api("POST", f"{import_path}steps/", json={"step": "cancel"}).ok
    wait_until(lambda: owner.request_api("GET", import_path).json()["state"] == "undone")
    assert {site.wait_for_job(job_id) for job_id in queued_job_ids} == {("done", 1)}


def test_killed_postgres_causes_503_and_is_restarted(site, admin):
    log_offset = len(site.read_log())
    with (
        (site.home / "postgres-start.lock").open() as start_lock_file,
        site.block_writes("catalog_film") as wait_until_blocked,
    ):
        job_id = admin.request_training()
        wait_until_blocked()
        fcntl.flock(start_lock_file, fcntl.LOCK_EX)  # delays the restart until the block ends
        with admin.rate_in_background() as future:
            site.kill_processes("postgres -D")
            future.result(60)
        wait_until(lambda: not site.find_processes("postgres: "))
        api_response = admin.request_api("GET", "me/")
        page_response = admin.get_page("/account/")
        assert (api_response.status_code, api_response.json()["code"]) == (503, "unavailable")
        assert (page_response.status_code, page_response.headers["Retry-After"]) == (503, "5")
        assert "database is not answering" in page_response.text
        assert not site.is_ready()
    wait_until(site.is_ready)
    assert site.wait_for_job(job_id) == ("done", 2)
    assert "Traceback" not in site.read_log()[log_offset:]


def test_web_server_scheduler_and_database_killed_together_are_restarted(site, admin):
    for command_substring in ("gunicorn", SCHEDULER_COMMAND, "postgres"):
        site.kill_processes(command_substring)
    wait_until(admin.rate_next_film)
    wait_until(lambda: site.find_processes(SCHEDULER_COMMAND))


def test_concurrent_writes_to_one_rating_are_serialized(site, admin):
    film_id = admin.film_ids[-1]

    def put_rating(half_stars):
        body = {"rating": half_stars / 2}
        return admin.request_api("PUT", f"me/ratings/{film_id}/", json=body).ok

    with ThreadPoolExecutor(10) as executor:
        assert all(executor.map(put_rating, range(1, 11)))
    changes = site.execute_sql(
        "SELECT (before -> 0 ->> 'stars')::float, (after -> 0 ->> 'stars')::float"
        " FROM catalog_librarychange WHERE film_id = %s ORDER BY number",
        film_id,
    )
    old_values, new_values = zip(*changes, strict=True)
    assert len(changes) == 10
    assert old_values[1:] == new_values[:-1]
    assert new_values[-1] == admin.get_stored_ratings()[film_id]


def test_corrupt_model_falls_back_to_previous_version_until_retrained(site, admin):
    if len(list_model_versions(site)) < 2:
        site.wait_for_job(admin.request_training())
    with site.block_writes("catalog_film"):
        (corrupt_version, directory_name), (previous_version, _), *_ = list_model_versions(site)
        assert {admin.get_model_version() for _ in range(6)} == {corrupt_version}
        # The pattern matches both the stored files and the memory-mapped cache.
        for path in site.home.glob(f"model*/{directory_name}/*"):
            with path.open("r+b") as file:
                file.write(bytes(path.stat().st_size))
        time.sleep(MODIFICATION_CHECK_INTERVAL_SECONDS)
        assert admin.get_model_version() == previous_version
    wait_until(lambda: admin.get_model_version() > corrupt_version)


def test_deleted_models_fall_back_to_popular_films_until_retrained(site, admin):
    with site.block_writes("catalog_film"):
        shutil.rmtree(site.home / "models")
        shutil.rmtree(site.home / "model-cache")
        site.kill_processes("gunicorn")  # it still has the files open
        wait_until(lambda: admin.get_model_version() is None)
    wait_until(admin.get_model_version)


def test_partially_written_model_is_never_served_and_is_deleted(site, admin):
    site.wait_until_idle()
    models_directory = site.home / "models"
    live_version, directory_name = list_model_versions(site)[0]
    max_size = max(path.stat().st_size for path in (models_directory / directory_name).iterdir())

    def limit_file_size(size):
        # Two passes, because a pool process forked during the first would keep the old limit.
        for _ in range(2):
            for process in site.find_processes(WORKER_COMMAND):
                with suppress(psutil.NoSuchProcess):
                    process.rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def find_orphaned_directories():
        referenced_names = {name for _, name in list_model_versions(site)}
        return {path.name for path in models_directory.iterdir()} - referenced_names

    limit_file_size(max_size // 2)
    admin.request_api("PATCH", f"catalogue/movies/{admin.film_ids[0]}/", json={"year": 1949})
    job_id = admin.request_training()
    assert site.wait_for_job(job_id) == ("failed", 1)
    limit_file_size(resource.RLIM_INFINITY)
    assert "File too large" in site.get_job_note(job_id)
    assert admin.get_model_version() == live_version
    site.execute_sql("UPDATE jobs_job SET finished_at = finished_at - interval '1 hour'")
    site.execute_sql(
        "UPDATE recommender_modelversion SET created_at = created_at - interval '1 hour'"
    )
    wait_until(lambda: admin.get_model_version() > live_version)
    wait_until(lambda: not find_orphaned_directories())


def test_job_waits_while_broker_directory_is_unusable(site, admin):
    site.wait_until_idle()
    broker_path = site.home / "broker"

    def replace_directory_with_file():
        shutil.rmtree(broker_path, ignore_errors=True)
        with suppress(FileExistsError):  # the scheduler has recreated the directory
            broker_path.touch(exist_ok=False)
        return broker_path.is_file()

    wait_until(replace_directory_with_file)
    _, job_id = admin.upload_history(HISTORY_CSV)
    assert site.get_job_note(job_id) == BROKER_UNAVAILABLE_NOTE
    assert admin.rate_next_film()
    broker_path.unlink()
    assert site.wait_for_job(job_id) == ("done", 1)


def test_message_with_previous_release_task_name_is_discarded(site, admin):
    log_offset = len(site.read_log())
    with Celery(set_as_current=False) as app:
        app.conf.broker_transport = "jobs.broker:DirectoryTransport"
        app.conf.broker_transport_options = {"directory": str(site.home / "broker")}
        app.send_task("jobs.tasks.sweep")
    wait_until(lambda: "unknown task 'jobs.tasks.sweep'" in site.read_log())
    _, job_id = admin.upload_history(HISTORY_CSV)
    assert site.wait_for_job(job_id) == ("done", 1)
    assert "Traceback" not in site.read_log()[log_offset:]


def test_second_site_on_same_data_directory_is_rejected(site):
    result = site.run_command("--port", str(find_free_port()))
    assert (result.returncode, result.stderr) == (1, f"A site is already running on {site.home}.\n")
    assert site.process.poll() is None


def test_killed_supervisor_releases_port_and_site_restarts_once_port_is_free(site, admin):
    with admin.rate_in_background() as future:
        site.process.kill()
        future.result(60)
    wait_until(lambda: not site.find_processes("python"))
    with socket.create_server(("127.0.0.1", site.port)):
        result = site.run_command("--port", str(site.port))
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert f"Cannot use port {site.port}" in result.stderr
    assert site.find_processes() == []  # the failed command stopped the orphaned database
    site.start_server()
    assert admin.get_model_version()


@pytest.fixture
def run_redis(program, site, scratch):
    """Stop the site and configure it for Redis. Yield a context manager that runs Redis."""
    port = find_free_port()
    command = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]

    @contextmanager
    def run_redis_process():
        with subprocess.Popen(command, cwd=scratch) as process:
            try:
                yield process
            finally:
                process.kill()

    site.wait_until_idle()
    site.stop_server()
    site.environment["CELERY_BROKER_URL"] = f"redis://127.0.0.1:{port}/0"
    yield run_redis_process
    site.stop_server()
    del site.environment["CELERY_BROKER_URL"]
    site.start_server()


def test_job_waits_while_redis_is_unresponsive_or_down(run_redis, site, admin):
    with run_redis() as redis_process:
        site.start_server()
        _, job_id = admin.upload_history(HISTORY_CSV)
        assert site.wait_for_job(job_id) == ("done", 1)
        redis_process.send_signal(signal.SIGSTOP)
        _, job_id = admin.upload_history(HISTORY_CSV)
    assert site.get_job_note(job_id) == BROKER_UNAVAILABLE_NOTE
    assert admin.rate_next_film()
    assert admin.get_model_version()
    with run_redis():
        assert site.wait_for_job(job_id) == ("done", 1)
