"""The admin pages for members."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.forms import UserChangeForm
from django.db import transaction
from django.db.models import Model, QuerySet
from django.http import HttpRequest

from accounts import passwords, public_urls
from accounts.admin import RaterDeletionAdmin
from accounts.editing.admin import ConflictCheckedAdmin
from accounts.editing.forms import ConflictCheckedForm
from accounts.models import Member
from matinee.services.account_deletion import delete_member


class MemberForm(ConflictCheckedForm, UserChangeForm):
    role = forms.ChoiceField(
        choices=[(role, role) for role in ("Member", "Editor", "Admin")],
        widget=forms.RadioSelect,
        help_text="An editor runs the catalogue, and sees nothing of members, models or jobs.",
    )

    def get_initial_for_field(self, field: forms.Field, field_name: str) -> Any:
        if field_name == "role":
            return _get_role(self.instance)
        return super().get_initial_for_field(field, field_name)

    def clean_email(self) -> str:
        email: str = self.cleaned_data["email"]
        if "email" not in self.changed_data:  # a duplicate in old data must not block other edits
            return email
        self.instance.validate_email_is_unused(email)
        return email.lower()  # allauth looks up addresses in lower case

    def clean(self) -> None:
        super().clean()
        role = self.cleaned_data.get("role")
        stays_admin = role == "Admin" and self.cleaned_data["is_active"]
        if not stays_admin and list(Member.objects.filter_admins()) == [self.instance]:
            raise forms.ValidationError("This is the only admin. Make someone else one first.")
        self.instance.is_staff = role != "Member"
        self.instance.is_superuser = role == "Admin"


def _get_role(member: Member) -> str:
    if member.is_superuser:
        return "Admin"
    return "Editor" if member.is_staff else "Member"


@admin.register(Member)
class MemberAdmin(ConflictCheckedAdmin, RaterDeletionAdmin, UserAdmin):
    list_display = ["username", "email", "role", "is_active", "date_joined"]
    list_filter = ["is_staff", "is_active"]
    filter_horizontal = []
    form = MemberForm
    search_fields = ["username", "email"]
    readonly_fields = ["date_joined", "last_login"]
    actions = ["make_reset_link"]
    fieldsets = [
        (None, {"fields": ["username", "password", "email", "date_joined", "last_login"]}),
        ("Rights", {"fields": ["role", "is_active"]}),
    ]

    @admin.display(description="Role")
    def role(self, member: Member) -> str:
        return _get_role(member)

    def get_rows_to_lock(self, obj: Model) -> QuerySet[Member]:
        """Include the admins, so that two of them cannot demote each other concurrently."""
        return Member.objects.filter(pk=obj.pk) | Member.objects.filter_admins()

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> tuple[list, dict, set, list]:
        """Protect `objs` if they include every admin."""
        descriptions, counts, permissions, protected = super().get_deleted_objects(objs, request)
        if not Member.objects.filter_admins().exclude(pk__in=[obj.pk for obj in objs]).exists():
            protected = ["The site's only admin. Make someone else an admin first."]
        return descriptions, counts, permissions, protected

    def delete_model(self, request: HttpRequest, obj: Member) -> None:
        delete_member(obj)

    @transaction.atomic
    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Member]) -> None:
        for member in queryset:
            delete_member(member)

    @admin.action(description="Make a link to reset the password", permissions=["change"])
    def make_reset_link(self, request: HttpRequest, members: QuerySet[Member]) -> None:
        for member in members:
            link = public_urls.build_public_url(
                request, passwords.build_password_reset_path(member)
            )
            self.log_change(request, member, "Made a password reset link, valid for a day.")
            messages.warning(request, f"Give this to {member}. It works once, for a day: {link}")
