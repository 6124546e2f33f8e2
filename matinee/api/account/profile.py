"""The member's profile, credentials, devices and exports."""

from typing import Any

from allauth.account.forms import SetPasswordForm
from django.http import FileResponse
from django.utils.decorators import method_decorator
from django.views.decorators.cache import never_cache
from drf_spectacular.types import OpenApiTypes
from rest_framework import serializers
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.throttling import ScopedRateThrottle

from accounts import devices
from accounts.forms import EmailForm, PasswordConfirmationForm
from accounts.models import Rater
from matinee.api.account.auth import (
    PasswordField,
    TokenSerializer,
    issue_device_token,
    validate_password_form,
)
from matinee.api.common.pagination import build_list_response, build_page_serializer
from matinee.api.common.validation import StrictSerializer, validate_body, validate_form
from matinee.api.common.views import MemberAPIView, build_empty_response, describe_operation
from matinee.http.lookups import get_current_member
from matinee.services import account_deletion, account_export

ZIP_RESPONSE = (200, "application/zip")
CSV_RESPONSE = (200, "text/csv")


class ProfileSerializer(StrictSerializer, serializers.ModelSerializer):
    username = serializers.CharField(source="member.username", read_only=True)
    email = serializers.CharField(source="member.email", read_only=True)
    is_editor = serializers.BooleanField(source="member.is_staff", read_only=True)

    class Meta:
        model = Rater
        fields = [
            *("username", "email", "is_editor"),
            *("birth_year", "gender", "occupation", "time_zone"),
        ]


class ConfirmationSerializer(StrictSerializer):
    password = PasswordField()


class NewPasswordSerializer(ConfirmationSerializer):
    new_password = PasswordField()


class NewAddressSerializer(ConfirmationSerializer):
    email = serializers.CharField(allow_blank=True, max_length=254, help_text="Blank removes it.")


class DeviceSerializer(serializers.Serializer):
    key = serializers.CharField()
    name = serializers.CharField()
    since = serializers.DateTimeField()
    address = serializers.CharField(help_text="A browser's IP address. Blank for an app.")
    is_current = serializers.BooleanField()


class ProfileView(MemberAPIView):
    @describe_operation("get_me", ProfileSerializer)
    def get(self, request: Request) -> Response:
        return Response(ProfileSerializer(self.rater).data)

    @describe_operation(
        "change_profile", ProfileSerializer, ProfileSerializer, example={"birth_year": 1984}
    )
    def patch(self, request: Request) -> Response:
        changes = validate_body(ProfileSerializer, request, partial=True)
        rater = ProfileSerializer().update(self.rater, changes)
        return Response(ProfileSerializer(rater).data)


class PasswordConfirmationView(MemberAPIView):
    throttle_classes = [ScopedRateThrottle]
    throttle_scope = "login"  # password hashing is deliberately expensive


class PasswordChangeView(PasswordConfirmationView):
    @describe_operation("change_password", TokenSerializer, NewPasswordSerializer)
    def post(self, request: Request) -> Response:
        """Revokes every token and browser session, and returns a new token for this device."""
        body = validate_body(NewPasswordSerializer, request)
        member = get_current_member(request)
        validate_password_form(PasswordConfirmationForm(member, body))
        form_data = dict.fromkeys(["password1", "password2"], body["new_password"])
        form = SetPasswordForm(data=form_data, user=member)
        validate_form(form, password1="new_password")
        form.save()
        return issue_device_token(member, self.device.name)


class EmailChangeView(PasswordConfirmationView):
    @describe_operation("change_email", ProfileSerializer, NewAddressSerializer)
    def put(self, request: Request) -> Response:
        form = EmailForm(get_current_member(request), validate_body(NewAddressSerializer, request))
        validate_password_form(form)
        form.save()
        return Response(ProfileSerializer(self.rater).data)


class AccountDeletionView(PasswordConfirmationView):
    @describe_operation("delete_account", None, ConfirmationSerializer)
    def post(self, request: Request) -> Response:
        """Deletes the member and all their data. The last admin cannot be deleted."""
        body = validate_body(ConfirmationSerializer, request)
        member = get_current_member(request)
        validate_password_form(PasswordConfirmationForm(member, body))
        account_deletion.delete_member(member)
        return build_empty_response()


class DeviceListView(MemberAPIView):
    @describe_operation("list_devices", build_page_serializer(DeviceSerializer))
    def get(self, request: Request) -> Response:
        """The apps and browsers that are logged in."""
        logins = devices.list_active_logins(get_current_member(request), current_device=self.device)
        return build_list_response(DeviceSerializer, logins)


class DeviceDetailView(MemberAPIView):
    @describe_operation("log_out_device")
    def delete(self, request: Request, key: str) -> Response:
        devices.revoke_logins(get_current_member(request), {key})
        return build_empty_response()


class IgnoreAcceptNegotiation(DefaultContentNegotiation):
    """Ignores the Accept header. Only JSON has a renderer, so `application/zip` would get 406."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type


@method_decorator(never_cache, "dispatch")
class DownloadView(MemberAPIView):
    content_negotiation_class: Any = IgnoreAcceptNegotiation
    is_throttled = True  # by `accounts.exports`, which the pages use too


class AccountExportView(DownloadView):
    @describe_operation("export_everything", {ZIP_RESPONSE: OpenApiTypes.BINARY})
    def get(self, request: Request) -> FileResponse:
        """All of the member's data, as a zip that can be imported again."""
        return account_export.build_archive_response(request, self.rater)


class LetterboxdExportView(DownloadView):
    @describe_operation(
        "export_for_letterboxd", dict.fromkeys([CSV_RESPONSE, ZIP_RESPONSE], OpenApiTypes.BINARY)
    )
    def get(self, request: Request) -> FileResponse:
        """A CSV file for Letterboxd's importer, or a zip of several for a large library."""
        return account_export.build_letterboxd_response(request, self.rater)
