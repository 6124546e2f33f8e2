"""These fixtures validate every API response against the OpenAPI document."""

import pytest

from tests.support.api_client import SchemaCheckingClient


@pytest.fixture
def api(member):
    return SchemaCheckingClient(member.rater)


@pytest.fixture
def visitor(db):
    return SchemaCheckingClient()
