"""The pages of one film."""

from typing import Any

from django.core.exceptions import ValidationError
from django.core.files.storage import default_storage
from django.forms import IntegerField
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from accounts.models import Rater
from catalog.films.external_details import fetch_tmdb_display, get_summary_credit
from catalog.films.statistics import get_rating_histogram
from catalog.library import queries, visibility
from catalog.library.superseded_entries import list_superseded_entries
from catalog.models import Film, SupersededEntry, TmdbDetails
from catalog.pagination import CursorPage, paginate_by_keyset
from matinee.http.access import allow_anyone, require_member
from matinee.http.lookups import (
    MAX_ID,
    get_current_rater,
    get_optional_rater,
    get_published_film_or_404,
)
from matinee.pages.common.film_listing import paginate_queryset
from recommender.engine.ranking.rows import RowKind
from recommender.serving.card_annotations import get_annotated_cards_by_id
from recommender.serving.context import RecommendationContext
from recommender.serving.explanation_text import SIMILARITY_MEASURE_LABELS
from recommender.serving.film_explainer import FilmExplainer

REVIEW_PREVIEW_COUNT = 6
IMAGE_MAX_AGE_SECONDS = 7 * 24 * 3600  # safe, because image file names are never reused


@allow_anyone
def show_film(request: HttpRequest, film_id: int) -> HttpResponse:
    film = get_published_film_or_404(film_id)
    rater = get_optional_rater(request)
    recommendation_context = RecommendationContext(rater)
    recommendation_context.record_film_view(film, request.GET.get("row"))
    explainer = FilmExplainer(film, recommendation_context)
    context = {
        **build_film_state_context(film, rater),
        "card": get_annotated_cards_by_id(recommendation_context, {film.pk: None})[film.pk],
        "summary_credit": get_summary_credit(film),
        "tmdb": fetch_tmdb_display(film.pk),
        "rating_histogram": get_rating_histogram(film),
        "similar_films": explainer.get_similar_cards(),
        "similar_films_url": "",
    }
    if explainer.is_in_model:
        context["similar_films_url"] = reverse("row", args=[RowKind.BECAUSE_YOU_WATCHED, film.pk])
    if rater:
        context["list_choices"] = queries.get_list_choices(rater.pk, film.pk)
        context["friend_ratings"] = visibility.get_friend_ratings(rater.pk, film.pk)
        context["review_page"] = _get_review_preview(film, rater)
        context["superseded_entries"] = list_superseded_entries(rater, film)
    return render(request, "film/detail.html", context)


@require_member
@require_POST
def delete_superseded_entries(request: HttpRequest, film_id: int) -> HttpResponse:
    film = get_published_film_or_404(film_id)
    SupersededEntry.objects.filter(rater=get_current_rater(request), film=film).delete()
    return redirect(film)


@allow_anyone
def list_similar_films(request: HttpRequest, film_id: int) -> HttpResponse:
    film = get_published_film_or_404(film_id)
    measure = request.GET.get("by", "")
    if measure not in SIMILARITY_MEASURE_LABELS:
        raise Http404
    explainer = FilmExplainer(film, RecommendationContext(get_optional_rater(request)))
    _, measure_description = SIMILARITY_MEASURE_LABELS[measure]
    context = {
        "film": film,
        "selected_measure": measure,
        "measure_description": measure_description,
        "measure_choices": [(key, label) for key, (label, _) in SIMILARITY_MEASURE_LABELS.items()],
        "page": CursorPage(explainer.get_similar_cards(measure)),
    }
    return render(request, "film/similar.html", context)


@require_member
def list_film_reviews(request: HttpRequest, film_id: int) -> HttpResponse:
    film = get_published_film_or_404(film_id)
    reviews = visibility.get_visible_reviews(get_current_rater(request)).filter(film=film)
    context = {"film": film, "page": paginate_queryset(request, reviews)}
    return render(request, "film/reviews.html", context)


@require_member
def explain_film_score(request: HttpRequest, film_id: int) -> HttpResponse:
    film = get_published_film_or_404(film_id)
    explainer = FilmExplainer(film, RecommendationContext(get_current_rater(request)))
    context = {
        "film": film,
        "predicted_stars": explainer.predict_stars(),
        "explanation": explainer.explain_score(_parse_cited_id(request)),
    }
    return render(request, "film/explanation.html", context)


@allow_anyone
def serve_poster(request: HttpRequest, name: str) -> FileResponse:
    """Serve the poster file `name`, provided that a film refers to it."""
    path = f"posters/{name}"
    if not Film.objects.filter(poster=path).exists():
        raise Http404
    return _build_image_response(path)


@allow_anyone
def serve_backdrop(request: HttpRequest, name: str) -> FileResponse:
    """Serve the backdrop file `name`, provided that a film refers to it."""
    path = f"backdrops/{name}"
    if not TmdbDetails.objects.filter(backdrop=path).exists():
        raise Http404
    return _build_image_response(path)


def build_film_state_context(film: Film, rater: Rater | None) -> dict[str, Any]:
    """Return the context for the parts of the page that change when `rater` acts on `film`."""
    shelves = queries.get_film_shelves(rater, film) if rater else set()
    viewing_dates = queries.get_viewing_dates(rater, film) if rater and "seen" in shelves else []
    return {"film": film, "shelves": shelves, "viewing_dates": viewing_dates}


def _parse_cited_id(request: HttpRequest) -> int | None:
    """Return the film id in the `cited` parameter; None if it is missing or invalid."""
    try:
        return IntegerField(min_value=1, max_value=MAX_ID).clean(request.GET.get("cited"))
    except ValidationError:
        return None


def _build_image_response(path: str) -> FileResponse:
    try:
        image_file = default_storage.open(path)
    except FileNotFoundError:
        raise Http404 from None
    return FileResponse(image_file, headers={"Cache-Control": f"max-age={IMAGE_MAX_AGE_SECONDS}"})


def _get_review_preview(film: Film, viewer: Rater) -> CursorPage[Any]:
    # The visibility queryset is slow to build, so first check that any review exists.
    if not visibility.find_first_review_id(film.pk):
        return CursorPage([])
    reviews = visibility.get_visible_reviews(viewer).filter(film=film)
    return paginate_by_keyset(reviews, None, REVIEW_PREVIEW_COUNT)
