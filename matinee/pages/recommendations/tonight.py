"""The Tonight page. All of its state is in the query string."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib.postgres.forms import SimpleArrayField
from django.core.validators import ProhibitNullCharactersValidator
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render

from accounts.models import Rater
from catalog.films.browsing.facets import get_facets
from catalog.films.search import MAX_QUERY_LENGTH, find_film_by_title
from catalog.models import Film
from matinee.http.access import require_member
from matinee.http.lookups import MAX_ID, get_current_rater
from matinee.pages.common.filter_chips import build_constraint_chips
from recommender.serving import tonight
from recommender.serving.search.text_query import MAX_TEXT_LENGTH


class GuestsField(forms.Field):
    """Takes one text per guest, with one title per line, and maps each title to a film or None."""

    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> list[dict[str, Film | None]]:
        guests = [titles for text in value or [] if (titles := _parse_titles(text))]
        if len(guests) > tonight.MAX_GUESTS:
            raise forms.ValidationError(f"There is room for {tonight.MAX_GUESTS} guests.")
        max_titles = tonight.MAX_FAVORITES_PER_GUEST
        if any(len(titles) > max_titles for titles in guests):
            raise forms.ValidationError(f"A guest may name {max_titles} films.")
        return [{title: find_film_by_title(title) for title in titles} for titles in guests]


class TonightForm(forms.Form):
    companions = forms.TypedMultipleChoiceField(
        coerce=int,
        required=False,
        error_messages={"invalid_choice": "Someone here has not agreed to be counted in."},
    )
    guests = GuestsField(required=False)
    about = forms.CharField(required=False, max_length=MAX_TEXT_LENGTH)
    runtime = forms.IntegerField(required=False, min_value=1, max_value=tonight.MAX_RUNTIME_MINUTES)
    genres = forms.MultipleChoiceField(required=False)
    vetoed = SimpleArrayField(
        forms.IntegerField(min_value=1, max_value=MAX_ID),
        required=False,
        max_length=tonight.MAX_VETOES,
    )

    def __init__(self, data: QueryDict, host: Rater) -> None:
        super().__init__(data)
        self.available_companions = tonight.get_available_companions(host.pk)
        fields: Any = self.fields
        fields["companions"].choices = self.available_companions
        fields["genres"].choices = [(name, name) for name in get_facets().genres]

    def clean_companions(self) -> set[int]:
        rater_ids = set(self.cleaned_data["companions"])
        if len(rater_ids) > tonight.MAX_COMPANIONS:
            raise forms.ValidationError(f"There is room for {tonight.MAX_COMPANIONS} others.")
        return rater_ids


@require_member
def show_tonight(request: HttpRequest) -> HttpResponse:
    host = get_current_rater(request)
    form = TonightForm(request.GET, host)
    context = _build_form_context(form, request.GET)
    if form.is_valid():
        context |= _build_result_context(host, form.cleaned_data)
    if result := context.get("result"):
        context["filter_chips"] = build_constraint_chips(request, "about", result.parsed_query)
    return render(request, "tonight/tonight.html", context, status=400 if form.errors else 200)


def _build_form_context(form: TonightForm, parameters: QueryDict) -> dict[str, Any]:
    """Return the form's options, with selections from `parameters` so that invalid ones persist."""
    facets = get_facets()
    guest_texts = [text for text in parameters.getlist("guests") if text.strip()]
    selected_companions = parameters.getlist("companions")
    return {
        "form": form,
        "guest_texts": [*guest_texts, ""][: tonight.MAX_GUESTS],  # with one blank input
        "companions": [
            (rater_id, username, str(rater_id) in selected_companions)
            for rater_id, username in form.available_companions
        ],
        "genres": facets.genres,
        "selected_genres": sorted(set(parameters.getlist("genres")) & set(facets.genres)),
        "runtimes": facets.runtimes,
    }


def _build_result_context(host: Rater, cleaned_data: dict[str, Any]) -> dict[str, Any]:
    guests, vetoed_ids = cleaned_data["guests"], cleaned_data["vetoed"]
    favorites = [[film for film in guest.values() if film] for guest in guests]
    unmatched_titles = [[title for title, film in guest.items() if not film] for guest in guests]
    tonight_request = tonight.TonightRequest(
        companion_ids=cleaned_data["companions"],
        guest_favorites=favorites,
        max_runtime=cleaned_data["runtime"],
        genres=cleaned_data["genres"],
        vetoed_ids=vetoed_ids,
        search_text=cleaned_data["about"],
    )
    result = tonight.recommend_for_tonight(host, tonight_request)
    guest_names = tonight.build_guest_names(len(guests))
    return {
        "tonight_request": tonight_request,
        "result": result,
        "guests": list(zip(guest_names, favorites, unmatched_titles, strict=True)),
        "previous_vetoes": _join_ids(vetoed_ids[:-1]),
        # Each suggestion is paired with the `vetoed` parameter of its veto link.
        "suggestions": [
            (suggestion, _join_ids([*vetoed_ids, suggestion.movie.id]))
            for suggestion in (result.suggestions if result else [])
        ],
    }


def _join_ids(film_ids: Iterable[int]) -> str:
    return ",".join(map(str, film_ids))


def _parse_titles(text: str) -> list[str]:
    ProhibitNullCharactersValidator()(text)
    return [line.strip()[:MAX_QUERY_LENGTH] for line in text.splitlines() if line.strip()]
