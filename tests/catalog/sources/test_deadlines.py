"""The limit on how long a web request waits for outside services."""

import re
import threading

import pytest
from pytest_httpserver import HTTPServer
from werkzeug import Response

from catalog.sources.http_client import ExternalService, ServiceError, call_with_retries
from database.locks import AdvisoryLock
from matinee.http import deadlines
from tests.support.locks import hold_lock_in_other_session
from tests.support.processes import REPOSITORY_ROOT

SERVICE = ExternalService("Archive", "", url_setting="ARCHIVE_URL")
NGINX_DEFAULT_READ_TIMEOUT_SECONDS = 60


@pytest.fixture
def server(db, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer("127.0.0.1", threaded=True) as server:
        yield server


@pytest.fixture
def fetch_in_request(server, monkeypatch):
    monkeypatch.setattr(deadlines, "SERVICE_TIMEOUT_SECONDS", 0.3)
    return deadlines.limit_service_time(
        lambda request: call_with_retries(SERVICE.fetch_bytes, server.url_for("/"))
    )


def test_every_request_has_a_deadline_within_the_proxys_timeout(settings):
    configuration = (REPOSITORY_ROOT / "deploy" / "nginx.conf").read_text()
    timeouts = re.findall(r"proxy_read_timeout (\d+)", configuration)

    assert "matinee.http.deadlines.limit_service_time" in settings.MIDDLEWARE
    proxy_timeout = min(map(int, timeouts), default=NGINX_DEFAULT_READ_TIMEOUT_SECONDS)
    assert proxy_timeout > deadlines.SERVICE_TIMEOUT_SECONDS


def test_a_response_that_never_ends_meets_the_deadline(server, fetch_in_request):
    is_finished = threading.Event()

    def send_bytes_slowly():
        while not is_finished.wait(0.01):
            yield b" "

    server.expect_request("/").respond_with_response(Response(send_bytes_slowly()))
    try:
        with pytest.raises(ServiceError, match="Archive did not answer in time"):
            fetch_in_request(None)
    finally:
        is_finished.set()


def test_the_wait_for_the_services_lock_meets_the_deadline(server, fetch_in_request):
    with (
        hold_lock_in_other_session(AdvisoryLock("asking Archive")),
        pytest.raises(ServiceError, match="Archive did not answer in time"),
    ):
        fetch_in_request(None)

    assert server.log == []


@pytest.mark.parametrize(
    "response", [Response(status=301), Response(status=410), Response(content_type="text/html")]
)
def test_a_service_that_has_moved_names_its_setting(server, response):
    server.expect_request("/").respond_with_response(response)

    with pytest.raises(ServiceError, match="set ARCHIVE_URL to its new address"):
        SERVICE.fetch_bytes(server.url_for("/"))
