import io

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.test.client import BOUNDARY, encode_multipart

from accounts.models import Device
from catalog.films.poster_images import MAX_POSTER_BYTES
from catalog.importing.uploads import MAX_UPLOAD_BYTES
from matinee.operations.web_server.buffering import DEFAULT_MAX_BODY_BYTES, PREFLIGHT_KEY
from tests.support.factories import create_film
from tests.support.images import create_image_bytes


class UnreadableInput(io.RawIOBase):
    def read(self, size=-1):
        raise AssertionError("The body was read.")


def send_preflight(path, content_length, member=None):
    """Return the status for a body of `content_length` bytes: 100 if the server may read it."""
    client = Client(enforce_csrf_checks=True)
    environ = {"wsgi.input": UnreadableInput(), "CONTENT_LENGTH": str(content_length)}
    if member:
        client.force_login(member)
        environ["HTTP_AUTHORIZATION"] = f"Bearer {Device.objects.create(member)[1]}"
    return client.generic("POST", path, **environ, **{PREFLIGHT_KEY: None}).status_code


@pytest.mark.parametrize(
    "path",
    ["/accounts/login/", "/admin/", "/livez", "/nowhere/", "/api/v1/me/lists/", "/webhooks/plex/"],
)
def test_default_limit_applies_to_everyone(admin_user, path):
    for member in (None, admin_user):
        assert send_preflight(path, DEFAULT_MAX_BODY_BYTES + 1, member) == 413


@pytest.mark.parametrize(
    ("path", "max_bytes", "member_status"),
    [
        ("/imports/", MAX_UPLOAD_BYTES, 100),
        ("/api/v1/me/imports/", MAX_UPLOAD_BYTES, 100),
        ("/api/v1/me/sync/", 2_500_000, 100),
        ("/admin/catalog/catalogimport/add/", MAX_UPLOAD_BYTES, 413),
        ("/admin/catalog/film/add/", MAX_POSTER_BYTES, 413),
        ("/admin/catalog/film/1/change/", MAX_POSTER_BYTES, 413),
        ("/api/v1/catalogue/movies/1/poster/", MAX_POSTER_BYTES, 413),
    ],
)
def test_upload_limit_requires_permission(member, admin_user, path, max_bytes, member_status):
    assert send_preflight(path, max_bytes) == 413
    assert send_preflight(path, max_bytes, member) == member_status
    assert send_preflight(path, max_bytes + 10_000, admin_user) == 100
    assert send_preflight(path, max_bytes + DEFAULT_MAX_BODY_BYTES + 1, admin_user) == 413


def test_poster_of_the_documented_size_is_accepted(client, admin_user):
    image = create_image_bytes().ljust(MAX_POSTER_BYTES, b"\0")
    body = {"poster": SimpleUploadedFile("poster.jpg", image)}
    response = client.put(
        f"/api/v1/catalogue/movies/{create_film('Heat').pk}/poster/",
        encode_multipart(BOUNDARY, body),
        f"multipart/form-data; boundary={BOUNDARY}",
        headers={"Authorization": f"Bearer {Device.objects.create(admin_user)[1]}"},
    )
    assert response.status_code == 200
