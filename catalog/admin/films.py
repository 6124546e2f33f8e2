"""The admin pages for films."""

from collections import defaultdict
from functools import partial
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.models import CHANGE, LogEntry
from django.contrib.postgres.forms import SimpleArrayField
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, reverse
from django.utils import timezone

from accounts.editing.admin import ConflictCheckedAdmin, ConflictCheckedInline
from accounts.editing.forms import ConflictCheckedForm
from accounts.exports import build_export_response
from catalog.admin import wikidata_search
from catalog.admin.custom_views import build_admin_path
from catalog.films import search
from catalog.films.poster_images import PosterField
from catalog.films.writing import admin_edits, deletions
from catalog.importing.films import csv_export
from catalog.importing.tables import cells
from catalog.models import Credit, Film, ListEntry
from catalog.models.films import MAX_TITLE_LENGTH, FilmQuerySet
from catalog.models.library import SHELF_MODELS
from catalog.sources import manual_edits

MAX_MERGED_FILMS = 10


class MultilineArrayField(SimpleArrayField):
    """An array with one value on each line, because titles contain commas."""

    def __init__(self, max_item_length: int) -> None:
        super().__init__(
            forms.CharField(max_length=max_item_length),
            delimiter="\n",
            required=False,
            widget=forms.Textarea({"rows": 2}),
            help_text="One a line.",
        )

    def to_python(self, value: str) -> list[str]:  # type: ignore[override]
        if isinstance(value, str):
            value = "\n".join(line for line in value.splitlines() if line.strip())
        return list(super().to_python(value))


class FilmForm(ConflictCheckedForm):
    other_titles = MultilineArrayField(MAX_TITLE_LENGTH)
    countries = MultilineArrayField(cells.MAX_NAME_LENGTH)
    imdb_id = forms.CharField(label="IMDb id", required=False, help_text="Or a link to its page.")
    kind = forms.ChoiceField(choices=Film.Kind.choices, required=False)

    class Meta:
        field_classes = {"poster": PosterField}

    def clean_kind(self) -> str:
        return self.cleaned_data["kind"] or self.instance.kind

    def clean_imdb_id(self) -> str:
        try:
            return cells.parse_imdb_id(self.cleaned_data["imdb_id"])
        except ValueError as error:
            raise ValidationError("An IMDb id looks like tt0133093.") from error


class CreditInline(ConflictCheckedInline):
    model = Credit
    autocomplete_fields = ["person"]
    extra = 0


@admin.register(Film)
class FilmAdmin(ConflictCheckedAdmin):
    form = FilmForm
    inlines = [CreditInline]
    autocomplete_fields = ["genres", "tags"]
    readonly_fields = ["describe_sources"]
    list_display = ["title", "year", "status", "rating_count", "votes", "score", "imdb_id"]
    list_filter = ["status", "kind", "genres"]
    list_per_page = 50
    ordering = ["-popularity", "id"]
    search_fields = ["title"]
    actions = ["hide_films", "publish_films", "merge_films", "export_films"]
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER

    def get_urls(self) -> list[URLPattern]:
        return [
            build_admin_path(self, "export/", self.export_view, "export"),
            build_admin_path(self, "wikidata/", wikidata_search.search_view, "wikidata"),
            *super().get_urls(),
        ]

    def export_view(self, request: HttpRequest) -> FileResponse:
        """Export the whole catalogue."""
        if not self.has_view_permission(request):
            raise PermissionDenied
        return self.export_films(request, Film.objects.all())

    def save_model(self, request: HttpRequest, obj: Film, form: Any, change: bool) -> None:
        form.previous_record = admin_edits.read_film_for_edit(obj.pk)
        super().save_model(request, obj, form, change)
        manual_edits.enqueue_pending_entry_matching()

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        admin_edits.protect_edited_fields(form.instance.pk, form.previous_record)

    def delete_model(self, request: HttpRequest, obj: Film) -> None:
        self.delete_queryset(request, Film.objects.filter(pk=obj.pk))

    @transaction.atomic
    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Film]) -> None:
        deletions.record_deletions(queryset)
        super().delete_queryset(request, queryset)

    @admin.display(description="Sources")
    def describe_sources(self, film: Film) -> str:
        fields_by_source = defaultdict(list)
        for field, source in sorted(film.field_sources.items()):
            fields_by_source[source].append(field.replace("_", " "))
        lines = [f"{source}: {', '.join(fields)}" for source, fields in fields_by_source.items()]
        return "\n".join([*lines, "No source changes a field after you edit or clear it."])

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet, search_term: str
    ) -> tuple[QuerySet, bool]:
        assert isinstance(queryset, FilmQuerySet)
        if query := search_term[: search.MAX_QUERY_LENGTH]:
            return search.search_films(queryset, query).films, False
        return queryset, False

    def view_on_site(self, film: Film) -> str | None:
        return film.get_absolute_url() if film.status == Film.Status.PUBLISHED else None

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> tuple[list, dict, set, list]:
        """Protect those of `objs` that are in use. Django's default would list every rating."""
        referring_models: list[Any] = [*SHELF_MODELS.values(), ListEntry]
        protected = [
            f"The ratings and lists that hold {film}. Hide or merge the film instead."
            for film in objs
            if any(model.objects.filter(film=film).exists() for model in referring_models)
        ]
        return list(objs), {"films": len(objs)}, set(), protected

    @admin.action(description="Hide selected films", permissions=["change"])
    def hide_films(self, request: HttpRequest, films: QuerySet[Film]) -> None:
        self._set_status(request, films, Film.Status.HIDDEN)

    @admin.action(description="Publish selected films", permissions=["change"])
    def publish_films(self, request: HttpRequest, films: QuerySet[Film]) -> None:
        self._set_status(request, films, Film.Status.PUBLISHED)

    @admin.action(description="Merge selected films", permissions=["delete"])
    def merge_films(self, request: HttpRequest, films: QuerySet[Film]) -> HttpResponse | None:
        film_ids = [film.pk for film in films[: MAX_MERGED_FILMS + 1]]
        if 2 <= len(film_ids) <= MAX_MERGED_FILMS:
            return redirect(reverse("merge", query={"film": film_ids}))
        message = f"Select 2 to {MAX_MERGED_FILMS} films to merge."
        self.message_user(request, message, messages.WARNING)
        return None

    @admin.action(description="Export selected films as CSV", permissions=["view"])
    def export_films(self, request: HttpRequest, films: QuerySet[Film]) -> FileResponse:
        return build_export_response(request, partial(csv_export.write_catalog_csv, films))

    def _set_status(self, request: HttpRequest, films: QuerySet[Film], status: str) -> None:
        changed_films: Any = films.exclude(status=status).only("title", "year")
        user_id = request.user.pk or 0
        with transaction.atomic():
            LogEntry.objects.log_actions(user_id, changed_films, CHANGE, f"Now {status}.")
            changed_count = changed_films.update(status=status, updated_at=timezone.now())
        self.message_user(request, f"Films now {status}: {changed_count}.")
