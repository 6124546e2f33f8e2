"""Pages for viewing and editing lists."""

from typing import Any

from django import forms
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from django_htmx.middleware import HtmxDetails

from catalog.films import cards
from catalog.films.search import search_films
from catalog.library import lists
from catalog.library.queries import annotate_list_covers, attach_cover_cards, get_list_films
from catalog.library.visibility import get_visible_lists
from catalog.models import Film, FilmList
from matinee.http.access import require_member
from matinee.http.forms import get_cleaned_data
from matinee.http.lookups import MAX_ID, get_current_rater, get_published_film_or_404
from matinee.pages.common.film_listing import PAGE_SIZE, paginate_queryset
from matinee.pages.common.responses import (
    add_message,
    redirect_back,
    reload_page,
    render_htmx_update,
    report_validation_errors,
)
from matinee.pages.films.browse import SearchForm
from matinee.pages.library.shelves import build_library_context
from recommender.serving import card_pages
from recommender.serving.context import RecommendationContext

ENTRY_ACTIONS = ("add", "remove", "restore", "earlier", "later")
MAX_SEARCH_RESULTS = 6


class ListForm(forms.ModelForm):
    class Meta:
        model = FilmList
        fields = ["name", "description", "is_shared"]
        widgets = {"description": forms.Textarea({"rows": 3})}


class FirstFilmForm(forms.Form):
    film = forms.IntegerField(required=False, min_value=1, max_value=MAX_ID)


class ListEntryForm(forms.Form):
    act = forms.ChoiceField(choices=[(action, action) for action in ENTRY_ACTIONS])
    position = forms.FloatField(required=False, min_value=-(2**30), max_value=2**30)


@require_member
def show_own_lists(request: HttpRequest) -> HttpResponse:
    rater = get_current_rater(request)
    context = get_list_page_context(request, rater.lists.all())
    context |= build_library_context(request, "lists", rater)
    return render(request, "library/lists.html", context)


@require_member
def show_list(request: HttpRequest, list_id: int) -> HttpResponse:
    rater = get_current_rater(request)
    film_list = get_object_or_404(get_visible_lists(rater), pk=list_id)
    films = get_list_films(film_list)
    cursor = request.GET.get("cursor")
    context = {
        "list": film_list,
        "is_own": film_list.owner == rater,
        "film_count": films.count(),
        "page": card_pages.get_card_page(RecommendationContext(rater), films, cursor, PAGE_SIZE),
    }
    search_form = SearchForm(request.GET)
    if search_form.is_valid():
        query = search_form.cleaned_data["q"]
        unlisted_films = Film.objects.filter_published().exclude(listentry__list=film_list)
        film_ids = search_films(unlisted_films, query).films.values_list("id", flat=True)
        context["search_query"] = query
        context["search_results"] = cards.get_ordered_cards(film_ids[:MAX_SEARCH_RESULTS], None)
    return render(request, "library/list.html", context)


@require_member
def add_list(request: HttpRequest) -> HttpResponse:
    film_id = get_cleaned_data(FirstFilmForm(request.GET))["film"]
    film = get_published_film_or_404(film_id) if film_id else None
    form = ListForm(request.POST or None)
    if form.is_valid():
        with report_validation_errors(request), transaction.atomic():
            film_list = lists.create_list(get_current_rater(request), **form.cleaned_data)
            if film:
                lists.add_to_list(film_list, [film.pk])
            return redirect(film_list)
    return render(request, "library/list_form.html", {"form": form, "film": film})


@require_member
def edit_list(request: HttpRequest, list_id: int) -> HttpResponse:
    film_list = get_object_or_404(get_current_rater(request).lists, pk=list_id)
    if "delete" in request.POST:
        lists.delete_list(film_list)
        add_message(request, f"“{film_list.name}” is deleted.")
        return redirect("lists")
    form = ListForm(request.POST or None, instance=film_list)
    if form.is_valid():
        with report_validation_errors(request):
            lists.update_list(film_list, **form.cleaned_data)
            return redirect(film_list)
    return render(request, "library/list_form.html", {"form": form, "list": film_list})


@require_member
@require_POST
def submit_list_entry(request: HttpRequest, list_id: int, film_id: int) -> HttpResponse:
    film_list = get_object_or_404(get_current_rater(request).lists, pk=list_id)
    film = get_published_film_or_404(film_id)
    # The undo button passes its parameters in the query string.
    form_data = get_cleaned_data(ListEntryForm(request.POST.dict() | request.GET.dict()))
    action = form_data["act"]
    with report_validation_errors(request):
        match action:
            case "add":
                lists.add_to_list(film_list, [film.pk])
                add_message(request, f"{film.title} is in “{film_list.name}”.")
            case "remove":
                position = lists.remove_from_list(film_list, film)
                undo_url = ""
                if position is not None:
                    undo_url = f"{request.path}?act=restore&position={position}"
                add_message(request, f"{film.title} is out of “{film_list.name}”.", undo_url)
            case "restore":
                lists.insert_into_list(film_list, film, form_data["position"] or 0)
                add_message(request, "Undone.")
            case _:
                lists.move_list_entry(film_list, film, earlier=action == "earlier")
        if HtmxDetails(request):
            return render_htmx_update(request)
    if HtmxDetails(request):  # the action failed, so the page must not apply it in place
        return reload_page(request)
    anchor = "find" if action == "add" else f"film-{film.pk}"
    return redirect_back(request, film_list.get_absolute_url(), anchor)


def get_list_page_context(request: HttpRequest, film_lists: QuerySet[FilmList]) -> dict[str, Any]:
    """Return the template context for the requested page of `film_lists`, with their covers."""
    page = paginate_queryset(request, annotate_list_covers(film_lists))
    attach_cover_cards(page.items, get_current_rater(request))
    return {"page": page}
