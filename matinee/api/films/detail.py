"""Endpoints for one film."""

from typing import Any

from drf_spectacular.utils import extend_schema_field, extend_schema_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from catalog.films.external_details import TmdbDisplay, fetch_tmdb_display, get_summary_credit
from catalog.models import Credit, Film, TmdbDetails
from catalog.pagination import CursorPage
from matinee.api.common.film_listing import (
    MOVIE_FIELD_NAMES,
    ROW_KIND_VALUES,
    MoviePageSerializer,
    MovieSerializer,
    build_card_page_response,
)
from matinee.api.common.validation import validate_query
from matinee.api.common.views import PublicAPIView, describe_operation
from matinee.http.lookups import get_published_film_or_404
from recommender.engine.ranking.similarity import SimilarityMeasure
from recommender.serving.card_annotations import get_annotated_cards_by_id
from recommender.serving.film_explainer import FilmExplainer


class MovieCreditSerializer(serializers.Serializer):
    person_id = serializers.IntegerField()
    name = serializers.CharField(source="person.name")
    role = serializers.ChoiceField(Credit.Role.choices)


class SummaryCreditSerializer(serializers.Serializer):
    name = serializers.CharField(help_text="The name of the summary's source.")
    url = serializers.URLField(help_text="The article that the summary is an excerpt of.")
    license = serializers.CharField()
    license_url = serializers.URLField()


class WatchOfferSerializer(serializers.Serializer):
    offer_type = serializers.ChoiceField(TmdbDetails.OfferType.choices)
    providers = serializers.ListField(child=serializers.CharField())


class WhereToWatchSerializer(serializers.Serializer):
    region = serializers.CharField(help_text="An ISO 3166-1 country code.")
    offers = WatchOfferSerializer(many=True)
    url = serializers.URLField(allow_null=True, help_text="TMDB's page of links to the providers.")
    checked_at = serializers.DateTimeField()
    credit = serializers.CharField(help_text="The source to name wherever you show the offers.")


class TmdbDisplaySerializer(serializers.Serializer):
    backdrop_url = serializers.CharField(allow_null=True)
    trailer_url = serializers.URLField(allow_null=True)
    where_to_watch = WhereToWatchSerializer(allow_null=True)


class MovieDetailsSerializer(serializers.ModelSerializer):
    tags: serializers.Field = serializers.ListField(
        child=serializers.CharField(), source="tag_names"
    )
    writers = serializers.ListField(child=serializers.CharField(), source="people.writer")
    cast = serializers.ListField(child=serializers.CharField(), source="people.cast")
    credits = serializers.SerializerMethodField()
    summary_credit = serializers.SerializerMethodField(
        help_text="Unless null, show it wherever you show the summary."
    )
    rating_spread = serializers.ListField(
        source="rating_histogram",
        child=serializers.IntegerField(),
        help_text="The number of ratings of 0.5, 1 ... 5 stars. Empty below three ratings.",
    )

    class Meta:
        model = Film
        fields = [
            "other_titles",
            "summary",
            "summary_credit",
            "language",
            "countries",
            "tmdb_id",
            "tags",
            "release_date",
            "writers",
            "cast",
            "credits",
            "rating_spread",
        ]

    @extend_schema_field(MovieCreditSerializer(many=True))
    def get_credits(self, film: Film) -> Any:
        return MovieCreditSerializer(film.credits.select_related("person"), many=True).data

    @extend_schema_field(SummaryCreditSerializer(allow_null=True))
    def get_summary_credit(self, film: Film) -> Any:
        credit = get_summary_credit(film)
        return SummaryCreditSerializer(credit).data if credit else None


# Used only in the OpenAPI document. The view merges the output of the base classes.
@extend_schema_serializer(component_name="WholeMovie")
class MovieWithDetailsSerializer(MovieDetailsSerializer, MovieSerializer, TmdbDisplaySerializer):
    class Meta(MovieDetailsSerializer.Meta):
        fields = [*MOVIE_FIELD_NAMES, *MovieDetailsSerializer.Meta.fields, *TmdbDisplay._fields]


class MovieQuerySerializer(serializers.Serializer):
    row = serializers.ChoiceField(
        ROW_KIND_VALUES, required=False, help_text="The home row in which the film was selected."
    )
    prefetch = serializers.BooleanField(
        default=False, help_text="Do not record the request as a view of the film."
    )


class SimilarityQuerySerializer(serializers.Serializer):
    by = serializers.ChoiceField(
        [str(measure) for measure in SimilarityMeasure],
        required=False,
        help_text="Rank by this measure between film vectors alone.",
    )


class MovieDetailView(PublicAPIView):
    @describe_operation("get_movie", MovieWithDetailsSerializer, None, MovieQuerySerializer)
    def get(self, request: Request, id: int) -> Response:
        film = get_published_film_or_404(id)
        query = validate_query(MovieQuerySerializer, request)
        context = self.recommendation_context
        if not query["prefetch"]:
            context.record_film_view(film, query.get("row"))
        card = get_annotated_cards_by_id(context, {film.pk: None})[film.pk]
        return Response(
            {
                **MovieSerializer(card).data,
                **MovieDetailsSerializer(film).data,
                **TmdbDisplaySerializer(fetch_tmdb_display(film.pk)).data,
            }
        )


class SimilarMoviesView(PublicAPIView):
    @describe_operation("list_similar_movies", MoviePageSerializer, None, SimilarityQuerySerializer)
    def get(self, request: Request, id: int) -> Response:
        """List similar films. With a token, list only those that the member has not seen."""
        explainer = FilmExplainer(get_published_film_or_404(id), self.recommendation_context)
        measure = validate_query(SimilarityQuerySerializer, request).get("by", "")
        return build_card_page_response(request, CursorPage(explainer.get_similar_cards(measure)))
