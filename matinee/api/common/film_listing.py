"""The serializers and responses shared by every endpoint that returns a list of films."""

from functools import partial
from operator import attrgetter
from typing import Any

from django_filters.rest_framework import DjangoFilterBackend
from drf_spectacular.utils import OpenApiExample, extend_schema_field, extend_schema_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from catalog.films.attribution import IMDB_ACKNOWLEDGEMENT
from catalog.films.browsing import filter_fields
from catalog.films.browsing.filters import FilmFilter
from catalog.films.browsing.sort_orders import CATALOG_SORT_OPTIONS, SortOptions
from catalog.films.cards import FilmCard
from catalog.models import Film
from catalog.models.films import FilmQuerySet
from catalog.pagination import CursorPage
from matinee.api.common.constraints import ConstraintSerializer
from matinee.api.common.pagination import PageSerializer, build_next_url, fetch_requested_page
from matinee.api.common.validation import validate_form, validate_query
from matinee.api.common.views import PublicAPIView
from recommender.engine.ranking.rows import RowKind
from recommender.serving.card_pages import get_card_page, get_filtered_card_page
from recommender.serving.context import RecommendationContext

ROW_KIND_VALUES = [kind.value for kind in RowKind]
MOVIE_EXAMPLE = {
    "id": 1,
    "title": "Heat",
    "year": 1995,
    "genres": ["Crime"],
    "imdb_id": "tt0113277",
    "poster_url": None,
    "rating_mean": 3.9,
    "rating_count": 104,
    "kind": "film",
    "score": 8.3,
    "votes": 750000,
    "score_source": "imdb",
    "attribution": IMDB_ACKNOWLEDGEMENT,
    "runtime": 170,
    "directors": ["Michael Mann"],
    "my_rating": None,
    "predicted_rating": 4.2,
    "is_seen": False,
    "is_on_watchlist": True,
    "is_dismissed": False,
    "reason": "Because you liked Fargo",
    "reason_movie_id": 2,
}


@extend_schema_serializer(examples=[OpenApiExample("Heat", MOVIE_EXAMPLE)])
class MovieSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    title = serializers.CharField()
    year = serializers.IntegerField(allow_null=True)
    genres = serializers.ListField(child=serializers.CharField())
    imdb_id = serializers.CharField(allow_null=True)
    poster_url = serializers.CharField(allow_null=True)
    rating_mean = serializers.FloatField(allow_null=True)
    rating_count = serializers.IntegerField()
    kind = serializers.ChoiceField(Film.Kind.choices)
    score = serializers.FloatField(allow_null=True, help_text="Elsewhere, out of 10.")
    votes = serializers.IntegerField(allow_null=True, help_text="The votes behind `score`.")
    score_source = serializers.CharField(
        allow_null=True, help_text="`imdb`, or `admin` for a score that an admin supplied."
    )
    attribution = serializers.CharField(
        allow_null=True, help_text="Text that a client must show with this film's data."
    )
    runtime = serializers.IntegerField(allow_null=True)
    directors = serializers.ListField(child=serializers.CharField())
    my_rating = serializers.FloatField(allow_null=True)
    predicted_rating = serializers.FloatField(allow_null=True)
    is_seen = serializers.BooleanField()
    is_on_watchlist = serializers.BooleanField()
    is_dismissed = serializers.BooleanField()
    reason = serializers.CharField(allow_blank=True)
    reason_movie_id = serializers.IntegerField(
        allow_null=True, help_text="The film that `reason` names. Pass it to `why/` as `cited`."
    )

    def to_representation(self, instance: FilmCard) -> dict[str, Any]:
        # A card already holds plain values. DRF's field conversions would double the response time.
        return dict(zip(MOVIE_FIELD_NAMES, _get_movie_values(instance), strict=True))


MOVIE_FIELD_NAMES = tuple(MovieSerializer._declared_fields)
_get_movie_values = attrgetter(*MOVIE_FIELD_NAMES)


class MoviePageSerializer(PageSerializer):
    results = MovieSerializer(many=True)
    is_guess = serializers.BooleanField(
        help_text="Nothing matched `q` exactly, so the results are approximate matches."
    )
    is_cut_short = serializers.BooleanField(
        help_text="The ranking has more films, but its maximum depth has been reached."
    )
    constraints = ConstraintSerializer(many=True, help_text="Empty unless the request has `about`.")


class BooleanFiltersSerializer(serializers.Serializer):
    # The checkbox field of `FilmFilter` would read any word as true.
    unseen = serializers.BooleanField(default=False)


def _declare_filter_schemas() -> None:
    """Describe the types and bounds that drf-spectacular cannot derive from `filter_fields`."""
    for declared_filter in FilmFilter.declared_filters.values():
        options = declared_filter.extra
        schema: dict[str, Any]
        match declared_filter:
            case filter_fields.IntegerFilter() | filter_fields.FloatFilter():
                is_integer = isinstance(declared_filter, filter_fields.IntegerFilter)
                schema = {
                    "type": "integer" if is_integer else "number",
                    "minimum": options["min_value"],
                    "maximum": options["max_value"],
                }
            case filter_fields.NameListFilter():
                schema = {
                    "type": "array",
                    "items": {"type": "string", "maxLength": filter_fields.MAX_NAME_LENGTH},
                    "maxItems": options["max_count"],
                }
            case _:
                continue
        extend_schema_field(schema | {"description": options["help_text"]})(declared_filter)


_declare_filter_schemas()


class FilteredFilmsView(PublicAPIView):
    # drf-spectacular derives the filter parameters from these three attributes.
    queryset = Film.objects.all()
    filter_backends = [DjangoFilterBackend]
    filterset_class = FilmFilter

    def build_filtered_response(
        self, films: FilmQuerySet | None = None, sort_options: SortOptions = CATALOG_SORT_OPTIONS
    ) -> Response:
        """Filter, sort and paginate `films`, or all published films if it is None."""
        film_filter = self.build_film_filter(films, sort_options)
        fetch_page = partial(get_filtered_card_page, self.recommendation_context, film_filter)
        page = fetch_requested_page(self.request, fetch_page)
        return build_card_page_response(self.request, page, is_fuzzy=film_filter.is_fuzzy)

    def build_film_filter(
        self, films: FilmQuerySet | None = None, sort_options: SortOptions = CATALOG_SORT_OPTIONS
    ) -> FilmFilter:
        """Return the request's filter. Raise ValidationError if a parameter is invalid."""
        rater = self.recommendation_context.rater
        parameters = self.request.query_params.copy()
        parameters["unseen"] = validate_query(BooleanFiltersSerializer, self.request)["unseen"]
        film_filter = FilmFilter(parameters, films, rater=rater, sort_options=sort_options)
        validate_form(film_filter.form)
        return film_filter


def build_film_list_response(
    request: Request, context: RecommendationContext, films: FilmQuerySet
) -> Response:
    """Return the requested page of `films`, which must be totally ordered."""
    page = fetch_requested_page(request, partial(get_card_page, context, films))
    return build_card_page_response(request, page)


def build_card_page_response(
    request: Request, page: CursorPage[FilmCard], *, is_fuzzy: bool = False, **extra_fields: Any
) -> Response:
    """Return `page` in the format of `MoviePageSerializer`, plus `extra_fields`."""
    return Response(
        {
            "results": MovieSerializer(page.items, many=True).data,
            "next": build_next_url(request, page),
            "is_cut_short": page.is_truncated,
            "is_guess": is_fuzzy,
            "constraints": [],
            **extra_fields,
        }
    )
