"""The endpoint to which Jellyfin and Plex post their events."""

from http import HTTPStatus

from django.core.exceptions import SuspiciousOperation
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.multipartparser import MultiPartParserError

from catalog.models import Delivery
from catalog.models.webhooks import MediaServer
from catalog.sources.webhooks import credentials, receiver
from matinee.http.access import allow_secret_auth


@allow_secret_auth
def receive_webhook(request: HttpRequest, server: MediaServer) -> HttpResponse:
    # The secret is a query parameter, because errors are logged with the request's path.
    webhook = credentials.find_webhook_by_secret(request.GET.get("secret", ""))
    if webhook is None:
        return _build_refusal(HTTPStatus.FORBIDDEN, "This secret is unknown, or was revoked.")
    if request.method != "POST":
        detail = "The address works. Use POST."
        return _build_refusal(HTTPStatus.METHOD_NOT_ALLOWED, detail, {"Allow": "POST"})
    if not receiver.check_rate_limit(webhook, server):
        detail = "Too many at once."
        return _build_refusal(HTTPStatus.TOO_MANY_REQUESTS, detail, {"Retry-After": "60"})

    content_length = request.headers.get("Content-Length", "")
    max_bytes = receiver.MAX_BODY_BYTES[server]
    if content_length.isdecimal() and int(content_length) > max_bytes:
        detail = f"It is over {max_bytes / 1e6:g} MB, the limit."
        delivery = receiver.refuse_delivery(webhook, server, detail)
        return _build_refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, delivery.note)

    delivery = receiver.receive_delivery(webhook, server, _read_payload(request, server))
    if delivery.result == Delivery.Result.REFUSED:
        return _build_refusal(HTTPStatus.BAD_REQUEST, delivery.note)
    return JsonResponse({"result": delivery.result, "detail": delivery.note})


def _read_payload(request: HttpRequest, server: MediaServer) -> str | bytes:
    """Return the JSON that `server` sent, or "" so that an unreadable body is logged as refused."""
    try:
        return request.POST.get("payload", "") if server == MediaServer.PLEX else request.body
    except MultiPartParserError, SuspiciousOperation:
        return ""


def _build_refusal(
    status: HTTPStatus, detail: str, headers: dict[str, str] | None = None
) -> JsonResponse:
    body = {"result": Delivery.Result.REFUSED, "detail": detail}
    return JsonResponse(body, status=status, headers=headers)
