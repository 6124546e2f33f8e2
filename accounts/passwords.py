"""Password reset links."""

from allauth.account.forms import default_token_generator
from allauth.account.utils import user_pk_to_url_str
from django.urls import reverse

from accounts.models import Member


def build_password_reset_path(member: Member) -> str:
    """Return a path at which `member` can set a new password.

    It expires at the next login or password change, or after `PASSWORD_RESET_TIMEOUT`.
    """
    url_arguments = [user_pk_to_url_str(member), default_token_generator.make_token(member)]
    return reverse("account_reset_password_from_key", args=url_arguments)
