import pytest

from tests.support.processes import create_traversable_directory


@pytest.fixture(scope="module")
def root_directory():
    """The module-scoped counterpart of `scratch`."""
    with create_traversable_directory() as directory, pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield directory
