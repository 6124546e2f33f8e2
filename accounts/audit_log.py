"""The audit log of changes made in the admin."""

import json
from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.models import CHANGE, LogEntry
from django.db.models import Model, QuerySet
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.text import Truncator

from accounts.models import Member
from jobs.admin import ReadOnlyModelAdmin

MAX_VALUE_LENGTH = 200
PERSONAL_FIELD_LABELS = ("Username", "Email address")


class AuditedModelAdmin(admin.ModelAdmin):
    """Logs the old and new value of each changed field. Django logs only the field names."""

    def construct_change_message(
        self, request: HttpRequest, form: Any, formsets: Any, add: bool = False
    ) -> Any:
        change_message = super().construct_change_message(request, form, formsets, add)
        if add or not isinstance(form, forms.ModelForm):  # the other form holds a new password
            return change_message
        saved_forms = [form]
        for formset in formsets or ():
            deleted_forms = formset.deleted_forms
            saved_forms += [row for row in formset.initial_forms if row not in deleted_forms]
        changed_forms = [saved_form for saved_form in saved_forms if saved_form.changed_data]
        changes = [part["changed"] for part in change_message if "changed" in part]
        for change, changed_form in zip(changes, changed_forms, strict=True):
            change["fields"] = _describe_form_changes(changed_form)
        return change_message


@admin.register(LogEntry)
class LogEntryAdmin(ReadOnlyModelAdmin):
    list_display = ["action_time", "user", "content_type", "object_link", "change_summary"]
    list_display_links = None
    list_filter = [("user", admin.RelatedOnlyFieldListFilter), "action_flag"]
    list_select_related = ["user", "content_type"]
    search_fields = ["object_repr", "change_message"]
    show_full_result_count = False

    @admin.display(description="Subject")
    def object_link(self, entry: LogEntry) -> str:
        if entry.is_deletion() or not (admin_url := entry.get_admin_url()):
            return entry.object_repr
        return format_html('<a href="{}">{}</a>', admin_url, entry.object_repr)

    @admin.display(description="What")
    def change_summary(self, entry: LogEntry) -> str:
        return entry.get_change_message() or entry.get_action_flag_display()


def log_action(request: HttpRequest, subject: Model, message: str) -> None:
    """Log `message` about `subject` in the name of the member who sent `request`."""
    LogEntry.objects.log_actions(request.user.pk or 0, [subject], CHANGE, message)


def log_value_change(
    request: HttpRequest, subject: Model, label: str, before: Any, after: Any
) -> None:
    log_action(request, subject, f"Changed {describe_field_change(label, before, after)}.")


def detach_member(member: Member) -> None:
    """Keep the log entries by and about `member`, who is about to be deleted.

    The entries by them keep their username. Those about them lose their name and address.
    """
    own_entries = LogEntry.objects.filter(user=member)
    if own_entries.exists():
        own_entries.update(user=Member.objects.create_tombstone(member))
    for entry in LogEntry.objects.filter(content_type__model="member", object_id=str(member.pk)):
        entry.object_repr = f"Deleted member #{member.pk}"
        entry.change_message = _remove_personal_values(entry.change_message)
        entry.save(update_fields=["object_repr", "change_message"])


def describe_field_change(label: str, before: Any, after: Any) -> str:
    old_text, new_text = (format_value(value, MAX_VALUE_LENGTH) for value in (before, after))
    return f"{label} from {old_text} to {new_text}"


def format_value(value: Any, max_length: int | None = None) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    items = value if isinstance(value, list | QuerySet) else [value]
    text = ", ".join(str(item) for item in items if item is not None)
    if max_length:
        text = Truncator(text).chars(max_length)
    return f"“{text}”" if text else "nothing"


def get_stored_value(field: forms.BoundField) -> Any:
    """Return the initial value of `field`, with a foreign key's object in place of its id."""
    if isinstance(field.field, forms.ModelChoiceField) and isinstance(field.initial, int):
        assert field.field.queryset is not None
        return field.field.queryset.filter(pk=field.initial).first()
    return field.initial


def _describe_form_changes(form: forms.ModelForm) -> list[str]:
    return [
        describe_field_change(
            str(field.label), get_stored_value(field), form.cleaned_data[field.name]
        )
        for field in (form[name] for name in form.changed_data)
    ]


def _remove_personal_values(change_message: str) -> str:
    if not change_message.startswith("["):  # plain text, which holds no field values
        return change_message
    parts = json.loads(change_message)
    for change in (part["changed"] for part in parts if "changed" in part):
        change["fields"] = [
            text.partition(" from ")[0] if text.startswith(PERSONAL_FIELD_LABELS) else text
            for text in change["fields"]
        ]
    return json.dumps(parts)
