"""The "@" that members may type before a username."""

from django.core.exceptions import ValidationError

MENTION_PREFIX = "@"


def validate_new_username(username: str) -> None:
    """Reject a `username` that would be read as a mention of another member."""
    if username.startswith(MENTION_PREFIX):
        raise ValidationError(f"A username cannot start with “{MENTION_PREFIX}”.")
