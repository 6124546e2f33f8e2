"""Generated clients depend on these names. A later version may add names but not change them."""

import json
from pathlib import Path

import pytest
from drf_spectacular.generators import SchemaGenerator

RELEASED_NAMES = json.loads((Path(__file__).parent / "fixtures/openapi_names.json").read_text())


@pytest.fixture(scope="module")
def openapi_document():
    return SchemaGenerator().get_schema(public=True)


def test_released_operations_keep_their_ids_and_tags(openapi_document):
    current_operations = {
        f"{method.upper()} {path}": [operation["operationId"], *operation["tags"]]
        for path, operations in openapi_document["paths"].items()
        for method, operation in operations.items()
    }
    expected = RELEASED_NAMES["operations"]
    assert {route: current_operations.get(route) for route in expected} == expected


@pytest.mark.parametrize("section", ["schemas", "securitySchemes"])
def test_released_components_keep_their_names(openapi_document, section):
    missing_names = RELEASED_NAMES[section].keys() - openapi_document["components"][section].keys()
    assert missing_names == set()


def test_released_schemas_keep_their_properties_and_enum_values(openapi_document):
    missing_members = {}
    for name, released_members in RELEASED_NAMES["schemas"].items():
        schema = openapi_document["components"]["schemas"].get(name, {})
        current_members = [*schema.get("properties", []), *schema.get("enum", [])]
        if missing := [member for member in released_members if member not in current_members]:
            missing_members[name] = missing
    assert missing_members == {}
