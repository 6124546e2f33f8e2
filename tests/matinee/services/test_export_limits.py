import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.test import Client

from accounts import exports
from accounts.models import Member
from catalog.models import Film, Review
from matinee.services import account_export
from tests.matinee.services.test_account_export import unzip_response
from tests.support.histories import preview_history

PAGE_PATHS = ["/account/export/", "/account/export/letterboxd/"]


@pytest.mark.parametrize("path", PAGE_PATHS)
def test_export_memory_does_not_grow_with_the_library(member_client, member, path):
    films = Film.objects.bulk_create(Film(title=f"Film {index}") for index in range(8000))
    text = "x" * 3000
    Review.objects.bulk_create(Review(rater=member.rater, film=film, text=text) for film in films)
    member_client.get("/account/")  # imports the views
    tracemalloc.start()
    try:
        response = member_client.get(path)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert "".join(unzip_response(response).values()).count(text) == len(films)
    assert peak_bytes < len(films) * len(text) / 2


def test_upload_is_exported_whole_from_slices(member_client, member, monkeypatch):
    monkeypatch.setattr(account_export, "UPLOAD_SLICE_BYTES", 4)
    draft = preview_history(member.rater, "Title\nAmélie")
    response = member_client.get("/account/export/", HTTP_ACCEPT_ENCODING="gzip")
    assert unzip_response(response)[f"uploads/import-{draft.pk}"] == "Title\nAmélie"


def test_exports_share_one_rate_limit(member_client, api, monkeypatch):
    monkeypatch.setattr(exports.ExportRateThrottle, "rate", "2/hour")
    for path in PAGE_PATHS:
        assert member_client.get(path).getvalue()
    page_response = member_client.get(PAGE_PATHS[0])
    assert page_response.status_code == 429
    assert "Try again in 60 min" in page_response.text
    api_response = api.get("/api/v1/me/export/")
    assert (api_response.status_code, api_response.json()["code"]) == (429, "throttled")
    assert 0 < int(api_response["Retry-After"]) <= 3600


def test_catalogue_export_is_rate_limited(admin_client, monkeypatch):
    monkeypatch.setattr(exports.ExportRateThrottle, "rate", "1/hour")
    assert admin_client.get("/admin/catalog/film/export/").getvalue()
    assert admin_client.get("/admin/catalog/film/export/").status_code == 429


@pytest.mark.django_db(transaction=True)
def test_concurrent_exports_are_limited_for_each_member_and_process(monkeypatch):
    has_started, may_finish = threading.Semaphore(0), threading.Event()

    def write_blocked_archive(rater, file):
        has_started.release()
        assert may_finish.wait(60)
        return "matinee.zip"

    def request_export(member):
        client = Client()
        client.force_login(member)
        try:
            response = client.get("/account/export/")
            response.getvalue()
            return response.status_code
        finally:
            connection.close()

    monkeypatch.setattr(account_export, "write_account_archive", write_blocked_archive)
    first, second, third = (Member.objects.create_user(name) for name in ("ann", "bob", "cy"))
    with ThreadPoolExecutor() as pool:
        try:
            running_exports = []
            for member, refused_member in [(first, first), (second, third)]:
                running_exports.append(pool.submit(request_export, member))
                assert has_started.acquire(timeout=60)
                assert request_export(refused_member) == 429
        finally:
            may_finish.set()
    assert [export.result() for export in running_exports] == [200, 200]
    assert request_export(first) == 200
