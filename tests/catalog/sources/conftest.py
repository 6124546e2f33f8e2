import pytest
from pytest_httpserver import HTTPServer

from catalog.sources import http_client
from tests.catalog.sources.lookups import mocks


@pytest.fixture
def client_settings(db, monkeypatch, settings, tmp_path):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(http_client, "INITIAL_BACKOFF_SECONDS", 0)
    settings.CONTACT = "owner@films.example"
    settings.MEDIA_ROOT = tmp_path


@pytest.fixture(scope="package")
def servers():
    with (
        HTTPServer("127.0.0.1") as wikipedia_server,
        HTTPServer("127.0.0.1") as tmdb_server,
        HTTPServer("127.0.0.1") as image_server,
    ):
        yield {"wikipedia": wikipedia_server, "tmdb": tmdb_server, "images": image_server}


@pytest.fixture
def image_host(servers, client_settings):
    servers["images"].clear()
    return mocks.MockImageHost(servers["images"])


@pytest.fixture
def wikipedia(servers, image_host, settings):
    servers["wikipedia"].clear()
    mock = mocks.MockWikipedia(servers["wikipedia"], image_host)
    settings.WIKIPEDIA_API_URL = f"{mock.url}/w/api.php"
    settings.WIKIPEDIA_IMAGE_URLS = [image_host.url]
    return mock


@pytest.fixture
def tmdb(servers, image_host, settings):
    servers["tmdb"].clear()
    mock = mocks.MockTmdb(servers["tmdb"], image_host)
    settings.TMDB_URL = f"{mock.url}/3"
    settings.TMDB_TOKEN = mocks.TMDB_TOKEN
    return mock


@pytest.fixture
def edit_film(admin_client):
    """Return a function that submits the admin form of `film` with `changes`."""

    def submit_form(film, **changes):
        url = f"/admin/catalog/film/{film.pk}/change/"
        context = admin_client.get(url).context
        forms = [context["adminform"].form]
        for inline in context["inline_admin_formsets"]:
            forms += [inline.formset.management_form, *inline.formset.forms]
        values = {
            field.html_name: field.value()
            for form in forms
            for field in form
            if field.name != "poster"
        }
        data = {name: value for name, value in (values | changes).items() if value is not None}
        data["_baseline"] = context["form_baseline"]
        assert admin_client.post(url, data).status_code == 302

    return submit_form
