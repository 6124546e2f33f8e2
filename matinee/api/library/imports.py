"""Endpoints to upload, preview, confirm and undo an import of a member's history."""

from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from rest_framework import status
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from catalog.importing import workflow
from catalog.importing.forms import UploadForm
from catalog.importing.history import corrections, import_review, namesakes, pending_entries
from catalog.importing.history.corrections import Correction, CorrectionAction
from catalog.models import HistoryEntry, HistoryImport
from matinee.api.common.errors import ConflictError
from matinee.api.common.pagination import (
    PaginationQuerySerializer,
    build_list_response,
    build_page_serializer,
    build_paginated_response,
)
from matinee.api.common.validation import validate_body, validate_form, validate_query
from matinee.api.common.views import MemberAPIView, build_empty_response, describe_operation
from matinee.api.library.import_serializers import (
    AmbiguousMatchSerializer,
    EntryQuerySerializer,
    ImportDetailSerializer,
    ImportEntrySerializer,
    ImportSerializer,
    MatchChoicesSerializer,
    PendingFilmSerializer,
    StepSerializer,
    UploadSerializer,
)


class ImportListView(MemberAPIView):
    parser_classes = [MultiPartParser]

    @describe_operation(
        "list_imports", build_page_serializer(ImportSerializer), None, PaginationQuerySerializer
    )
    def get(self, request: Request) -> Response:
        imports = self.rater.imports.select_related("job").order_by("-id")
        return build_paginated_response(request, ImportSerializer, imports)

    @describe_operation("upload_history", {202: ImportDetailSerializer}, UploadSerializer)
    def post(self, request: Request) -> Response:
        """Read the file in the background. Nothing changes until the import is confirmed."""
        form = UploadForm(files=request.FILES)
        run = form.start_import(HistoryImport, rater=self.rater)
        validate_form(form)
        return _build_import_response(run, status.HTTP_202_ACCEPTED)


class ReopenedImportListView(MemberAPIView):
    @describe_operation(
        "list_reopened_imports",
        build_page_serializer(ImportSerializer),
        None,
        PaginationQuerySerializer,
    )
    def get(self, request: Request) -> Response:
        """List the imports with a matched title that has gained a namesake. See their `doubts`."""
        imports = namesakes.get_imports_with_reopened_matches(self.rater).select_related("job")
        return build_paginated_response(request, ImportSerializer, imports.order_by("-id"))


class BaseImportView(MemberAPIView):
    def get_import_or_404(self, import_id: int) -> HistoryImport:
        return get_object_or_404(self.rater.imports, pk=import_id)


class ImportDetailView(BaseImportView):
    @describe_operation("get_import", ImportDetailSerializer)
    def get(self, request: Request, import_id: int) -> Response:
        return _build_import_response(self.get_import_or_404(import_id))

    @describe_operation("discard_import")
    def delete(self, request: Request, import_id: int) -> Response:
        """Delete an import that has no effect on the library: a draft, or one that is undone."""
        workflow.discard_import(self.get_import_or_404(import_id))
        if self.rater.imports.filter(pk=import_id).exists():
            raise ConflictError("Only a draft or an undone import can be discarded.", "refused")
        return build_empty_response()


class ImportStepView(BaseImportView):
    @describe_operation(
        "take_import_step",
        {202: ImportDetailSerializer},
        StepSerializer,
        example={"step": "confirm"},
    )
    def post(self, request: Request, import_id: int) -> Response:
        """Request a step. One that does not apply to the import's state is ignored.

        `cancel` stops an import that is being read or applied, and undoes what it has written.
        """
        run = self.get_import_or_404(import_id)
        body = validate_body(StepSerializer, request)
        is_undo = body["step"] == "undo" and run.imported_at
        if is_undo and (blocking_import := run.get_blocking_import()):
            raise ConflictError(f"Undo the later {blocking_import} first.", "refused")
        workflow.request_step(run, body["step"], body["answers"])
        return _build_import_response(run, status.HTTP_202_ACCEPTED)


class ImportEntryListView(BaseImportView):
    @describe_operation(
        "list_import_entries",
        build_page_serializer(ImportEntrySerializer),
        None,
        EntryQuerySerializer,
    )
    def get(self, request: Request, import_id: int) -> Response:
        entries: QuerySet[HistoryEntry] = self.get_import_or_404(import_id).entries.order_by("id")
        parameters = validate_query(EntryQuerySerializer, request)
        if query := parameters.get("q"):
            entries = import_review.search_entries(entries, query)
        if group_name := parameters.get("group"):
            _, condition = import_review.ENTRY_GROUPS[group_name]
            entries = entries.filter(condition)
        return build_paginated_response(request, ImportEntrySerializer, entries)


class AmbiguousMatchListView(BaseImportView):
    @describe_operation("list_import_doubts", build_page_serializer(AmbiguousMatchSerializer))
    def get(self, request: Request, import_id: int) -> Response:
        """List the first 300 ambiguous titles. More are listed as these are resolved."""
        matches = import_review.get_ambiguous_matches(self.get_import_or_404(import_id))
        results = [{"entry": entry, "movies": films} for entry, films in matches]
        return build_list_response(AmbiguousMatchSerializer, results)

    @describe_operation("settle_import_doubts", ImportDetailSerializer, MatchChoicesSerializer)
    def post(self, request: Request, import_id: int) -> Response:
        """Correct any entries, before or after the import, and the others with the same titles."""
        run = self.get_import_or_404(import_id)
        choices = validate_body(MatchChoicesSerializer, request)["choices"]
        corrections_by_id = {
            choice["entry"]: Correction(
                choice.get("movie"), CorrectionAction(choice["action"]), choice["is_single_date"]
            )
            for choice in choices
        }
        corrections.apply_corrections(run, corrections_by_id)
        return _build_import_response(run)


class PendingFilmListView(MemberAPIView):
    @describe_operation(
        "list_waiting_movies",
        build_page_serializer(PendingFilmSerializer),
        None,
        PaginationQuerySerializer,
    )
    def get(self, request: Request) -> Response:
        """List the imported entries whose film is not in the catalogue, grouped by film."""
        films = pending_entries.get_pending_films(self.rater)
        return build_paginated_response(request, PendingFilmSerializer, films, self._load_entries)

    def _load_entries(self, films: list[Any]) -> list[dict[str, Any]]:
        entries_by_film = pending_entries.get_pending_entries_by_film(self.rater, films)
        return [{"entries": entries} for entries in entries_by_film]


class PendingFilmDetailView(MemberAPIView):
    @describe_operation("forget_waiting_movie")
    def delete(self, request: Request, entry_id: int) -> Response:
        """Delete all pending entries for the film of the entry `entry_id`."""
        pending_entries.delete_pending_film(self.rater, entry_id)
        return build_empty_response()


def _build_import_response(run: Any, status_code: int = status.HTTP_200_OK) -> Response:
    run.groups = import_review.build_history_report(run, {}).groups  # read by the serializer
    return Response(ImportDetailSerializer(run).data, status_code)
