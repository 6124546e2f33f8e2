import pytest

from tests.support.datasets import create_film
from tests.support.media_servers import MediaServerClient


@pytest.fixture
def heat(db):
    create_film("Heat", year=1986)
    return create_film("Heat", year=1995, imdb_id="tt0113277", tmdb_id=949)


@pytest.fixture
def media_server(member, heat):
    return MediaServerClient(member.rater)
