import hashlib

import pytest

from catalog.models import Film
from recommender.embeddings.encoder_files import FILE_NAMES, HUB_MODEL_ID
from tests.support.encoders import write_encoder


@pytest.fixture(autouse=True)
def _use_temporary_encoder_cache(settings, tmp_path):
    settings.ENCODER_CACHE = tmp_path / "cache"


@pytest.fixture
def hub(settings, httpserver, tmp_path):
    """A mock of the hub, which serves the tiny encoder."""
    directory = write_encoder(tmp_path / "hub")
    for name in FILE_NAMES:
        content = (directory / name).read_bytes()
        headers = {"ETag": hashlib.sha256(content).hexdigest(), "X-Repo-Commit": "0" * 40}
        request = httpserver.expect_request(f"/{HUB_MODEL_ID}/resolve/main/{name}")
        request.respond_with_data(content, headers=headers)
    settings.HUB_URL = httpserver.url_for("/").rstrip("/")
    settings.ENCODER_DIRECTORY = None
    return httpserver


@pytest.fixture
def films(db):
    """Three films, the best-known first, whose summaries are on the tiny encoder's axes."""
    return [
        Film.objects.create(title=title, summary=summary, votes=votes)
        for title, summary, votes in [
            ("Steel", "A robot wakes up.", 10),
            ("Fins", "A shark visits a beach.", 1000),
            ("Gloves", "A boxer trains.", 100_000),
        ]
    ][::-1]
