import pytest

from matinee.templatetags.layout import has_tmdb_data
from tests.support.api_client import SchemaCheckingClient


@pytest.fixture(autouse=True)
def _clear_attribution_cache():
    has_tmdb_data.cache_clear()
    yield
    has_tmdb_data.cache_clear()


@pytest.fixture
def api():
    return SchemaCheckingClient()
