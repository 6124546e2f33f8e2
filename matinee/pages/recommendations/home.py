"""The home page, and the page that shows one complete row."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from catalog.films.external_details import get_summary_credit
from catalog.models import Film
from matinee.http.access import allow_anyone
from matinee.http.lookups import get_optional_rater
from matinee.pages.common.film_listing import PAGE_SIZE
from matinee.services.site_overview import build_overview_context
from recommender.engine.ranking.rows import RowKind
from recommender.serving.home import build_home_page, get_row_page


@allow_anyone
def show_home(request: HttpRequest) -> HttpResponse:
    page = build_home_page(get_optional_rater(request))
    context = {
        "rows": [(row, row.build_see_all_url()) for row in page.rows],
        "is_personal": page.is_personal,
        "has_films": bool(page.rows) or Film.objects.filter_published().exists(),
    }
    if page.is_personal and page.model_version and page.rows and page.rows[0].kind is RowKind.PICKS:
        top_pick = page.rows[0].movies.pop(0)  # displayed above its row, not in it
        context["spotlight"] = top_pick
        films = Film.objects.only("title", "summary", "field_sources", "wikipedia_title")
        if film := films.filter(pk=top_pick.id).first():
            context |= {"summary": film.summary, "summary_credit": get_summary_credit(film)}
    if not page.model_version or not context["has_films"]:
        context |= build_overview_context(request)
    return render(request, "home/home.html", context)


@allow_anyone
def show_row(request: HttpRequest, kind: str, seed_id: int | None = None) -> HttpResponse:
    cursor, genre = request.GET.get("cursor"), request.GET.get("genre", "")
    row, page = get_row_page(get_optional_rater(request), kind, seed_id, cursor, PAGE_SIZE, genre)
    return render(request, "home/row.html", {"row": row, "page": page})
