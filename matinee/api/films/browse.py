"""Endpoints for searching and browsing the catalog."""

from functools import partial

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from catalog.films.browsing.facets import get_facets
from catalog.films.browsing.top_rated import get_top_rated_film_ids
from catalog.pagination import CursorPage
from matinee.api.common.constraints import serialize_constraints
from matinee.api.common.film_listing import (
    FilteredFilmsView,
    MoviePageSerializer,
    build_card_page_response,
)
from matinee.api.common.pagination import PaginationQuerySerializer, fetch_requested_page
from matinee.api.common.validation import validate_query
from matinee.api.common.views import PublicAPIView, describe_operation
from recommender.serving.card_annotations import get_annotated_cards
from recommender.serving.search.result_pages import get_search_page
from recommender.serving.search.text_query import MAX_TEXT_LENGTH, TextQuery


class FacetsSerializer(serializers.Serializer):
    genres = serializers.ListField(child=serializers.CharField())
    countries = serializers.ListField(child=serializers.CharField())
    decades = serializers.ListField(child=serializers.IntegerField())
    years = serializers.ListField(child=serializers.IntegerField())
    min_scores = serializers.ListField(child=serializers.FloatField())
    runtimes = serializers.ListField(child=serializers.IntegerField())
    languages = serializers.ListField(child=serializers.CharField())
    tags = serializers.ListField(child=serializers.CharField())
    has_people = serializers.BooleanField()


class AboutQuerySerializer(serializers.Serializer):
    about = serializers.CharField(
        required=False,
        allow_blank=True,
        max_length=MAX_TEXT_LENGTH,
        help_text="A plot, a mood, constraints or a comparison, such as `like Heat but funnier`.",
    )


class MovieListView(FilteredFilmsView):
    @describe_operation(
        "list_movies",
        MoviePageSerializer,
        None,
        AboutQuerySerializer,
        PaginationQuerySerializer,
        filters=True,
    )
    def get(self, request: Request) -> Response:
        """Search, filter and sort the published films."""
        text = validate_query(AboutQuerySerializer, request).get("about")
        if not text:
            return self.build_filtered_response()
        parameters = self.build_film_filter().data
        query = TextQuery(text)
        fetch_page = partial(get_search_page, self.recommendation_context, query, parameters)
        result = fetch_requested_page(request, fetch_page)
        return build_card_page_response(
            request,
            result.page,
            is_fuzzy=result.is_fuzzy,
            constraints=serialize_constraints(query.parsed),
        )


class FacetsView(PublicAPIView):
    @describe_operation("get_facets", FacetsSerializer)
    def get(self, request: Request) -> Response:
        """List the values of each filter that match at least one film."""
        return Response(FacetsSerializer(get_facets()).data)


class TopRatedMoviesView(PublicAPIView):
    @describe_operation("list_top_movies", MoviePageSerializer)
    def get(self, request: Request) -> Response:
        """List the Top 250, ranked by this site's ratings and the scores elsewhere."""
        cards = get_annotated_cards(self.recommendation_context, get_top_rated_film_ids())
        return build_card_page_response(request, CursorPage(cards))
