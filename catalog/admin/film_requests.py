"""The admin page for the films that members request."""

from typing import Any

from django.contrib import admin
from django.contrib.admin.models import CHANGE, LogEntry
from django.db.models import QuerySet
from django.http import HttpRequest

from catalog.importing.films import film_requests
from catalog.models import FilmRequest
from jobs.admin import ReadOnlyModelAdmin


@admin.register(FilmRequest)
class FilmRequestAdmin(ReadOnlyModelAdmin):
    fields = ["title", "year", "imdb_id", "runtime", "directors"]
    list_display = ["title", "year", "member_count", "imdb_id", "runtime", "directed_by"]
    list_display_links = None
    search_fields = ["title", "imdb_id"]
    actions = ["grant_requests", "decline_requests"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[FilmRequest]:
        return film_requests.get_open_film_requests().order_by("-member_count", "title", "id")

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Refuse all URL filters, which could reveal who requested a film, and their rating."""
        return False

    @admin.display(description="members waiting", ordering="member_count")
    def member_count(self, film: Any) -> int:
        return int(film.member_count)

    @admin.display(description="directed by")
    def directed_by(self, film: FilmRequest) -> str:
        return ", ".join(film.directors)

    def has_decide_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perms(["catalog.change_filmrequest", "catalog.add_film"])

    @admin.action(description="Add selected films to the catalogue", permissions=["decide"])
    def grant_requests(self, request: HttpRequest, selection: QuerySet[FilmRequest]) -> None:
        granted_requests = list(selection)  # once granted, the query no longer returns them
        created_count = film_requests.grant_film_requests(selection)
        LogEntry.objects.log_actions(request.user.pk or 0, granted_requests, CHANGE, "Granted.")
        self.message_user(request, f"Films added: {created_count:,}.")

    @admin.action(description="Decline selected requests", permissions=["decide"])
    def decline_requests(self, request: HttpRequest, selection: QuerySet[FilmRequest]) -> None:
        LogEntry.objects.log_actions(request.user.pk or 0, selection, CHANGE, "Declined.")
        film_requests.decline_film_requests(selection)
        self.message_user(request, "Declined. The members keep their entries.")
