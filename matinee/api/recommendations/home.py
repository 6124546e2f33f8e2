"""Home rows, curated collections, onboarding, and client reports of impressions and clicks."""

from functools import partial
from itertools import batched

from django.http import Http404
from drf_spectacular.utils import extend_schema_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.public_urls import build_public_url
from catalog.films.curation import get_collection_films
from catalog.models import Collection, Film
from matinee.api.common.film_listing import (
    ROW_KIND_VALUES,
    MoviePageSerializer,
    MovieSerializer,
    build_card_page_response,
    build_film_list_response,
)
from matinee.api.common.pagination import (
    PaginationQuerySerializer,
    build_list_response,
    build_page_serializer,
    fetch_requested_page,
)
from matinee.api.common.validation import IdField, StrictSerializer, validate_body, validate_query
from matinee.api.common.views import (
    MemberAPIView,
    PublicAPIView,
    build_empty_response,
    build_enum_parameter,
    describe_operation,
)
from matinee.api.films.people import PersonSerializer
from matinee.http.lookups import get_collection_or_404, get_optional_rater
from recommender.engine.ranking.rows import Row, RowKind
from recommender.serving.home import SEEDED_ROW_KINDS, build_home_page, get_row_page
from recommender.serving.impressions import VISIBLE_CARD_COUNT
from recommender.serving.onboarding import (
    MAX_ONBOARDING_FILMS,
    get_onboarding_groups,
    save_onboarding_selection,
)
from recommender.serving.preferences import get_preferences

MAX_REPORTED_FILMS = 200


class HomeRowSerializer(serializers.Serializer):
    kind = serializers.ChoiceField(ROW_KIND_VALUES)
    title = serializers.CharField()
    note = serializers.CharField()
    seed = MovieSerializer(allow_null=True)
    person = PersonSerializer(allow_null=True, help_text="Set in a `director` row.")
    movies = MovieSerializer(many=True)
    all = serializers.URLField(help_text="The first page of the complete row.")


class HomePageSerializer(serializers.Serializer):
    rows = HomeRowSerializer(many=True)
    model_version = serializers.IntegerField(allow_null=True)
    is_personal = serializers.BooleanField(help_text="If false, offer onboarding.")


class HomeQuerySerializer(serializers.Serializer):
    prefetch = serializers.BooleanField(
        default=False, help_text="If true, no impressions are recorded."
    )


class RowQuerySerializer(PaginationQuerySerializer):
    genre = serializers.CharField(required=False, help_text="The genre of a `genre` row.")


class RowPageSerializer(MoviePageSerializer):
    title = serializers.CharField()
    note = serializers.CharField()


class CuratedRowSerializer(serializers.ModelSerializer):
    class Meta:
        model = Collection
        fields = ["id", "title", "note"]


class StarterGroupSerializer(serializers.Serializer):
    name = serializers.CharField()
    period = serializers.CharField()
    movies = MovieSerializer(many=True)
    is_chosen = serializers.BooleanField()


@extend_schema_serializer(component_name="Starters")
class OnboardingSelectionSerializer(StrictSerializer):
    movies = serializers.ListField(child=IdField(), max_length=MAX_ONBOARDING_FILMS)


class ImpressionsSerializer(StrictSerializer):
    row = serializers.ChoiceField(ROW_KIND_VALUES)
    movies = serializers.ListField(child=IdField(), max_length=MAX_REPORTED_FILMS)


class ClicksSerializer(ImpressionsSerializer):
    row = serializers.ChoiceField(ROW_KIND_VALUES, required=False)


class PublicHomeView(PublicAPIView):
    @describe_operation("get_public_home", HomePageSerializer, None, HomeQuerySerializer)
    def get(self, request: Request) -> Response:
        """Return the rows of the home page. Authentication is optional."""
        return _build_home_response(request)


class HomeView(MemberAPIView):
    @describe_operation("get_home", HomePageSerializer, None, HomeQuerySerializer)
    def get(self, request: Request) -> Response:
        """Return the rows of the member's home page. No film appears in two rows."""
        return _build_home_response(request)


class RowView(PublicAPIView):
    @describe_operation(
        "get_row",
        RowPageSerializer,
        None,
        RowQuerySerializer,
        build_enum_parameter("kind", [kind for kind in RowKind if kind not in SEEDED_ROW_KINDS]),
    )
    def get(self, request: Request, kind: str) -> Response:
        return _build_row_response(request, kind, None)


class SeededRowView(PublicAPIView):
    @describe_operation(
        "get_seeded_row",
        RowPageSerializer,
        None,
        PaginationQuerySerializer,
        build_enum_parameter("kind", SEEDED_ROW_KINDS),
    )
    def get(self, request: Request, kind: str, seed_id: int) -> Response:
        """`seed_id` is the id of the row's film, director or collection."""
        if kind not in SEEDED_ROW_KINDS:
            raise Http404
        return _build_row_response(request, kind, seed_id)


class CollectionListView(PublicAPIView):
    @describe_operation("list_collections", build_page_serializer(CuratedRowSerializer))
    def get(self, request: Request) -> Response:
        return build_list_response(CuratedRowSerializer, Collection.objects.filter(is_pinned=True))


class CollectionMoviesView(PublicAPIView):
    @describe_operation(
        "list_collection_movies", MoviePageSerializer, None, PaginationQuerySerializer
    )
    def get(self, request: Request, collection_id: int) -> Response:
        films = get_collection_films(get_collection_or_404(request, collection_id))
        return build_film_list_response(request, self.recommendation_context, films)


class OnboardingView(MemberAPIView):
    @describe_operation("list_starter_groups", build_page_serializer(StarterGroupSerializer))
    def get(self, request: Request) -> Response:
        """List groups of popular films to select from. Empty until a model has been trained."""
        selected_ids = get_preferences(self.rater).starting_films
        groups = [
            {**vars(group), "period": group.period, "is_chosen": group.is_selected(selected_ids)}
            for group in get_onboarding_groups(self.rater)
        ]
        return build_list_response(StarterGroupSerializer, groups)

    @describe_operation(
        "choose_starters", None, OnboardingSelectionSerializer, example={"movies": [1, 2, 3, 4]}
    )
    def put(self, request: Request) -> Response:
        """Replace the selection with `movies`, the films of the selected groups. None is rated."""
        body = validate_body(OnboardingSelectionSerializer, request)
        save_onboarding_selection(self.rater, body["movies"])
        return build_empty_response()


class ImpressionsView(MemberAPIView):
    @describe_operation(
        "report_impressions",
        None,
        ImpressionsSerializer,
        example={"row": "picks", "movies": [1, 2]},
    )
    def post(self, request: Request) -> Response:
        """Report films that became visible. Each counts at most once a day."""
        body = validate_body(ImpressionsSerializer, request)
        film_ids = [film.pk for film in _get_published_films(body["movies"])]
        # Only the first cards of a row count as visible, and every reported film was.
        rows = [
            Row(RowKind(body["row"]), list(batch), [])
            for batch in batched(film_ids, VISIBLE_CARD_COUNT, strict=False)
        ]
        self.recommendation_context.record_impressions(rows)
        return build_empty_response()


class ClicksView(MemberAPIView):
    @describe_operation(
        "report_clicks", None, ClicksSerializer, example={"row": "picks", "movies": [1]}
    )
    def post(self, request: Request) -> Response:
        """Report films opened from the client's cache. Set `row` if they were opened from one."""
        body = validate_body(ClicksSerializer, request)
        context = self.recommendation_context
        for film in _get_published_films(body["movies"]):
            context.record_film_view(film, body.get("row"))
        return build_empty_response()


def _build_home_response(request: Request) -> Response:
    is_prefetch = validate_query(HomeQuerySerializer, request)["prefetch"]
    page = build_home_page(get_optional_rater(request), record_impressions=not is_prefetch)
    rows = [
        {**vars(row), "all": build_public_url(request, row.build_see_all_url("api_"))}
        for row in page.rows
    ]
    return Response(HomePageSerializer({**vars(page), "rows": rows}).data)


def _build_row_response(request: Request, kind: str, seed_id: int | None) -> Response:
    genre = validate_query(RowQuerySerializer, request).get("genre", "")
    get_page = partial(get_row_page, get_optional_rater(request), kind, seed_id, genre=genre)
    row, page = fetch_requested_page(request, get_page)
    return build_card_page_response(request, page, title=row.title, note=row.note)


def _get_published_films(film_ids: list[int]) -> list[Film]:
    return list(Film.objects.filter_published().filter(pk__in=film_ids).only("id"))
