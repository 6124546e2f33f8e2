"""Loads a request's member and rater in one query."""

from collections.abc import Iterator
from typing import Any

from allauth.account.auth_backends import AuthenticationBackend

from accounts.models import Device, Member, Rater
from database.prepared import PreparedQuery, build_model_instance, get_column_names


def _get_member_columns(relation_prefix: str = "") -> list[str]:
    return [
        *get_column_names(Member, relation_prefix),
        *get_column_names(Rater, f"{relation_prefix}rater__"),
    ]


@PreparedQuery
def _fetch_member_rows(member_id: Any) -> Any:
    return Member.objects.filter(pk=member_id, is_active=True).values_list(*_get_member_columns())


@PreparedQuery
def _fetch_device_rows(digest: Any) -> Any:
    return Device.objects.filter(pk=digest).values_list(
        *get_column_names(Device), *_get_member_columns("user__")
    )


class Backend(AuthenticationBackend):
    # Sessions store this class's import path, so a rename or move ends all sessions.

    def get_user(self, user_id: int) -> Member | None:
        rows = _fetch_member_rows(user_id)
        return _build_member(iter(rows[0])) if rows else None


def get_device_by_digest(digest: str) -> Device | None:
    """Return the device whose token has `digest`, with its member and rater loaded."""
    rows = _fetch_device_rows(digest)
    if not rows:
        return None
    values = iter(rows[0])
    device = build_model_instance(Device, values)
    device.user = _build_member(values)
    return device


def _build_member(values: Iterator[Any]) -> Member:
    """Consume the columns of `_get_member_columns` from `values`."""
    member = build_model_instance(Member, values)
    member.rater = build_model_instance(Rater, values)
    return member
