"""Customises django-allauth's sign-up, login and password reset."""

import logging
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.core import ratelimit
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from accounts import drafts, invitations, password_attempts, public_urls, usernames
from accounts.models import Member

logger = logging.getLogger(__name__)

TOTAL_LIMIT_ACTION = "login_failed_total"  # a key of ACCOUNT_RATE_LIMITS
SUPPRESSED_MESSAGE_TEMPLATES = {"account/messages/logged_in.txt", "account/messages/logged_out.txt"}


class AccountAdapter(DefaultAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return invitations.may_sign_up(request.GET.get("invitation", ""))

    def clean_username(self, username: str, shallow: bool = False) -> str:
        """Normalise `username` as the admin's form does, so full-width variants collide."""
        username = Member.normalize_username(username)
        usernames.validate_new_username(username)
        return str(super().clean_username(username, shallow))

    def pre_authenticate(self, request: HttpRequest, **credentials: Any) -> None:
        keys = password_attempts.build_login_limit_keys(request, credentials["username"])
        if not ratelimit.consume(request, action=TOTAL_LIMIT_ACTION, key=keys.total, dry_run=True):
            raise self.validation_error("too_many_login_attempts")
        # allauth uses `username` only as the key of the rate limit.
        super().pre_authenticate(request, username=keys.client)

    def post_login(self, request: HttpRequest, user: Member, **kwargs: Any) -> HttpResponse:
        if drafts.get_drafts(user.pk):
            kwargs["redirect_url"] = reverse("drafts")
        response: HttpResponse = super().post_login(request, user, **kwargs)
        password_attempts.mark_browser_known(response, user)
        return response

    def authentication_failed(self, request: HttpRequest, **credentials: Any) -> None:
        """Count the failure, and log it without the username, which may be a mistyped password."""
        logger.warning("A login from %s failed", self.get_client_ip(request))
        # Blocked attempts do not get here, so one address cannot exhaust the total.
        if "username" in credentials:
            keys = password_attempts.build_login_limit_keys(request, credentials["username"])
            ratelimit.consume(request, action=TOTAL_LIMIT_ACTION, key=keys.total)

    def get_password_change_redirect_url(self, request: HttpRequest) -> str:
        return reverse("account")

    def get_reset_password_from_key_url(self, key: str) -> str:
        path = reverse("account_reset_password_from_key", args=key.split("-", 1))
        return public_urls.build_public_url(self.request, path)

    def send_mail(self, template_prefix: str, email: str, context: dict) -> None:
        """Log a delivery failure. An error page would reveal that `email` has an account."""
        try:
            super().send_mail(template_prefix, email, context)
        except OSError as error:
            logger.error("An e-mail could not be sent: %s", error)

    def add_message(
        self,
        request: HttpRequest,
        level: int,
        message_template: str | None = None,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        if message_template not in SUPPRESSED_MESSAGE_TEMPLATES:
            super().add_message(request, level, message_template, *args, **kwargs)
