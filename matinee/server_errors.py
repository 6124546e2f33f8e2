"""The 500 handler, which responds with 503 during a database outage."""

import sys

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.views import defaults

from database.errors import is_transient_database_error
from matinee.api.common import middleware
from matinee.api.common.errors import build_error_response

RETRY_AFTER_SECONDS = 5


def handle_server_error(request: HttpRequest) -> HttpResponse:
    """Respond to an uncaught exception. Only this handler also sees those of middleware."""
    if not is_transient_database_error(sys.exception()):
        return defaults.server_error(request)
    response: HttpResponse
    if middleware.is_api_request(request):
        response = build_error_response(
            503, "The database is not answering. Try again in a moment."
        )
    else:
        response = HttpResponse(render_to_string("503.html"), status=503)
    response["Retry-After"] = RETRY_AFTER_SECONDS
    return response
