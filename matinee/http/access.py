"""Access rules for page views. Every URL must declare one, which a test enforces."""

from collections.abc import Callable
from typing import Any

from django.contrib.auth.decorators import login_not_required, login_required, permission_required
from django.views.decorators.csrf import csrf_exempt

type ViewFunction = Callable[..., Any]


def allow_anyone[View: ViewFunction](view: View) -> View:
    return _set_access_rule(login_not_required(view), "anyone")


def require_member[View: ViewFunction](view: View) -> View:
    return _set_access_rule(login_required(view), "members")


def allow_secret_auth[View: ViewFunction](view: View) -> View:
    """Exempt `view` from login and CSRF checks, for other servers. It must verify a secret."""
    return _set_access_rule(csrf_exempt(login_not_required(view)), "secret")


def require_staff_permission[View: ViewFunction](permission: str) -> Callable[[View], View]:
    """Return a decorator that responds with 403 to a member who lacks `permission`."""

    def decorate_view(view: View) -> View:
        protected_view = permission_required(permission, raise_exception=True)(view)
        return _set_access_rule(protected_view, "staff")

    return decorate_view


def _set_access_rule[View: ViewFunction](view: View, rule: str) -> View:
    view.access_rule = rule  # type: ignore[attr-defined]
    return view
