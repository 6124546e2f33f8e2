"""The admin pages that upload, preview, apply and undo a catalogue file."""

from typing import Any, NamedTuple

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from catalog.admin.custom_views import render_admin_page
from catalog.films.credits import to_person_reference
from catalog.importing import reports, workflow
from catalog.importing.films.catalog_reader import CATALOG_FIELD_LABELS
from catalog.importing.forms import UploadForm
from catalog.models import CatalogImport, CatalogRow
from catalog.models.imports import RowOutcome
from jobs.admin import ReadOnlyModelAdmin

_IS_MATCHED = Q(outcome=RowOutcome.MATCHED)
ROW_GROUPS = {
    "new": ("New", Q(outcome=RowOutcome.NEW)),
    "changed": ("Changed", _IS_MATCHED & ~Q(after={})),
    "invalid": ("Bad", Q(outcome=RowOutcome.INVALID)),
    "ambiguous": ("Ambiguous", Q(outcome=RowOutcome.AMBIGUOUS)),
    "skipped": ("Skipped", Q(outcome=RowOutcome.SKIPPED)),
    "same": ("Unchanged", _IS_MATCHED & Q(after={})),
}


class FieldChange(NamedTuple):
    label: str
    old_value: str
    new_value: str


@admin.register(CatalogImport)
class CatalogImportAdmin(ReadOnlyModelAdmin):
    list_display = ["file_name", "state", "author", "created_at"]
    list_select_related = ["author"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("catalog.add_catalogimport")

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        form = UploadForm(request.POST or None, request.FILES or None)
        if run := form.start_import(CatalogImport, author=request.user):
            return redirect(run)
        context = {
            "title": "Import films",
            "opts": self.opts,
            "form": form,
            "field_labels": CATALOG_FIELD_LABELS.values(),
        }
        return render_admin_page(request, "admin/catalog/catalogimport/upload.html", context)

    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        run = get_object_or_404(CatalogImport, pk=object_id if object_id.isdecimal() else 0)
        if request.method == "POST":
            return self._request_step(request, run)
        report = reports.build_import_report(run.rows.all(), ROW_GROUPS, request.GET)
        context = {
            "title": run.file_name,
            "opts": self.opts,
            "run": run,
            "report": report,
            "rows": [(row, _list_field_changes(row)) for row in report.page],
        }
        return render_admin_page(request, "admin/catalog/catalogimport/import.html", context)

    def _request_step(self, request: HttpRequest, run: CatalogImport) -> HttpResponse:
        step = request.POST.get("step", "")
        workflow.request_step(run, step, request.POST.dict())
        if step in {"confirm", "undo"}:
            self.log_change(request, run, f"Pressed “{step}” for {run.file_name}.")
        return redirect("admin:catalog_catalogimport_changelist" if step == "discard" else run)


def _list_field_changes(row: CatalogRow) -> list[FieldChange]:
    # The page already shows a new film's title and year in another column.
    omitted_fields = {"title", "year"} if row.outcome == RowOutcome.NEW else set()
    return [
        FieldChange(label, _format_value(row.before.get(field)), _format_value(row.after[field]))
        for field, label in CATALOG_FIELD_LABELS.items()
        if field in row.after and field not in omitted_fields
    ]


def _format_value(value: Any) -> str:
    if isinstance(value, list):  # of names, or of references to people
        return ", ".join(to_person_reference(item).name for item in value)
    return "" if value is None else str(value)
