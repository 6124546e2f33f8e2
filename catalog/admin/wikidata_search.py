"""The admin page that adds a film from Wikidata."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from catalog.admin.custom_views import render_admin_page
from catalog.films import search
from catalog.models import Film
from catalog.sources import http_client
from catalog.sources.http_client import ServiceError
from catalog.sources.wikidata import film_creation, wikidata_client

SEARCH_TEMPLATE = "admin/catalog/film/wikidata_search.html"


class WikidataSearchForm(forms.Form):
    q = forms.CharField(
        label="Title or IMDb id",
        max_length=search.MAX_QUERY_LENGTH,
        widget=forms.SearchInput({"autofocus": True, "placeholder": "Heat 1995, or tt0113277"}),
    )


def search_view(request: HttpRequest) -> HttpResponse:
    """Search Wikidata. A POST adds the film in its `item` parameter."""
    if not request.user.has_perm("catalog.add_film"):
        raise PermissionDenied
    form = WikidataSearchForm(request.GET if "q" in request.GET else None)
    context: dict[str, Any] = {
        "title": "Add a film from Wikidata",
        "form": form,
        "contact": http_client.get_operator_contact(),
        "missing_contact_message": wikidata_client.MISSING_CONTACT_MESSAGE,
    }
    try:
        if request.method == "POST":
            return _add_film(request, request.POST.get("item", ""))
        if form.is_valid():
            context["candidates"] = film_creation.search_candidates(form.cleaned_data["q"])
    except ServiceError as error:
        context["error_message"] = str(error)
    except ValidationError as error:
        context["error_message"] = error.message
    return render_admin_page(request, SEARCH_TEMPLATE, context)


def _add_film(request: HttpRequest, item_id: str) -> HttpResponse:
    film, is_created = film_creation.get_or_create_film(item_id, may_restore=True)
    film_admin = admin.site.get_model_admin(Film)
    if is_created:
        film_admin.log_addition(request, film, f"Added from Wikidata, {item_id}.")
        messages.success(request, f"{film} is in the catalogue now.")
    else:
        messages.info(request, f"{film} was in the catalogue already.")
    if film_admin.has_view_permission(request):
        return redirect("admin:catalog_film_change", film.pk)
    return redirect(request.path)
