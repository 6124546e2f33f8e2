"""The current code opens all data of the released version: in place, and from a backup.

These tests use only commands, HTTP and the release's recorded responses, so that they are
independent of the names of models and fields. fixtures/generate.py describes the data.
"""

import io
import json
import zipfile
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest
import requests

from tests.release.released_site import (
    FILM_IDS,
    FIXTURE_DIRECTORY,
    RECORDED,
    REQUEST_TIMEOUT,
    ReleasedMemberClient,
    count_table_rows,
    create_released_data_directory,
    open_database_cursor,
)
from tests.support.processes import SiteProcess, create_traversable_directory, wait_until

JOB_TIMEOUT = 300  # seconds
IMPORT_IDS = RECORDED["history_imports"]
MEMBER_ARCHIVE = FIXTURE_DIRECTORY / "member_archive.zip"
# Migrations may add or remove rows in these.
FRAMEWORK_TABLES = {"auth_permission", "django_content_type", "django_migrations", "matinee_cache"}
# These depend on the live model, which may be retrained.
MODEL_DEPENDENT_FIELDS = {"predicted_rating", "reason"}
ADMIN_PATHS = [
    "/admin/",
    "/admin/dashboard/",
    "/admin/lab/1/",
    "/admin/lab/preview/?method=als",
    "/admin/jobs/job/",
    "/admin/admin/logentry/",
    *RECORDED["catalog_imports"].values(),
]


@dataclass
class InitialResponses:
    """What an upgraded site returned before any job or test had changed it."""

    api_bodies: dict
    sync_feed: dict
    home: dict
    member_archive: bytes
    admin_statuses: dict


def run_command(site, *arguments):
    result = site.run_command(*arguments)
    assert result.returncode == 0, result.stderr


def omit_fields(value, field_names):
    if isinstance(value, list):
        return [omit_fields(item, field_names) for item in value]
    if isinstance(value, dict):
        kept_keys = value.keys() - field_names
        return {key: omit_fields(value[key], field_names) for key in kept_keys}
    return value


def list_keys(value):
    """Return the keys in `value`, at any depth."""
    if isinstance(value, dict):
        return value.keys() | list_keys(list(value.values()))
    return set().union(*map(list_keys, value)) if isinstance(value, list) else set()


def assert_matches_recording(actual, expected, ignored_fields, path):
    """Compare two responses to `path`. `actual` may have keys that the release lacked."""
    ignored_fields = ignored_fields | (list_keys(actual) - list_keys(expected))
    assert omit_fields(actual, ignored_fields) == omit_fields(expected, ignored_fields), path


def read_archive_files(archive_file):
    with zipfile.ZipFile(archive_file) as archive:
        return {
            name: json.loads(archive.read(name)) if name.endswith(".json") else archive.read(name)
            for name in archive.namelist()
        }


def fetch_initial_responses(site):
    ana, admin = ReleasedMemberClient(site, "ana"), ReleasedMemberClient(site, "keeper")
    api_bodies = {}
    for username in ("ana", "ben"):
        client = ReleasedMemberClient(site, username)
        paths = RECORDED[f"responses_to_{username}"]
        api_bodies[username] = {path: client.get_json(path) for path in paths}
    released_cursor = RECORDED["responses_to_ana"]["me/sync/"]["cursor"]
    return InitialResponses(
        api_bodies=api_bodies,
        sync_feed=ana.get_json("me/sync/", cursor=released_cursor),
        member_archive=ana.request_api("GET", "me/export/").content,
        home=ana.get_json("me/home/", prefetch=True),
        admin_statuses={path: admin.get_page(path).status_code for path in ADMIN_PATHS},
    )


def wait_for_import_state(client, import_id, expected_state):
    path = f"me/imports/{import_id}/"
    wait_until(lambda: client.get_json(path)["state"] == expected_state, JOB_TIMEOUT)


def submit_import_step(client, import_id, expected_state, **body):
    client.request_api("POST", f"me/imports/{import_id}/steps/", json=body)
    wait_for_import_state(client, import_id, expected_state)


def get_film_state(client, title):
    return client.get_json(f"me/movies/{FILM_IDS[title]}/")


@pytest.fixture(scope="module")
def root_directory():
    with create_traversable_directory() as directory:
        yield directory


@pytest.fixture(scope="module")
def directory_upgrade(root_directory):
    """The upgraded site, and its row counts before and after the upgrade."""
    site = SiteProcess(root_directory / "upgraded")
    create_released_data_directory(site.home)
    with open_database_cursor(site.home) as cursor:  # some of these fields are empty
        cursor.execute(
            "UPDATE catalog_filmlookup SET settled = %s WHERE film_id = %s",
            [["runtime", "poster", "directors", "summary", "tmdb_id"], FILM_IDS["Café Zéro"]],
        )
    counts_before = count_table_rows(site.home)
    run_command(site, "migrate")
    return site, counts_before, count_table_rows(site.home)


@pytest.fixture(scope="module")
def backup_restore(root_directory):
    """The restored site, and its row counts."""
    site = SiteProcess(root_directory / "restored")
    run_command(site, "restore", FIXTURE_DIRECTORY / "backup.zip")
    return site, count_table_rows(site.home)


@pytest.fixture(scope="module", params=["directory_upgrade", "backup_restore"])
def running_site(request):
    site = request.getfixturevalue(request.param)[0]
    try:
        with open_database_cursor(site.home) as cursor:
            # The row locks keep the queued jobs from starting until this block ends.
            cursor.execute("SELECT FROM jobs_job WHERE state = 'queued' FOR UPDATE")
            site.start_server()
            responses = fetch_initial_responses(site)
        yield site, responses
    finally:
        site.stop_server()


@pytest.fixture
def site(running_site):
    return running_site[0]


@pytest.fixture
def initial_responses(running_site):
    return running_site[1]


@pytest.fixture
def ana(site):
    return ReleasedMemberClient(site, "ana")


@pytest.fixture
def admin(site):
    return ReleasedMemberClient(site, "keeper")


def test_fixture_has_rows_in_every_table_that_matinee_uses(directory_upgrade):
    _, counts_before, _ = directory_upgrade
    empty_tables = {name for name, row_count in counts_before.values() if not row_count}
    assert empty_tables == {"auth_group", "auth_group_permissions"}


def test_upgrade_keeps_the_row_count_of_every_table(directory_upgrade):
    _, counts_before, counts_after = directory_upgrade
    for oid, (table_name, expected_count) in counts_before.items():
        if table_name not in {*FRAMEWORK_TABLES, "catalog_filmlookup"}:  # now `Film.field_sources`
            assert counts_after[oid][1] == expected_count, table_name


def test_upgrade_protects_only_the_fields_that_an_admin_cleared(directory_upgrade):
    with open_database_cursor(directory_upgrade[0].home) as cursor:
        cursor.execute("SELECT id, field_sources FROM catalog_film WHERE field_sources <> '{}'")
        assert cursor.fetchall() == [
            (FILM_IDS["Café Zéro"], {"summary": "admin", "tmdb_id": "admin"})
        ]


def test_upgrade_keeps_renewing_the_posters_from_tmdb(directory_upgrade):
    site, _, _ = directory_upgrade
    with open_database_cursor(site.home) as cursor:
        cursor.execute(
            "SELECT source, is_enabled FROM catalog_fetchedimage"
            " JOIN catalog_sourcestate AS state ON state.name = source"
        )
        assert cursor.fetchall() == [("tmdb", True)]


def test_restore_gives_the_same_row_counts_as_the_upgrade(directory_upgrade, backup_restore):
    upgraded_counts = dict(directory_upgrade[2].values())
    restored_counts = dict(backup_restore[1].values())
    expected = upgraded_counts | {"recommender_modelversion": 0}  # a backup has no model files
    assert omit_fields(restored_counts, FRAMEWORK_TABLES) == omit_fields(expected, FRAMEWORK_TABLES)


@pytest.mark.parametrize("username", ["ana", "ben"])
def test_device_token_gets_the_recorded_responses(initial_responses, username):
    ignored_fields = MODEL_DEPENDENT_FIELDS | {"cursor"}
    for path, expected in RECORDED[f"responses_to_{username}"].items():
        actual = initial_responses.api_bodies[username][path]
        assert_matches_recording(actual, expected, ignored_fields, path)


def test_the_webhook_time_zone_is_now_that_of_the_member(initial_responses):
    bodies = initial_responses.api_bodies["ana"]
    assert bodies["me/"]["time_zone"] == bodies["me/webhook/"]["time_zone"] == "Europe/Paris"


def test_session_cookie_is_still_logged_in(ana):
    response = ana.get_page("/library/reviews/")
    assert response.status_code == 200
    assert "très bon" in response.text


def test_password_and_invitation_are_still_valid(site):
    secrets = RECORDED["secrets"]
    requests_by_path = {
        "login": ({"username": "ben"}, 200),
        "register": ({"username": "cleo", "invitation": secrets["invitation"]}, 201),
    }
    for path, (fields, expected_status) in requests_by_path.items():
        body = fields | {"password": secrets["password"]}
        url = f"{site.url}/api/v1/auth/{path}/"
        assert requests.post(url, json=body, timeout=REQUEST_TIMEOUT).status_code == expected_status


def test_sync_cursor_resumes_without_a_full_download(initial_responses, ana):
    feed = initial_responses.sync_feed
    assert (feed["starts_over"], feed["library"], feed["merges"]) == (False, [], [])

    ana.request_api("PUT", f"me/ratings/{FILM_IDS['Western 1']}/", json={"rating": 2})
    released_cursor = RECORDED["responses_to_ana"]["me/sync/"]["cursor"]
    changed_films = ana.get_json("me/sync/", cursor=released_cursor)["library"]
    assert FILM_IDS["Western 1"] in [film["movie_id"] for film in changed_films]


def test_repeated_sync_batch_gets_its_stored_results(ana):
    batch = RECORDED["sync_batch"]
    assert ana.request_api("POST", "me/sync/", json=batch["request"]).json() == batch["response"]


def test_offline_change_older_than_a_released_deletion_is_superseded(ana):
    now = datetime.now(UTC)
    change = {
        "id": str(uuid4()),
        "type": "rating",
        "made_at": (now - timedelta(days=1)).isoformat(),
        "movie": FILM_IDS["Horror 5"],
        "rating": 1,
    }
    body = {"sent_at": now.isoformat(), "changes": [change]}
    results = ana.request_api("POST", "me/sync/", json=body).json()["results"]
    assert results[0]["outcome"] == "superseded"


def test_webhook_secret_is_still_accepted(site, ana):
    webhook = RECORDED["webhook"]
    event = webhook["event"] | {"Name": "Western 10", "Year": 1990}
    response = requests.post(site.url + webhook["path"], json=event, timeout=REQUEST_TIMEOUT)
    assert response.status_code == 200
    assert get_film_state(ana, "Western 10")["viewings"] == ["2025-03-01"]


def test_poster_and_merged_film_urls_still_resolve(ana):
    poster_path = ana.get_json(f"movies/{FILM_IDS['Café Zéro']}/")["poster_url"]
    assert ana.get_page(poster_path).headers["Content-Type"].startswith("image/")
    assert ana.get_json(f"movies/{FILM_IDS['Duplicate Print']}/")["id"] == FILM_IDS["Comedy 10"]


def test_admin_pages_render_stored_reports_and_cache_entries(initial_responses):
    assert initial_responses.admin_statuses == dict.fromkeys(ADMIN_PATHS, 200)


def test_stored_evaluation_report_is_unchanged(admin):
    assert admin.get_page("/admin/lab/1.json").json() == RECORDED["evaluation"]


def test_export_has_the_released_files_and_library(initial_responses):
    expected = read_archive_files(MEMBER_ARCHIVE)
    actual = read_archive_files(io.BytesIO(initial_responses.member_archive))
    assert_matches_recording(actual["library.json"], expected.pop("library.json"), set(), "library")
    for file_name, expected_rows in expected.items():
        assert len(actual[file_name]) == len(expected_rows), file_name


def test_member_archive_imports_as_it_did_in_the_release(site):
    run_command(site, "import_history", MEMBER_ARCHIVE, "--member", "newcomer")
    newcomer = ReleasedMemberClient(site, "newcomer")
    # A review gets the time of the import, and training refreshes the films' statistics.
    ignored_fields = MODEL_DEPENDENT_FIELDS | {"rating_mean", "rating_count", "updated_at"}
    for path, expected in RECORDED["responses_after_archive_import"].items():
        actual = newcomer.get_json(path)
        assert_matches_recording(actual, expected, ignored_fields, path)
    film_lists = newcomer.get_json("me/lists/")["results"]
    assert {item["name"]: item["size"] for item in film_lists} == {"Best": 2, "Still empty": 0}


def test_queued_jobs_run(site):
    def get_job_states():
        with open_database_cursor(site.home) as cursor:
            cursor.execute("SELECT state, note FROM jobs_job")
            return cursor.fetchall()

    def are_jobs_finished():
        return all(state in {"done", "failed"} for state, _ in get_job_states())

    wait_until(are_jobs_finished, JOB_TIMEOUT)
    assert [note for state, note in get_job_states() if state == "failed"] == []
    assert get_film_state(ReleasedMemberClient(site, "ben"), "Musical 13")["rating"] == 4.5


def test_site_serves_rows_while_it_retrains_the_model_automatically(initial_responses, site, ana):
    assert any(row["movies"] for row in initial_responses.home["rows"])
    assert initial_responses.home["model_version"] is None  # the released format is obsolete

    wait_until(lambda: ana.get_json("me/home/", prefetch=True)["model_version"], JOB_TIMEOUT)
    assert ana.get_json("me/home/", prefetch=True)["is_personal"]
    with open_database_cursor(site.home) as cursor:
        cursor.execute("SELECT id FROM recommender_modelversion WHERE status = 'damaged'")
        assert cursor.fetchall() == []


def test_history_imports_continue_from_their_stored_state(ana):
    submit_import_step(ana, IMPORT_IDS["done"], "undone", step="undo")
    undone_film = get_film_state(ana, "Western 5")
    assert (undone_film["rating"], undone_film["viewings"]) == (None, [])

    submit_import_step(ana, IMPORT_IDS["ready"], "done", step="confirm")
    assert get_film_state(ana, "Western 6")["rating"] == 3.5

    questions = ana.get_json(f"me/imports/{IMPORT_IDS['asking']}/")["questions"]
    answers = {
        question["name"]: question["answer"] or question["choices"][0]["value"]
        for question in questions
    }
    submit_import_step(ana, IMPORT_IDS["asking"], "ready", step="answer", answers=answers)


@pytest.mark.parametrize(
    ("import_name", "step", "title", "expected_runtime"),
    [("applied", "undo", "Western 14", None), ("preview", "confirm", "Musical 14", 88)],
)
def test_catalog_imports_continue_from_their_stored_state(
    admin, import_name, step, title, expected_runtime
):
    film_path = f"movies/{FILM_IDS[title]}/"
    assert admin.get_json(film_path)["runtime"] != expected_runtime
    assert admin.submit_form(RECORDED["catalog_imports"][import_name], step=step).status_code == 302
    wait_until(lambda: admin.get_json(film_path)["runtime"] == expected_runtime, JOB_TIMEOUT)
