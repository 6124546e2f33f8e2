"""`downloads.download_file`, against a local server that implements RFC 9110's validators."""

import random

import pytest
from pytest_httpserver import HTTPServer
from werkzeug import Response

from catalog.sources import downloads, http_client
from catalog.sources.http_client import ExternalService, ServiceError
from jobs.progress import ignore_progress
from tests.support.file_hosts import CUT_OFF_OFFSET, FileHost

SERVICE = ExternalService("Archive", "Check ARCHIVE_URL.")
CONTENT = random.Random(0).randbytes(5 * http_client.CHUNK_BYTES)


@pytest.fixture(scope="module")
def server():
    with HTTPServer("127.0.0.1") as server:
        yield server


@pytest.fixture
def host(db, server, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(http_client, "INITIAL_BACKOFF_SECONDS", 0)
    server.clear()
    return FileHost(server, "/films.gz", CONTENT)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "downloads" / "films.gz"


@pytest.fixture
def download_file(host, path):
    def call_service(**options):
        options = {"max_bytes": len(CONTENT), "progress": ignore_progress} | options
        return downloads.download_file(SERVICE, host.server.url_for("/films.gz"), path, **options)

    return call_service


@pytest.mark.parametrize("validators", [{"etag": "first"}, {"last_modified": 1_700_000_000}])
def test_an_unchanged_file_costs_one_conditional_request(host, path, download_file, validators):
    host.validators = validators
    version = download_file()

    assert download_file() == version
    assert path.read_bytes() == CONTENT
    path.unlink()
    assert download_file(known_version=version) == version
    assert host.list_statuses() == [200, 304, 304]


def test_without_validators_the_version_follows_the_content(host, path, download_file):
    host.validators = {}
    version = download_file()

    assert download_file() == version
    host.content = b"new"
    assert download_file() != version
    assert path.read_bytes() == b"new"


def test_a_cut_off_download_resumes_at_its_offset(host, path, download_file):
    host.cut_off_count = 2

    download_file()

    assert path.read_bytes() == CONTENT
    assert [request.headers.get("Range") for request, _ in host.server.log] == [
        None,
        f"bytes={CUT_OFF_OFFSET}-",
        f"bytes={2 * CUT_OFF_OFFSET}-",
    ]


def test_a_failed_download_keeps_the_previous_file_and_never_mixes_versions(
    host, path, download_file, monkeypatch
):
    monkeypatch.setattr(http_client, "MAX_ATTEMPTS", 1)
    download_file()
    host.content, host.validators, host.cut_off_count = CONTENT[::-1], {"etag": "second"}, 1

    with pytest.raises(ServiceError, match="connection to Archive was cut off"):
        download_file()

    assert path.read_bytes() == CONTENT
    host.content, host.validators = CONTENT[1:], {"etag": "third"}
    assert download_file() == '"third"'
    assert path.read_bytes() == CONTENT[1:]


@pytest.mark.parametrize("has_length", [True, False])
def test_a_file_over_max_bytes_is_not_kept(host, path, download_file, has_length):
    if not has_length:
        host.error_response = Response(iter([CONTENT]))

    with pytest.raises(ServiceError, match=r"films\.gz is over 1,000 bytes"):
        download_file(max_bytes=1000)

    assert not any(file.stat().st_size > 1000 for file in path.parent.iterdir())


def test_a_long_retry_after_ends_the_download_and_blocks_the_next(host, download_file):
    host.error_response = Response(status=429, headers={"Retry-After": "1000"})

    for _ in range(2):
        with pytest.raises(ServiceError, match="Archive asks for a pause") as raised:
            download_file()
        assert http_client.MAX_RETRY_AFTER_SECONDS < raised.value.retry_after_seconds <= 1000

    assert host.list_statuses() == [429]


def test_a_missing_file_names_the_setting(host, download_file):
    host.error_response = Response(status=404)

    with pytest.raises(ServiceError, match=r"Archive has no file films\.gz\. Check ARCHIVE_URL\."):
        download_file()
