import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from django.core.management import CommandError, call_command

from catalog.importing.datasets import sampling
from catalog.models import Film, Rating
from catalog.sources import http_client
from catalog.sources.movielens import grouplens


def build_dataset_zip():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("ml-1m/movies.dat", "1::Heat (1995)::Crime\n")
        archive.writestr("ml-1m/ratings.dat", "1::1::5::978300760\n2::1::4::978300761\n")
        archive.writestr("ml-1m/README", " " * 2000)
    return buffer.getvalue()


class GroupLensHandler(BaseHTTPRequestHandler):
    """Serves one zip file under each name, with a different Content-Length or a redirect."""

    def do_GET(self):
        self.server.user_agents.append(self.headers["User-Agent"])
        body = build_dataset_zip()
        content_lengths = {
            "/ml-1m.zip": len(body),
            "/ml-10m.zip": len(body) + 1,
            "/ml-20m.zip": 10**12,
            "/ml-25m.zip": None,
        }
        if self.path == "/ml-latest.zip":
            self.send_response(302)
            self.send_header("Location", "/ml-1m.zip")
            self.end_headers()
        elif self.path in content_lengths:
            self.send_response(200)
            if content_length := content_lengths[self.path]:
                self.send_header("Content-Length", content_length)
            self.end_headers()
            self.wfile.write(body)
        else:
            self.send_error(404)


@pytest.fixture(autouse=True)
def server(db, settings, tmp_path, monkeypatch):
    settings.HOME = tmp_path
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(http_client, "INITIAL_BACKOFF_SECONDS", 0)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), GroupLensHandler) as server:
        server.user_agents = []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        settings.MOVIELENS_URL = f"http://127.0.0.1:{server.server_port}"
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    "name", ["ml-1m", "ml-25m", "ml-latest"], ids=["direct", "no length", "redirect"]
)
def test_named_dataset_is_downloaded_and_imported(name, tmp_path):
    assert call_command("import_dataset", name).startswith(f"Imported {name}: 1 film")
    assert not list(tmp_path.rglob("*.zip"))


@pytest.mark.parametrize(
    ("name", "cause"), [("ml-100k", "has no file"), ("ml-10m", "cut off"), ("ml-20m", "the limit")]
)
def test_failed_download_reports_its_cause(name, cause):
    with pytest.raises(CommandError, match=cause):
        call_command("import_dataset", name)
    assert not Film.objects.exists()


def test_rating_limit_applies_to_a_named_dataset(monkeypatch):
    monkeypatch.setattr(sampling, "MIN_RATINGS_PER_FILM", 1)
    call_command("import_dataset", "ml-1m", "--max-ratings=1")
    assert Rating.objects.get().rater.source_id == "2"


def test_size_limit_applies_without_a_content_length(monkeypatch):
    monkeypatch.setattr(grouplens, "MAX_ZIP_BYTES", 1000)
    with pytest.raises(CommandError, match="the limit"):
        call_command("import_dataset", "ml-25m")


def test_download_does_not_send_the_operator_contact(server, settings):
    settings.CONTACT = "owner@films.example"
    call_command("import_dataset", "ml-1m")
    [user_agent] = server.user_agents
    assert user_agent.startswith("Matinee (self-hosted)")
