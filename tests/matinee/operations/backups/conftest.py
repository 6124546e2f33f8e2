import pytest


@pytest.fixture(autouse=True)
def data_directory(settings, tmp_path):
    """A data directory for this test's files. The database is still the shared test database."""
    settings.HOME = tmp_path / "home"
    settings.HOME.mkdir()
    settings.MEDIA_ROOT = settings.HOME / "uploads"
    return settings.HOME
