"""A member's active logins: browser sessions and device tokens."""

from dataclasses import dataclass
from datetime import datetime

import ua_parser
from allauth.usersessions.models import UserSession

from accounts.models import Device, Member


@dataclass(frozen=True)
class ActiveLogin:
    key: str  # a public identifier, not a credential
    name: str
    since: datetime
    address: str = ""
    is_current: bool = False


def list_active_logins(
    member: Member, current_session_key: str | None = None, current_device: Device | None = None
) -> list[ActiveLogin]:
    """Return the logins of `member`: the current one first, then the newest.

    `current_session_key` or `current_device` identifies the login that made the request.
    """
    browser_logins = [
        ActiveLogin(
            _get_session_login_key(session),
            _format_browser_name(session.user_agent),
            session.created_at,
            session.ip,
            is_current=session.session_key == current_session_key,
        )
        for session in UserSession.objects.purge_and_list(member)
    ]
    device_logins = [
        ActiveLogin(
            _get_device_login_key(device),
            str(device),
            device.created,
            is_current=device == current_device,
        )
        for device in member.devices.all()
    ]
    return sorted(
        browser_logins + device_logins,
        key=lambda login: (login.is_current, login.since),
        reverse=True,
    )


def revoke_logins(member: Member, keys: set[str]) -> None:
    """End each login of `member` whose `ActiveLogin.key` is in `keys`."""
    for session in UserSession.objects.filter(user=member):
        if _get_session_login_key(session) in keys:
            session.end()
    for device in member.devices.all():
        if _get_device_login_key(device) in keys:
            device.delete()


def _get_session_login_key(session: UserSession) -> str:
    return f"browser-{session.pk}"


def _get_device_login_key(device: Device) -> str:
    return f"app-{device.digest[:16]}"


def _format_browser_name(user_agent: str) -> str:
    parsed = ua_parser.parse(user_agent)
    name = parsed.user_agent.family if parsed.user_agent else "A browser"
    return f"{name} on {parsed.os.family}" if parsed.os else name
