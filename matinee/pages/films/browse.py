"""Pages for searching and browsing the catalog."""

from http import HTTPStatus

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from catalog.films.browsing.top_rated import get_top_rated_film_ids
from catalog.films.curation import get_collection_films
from catalog.films.search import MAX_QUERY_LENGTH, search_people
from catalog.models import Person
from matinee.http.access import allow_anyone
from matinee.http.lookups import get_collection_or_404, get_optional_rater
from matinee.pages.common.film_listing import PAGE_SIZE, build_film_list_context
from recommender.serving.card_annotations import get_annotated_cards
from recommender.serving.card_pages import get_card_page
from recommender.serving.context import RecommendationContext
from recommender.serving.search.film_search import FilmSearch
from recommender.serving.search.result_pages import get_top_cards
from recommender.serving.search.text_query import TextQuery

MAX_SUGGESTED_FILMS = 6
MAX_SUGGESTED_PEOPLE = 3
MAX_PEOPLE_IN_RESULTS = 6


class SearchForm(forms.Form):
    q = forms.CharField(max_length=MAX_QUERY_LENGTH)


@allow_anyone
def browse_films(request: HttpRequest) -> HttpResponse:
    context = build_film_list_context(request)
    if query := context.get("query"):
        context["people"] = _search_people(query, MAX_PEOPLE_IN_RESULTS, context["is_fuzzy"])
    status = HTTPStatus.BAD_REQUEST if context["filter_errors"] else HTTPStatus.OK
    return render(request, "catalogue/browse.html", context, status=status)


@allow_anyone
def list_search_suggestions(request: HttpRequest) -> HttpResponse:
    """Return the fragment shown under the search box, or an empty one if `q` is invalid."""
    form = SearchForm(request.GET)
    if not form.is_valid():
        return HttpResponse()
    query = TextQuery(form.cleaned_data["q"])
    search = FilmSearch(RecommendationContext(get_optional_rater(request)), query)
    context = {
        "query": query,
        "films": get_top_cards(search, MAX_SUGGESTED_FILMS),
        "people": _search_people(query, MAX_SUGGESTED_PEOPLE, search.is_fuzzy),
        "is_fuzzy": search.is_fuzzy,
    }
    return render(request, "catalogue/suggestions.html", context)


@allow_anyone
def list_top_rated_films(request: HttpRequest) -> HttpResponse:
    recommendation_context = RecommendationContext(get_optional_rater(request))
    cards = get_annotated_cards(recommendation_context, get_top_rated_film_ids())
    context = {
        "films": cards,
        "seen_count": sum(card.is_seen for card in cards),
        "has_scores": any(card.score for card in cards),
    }
    return render(request, "catalogue/top_rated.html", context)


@allow_anyone
def show_collection(request: HttpRequest, collection_id: int) -> HttpResponse:
    collection = get_collection_or_404(request, collection_id)
    recommendation_context = RecommendationContext(get_optional_rater(request))
    films = get_collection_films(collection)
    page = get_card_page(recommendation_context, films, request.GET.get("cursor"), PAGE_SIZE)
    return render(request, "catalogue/collection.html", {"collection": collection, "page": page})


def _search_people(query: TextQuery, limit: int, allow_fuzzy: bool) -> list[Person]:
    """Return the people that `query` names. With constraints, "western" is not a surname."""
    if query.parsed.constraints:
        return []
    return search_people(query.text, limit, allow_fuzzy=allow_fuzzy)
