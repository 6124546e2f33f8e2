"""An API test client that validates every response against the OpenAPI document."""

import json
import re
from functools import cache

from django.urls import Resolver404, resolve
from drf_spectacular.generators import SchemaGenerator
from jsonschema import Draft202012Validator
from rest_framework.test import APIClient

from accounts.models import Device

API_ROOT = "/api/v1/"
UNDOCUMENTED_OPERATION_STATUSES = {401, 403, 404, 405}


def _convert_to_strict_schema(node):
    """Translate OpenAPI 3.0's `nullable` to JSON Schema, and forbid undeclared properties."""
    if "properties" in node:
        node["additionalProperties"] = False
    if node.pop("nullable", False):
        return {"anyOf": [{"type": "null"}, node]}
    return node


@cache
def get_openapi_document():
    document_json = json.dumps(SchemaGenerator().get_schema(public=True))
    return json.loads(document_json, object_hook=_convert_to_strict_schema)


def assert_matches_schema(method, response):
    """Assert that the document declares the status, content type and body of `response`."""
    document = get_openapi_document()
    try:
        route = resolve(response.request["PATH_INFO"]).route
        path_template = "/" + re.sub(r"<\w+:(\w+)>", r"{\1}", route)
        declared_responses = document["paths"][path_template][method.lower()]["responses"]
    except Resolver404, KeyError:
        assert response.status_code in UNDOCUMENTED_OPERATION_STATUSES
        return

    declared_content = declared_responses[str(response.status_code)].get("content", {})
    if not declared_content:
        assert not response.content
        return
    content_type = response["Content-Type"].split(";")[0]
    assert content_type in declared_content
    if "json" in content_type:
        schema = {**declared_content[content_type]["schema"], "components": document["components"]}
        validator = Draft202012Validator(schema, format_checker=Draft202012Validator.FORMAT_CHECKER)
        validator.validate(response.json())


class SchemaCheckingClient(APIClient):
    """A client with a device token for `rater`, if given. Relative paths start at `API_ROOT`."""

    def __init__(self, rater=None):
        super().__init__()
        self.default_format = "json"
        if rater:
            _, token = Device.objects.create(rater.member)
            self.credentials(HTTP_AUTHORIZATION=f"Bearer {token}")

    def generic(self, method, path, *args, **kwargs):
        is_absolute = path.startswith(("/", "http"))
        response = super().generic(
            method, path if is_absolute else API_ROOT + path, *args, **kwargs
        )
        assert_matches_schema(method, response)
        return response

    def get_json(self, path, **query):
        response = self.get(path, query or None)
        assert response.status_code == 200, response.content
        return response.json()

    def get_all_results(self, path, **query):
        """Follow `next` and return the results of all pages."""
        page = self.get_json(path, **query)
        results = page["results"]
        while page["next"]:
            page = self.get_json(page["next"])
            results = results + page["results"]
        return results

    def get_titles(self, path, **query):
        """Return the title of each result, or of its nested `movie`."""
        return [item.get("movie", item)["title"] for item in self.get_all_results(path, **query)]


def summarize_error(response):
    """Return (status, error code, *field names) for an error `response`."""
    body = response.json()
    return response.status_code, body["code"], *(detail["field"] for detail in body["details"])
