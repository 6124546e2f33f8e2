"""Middleware for all API requests."""

from http import HTTPStatus
from typing import Any

from django.http import HttpRequest
from django.middleware.http import ConditionalGetMiddleware
from django.utils.cache import patch_cache_control, patch_vary_headers

from matinee.api.common.errors import ERROR_CODES_BY_STATUS, build_error_response


class APIConventionsMiddleware(ConditionalGetMiddleware):
    """Add ETags and cache headers, and convert HTML errors to JSON."""

    def process_response(self, request: HttpRequest, response: Any) -> Any:
        if not is_api_request(request):
            return response
        patch_cache_control(response, private=True, no_cache=True)
        patch_vary_headers(response, ["Authorization"])
        response = super().process_response(request, response)
        if response.status_code == HTTPStatus.MOVED_PERMANENTLY:
            # APPEND_SLASH responds with 301, which clients would follow with a GET.
            response.status_code = HTTPStatus.PERMANENT_REDIRECT.value
        is_html = "html" in response.get("Content-Type", "")
        if is_html and response.status_code in ERROR_CODES_BY_STATUS:
            return build_error_response(response.status_code, f"{response.reason_phrase}.")
        return response


def is_api_request(request: HttpRequest) -> bool:
    return request.path_info.startswith("/api/")
