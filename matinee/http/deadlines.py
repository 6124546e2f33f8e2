"""Middleware that limits how long a request can wait for outside services."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

from catalog.sources import http_client

SERVICE_TIMEOUT_SECONDS = 20  # in total; the proxy in deploy/nginx.conf waits for 60 s

type Handler = Callable[[HttpRequest], HttpResponse]


def limit_service_time(get_response: Handler) -> Handler:
    def handle_request(request: HttpRequest) -> HttpResponse:
        with http_client.limit_total_time(SERVICE_TIMEOUT_SECONDS):
            return get_response(request)

    return handle_request
