import time
from email.utils import formatdate

import pytest
from werkzeug import Response

from catalog.sources import http_client
from catalog.sources.http_client import ServiceError, TransientError, call_with_retries
from catalog.sources.tmdb import tmdb_client
from catalog.sources.wikidata import wikidata_client
from tests.catalog.sources.metadata.mocks import (
    build_json_response,
    build_rate_limit_response,
    respond_slowly,
)


@pytest.fixture(params=["wikidata", "tmdb"])
def service(request):
    """Each mock, with a `call_api` function that sends it one request."""
    mock = request.getfixturevalue(request.param)
    is_tmdb = request.param == "tmdb"
    mock.call_api = (
        tmdb_client.fetch_image_base_url if is_tmdb else lambda: wikidata_client.list_films(1) == {}
    )
    return mock


def test_real_service_urls_are_unset_in_tests(settings):
    assert {settings.WIKIDATA_API_URL, settings.WIKIDATA_SPARQL_URL, settings.TMDB_URL} == {""}
    assert (settings.WIKIPEDIA_API_URL, settings.WIKIPEDIA_IMAGE_URLS) == ("", [])


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (Response(status=500), "in trouble: it answered 500"),
        (build_rate_limit_response("0"), "in trouble: it answered 429"),
        (Response(""), "could not be read"),
        (build_json_response({}), "could not be read"),
        (build_json_response([]), "could not be read"),
        (Response('{"results": {"bindings": [ java.util.concurrent.Timeout'), "could not be read"),
    ],
)
def test_transient_error_is_retried_up_to_the_limit(service, response, message):
    service.queued_responses = [response] * 2
    assert call_with_retries(service.call_api)
    service.queued_responses = [response] * http_client.MAX_ATTEMPTS
    with pytest.raises(TransientError, match=message):
        call_with_retries(service.call_api)
    assert len(service.requests) == 3 + http_client.MAX_ATTEMPTS


def test_slow_response_times_out(service, monkeypatch):
    monkeypatch.setattr(http_client, "API_TIMEOUT_SECONDS", 0.1)
    service.queued_responses = [respond_slowly]
    with pytest.raises(TransientError, match="did not answer in time"):
        service.call_api()


def test_retry_waits_for_retry_after(service):
    service.queued_responses = [build_rate_limit_response("1")]
    start_time = time.monotonic()
    assert call_with_retries(service.call_api)
    assert time.monotonic() - start_time >= 1
    assert len(service.requests) == 2


@pytest.mark.parametrize("header", ["60", "soon", "date"])
def test_rate_limit_applies_to_every_caller(service, header):
    if header == "date":
        header = formatdate(time.time() + 60, usegmt=True)
    service.queued_responses = [build_rate_limit_response(header)]
    for _ in range(2):
        with pytest.raises(TransientError, match=r"Try again in (5\d|60) s"):
            service.call_api()
    assert len(service.requests) == 1


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (build_rate_limit_response("7200"), "Try again in 7,"),
        (Response(status=403), "refused the request"),
        (Response(status=302, headers={"Location": "/elsewhere"}), "answered 302"),
        (Response(b" " * 2001), "over 2,000 bytes"),
    ],
)
def test_permanent_error_is_not_retried(service, monkeypatch, response, message):
    monkeypatch.setattr(http_client, "MAX_RESPONSE_BYTES", 2000)
    service.queued_responses = [response]
    with pytest.raises(ServiceError, match=message):
        call_with_retries(service.call_api)
    assert len(service.requests) == 1


def test_wikidata_requires_contact_details(wikidata, settings, admin_user):
    settings.CONTACT = ""
    with pytest.raises(ServiceError, match="MATINEE_CONTACT"):
        wikidata_client.search_wikidata_films("heat")
    admin_user.email = "admin@example.com"
    admin_user.save()
    wikidata_client.search_wikidata_films("heat")
    assert [request.user_agent.string.split()[:2] for request in wikidata.requests] == [
        ["Matinee", "(admin@example.com)"]
    ]
