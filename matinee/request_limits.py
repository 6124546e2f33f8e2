"""Middleware that refuses an oversized request body with 413, and a throttled export with 429."""

from collections.abc import Callable
from http import HTTPStatus
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import Resolver404, ResolverMatch, resolve
from rest_framework.exceptions import APIException

from accounts.exports import ExportThrottledError
from catalog.films.poster_images import MAX_POSTER_BYTES
from catalog.importing.uploads import MAX_UPLOAD_BYTES
from catalog.sources.webhooks import credentials, receiver
from matinee.api.common.errors import build_error_response
from matinee.api.common.middleware import is_api_request
from matinee.api.films.editing import PosterView
from matinee.api.library.imports import ImportListView
from matinee.api.library.sync import SyncView
from matinee.operations.web_server.buffering import DEFAULT_MAX_BODY_BYTES, PREFLIGHT_KEY
from matinee.pages.library.webhook_receiver import receive_webhook

# By view name: the size limit of the page's file, and the permission that it requires besides a
# login.
UPLOAD_PAGES = {
    "imports": (MAX_UPLOAD_BYTES, None),
    "admin:catalog_catalogimport_add": (MAX_UPLOAD_BYTES, "catalog.add_catalogimport"),
    "admin:catalog_film_add": (MAX_POSTER_BYTES, "catalog.add_film"),
    "admin:catalog_film_change": (MAX_POSTER_BYTES, "catalog.change_film"),
}
# The size limit of each API view that takes uploads. The view's permission classes apply.
UPLOAD_API_VIEWS: dict[Any, int] = {
    ImportListView: MAX_UPLOAD_BYTES,
    PosterView: MAX_POSTER_BYTES,
    SyncView: 2_500_000,  # a batch of offline changes
}


class RequestLimitMiddleware:
    """Runs before any `process_view`, because the CSRF check there parses the body."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        length_header = str(request.META.get("CONTENT_LENGTH", ""))
        if not length_header and "HTTP_TRANSFER_ENCODING" in request.META:
            # Matinee's server decodes a chunked body. Under another, Django reads it as empty.
            message = "A body needs a Content-Length."
            return _build_refusal(request, HTTPStatus.LENGTH_REQUIRED, message)
        if length_header.isdecimal() and int(length_header) > DEFAULT_MAX_BODY_BYTES:
            return self._handle_large_body(request, int(length_header))
        return self.get_response(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, ExportThrottledError):
            return None
        response = _build_refusal(request, HTTPStatus.TOO_MANY_REQUESTS, str(error))
        response["Retry-After"] = error.retry_after_seconds
        return response

    def _handle_large_body(self, request: HttpRequest, content_length: int) -> HttpResponse:
        try:
            match = resolve(request.path_info)
        except Resolver404:
            return _build_size_refusal(request, DEFAULT_MAX_BODY_BYTES)

        if match.func is receive_webhook and _has_webhook_secret(request):
            max_bytes = receiver.MAX_BODY_BYTES[match.kwargs["server"]]
            if content_length > max_bytes:
                return self.get_response(request)  # the view logs the refusal for the member
        else:
            max_upload_bytes = _get_max_upload_bytes(request, match)
            # The default limit remains for the multipart envelope and the other fields.
            max_bytes = max_upload_bytes + DEFAULT_MAX_BODY_BYTES
            if content_length > max_bytes:
                return _build_size_refusal(request, max_upload_bytes or max_bytes)

        if PREFLIGHT_KEY in request.META:
            request.META[PREFLIGHT_KEY] = max_bytes
            return HttpResponse(status=HTTPStatus.CONTINUE)
        return self.get_response(request)


def _has_webhook_secret(request: HttpRequest) -> bool:
    return credentials.find_webhook_by_secret(request.GET.get("secret", "")) is not None


def _get_max_upload_bytes(request: HttpRequest, match: ResolverMatch) -> int:
    """Return the size of the upload that the sender of `request` may send to `match`, or 0."""
    if match.view_name in UPLOAD_PAGES:
        max_bytes, permission = UPLOAD_PAGES[match.view_name]
        user = request.user
        is_allowed = user.has_perm(permission) if permission else user.is_authenticated
        return max_bytes if is_allowed else 0
    view_class = getattr(match.func, "cls", None)
    max_bytes = UPLOAD_API_VIEWS.get(view_class, 0)
    return max_bytes if max_bytes and _has_api_permission(request, view_class) else 0


def _has_api_permission(request: HttpRequest, view_class: Any) -> bool:
    view = view_class()
    try:
        view.check_permissions(view.initialize_request(request))
    except APIException:
        return False
    return True


def _build_size_refusal(request: HttpRequest, max_bytes: int) -> HttpResponse:
    message = f"The request is over {max_bytes / 1e6:g} MB, the limit."
    if max_bytes == DEFAULT_MAX_BODY_BYTES:
        message += " To upload a file, log in with an account that may do so."
    return _build_refusal(request, HTTPStatus.CONTENT_TOO_LARGE, message)


def _build_refusal(request: HttpRequest, status: HTTPStatus, message: str) -> HttpResponse:
    if is_api_request(request):
        return build_error_response(status, message)
    context = {"status": status.value, "reason": message}
    return render(request, "request_limit.html", context, status=status)
