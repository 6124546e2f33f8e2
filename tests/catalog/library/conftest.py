import pytest

from tests.support.datasets import create_film
from tests.support.write_paths import FakeClock


@pytest.fixture
def film(db):
    return create_film("Heat", year=1995)


@pytest.fixture
def clock(monkeypatch):
    return FakeClock(monkeypatch)


@pytest.fixture
def rater(member):
    return member.rater
