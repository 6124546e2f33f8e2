"""Actions on one film. An htmx request gets a partial update; any other gets a redirect."""

from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.contrib.postgres.forms import SimpleArrayField
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event
from django_htmx.middleware import HtmxDetails

from catalog.films import cards
from catalog.library import actions, queries
from catalog.library.validators import validate_stars
from catalog.models import Film, Review
from catalog.models.library import SIMPLE_SHELVES
from matinee.http.access import require_member
from matinee.http.forms import get_cleaned_data
from matinee.http.lookups import MAX_ID, get_current_rater, get_published_film_or_404
from matinee.pages.common.responses import (
    add_message,
    redirect_back,
    reload_page,
    render_htmx_update,
    report_validation_errors,
)
from matinee.pages.films.detail import build_film_state_context

MAX_FILM_STATE_COUNT = 200  # equals `FILM_STATE_BATCH_SIZE` in film-actions.js
SHELF_CHOICES = [(shelf, shelf) for shelf in SIMPLE_SHELVES]
ADDED_MESSAGES = {
    "watchlist": "{title} is on your watchlist.",
    "seen": "{title} is marked as seen.",
    "dismissed": "{title} will not be suggested again.",
    "ignored": "{title} no longer shapes your picks.",
}
REMOVED_MESSAGES = {
    "watchlist": "{title} is off your watchlist.",
    "seen": "{title} is no longer marked as seen.",
    "dismissed": "{title} may be suggested again.",
    "ignored": "{title} shapes your picks again.",
}


class RatingForm(forms.Form):
    stars = forms.FloatField(required=False, validators=[validate_stars])


class ShelfForm(forms.Form):
    add = forms.ChoiceField(choices=SHELF_CHOICES, required=False)
    remove = forms.ChoiceField(choices=SHELF_CHOICES, required=False)


class ViewingForm(forms.Form):
    day = forms.DateField(input_formats=["%Y-%m-%d"])
    seen_before = forms.BooleanField(required=False)
    forget = forms.BooleanField(required=False)


class FilmIdsForm(forms.Form):
    ids = SimpleArrayField(
        forms.IntegerField(min_value=1, max_value=MAX_ID),
        max_length=MAX_FILM_STATE_COUNT,
        required=False,
    )


class ReviewForm(forms.ModelForm):
    class Meta:
        model = Review
        fields = ["text", "audience", "has_spoilers"]
        labels = {
            "text": "Your review",
            "audience": "Who may read it",
            "has_spoilers": "It gives away the plot",
        }
        widgets = {"text": forms.Textarea({"rows": 7}), "audience": forms.RadioSelect}


@require_member
@require_POST
def submit_rating(request: HttpRequest, film_id: int) -> HttpResponse:
    film = get_published_film_or_404(film_id)
    rater = get_current_rater(request)
    # An empty value removes the rating, but a missing one means that no star was selected.
    if "stars" not in request.POST:
        raise BadRequest("Choose from half a star to five stars.")
    if stars := get_cleaned_data(RatingForm(request.POST))["stars"]:
        changes = actions.rate_film(rater, film, stars)
        add_message(request, f"You gave {film.title} {stars:g} out of 5.", changes)
    else:
        changes = actions.remove_from_shelf(rater, film, "ratings")
        add_message(request, f"Your rating of {film.title} is removed.", changes)
    return _build_action_response(request, film)


@require_member
@require_POST
def submit_shelf_change(request: HttpRequest, film_id: int) -> HttpResponse:
    film = get_published_film_or_404(film_id)
    rater = get_current_rater(request)
    form_data = get_cleaned_data(ShelfForm(request.POST))
    with report_validation_errors(request):
        if shelf := form_data["add"]:
            changes = actions.add_to_shelf(rater, film, shelf)
            message = ADDED_MESSAGES[shelf]
        elif shelf := form_data["remove"]:
            changes = actions.remove_from_shelf(rater, film, shelf)
            message = REMOVED_MESSAGES[shelf]
        else:
            raise BadRequest("Name a shelf.")
        add_message(request, message.format(title=film.title), changes)
    return _build_action_response(request, film)


@require_member
@require_POST
def submit_viewing(request: HttpRequest, film_id: int) -> HttpResponse:
    film = get_published_film_or_404(film_id)
    rater = get_current_rater(request)
    form_data = get_cleaned_data(ViewingForm(request.POST))
    day = form_data["day"]
    with report_validation_errors(request):
        if form_data["forget"]:
            changes = actions.remove_viewing(rater, film, day)
            message = f"That day is out of your diary. {film.title} stays seen."
        else:
            changes = actions.log_viewing(rater, film, day, seen_before=form_data["seen_before"])
            message = f"{film.title} is in your diary for {day.day} {day:%B %Y}."
        add_message(request, message, changes)
    return _build_action_response(request, film)


@require_member
def edit_review(request: HttpRequest, film_id: int) -> HttpResponse:
    film = get_published_film_or_404(film_id)
    rater = get_current_rater(request)
    if "delete" in request.POST:
        changes = actions.remove_from_shelf(rater, film, "reviews")
        add_message(request, "Your review is deleted.", changes)
        return redirect(film)
    existing_review = queries.get_shelf_entries(rater, "reviews").filter(film=film).first()
    form_data = None
    if request.POST:
        # Browsers count a line break as one character for `maxlength`, but submit CRLF.
        text = request.POST.get("text", "").replace("\r\n", "\n")
        form_data = request.POST.dict() | {"text": text}
    form = ReviewForm(form_data, instance=existing_review)
    if form.is_valid():
        changes = actions.save_review(rater, film, **form.cleaned_data)
        add_message(request, "Your review is saved.", changes)
        return redirect(f"{film.get_absolute_url()}#reviews")
    context = {"film": film, "form": form, "exists": existing_review is not None}
    return render(request, "film/review_form.html", context)


@require_member
@require_POST
def submit_undo(request: HttpRequest, start: int, stop: int) -> HttpResponse:
    reverted_changes = actions.undo_action(get_current_rater(request), range(start, stop))
    if reverted_changes:
        add_message(request, "Undone.")
        return _build_action_response(request, reverted_changes[0].film)
    add_message(request, "That has changed since, so it is left as it is.")
    return reload_page(request)


@require_member
@never_cache
def get_film_states(request: HttpRequest) -> JsonResponse:
    """Return the current state of the films in `ids`, for a page restored from browser history."""
    film_ids = get_cleaned_data(FilmIdsForm(request.GET))["ids"]
    film_cards = cards.get_ordered_cards(film_ids, get_current_rater(request))
    return JsonResponse({"states": [_serialize_film_state(card) for card in film_cards]})


def _build_action_response(request: HttpRequest, film: Film) -> HttpResponse:
    """Redirect back, or for htmx, send the new state of `film` to the current page."""
    htmx = HtmxDetails(request)
    if not htmx:
        return redirect_back(request, film.get_absolute_url(), f"film-{film.pk}")
    rater = get_current_rater(request)
    is_on_film_page = urlsplit(htmx.current_url or "").path == film.get_absolute_url()
    context = build_film_state_context(film, rater) if is_on_film_page else {}
    response = render_htmx_update(request, context)
    if card := cards.get_cards_by_id([film.pk], rater).get(film.pk):
        trigger_client_event(response, "marked", _serialize_film_state(card))
    return response


def _serialize_film_state(card: cards.FilmCard) -> dict[str, Any]:
    return {"film": card.id, "stars": card.my_rating, "shelves": card.shelves}
