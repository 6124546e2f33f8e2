from typing import Any

from allauth.account import forms as allauth_forms
from allauth.account.adapter import get_adapter
from allauth.core import context
from django import forms
from django.core.exceptions import PermissionDenied
from django.db import IntegrityError, transaction
from django.http import HttpRequest

from accounts import invitations
from accounts.models import Invitation, Member, Rater
from accounts.password_attempts import confirm_password
from accounts.time_zones import get_time_zone_labels


class SignupForm(allauth_forms.SignupForm):
    """Sign-up for both the pages and the API. `invitation` defaults to the query parameter."""

    def __init__(self, *args: Any, invitation: str | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if invitation is None:
            invitation = context.request.GET.get("invitation", "")
        self.invitation = invitation
        self.fields["email"].help_text = "Only for resetting your password."
        self.fields["password1"].help_text = "Eight characters or more, and not a common one."

    def save(self, request: HttpRequest) -> Member:
        try:
            with transaction.atomic():
                member = super().save(request)
                if self.invitation:
                    invitations.redeem_invitation(self.invitation, member)
        except (Invitation.DoesNotExist, IntegrityError) as error:
            raise PermissionDenied("That invitation or username was taken just now.") from error
        return member


class PasswordConfirmationForm(forms.Form):
    """Verifies the password of `member`. Failures are rate-limited."""

    password = forms.CharField(
        label="Your password",
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "current-password"}),
    )

    def __init__(self, member: Member, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.member = member

    def clean_password(self) -> str:
        password = self.cleaned_data["password"]
        if not confirm_password(self.member, password):
            raise forms.ValidationError("That is not your password.")
        return str(password)


class ChangePasswordForm(allauth_forms.ChangePasswordForm):
    def clean_oldpassword(self) -> str:
        password = self.cleaned_data["oldpassword"]
        if not confirm_password(self.user, password):
            raise get_adapter().validation_error("enter_current_password")
        return str(password)


class EmailForm(PasswordConfirmationForm):
    email = forms.EmailField(label="E-mail address", required=False, max_length=254)
    field_order = ["email", "password"]

    def __init__(self, member: Member, *args: Any, **kwargs: Any) -> None:
        super().__init__(member, *args, initial={"email": member.email}, **kwargs)

    def clean(self) -> None:
        if self.errors:  # without the password, do not reveal whether the address is in use
            return
        try:
            self.member.validate_email_is_unused(self.cleaned_data["email"])
        except forms.ValidationError as error:
            self.add_error("email", error)

    def save(self) -> None:
        self.member.email = self.cleaned_data["email"].lower()
        self.member.save()


class ProfileForm(forms.ModelForm):
    class Meta:
        model = Rater
        fields = ["birth_year", "gender", "occupation"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in ("gender", "occupation"):
            widget = self.fields[name].widget
            widget.choices = [
                (value, label if value else "Not given") for value, label in widget.choices
            ]


class TimeZoneField(forms.ChoiceField):
    def __init__(self, **kwargs: Any) -> None:
        help_text = "It decides the dates of your viewings and reviews."
        super().__init__(choices=self._get_choices, help_text=help_text, **kwargs)

    @staticmethod
    def _get_choices() -> dict[str, str]:
        # Without the blank choice, saving a form would replace an unknown time zone with UTC.
        return {"": "Not set"} | get_time_zone_labels()


class AccountForm(ProfileForm):
    time_zone = TimeZoneField(required=False)

    class Meta(ProfileForm.Meta):
        fields = [*ProfileForm.Meta.fields, "time_zone"]
