"""Sign-up and login. They use the pages' forms, so that both apply the same rules."""

from allauth.account.forms import LoginForm, ResetPasswordForm
from allauth.core import ratelimit
from django.conf import settings
from django.core.exceptions import NON_FIELD_ERRORS
from django.forms import BaseForm
from rest_framework import serializers, status
from rest_framework.exceptions import PermissionDenied, Throttled
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.throttling import ScopedRateThrottle

from accounts import invitations
from accounts.forms import SignupForm
from accounts.models import Device, Member
from matinee.api.common.errors import ConflictError
from matinee.api.common.validation import StrictSerializer, validate_body, validate_form
from matinee.api.common.views import (
    MemberAPIView,
    PublicAPIView,
    build_empty_response,
    describe_operation,
)

LOGIN_LOCKOUT_SECONDS = 300  # the longest window of login_failed in ACCOUNT_RATE_LIMITS
PASSWORD_RESET_RETRY_SECONDS = 60
CREDENTIALS_EXAMPLE = {"username": "viewer", "password": "a long passphrase", "device": "My phone"}


class PasswordField(serializers.CharField):
    def __init__(self) -> None:
        super().__init__(trim_whitespace=False, max_length=4096)


class CredentialsSerializer(StrictSerializer):
    username = serializers.CharField(max_length=254)
    password = PasswordField()
    device = serializers.CharField(
        default="", allow_blank=True, max_length=100, help_text="Its name in the list of devices."
    )


class RegistrationSerializer(CredentialsSerializer):
    email = serializers.CharField(default="", allow_blank=True, max_length=254)
    invitation = serializers.CharField(default="", allow_blank=True)


class TokenSerializer(serializers.Serializer):
    token = serializers.CharField()


class AddressSerializer(StrictSerializer):
    email = serializers.EmailField(max_length=254)


class AnonymousAPIView(PublicAPIView):
    """A rate-limited endpoint that ignores any token, even a revoked one."""

    authentication_classes = []
    throttle_classes = [ScopedRateThrottle]


class RegistrationView(AnonymousAPIView):
    throttle_scope = "register"

    @describe_operation(
        "register", {201: TokenSerializer}, RegistrationSerializer, example=CREDENTIALS_EXAMPLE
    )
    def post(self, request: Request) -> Response:
        body = validate_body(RegistrationSerializer, request)
        if not invitations.may_sign_up(body["invitation"]):
            raise PermissionDenied("Signing up needs an invitation that is unused and in date.")
        form = SignupForm({**body, "password1": body["password"]}, invitation=body["invitation"])
        validate_form(form, password1="password")
        return issue_device_token(
            form.save(request._request), body["device"], status.HTTP_201_CREATED
        )


class LoginView(AnonymousAPIView):
    throttle_scope = "login"

    @describe_operation(
        "log_in", TokenSerializer, CredentialsSerializer, example=CREDENTIALS_EXAMPLE
    )
    def post(self, request: Request) -> Response:
        body = validate_body(CredentialsSerializer, request)
        form = LoginForm({**body, "login": body["username"]}, request=request._request)
        validate_password_form(form, login="username")
        if not form.user.is_active:
            raise PermissionDenied("This account is switched off.")
        return issue_device_token(form.user, body["device"])


class LogoutView(MemberAPIView):
    @describe_operation("log_out")
    def post(self, request: Request) -> Response:
        """Revokes the token that made this request."""
        self.device.delete()
        return build_empty_response()


class PasswordResetView(AnonymousAPIView):
    throttle_scope = "reset"

    @describe_operation(
        "request_password_reset", None, AddressSerializer, example={"email": "viewer@example.org"}
    )
    def post(self, request: Request) -> Response:
        """Sends a reset link if a member has the address. The response is the same otherwise."""
        form = ResetPasswordForm(validate_body(AddressSerializer, request))
        address = validate_form(form)["email"].lower()
        if not settings.HAS_MAIL:
            raise ConflictError("This site sends no e-mail. Ask an admin for a link.", "refused")
        if not ratelimit.consume(request._request, action="reset_password", key=address):
            raise Throttled(PASSWORD_RESET_RETRY_SECONDS)
        form.save(request._request)
        return build_empty_response()


def validate_password_form(form: BaseForm, **api_field_names: str) -> None:
    """Validate a `form` that checks a password, and raise `Throttled` if logins are locked out.

    `api_field_names` maps the form's field names to the API's.
    """
    error_fields = (NON_FIELD_ERRORS, "password")
    if any(form.has_error(field, "too_many_login_attempts") for field in error_fields):
        raise Throttled(LOGIN_LOCKOUT_SECONDS, "Too many failed login attempts.")
    validate_form(form, **api_field_names)


def issue_device_token(
    member: Member, device_name: str, status_code: int = status.HTTP_200_OK
) -> Response:
    """Create a device for `member`, and return a response with its token."""
    _, token = Device.objects.create(member, name=device_name)
    return Response({"token": token}, status_code)
