"""Single-use sign-up links, including the one for the first admin."""

import secrets
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, QuerySet
from django.urls import reverse
from django.utils import timezone

from accounts import hashing
from accounts.models import Invitation, Member

INVITATION_LIFETIME = timedelta(days=14)


def issue_invitation(invitation: Invitation) -> str:
    """Save `invitation` and return its token. Only the token's hash is stored."""
    token = secrets.token_urlsafe(24)
    invitation.token_hash = hashing.hash_secret(token)
    invitation.expires_at = timezone.now() + INVITATION_LIFETIME
    invitation.save()
    return token


@transaction.atomic
def invite_first_admin() -> str | None:
    """Revoke any first-admin invitation, and return a new token if the site has no admin."""
    Invitation.objects.filter(makes_admin=True).delete()
    if Member.objects.filter_admins().exists():
        return None
    return issue_invitation(Invitation(note="The first admin", makes_admin=True))


def build_signup_path(token: str) -> str:
    return reverse("account_signup", query={"invitation": token})


def get_valid_invitations(token: str) -> QuerySet[Invitation]:
    """Return a queryset with the invitation of `token`, or an empty one if it is unusable."""
    invitations = Invitation.objects.filter(
        token_hash=hashing.hash_secret(token), expires_at__gt=timezone.now()
    )
    if settings.SIGNUP == "closed":
        invitations = invitations.filter(makes_admin=True)
    return invitations.exclude(Exists(Member.objects.filter_admins()), makes_admin=True)


def may_sign_up(token: str) -> bool:
    """Return whether `token` is valid or, if it is empty, whether sign-up is open."""
    return get_valid_invitations(token).exists() if token else settings.SIGNUP == "open"


def redeem_invitation(token: str, member: Member) -> None:
    """Apply the invitation of `token` to `member`, and delete it.

    Raise `Invitation.DoesNotExist` if a concurrent sign-up redeemed it first.
    """
    invitation = get_valid_invitations(token).select_for_update().get()
    if invitation.makes_admin:
        member.is_staff = member.is_superuser = True
        member.save()
    invitation.delete()
