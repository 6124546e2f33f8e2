"""The base classes of every editable model admin and inline."""

from collections.abc import Iterable
from http import HTTPStatus
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.utils import unquote
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Model, QuerySet
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.response import TemplateResponse

from accounts import audit_log
from accounts.editing import baselines
from accounts.editing.forms import (
    ConflictCheckedForm,
    ConflictCheckedFormSet,
    ConflictCheckedInlineFormSet,
)


class ConflictCheckedInline(admin.TabularInline):
    form = ConflictCheckedForm
    formset = ConflictCheckedInlineFormSet


class ConflictCheckedAdmin(audit_log.AuditedModelAdmin):
    """A subclass's `form` must extend `ConflictCheckedForm`."""

    form = ConflictCheckedForm

    def get_rows_to_lock(self, obj: Model) -> QuerySet:
        """Return the rows that must not change between validating and saving `obj`."""
        return self.model._default_manager.filter(pk=obj.pk)

    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        if request.method != "POST":
            return super().change_view(request, object_id, *args, **kwargs)
        if not self.has_change_permission(request):
            raise PermissionDenied
        with transaction.atomic():
            obj = self.get_object(request, unquote(object_id))
            if obj is None or obj.pk not in _lock_rows(self.get_rows_to_lock(obj)):
                return self._render_unsaved_values(request, object_id)
            return super().change_view(request, object_id, *args, **kwargs)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        forms = [context["adminform"].form]
        for inline in context["inline_admin_formsets"]:
            forms += inline.formset.initial_forms
        if request.FILES:  # a browser does not let a page preselect a file
            messages.warning(request, "Nothing was saved. Choose your file again before you save.")
        return super().render_change_form(request, context | _build_context(forms), *args, **kwargs)

    def get_changelist_form(self, request: HttpRequest, **kwargs: Any) -> Any:
        return super().get_changelist_form(request, form=ConflictCheckedForm, **kwargs)

    def get_changelist_formset(self, request: HttpRequest, **kwargs: Any) -> Any:
        return super().get_changelist_formset(request, formset=ConflictCheckedFormSet, **kwargs)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if not self.list_editable:
            return super().changelist_view(request, extra_context)
        with transaction.atomic():
            if "_save" in request.POST:
                _lock_rows(self.model._default_manager.all())
            response = super().changelist_view(request, extra_context)
        if isinstance(response, TemplateResponse) and response.context_data:
            changelist = response.context_data.get("cl")
            if changelist and changelist.formset is not None:
                # Django pairs these by index, but a bound formset may have other rows.
                changelist.result_list = [form.instance for form in changelist.formset]
                response.context_data |= _build_context(changelist.formset)
        return response

    def _render_unsaved_values(self, request: HttpRequest, object_id: str) -> HttpResponse:
        """List the submitted edits of `object_id`, which was deleted after the page was loaded."""
        row_key = baselines.build_row_key(self.model, object_id)
        baseline_row = baselines.load_baseline(request.POST).get(row_key, {})
        form = self.get_form(request, self.model())(request.POST)
        form.full_clean()
        unsaved_values = [
            (field.label, audit_log.format_value(form.cleaned_data.get(field.name, field.data)))
            for field in form
            if not field.field.widget.needs_multipart_form
            and baselines.normalize_value(field.data) != baseline_row.get(field.name, [])
        ]
        context = self.admin_site.each_context(request) | {
            "title": f"This {self.opts.verbose_name} no longer exists",
            "opts": self.opts,
            "unsaved_values": unsaved_values,
        }
        return render(request, "admin/unsaved_values.html", context, status=HTTPStatus.CONFLICT)


def _lock_rows(rows: QuerySet) -> list[int]:
    """Lock `rows` in a fixed order, which prevents deadlocks, and return their ids."""
    return list(rows.order_by("pk").select_for_update(no_key=True).values_list("pk", flat=True))


def _build_context(forms: Iterable[BaseForm]) -> dict[str, str]:
    baseline = {
        form.row_key: form.stored_values for form in forms if isinstance(form, ConflictCheckedForm)
    }
    return {"form_baseline": baselines.dump_baseline(baseline)}
