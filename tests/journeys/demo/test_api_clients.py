"""The API through external clients: a fuzzer, a generated client, curl and Swagger UI."""

import importlib
import os
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from tests.support.processes import REPOSITORY_ROOT

TOOL_DIRECTORY = Path(sys.executable).parent
# The fuzzer edits only a hidden film of its own, and whatever it adds is deleted afterwards.
SETUP_SCRIPT = """
from accounts.models import Device, Member
from catalog.models import Film
editor = Member.objects.create_user("fuzzer", is_staff=True)
Film.objects.create(pk=9_000_000, title="Fuzzed", status="hidden")
print(Device.objects.create(editor)[1], editor.pk)
"""
CLEANUP_SCRIPT = """
from django.core.cache import cache
from accounts.models import Member
from catalog.models import Film, Genre, Person, Tag
start = Member.objects.get(pk={member_id}).date_joined
Member.objects.filter(date_joined__gte=start).delete()
Film.objects.filter(added_at__gte=start).delete()
Genre.objects.filter(film=None).delete(), Tag.objects.filter(film=None).delete()
Person.objects.filter(credits=None).delete()
cache.clear()  # the rate limits
"""


def run_tool(*command, working_directory, **environment):
    """Run `command` with the virtual environment on PATH, and return its standard output."""
    path = f"{TOOL_DIRECTORY}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, **environment}
    result = subprocess.run(
        command, cwd=working_directory, env=environment, capture_output=True, text=True, timeout=600
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def run_in_django_shell(demo, code):
    result = demo.run_command("shell", "--no-imports", "-c", code)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_schemathesis_finds_no_server_error_or_schema_violation(demo, tmp_path):
    token, member_id = run_in_django_shell(demo, SETUP_SCRIPT).split()
    config = Path(__file__).with_name("schemathesis.toml")
    try:
        report = run_tool(
            *("schemathesis", "--config-file", config, "run", f"{demo.url}/api/v1/schema/"),
            working_directory=tmp_path,
            TOKEN=token,
        )
    finally:
        run_in_django_shell(demo, CLEANUP_SCRIPT.format(member_id=member_id))
    assert int(re.search(r"Tested: (\d+)", report)[1]) > 90


@pytest.fixture
def import_client_module(demo, tmp_path, monkeypatch):
    """A function that imports a module of a client generated from the OpenAPI document."""
    config = "content_type_overrides: {application/zip: application/octet-stream}"
    (tmp_path / "config.yml").write_text(config)
    run_tool(
        *("openapi-python-client", "generate", "--url", f"{demo.url}/api/v1/schema/"),
        *("--config", "config.yml", "--meta", "none", "--fail-on-warning"),
        working_directory=tmp_path,
    )
    monkeypatch.syspath_prepend(tmp_path)
    return lambda name="": importlib.import_module(f"matinee_client{name}")


def test_generated_client_signs_up_and_syncs_two_devices(demo, import_client_module):
    models = import_client_module(".models")

    def call_operation(operation, client, *arguments, **options):
        response = import_client_module(f".api.{operation}").sync_detailed(
            *arguments, client=client, **options
        )
        assert response.status_code < 300, response.content
        return response.parsed

    def create_device_client(operation, body):
        token = call_operation(operation, import_client_module().Client(demo.url), body=body).token
        return import_client_module().AuthenticatedClient(demo.url, token)

    def pull_ratings(client, cursor=""):
        feed = call_operation("sync.pull_changes", client, cursor=cursor)
        return {film.movie_id: film.rating for film in feed.library}, feed.cursor

    login = {"username": "generated", "password": "a long passphrase"}
    phone = create_device_client("auth.register", models.RegistrationRequest(**login))
    tablet = create_device_client("auth.log_in", models.CredentialsRequest(**login))
    starter_ids = [
        movie.id for movie in call_operation("home.list_starter_groups", phone).results[0].movies
    ]
    call_operation("home.choose_starters", phone, body=models.StartersRequest(starter_ids))
    first_id, second_id = [
        movie.id for movie in call_operation("home.get_home", phone).rows[0].movies[:2]
    ]
    _, cursor = pull_ratings(tablet)

    phone_time = datetime.now(UTC) + timedelta(days=365)  # the phone's clock is a year ahead
    offline_changes = [
        models.RatingChangeRequest(
            id=uuid4(),
            made_at=phone_time - timedelta(days=2),
            type_=models.RatingChangeTypeEnum.RATING,
            movie=movie,
            rating=3,
        )
        for movie in (first_id, second_id)
    ]
    call_operation("library.rate", tablet, first_id, body=models.StarsRequest(5))
    for _ in range(2):
        batch_response = call_operation(
            "sync.push_changes", phone, body=models.BatchRequest(phone_time, offline_changes)
        )
        assert [result.outcome for result in batch_response.results] == ["superseded", "applied"]
    assert pull_ratings(phone)[0] == pull_ratings(tablet, cursor)[0] == {first_id: 5, second_id: 3}
    shown_ids = {
        movie.id for row in call_operation("home.get_home", tablet).rows for movie in row.movies
    }
    assert shown_ids.isdisjoint({first_id, second_id})


def test_documented_curl_examples_print_their_documented_output(demo, program, tmp_path):
    program("curl")
    manual = "".join(
        (REPOSITORY_ROOT / "docs" / name).read_text() for name in ("api.md", "sync.md")
    )
    script = "".join(re.findall(r"```sh\n(.*?)```", manual, re.DOTALL))
    script = script.replace("http://localhost:8000", demo.url)
    strict_curl = 'curl() { command curl --fail-with-body "$@" && echo; }\n'
    output = run_tool(
        "bash", "-euo", "pipefail", "-c", strict_curl + script, working_directory=tmp_path
    )
    expected_lines = re.findall(r"^# (\S.*)", script, re.MULTILINE)
    assert len(expected_lines) >= 4
    fragments = [fragment for line in expected_lines for fragment in line.split("...")]
    assert [fragment for fragment in fragments if fragment not in output] == []


def test_interactive_docs_send_a_request_and_use_no_other_host(demo, page):
    requested_urls = []
    page.on("request", lambda request: requested_urls.append(request.url))
    page.goto(f"{demo.url}/api/v1/docs/")
    operation = page.locator("#operations-movies-get_facets")
    operation.locator(".opblock-summary-control").click()
    operation.get_by_role("button", name="Try it out").click()
    operation.get_by_role("button", name="Execute").click()
    expect(operation.locator(".live-responses-table")).to_contain_text("Film-Noir")
    assert [url for url in requested_urls if not url.startswith((demo.url, "data:"))] == []
