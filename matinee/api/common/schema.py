"""Customize the OpenAPI document: tags, descriptions, and the responses common to all endpoints."""

from http import HTTPStatus
from typing import TYPE_CHECKING, Any, cast

from drf_spectacular.openapi import AutoSchema
from rest_framework.permissions import AllowAny

from matinee.api.common.errors import ErrorSerializer

if TYPE_CHECKING:  # DRF imports this module while the views are being defined
    from matinee.api.common.views import PublicAPIView

_RESPONSE_HEADERS = {
    HTTPStatus.PERMANENT_REDIRECT: {"Location": {"schema": {"type": "string"}}},
    HTTPStatus.TOO_MANY_REQUESTS: {"Retry-After": {"schema": {"type": "integer"}}},
}


class OperationSchema(AutoSchema):
    def get_tags(self) -> list[str]:
        return [cast("PublicAPIView", self.view).openapi_tag]

    def get_description(self) -> str:  # type: ignore[override]
        """Use only the method's docstring, on one line."""
        docstring = getattr(self.view, self.method.lower()).__doc__ or ""
        return " ".join(docstring.split())

    def map_parsers(self) -> list[str]:
        """Document only the first parser. Forms are accepted for curl, but have no JSON types."""
        return [self.view.parser_classes[0].media_type]

    def get_operation(self, *args: Any, **kwargs: Any) -> Any:
        operation = super().get_operation(*args, **kwargs)
        if operation:
            for status in self._get_common_statuses(has_body="requestBody" in operation):
                response = self._describe_common_response(status)
                operation["responses"].setdefault(str(status.value), response)
            self._describe_filter_parameters(operation)
        return operation

    def _describe_filter_parameters(self, operation: dict[str, Any]) -> None:
        """State that an empty filter is ignored, and that many filters can exceed the URL limit."""
        if not (filterset_class := getattr(self.view, "filterset_class", None)):
            return
        for parameter in operation.get("parameters", []):
            if parameter["in"] == "query" and parameter["name"] in filterset_class.declared_filters:
                parameter["allowEmptyValue"] = True
        status = HTTPStatus.URI_TOO_LONG  # the web server's own response, which is not JSON
        operation["responses"][str(status.value)] = {"description": status.phrase}

    def _get_common_statuses(self, *, has_body: bool) -> list[HTTPStatus]:
        """Return the statuses that middleware, access checks and validation can produce."""
        view = self.view
        is_read_only = self.method == "GET"
        is_possible_by_status = {
            HTTPStatus.NOT_MODIFIED: is_read_only,
            # A film id in the path may belong to a merged film.
            HTTPStatus.PERMANENT_REDIRECT: "{id}" in self.path or "{seed_id}" in self.path,
            HTTPStatus.BAD_REQUEST: True,
            HTTPStatus.UNAUTHORIZED: bool(view.authentication_classes),
            HTTPStatus.FORBIDDEN: not is_read_only or view.permission_classes != [AllowAny],
            HTTPStatus.NOT_FOUND: "{" in self.path,
            HTTPStatus.CONFLICT: not is_read_only,
            HTTPStatus.LENGTH_REQUIRED: has_body,
            HTTPStatus.CONTENT_TOO_LARGE: has_body,
            HTTPStatus.UNSUPPORTED_MEDIA_TYPE: has_body,
            HTTPStatus.TOO_MANY_REQUESTS: bool(view.throttle_classes)
            or hasattr(view, "is_throttled"),
        }
        return [status for status, is_possible in is_possible_by_status.items() if is_possible]

    def _describe_common_response(self, status: HTTPStatus) -> dict[str, Any]:
        response: dict[str, Any] = {"description": status.phrase}
        if status.is_client_error:
            error_schema = self.resolve_serializer(ErrorSerializer, "response").ref
            response["content"] = {"application/json": {"schema": error_schema}}
        if status in _RESPONSE_HEADERS:
            response["headers"] = _RESPONSE_HEADERS[status]
        return response


def require_response_fields(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    """Mark every field of every response component in the document `result` as required.

    A response always contains all its fields, including those that are optional in a request.
    """
    for name, schema in result["components"]["schemas"].items():
        if "properties" in schema and not name.endswith("Request"):
            schema["required"] = list(schema["properties"])
    return result
