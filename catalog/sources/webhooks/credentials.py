"""The secret in a member's webhook URLs. Only its hash is stored."""

import secrets

from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone

from accounts.hashing import hash_secret
from accounts.models import Rater
from accounts.public_urls import build_public_url
from catalog.models import Webhook
from catalog.models.webhooks import MediaServer


def get_webhook(rater: Rater) -> Webhook:
    """Return the webhook of `rater`, or an unsaved one with default settings."""
    webhook = Webhook.objects.filter(rater=rater).first() or Webhook()
    webhook.rater = rater
    return webhook


def build_webhook_urls(request: HttpRequest, secret: str) -> dict[MediaServer, str]:
    return {
        server: build_public_url(request, reverse(server, query={"secret": secret}))
        for server in MediaServer
    }


def issue_secret(rater: Rater) -> str:
    """Replace the secret of `rater`, and return the new one, which cannot be read again."""
    secret = secrets.token_urlsafe(24)
    values = {"secret_hash": hash_secret(secret), "issued_at": timezone.now()}
    Webhook.objects.update_or_create(rater=rater, defaults=values)
    return secret


def revoke_secret(rater: Rater) -> None:
    Webhook.objects.filter(rater=rater).update(secret_hash="", issued_at=None)


def find_webhook_by_secret(secret: str) -> Webhook | None:
    """Return the webhook for `secret`, or None if it is unknown or its member is deactivated."""
    webhooks = Webhook.objects.filter(rater__member__is_active=True).select_related("rater")
    return webhooks.filter(secret_hash=hash_secret(secret)).first()
