"""Ratings, shelves, the diary and reviews: a member's own, and those that others share."""

from collections.abc import Container
from datetime import date
from functools import partial
from typing import Any

from django.db.models import QuerySet
from django.http import Http404
from drf_spectacular.utils import OpenApiParameter, extend_schema_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from catalog.films import cards
from catalog.films.browsing.sort_orders import SHELF_SORT_OPTIONS
from catalog.library import actions, queries, visibility
from catalog.library.sync.feed import get_film_states
from catalog.library.validators import validate_tags
from catalog.models import Review
from catalog.models.library import (
    MAX_REVIEW_LENGTH,
    MAX_TAG_LENGTH,
    MAX_TAGS_PER_VIEWING,
    SIMPLE_SHELVES,
)
from matinee.api.common.errors import ConflictError
from matinee.api.common.film_listing import FilteredFilmsView, MoviePageSerializer, MovieSerializer
from matinee.api.common.pagination import (
    PaginationQuerySerializer,
    SerializerClass,
    build_page_serializer,
    build_paginated_response,
)
from matinee.api.common.validation import StarsField, StrictSerializer, validate_body
from matinee.api.common.views import (
    MemberAPIView,
    build_empty_response,
    build_enum_parameter,
    describe_operation,
)
from matinee.http.lookups import get_library_owner_or_404, get_published_film_or_404

UNDO_HEADER = OpenApiParameter(
    "Undo",
    location=OpenApiParameter.HEADER,
    response=[200, 204],
    description="Pass it to `undo` to revert this request. Absent if nothing changed.",
)
SORT_PARAMETER = OpenApiParameter(
    "sort",
    enum=sorted({key for options in SHELF_SORT_OPTIONS.values() for key in options.keys}),
    description="`stars` is for the ratings, and `predicted` for the watchlist.",
)
SIMPLE_SHELF_PARAMETER = build_enum_parameter("shelf", SIMPLE_SHELVES)
DAY_PARAMETER = OpenApiParameter("day", date, "path")


class StarsSerializer(StrictSerializer):
    rating = StarsField()


class RatedMovieSerializer(serializers.Serializer):
    movie = MovieSerializer(source="card")
    rating = serializers.FloatField(source="stars")
    rated_at = serializers.DateTimeField(allow_null=True)


class DiaryEntrySerializer(serializers.Serializer):
    movie = MovieSerializer(source="card")
    day = serializers.DateField(source="watched_on")
    is_rewatch = serializers.BooleanField()
    tags = serializers.ListField(
        child=serializers.CharField(),
        source="visible_tags",
        help_text="Empty in another member's diary.",
    )


class ViewingSerializer(StrictSerializer):
    seen_before = serializers.BooleanField(default=False)
    tags = serializers.ListField(
        child=serializers.CharField(max_length=MAX_TAG_LENGTH),
        required=False,
        max_length=MAX_TAGS_PER_VIEWING,
        validators=[validate_tags],
        help_text="They replace the viewing's tags. If absent, those stay.",
    )


class ReviewTextSerializer(StrictSerializer):
    text = serializers.CharField(max_length=MAX_REVIEW_LENGTH)
    audience = serializers.ChoiceField(Review.Audience.choices, default="nobody")
    has_spoilers = serializers.BooleanField(default=False)


@extend_schema_serializer(component_name="ReadReview")
class ReviewDetailSerializer(ReviewTextSerializer):
    movie = MovieSerializer(source="card")
    username = serializers.CharField(source="name")
    rating = serializers.FloatField(source="stars", allow_null=True, help_text="If it is shared.")
    is_friend = serializers.BooleanField()
    updated_at = serializers.DateTimeField()


@extend_schema_serializer(component_name="Holding")
class FilmStateSerializer(serializers.Serializer):
    """Everything that the library has for one film, which may be nothing."""

    movie_id = serializers.IntegerField()
    movie = MovieSerializer(allow_null=True, help_text="Null if it is hidden, merged or deleted.")
    rating = serializers.FloatField(allow_null=True)
    rated_at = serializers.DateTimeField(allow_null=True)
    shelves = serializers.ListField(child=serializers.ChoiceField(SIMPLE_SHELVES))
    viewings = serializers.ListField(
        child=serializers.DateField(allow_null=True), help_text="Null is an undated viewing."
    )
    viewing_tags = serializers.DictField(
        child=serializers.ListField(child=serializers.CharField()),
        help_text="The tags of each viewing that has any, by its date.",
    )
    review = ReviewTextSerializer(allow_null=True)


@extend_schema_serializer(component_name="Undoing")
class UndoSerializer(StrictSerializer):
    undo = serializers.RegexField(r"^[0-9]{1,9}-[0-9]{1,9}$", help_text="From the `Undo` header.")


class BaseEntryListView(MemberAPIView):
    def build_entry_page(self, serializer: SerializerClass, entries: QuerySet[Any]) -> Response:
        attach_cards = partial(cards.attach_cards, rater=self.rater)
        return build_paginated_response(self.request, serializer, entries, attach_cards)


class FilmStateView(MemberAPIView):
    @describe_operation("get_holding", FilmStateSerializer)
    def get(self, request: Request, id: int) -> Response:
        film = get_published_film_or_404(id)
        [state] = get_film_states(self.rater, [film.pk])
        return Response(FilmStateSerializer(state).data)


class RatingListView(BaseEntryListView):
    @describe_operation(
        "list_ratings", build_page_serializer(RatedMovieSerializer), None, PaginationQuerySerializer
    )
    def get(self, request: Request, username: str = "") -> Response:
        """List ratings, latest first."""
        owner = get_library_owner_or_404(request, username, "ratings")
        ratings = queries.get_shelf_entries(owner, "ratings").order_by("-updated_at", "id")
        return self.build_entry_page(RatedMovieSerializer, ratings)


class RatingView(MemberAPIView):
    @describe_operation(
        "rate", StarsSerializer, StarsSerializer, UNDO_HEADER, example={"rating": 4.5}
    )
    def put(self, request: Request, id: int) -> Response:
        """Set the rating. A first rating removes the film from the watchlist."""
        film = get_published_film_or_404(id)
        body = validate_body(StarsSerializer, request)
        changes = actions.rate_film(self.rater, film, body["rating"])
        return Response(body, headers=_build_undo_headers(changes))

    @describe_operation("remove_rating", None, None, UNDO_HEADER)
    def delete(self, request: Request, id: int) -> Response:
        changes = actions.remove_from_shelf(self.rater, get_published_film_or_404(id), "ratings")
        return build_empty_response(**_build_undo_headers(changes))


class ShelfView(MemberAPIView, FilteredFilmsView):
    @describe_operation(
        "list_shelf",
        MoviePageSerializer,
        None,
        PaginationQuerySerializer,
        SORT_PARAMETER,
        build_enum_parameter("shelf", SHELF_SORT_OPTIONS),
        filters=True,
    )
    def get(self, request: Request, shelf: str, username: str = "") -> Response:
        _require_shelf(shelf, SHELF_SORT_OPTIONS)
        owner = get_library_owner_or_404(request, username, shelf)
        films = queries.get_shelf_films(owner, shelf)
        return self.build_filtered_response(films, SHELF_SORT_OPTIONS[shelf])


class ShelfEntryView(MemberAPIView):
    @describe_operation("shelve", None, None, SIMPLE_SHELF_PARAMETER, UNDO_HEADER)
    def put(self, request: Request, shelf: str, id: int) -> Response:
        _require_shelf(shelf, SIMPLE_SHELVES)
        changes = actions.add_to_shelf(self.rater, get_published_film_or_404(id), shelf)
        return build_empty_response(**_build_undo_headers(changes))

    @describe_operation("unshelve", None, None, SIMPLE_SHELF_PARAMETER, UNDO_HEADER)
    def delete(self, request: Request, shelf: str, id: int) -> Response:
        """A film that is rated or in the diary cannot be removed from `seen`."""
        _require_shelf(shelf, SIMPLE_SHELVES)
        changes = actions.remove_from_shelf(self.rater, get_published_film_or_404(id), shelf)
        return build_empty_response(**_build_undo_headers(changes))


class DiaryView(BaseEntryListView):
    @describe_operation(
        "list_diary", build_page_serializer(DiaryEntrySerializer), None, PaginationQuerySerializer
    )
    def get(self, request: Request, username: str = "") -> Response:
        owner = get_library_owner_or_404(request, username, "diary")
        diary = visibility.annotate_visible_tags(queries.get_diary(owner), self.rater)
        return self.build_entry_page(DiaryEntrySerializer, diary)


class ViewingView(MemberAPIView):
    @describe_operation(
        "log_viewing",
        None,
        ViewingSerializer,
        DAY_PARAMETER,
        UNDO_HEADER,
        example={"seen_before": True},
    )
    def put(self, request: Request, id: int, day: str) -> Response:
        film = get_published_film_or_404(id)
        body = validate_body(ViewingSerializer, request)
        changes = actions.log_viewing(self.rater, film, _parse_date_or_404(day), **body)
        return build_empty_response(**_build_undo_headers(changes))

    @describe_operation("forget_viewing", None, None, DAY_PARAMETER, UNDO_HEADER)
    def delete(self, request: Request, id: int, day: str) -> Response:
        """Remove the date from the diary. The film stays seen."""
        film = get_published_film_or_404(id)
        changes = actions.remove_viewing(self.rater, film, _parse_date_or_404(day))
        return build_empty_response(**_build_undo_headers(changes))


class OwnReviewListView(BaseEntryListView):
    @describe_operation(
        "list_my_reviews",
        build_page_serializer(ReviewDetailSerializer),
        None,
        PaginationQuerySerializer,
    )
    def get(self, request: Request) -> Response:
        reviews = visibility.get_visible_reviews(self.rater).filter(rater=self.rater)
        return self.build_entry_page(ReviewDetailSerializer, reviews)


class FilmReviewListView(BaseEntryListView):
    @describe_operation(
        "list_movie_reviews",
        build_page_serializer(ReviewDetailSerializer),
        None,
        PaginationQuerySerializer,
    )
    def get(self, request: Request, id: int) -> Response:
        """List the reviews that the member may read, friends' first."""
        film = get_published_film_or_404(id)
        reviews = visibility.get_visible_reviews(self.rater).filter(film=film)
        return self.build_entry_page(ReviewDetailSerializer, reviews)


class ReviewView(MemberAPIView):
    @describe_operation(
        "write_review",
        ReviewTextSerializer,
        ReviewTextSerializer,
        UNDO_HEADER,
        example={"text": "That ending!"},
    )
    def put(self, request: Request, id: int) -> Response:
        film = get_published_film_or_404(id)
        body = validate_body(ReviewTextSerializer, request)
        changes = actions.save_review(self.rater, film, **body)
        return Response(body, headers=_build_undo_headers(changes))

    @describe_operation("delete_review", None, None, UNDO_HEADER)
    def delete(self, request: Request, id: int) -> Response:
        changes = actions.remove_from_shelf(self.rater, get_published_film_or_404(id), "reviews")
        return build_empty_response(**_build_undo_headers(changes))


class UndoView(MemberAPIView):
    @describe_operation("undo", None, UndoSerializer, example={"undo": "12-14"})
    def post(self, request: Request) -> Response:
        """Revert an earlier request. Refused if a later one has changed the same data."""
        start, stop = map(int, validate_body(UndoSerializer, request)["undo"].split("-"))
        if not actions.undo_action(self.rater, range(start, stop)):
            raise ConflictError("That has changed since, so it is left as it is.", "refused")
        return build_empty_response()


def _build_undo_headers(change_numbers: range) -> dict[str, str]:
    return {"Undo": f"{change_numbers.start}-{change_numbers.stop}"} if change_numbers else {}


def _require_shelf(shelf: str, valid_shelves: Container[str]) -> None:
    if shelf not in valid_shelves:
        raise Http404


def _parse_date_or_404(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError as error:
        raise Http404 from error
