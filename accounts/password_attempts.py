"""Limits on password guesses, arranged so that a stranger's failures do not lock out the member.

A password has separate counters for logins from browsers that the member has used, for other logins
from each address, and for confirmations within a login. A higher limit applies to the sum over all
addresses. A new password starts new counters.
"""

from datetime import timedelta
from typing import NamedTuple

from allauth.account.adapter import get_adapter
from allauth.core import context, ratelimit
from allauth.core.internal.ratelimit import get_ip
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from accounts.models import Member

KNOWN_BROWSER_MAX_AGE = timedelta(days=365)


class LoginLimitKeys(NamedTuple):
    client: str  # of all known browsers, or of one address
    total: str  # of all addresses


def build_login_limit_keys(request: HttpRequest, username: str) -> LoginLimitKeys:
    """Return the keys of the counters to which a login as `username` by `request` belongs."""
    # `username` stays in the key, so that its spellings behave alike whether or not it exists.
    key = username.lower()
    if member := Member.objects.filter(username__iexact=username).first():
        key = f"{key} {member.get_session_auth_hash()}"
        cookie_name = _get_cookie_name(member)
        if request.get_signed_cookie(cookie_name, None, max_age=KNOWN_BROWSER_MAX_AGE):
            return LoginLimitKeys(client=f"{key} known", total=f"{key} known")
    # `get_ip` truncates an IPv6 address to its /64 network.
    return LoginLimitKeys(client=f"{key} {get_ip(request)}", total=key)


def mark_browser_known(response: HttpResponse, member: Member) -> None:
    """Record that the browser which receives `response` has authenticated as `member`."""
    response.set_signed_cookie(
        _get_cookie_name(member),
        "1",
        max_age=KNOWN_BROWSER_MAX_AGE,
        path=reverse("account_login"),
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )


def confirm_password(member: Member, password: str) -> bool:
    """Return whether the logged-in `member` has `password`.

    Raise `ValidationError` after too many failures.
    """
    request = context.request
    key = member.get_session_auth_hash()
    if not ratelimit.consume(request, action="confirm_password", key=key):
        raise get_adapter().validation_error("too_many_login_attempts")
    if not member.check_password(password):
        get_adapter().authentication_failed(request)
        return False
    ratelimit.clear(request, action="confirm_password", key=key)
    return True


def _get_cookie_name(member: Member) -> str:
    # Django signs the name with the value, so one member's cookie is invalid for another.
    return f"known-browser-{member.pk}"
