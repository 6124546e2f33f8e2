"""Saves a form as a draft if it is posted after the login that opened it has ended.

Such a request has no session or another member's, so the form itself names its author in a signed
field. A draft is never applied automatically: its author resubmits it with a valid CSRF token.
"""

import re
from typing import Any

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.core.signing import Signer
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.crypto import constant_time_compare
from django.utils.deprecation import MiddlewareMixin
from django.views.csrf import csrf_failure

from accounts import drafts
from accounts.models import Member

# The member id is in the field's name because Chromium identifies a form by its first field names.
# It therefore does not restore one member's text into another's form after Back.
AUTHOR_FIELD_PATTERN = re.compile(r"draft-author-([0-9]{1,18})")
RESUMED_DRAFT_FIELD = "draft-url"


def build_author_field(member_id: int, path: str) -> tuple[str, str]:
    """Return the name and value of the field that proves `member_id` opened a form for `path`."""
    return f"draft-author-{member_id}", Signer(salt="form author").signature(f"{member_id} {path}")


class DraftMiddleware(MiddlewareMixin):
    """Must follow `CsrfViewMiddleware` and precede `LoginRequiredMiddleware`."""

    def process_view(self, request: HttpRequest, *args: Any) -> HttpResponse | None:
        author_id = _get_author_id(request) if _is_verified_form(request) else None
        if author_id is None or author_id == request.user.pk:
            return None
        # Never continue to the view, which would apply the form to another member's account.
        return _save_draft(request, author_id)

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        # Without an error status, the view has either saved the draft or displayed it in a form.
        if _is_verified_form(request) and response.status_code < 400:
            url = request.POST.get(RESUMED_DRAFT_FIELD)
            if url and request.user.pk and request.user.pk == _get_author_id(request):
                drafts.delete_draft(request.user.pk, url)
        return response


def handle_csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Save the form as a draft if it has an author. Every login rotates the CSRF token."""
    if author_id := _get_author_id(request):
        return _save_draft(request, author_id)
    return csrf_failure(request, reason)


def _is_verified_form(request: HttpRequest) -> bool:
    """Return whether the CSRF check has parsed the body. API and webhook bodies stay unread."""
    return request.method == "POST" and getattr(request, "csrf_processing_done", False)


def _get_author_id(request: HttpRequest) -> int | None:
    for name, signature in request.POST.items():
        if match := AUTHOR_FIELD_PATTERN.fullmatch(name):
            author_id = int(match[1])
            _, expected_signature = build_author_field(author_id, request.path)
            if constant_time_compare(str(signature), expected_signature):
                return author_id
    return None


def _save_draft(request: HttpRequest, author_id: int) -> HttpResponse:
    fields = [
        (name, value)
        for name, values in request.POST.lists()
        if _is_draft_field(name)
        for value in values
    ]
    if not any(value for _, value in fields):
        messages.error(request, "Your login ended, so that form was not saved.")
        return redirect(request.get_full_path())
    if Member.objects.filter(pk=author_id).exists():
        drafts.save_draft(author_id, request.get_full_path(), fields)
    if request.user.is_authenticated:
        return redirect("drafts")
    messages.info(request, "Your login ended. Log in again to recover what you typed.")
    return redirect_to_login(reverse("drafts"))


def _is_draft_field(name: str) -> bool:
    is_secret = "password" in name or name == "csrfmiddlewaretoken"
    return not is_secret and not name.startswith("draft-")
