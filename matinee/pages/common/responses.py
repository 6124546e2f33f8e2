"""Messages, redirects and error responses for pages that submit an action."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.contrib import messages
from django.core.exceptions import BadRequest, ValidationError
from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRefresh, retarget
from django_htmx.middleware import HtmxDetails


def add_message(request: HttpRequest, text: str, undo: range | str = "") -> None:
    """Show `text` as a success message, with an Undo button if `undo` is not empty.

    `undo` is a range of library change numbers to revert, or a URL to post to.
    """
    if isinstance(undo, range):
        undo_url = reverse("undo", args=[undo.start, undo.stop]) if undo else ""
    else:
        undo_url = undo
    messages.success(request, text, extra_tags=undo_url)


def render_htmx_update(request: HttpRequest, context: dict[str, Any] | None = None) -> HttpResponse:
    """Answer an htmx action with its messages and the page fragments that it changed."""
    return retarget(render(request, "includes/action_response.html", context), "#messages")


@contextmanager
def report_validation_errors(request: HttpRequest) -> Iterator[None]:
    """Catch a `ValidationError`, and show it as an error message."""
    try:
        yield
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))


def redirect_back(request: HttpRequest, fallback_url: str = "/", anchor: str = "") -> HttpResponse:
    """Redirect to `anchor` on the referring page if it is on this site, else on `fallback_url`."""
    referrer = request.headers.get("Referer", "")
    is_same_site = url_has_allowed_host_and_scheme(referrer, request.get_host())
    url = referrer if is_same_site else fallback_url
    return redirect(f"{url}#{anchor}" if anchor else url)


def reload_page(request: HttpRequest) -> HttpResponse:
    """Reload the page that sent `request`, because its content is known to be out of date."""
    return HttpResponseClientRefresh() if HtmxDetails(request) else redirect_back(request)


def handle_bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Render the 400 page. Only a `BadRequest` has a message that is meant for the visitor."""
    reason = str(exception) if isinstance(exception, BadRequest) else ""
    return HttpResponseBadRequest(render_to_string("400.html", {"reason": reason}))
