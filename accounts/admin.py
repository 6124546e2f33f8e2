from typing import Any

from django.conf import settings
from django.contrib import admin, messages
from django.db.models import Model
from django.forms import ModelForm
from django.http import HttpRequest

from accounts import invitations, public_urls
from accounts.models import Dataset, Invitation
from jobs.admin import ReadOnlyModelAdmin


class RaterDeletionAdmin(admin.ModelAdmin):
    """Summarises a deletion that cascades to raters.

    Django's confirmation page lists every related row, which is slow and exposes private ratings.
    """

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> tuple[list, dict, set, list]:
        descriptions = [f"{obj}, with all ratings, viewings and lists" for obj in objs]
        return descriptions, {self.opts.verbose_name_plural: len(descriptions)}, set(), []


@admin.register(Dataset)
class DatasetAdmin(RaterDeletionAdmin, ReadOnlyModelAdmin):
    list_display = ["name", "rater_count", "imported_at"]

    @admin.display(description="People")
    def rater_count(self, dataset: Dataset) -> int:
        return dataset.rater_set.count()

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return request.user.has_perm("accounts.delete_dataset")


@admin.register(Invitation)
class InvitationAdmin(admin.ModelAdmin):
    list_display = ["__str__", "expires_at"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return settings.SIGNUP != "closed" and super().has_add_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def save_model(
        self, request: HttpRequest, obj: Invitation, form: ModelForm, change: bool
    ) -> None:
        path = invitations.build_signup_path(invitations.issue_invitation(obj))
        link = public_urls.build_public_url(request, path)
        messages.warning(request, f"Copy this link now. It is shown once and works once: {link}")
