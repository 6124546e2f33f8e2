"""The error response format of the API: {"code", "message", "details"}."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from django.core import exceptions as django_exceptions
from django.db import IntegrityError
from django.http import Http404, JsonResponse
from django.utils.text import Truncator
from rest_framework import exceptions, serializers, status, views
from rest_framework.response import Response

MAX_MESSAGE_LENGTH = 300
MAX_DETAIL_COUNT = 50

# For error responses that do not come from a DRF exception.
ERROR_CODES_BY_STATUS = {
    400: "bad_request",
    403: "permission_denied",
    404: "not_found",
    409: "conflict",
    411: "length_required",
    412: "precondition_failed",
    413: "too_large",
    429: "throttled",
    500: "server_error",
    503: "unavailable",
}
EXCEPTION_CODES = (
    "authentication_failed",
    "invalid",
    "method_not_allowed",
    "not_acceptable",
    "not_authenticated",
    "parse_error",
    "refused",
    "unsupported_media_type",
)


class ErrorDetailSerializer(serializers.Serializer):
    field = serializers.CharField(
        allow_null=True, help_text="A dotted path, such as `guests.0.favourites`."
    )
    code = serializers.CharField(help_text="Such as `required`, `invalid` or `max_length`.")
    message = serializers.CharField()


class ErrorSerializer(serializers.Serializer):
    code = serializers.ChoiceField(sorted([*ERROR_CODES_BY_STATUS.values(), *EXCEPTION_CODES]))
    message = serializers.CharField(help_text="For display. The wording may change.")
    details = ErrorDetailSerializer(many=True)


class ConflictError(exceptions.APIException):
    """The request is well formed, but conflicts with the current state."""

    status_code = status.HTTP_409_CONFLICT
    default_code = "conflict"


def build_error_body(
    code: str, message: object, details: list[dict[str, Any]] | None = None
) -> dict[str, Any]:
    return {"code": code, "message": _sanitize_text(message), "details": details or []}


def build_error_response(status_code: int, message: str) -> JsonResponse:
    """Return the error response for a request that fails outside a DRF view."""
    body = build_error_body(ERROR_CODES_BY_STATUS[status_code], message)
    return JsonResponse(body, status=status_code)


def build_validation_error_body(error: exceptions.ValidationError) -> dict[str, Any]:
    """List the field errors of `error` as details, and use the first as the message."""
    details = list(islice(_iter_error_details(error.detail), MAX_DETAIL_COUNT))
    field = details[0]["field"]
    message = details[0]["message"]
    return build_error_body("invalid", f"{field}: {message}" if field else message, details)


def handle_api_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    """Act as DRF's EXCEPTION_HANDLER. Return None if `error` is a server error."""
    error = _convert_django_exception(error)
    response = views.exception_handler(error, context)
    if response and isinstance(error, exceptions.ValidationError):
        response.data = build_validation_error_body(error)
    elif response and isinstance(error, exceptions.APIException):
        response.data = build_error_body(str(error.get_codes()), error.detail)
    return response


def _convert_django_exception(error: Exception) -> Exception:
    """Return the DRF equivalent of `error`. Code shared with the pages raises Django's own."""
    match error:
        case Http404():
            # Omit the message, which could distinguish a private object from a missing one.
            return exceptions.NotFound()
        case django_exceptions.PermissionDenied():
            return exceptions.PermissionDenied(str(error) or None)
        case django_exceptions.ValidationError():
            return ConflictError(" ".join(error.messages), "refused")
        case IntegrityError():
            return ConflictError("Something that this names has just changed. Try again.")
        case django_exceptions.BadRequest() | django_exceptions.SuspiciousOperation():
            return exceptions.ParseError(str(error), "bad_request")
    return error


def _iter_error_details(errors: Any, path: tuple[str, ...] = ()) -> Iterator[dict[str, Any]]:
    """Flatten DRF's nested `errors`. `path` holds the field names and list indexes so far."""
    if isinstance(errors, exceptions.ErrorDetail):
        yield {
            "field": _sanitize_text(".".join(path)) or None,
            "code": errors.code or "invalid",
            "message": _sanitize_text(errors),
        }
    elif isinstance(errors, dict):
        for name, child in errors.items():
            child_path = path if name == "non_field_errors" else (*path, str(name))
            yield from _iter_error_details(child, child_path)
    else:
        # A list holds either the messages of one field or the errors of each list item.
        for index, child in enumerate(errors):
            child_path = path if isinstance(child, str) else (*path, str(index))
            yield from _iter_error_details(child, child_path)


def _sanitize_text(text: object) -> str:
    """Truncate `text` and replace lone surrogates, because it may quote the request."""
    prefix = str(text)[: 2 * MAX_MESSAGE_LENGTH]
    valid_text = prefix.encode(errors="replace").decode()
    return Truncator(valid_text).chars(MAX_MESSAGE_LENGTH)
