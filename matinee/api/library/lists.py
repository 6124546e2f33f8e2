"""A member's own lists, and those that others share."""

from functools import partial
from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema_serializer
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from catalog.library import lists
from catalog.library.queries import annotate_list_covers, attach_cover_cards, get_list_films
from catalog.library.visibility import get_shared_lists, get_visible_lists
from catalog.models import FilmList
from matinee.api.common.errors import ConflictError
from matinee.api.common.film_listing import (
    MoviePageSerializer,
    MovieSerializer,
    build_film_list_response,
)
from matinee.api.common.pagination import (
    PaginationQuerySerializer,
    build_page_serializer,
    build_paginated_response,
)
from matinee.api.common.validation import IdField, StrictSerializer, validate_body, validate_query
from matinee.api.common.views import MemberAPIView, build_empty_response, describe_operation
from matinee.http.lookups import get_published_film_or_404, get_rater_or_404


class ListDetailsSerializer(StrictSerializer, serializers.ModelSerializer):
    class Meta:
        model = FilmList
        fields = ["name", "description", "is_shared"]


class MovieListSerializer(ListDetailsSerializer):
    owner = serializers.CharField(source="owner.member.username")
    size = serializers.IntegerField(source="film_count")
    cover = MovieSerializer(many=True, source="cover_cards")

    class Meta(ListDetailsSerializer.Meta):
        fields = [
            "id",
            "key",
            *ListDetailsSerializer.Meta.fields,
            "owner",
            "size",
            "cover",
            "updated_at",
        ]


class OwnListsQuerySerializer(PaginationQuerySerializer):
    movie = IdField(required=False, help_text="Only the lists that contain this film.")


@extend_schema_serializer(component_name="Placing")
class EntryPositionSerializer(StrictSerializer):
    before = IdField(
        required=False, help_text="A film in the list. Without it, a new film is appended."
    )


class BaseListView(MemberAPIView):
    def get_own_list_or_404(self, list_id: int) -> FilmList:
        return get_object_or_404(self.rater.lists, pk=list_id)

    def build_page_response(self, film_lists: QuerySet[FilmList]) -> Response:
        return build_paginated_response(
            self.request,
            MovieListSerializer,
            _annotate_lists(film_lists),
            partial(attach_cover_cards, viewer=self.rater),
        )

    def build_detail_response(
        self, list_id: int, status_code: int = status.HTTP_200_OK
    ) -> Response:
        film_list = get_object_or_404(_annotate_lists(get_visible_lists(self.rater)), pk=list_id)
        attach_cover_cards([film_list], self.rater)
        return Response(MovieListSerializer(film_list).data, status_code)


class OwnListsView(BaseListView):
    @describe_operation(
        "list_my_lists", build_page_serializer(MovieListSerializer), None, OwnListsQuerySerializer
    )
    def get(self, request: Request) -> Response:
        film_lists = self.rater.lists.all()
        if film_id := validate_query(OwnListsQuerySerializer, request).get("movie"):
            # A subquery, because a join on the entries would also restrict `film_count`.
            film_lists = film_lists.filter(pk__in=film_lists.filter(entries__film=film_id))
        return self.build_page_response(film_lists)

    @describe_operation(
        "create_list",
        {201: MovieListSerializer},
        ListDetailsSerializer,
        example={"name": "Rainy Sundays"},
    )
    def post(self, request: Request) -> Response:
        film_list = lists.create_list(self.rater, **validate_body(ListDetailsSerializer, request))
        return self.build_detail_response(film_list.pk, status.HTTP_201_CREATED)


class SharedListsView(BaseListView):
    @describe_operation(
        "list_member_lists",
        build_page_serializer(MovieListSerializer),
        None,
        PaginationQuerySerializer,
    )
    def get(self, request: Request, username: str) -> Response:
        return self.build_page_response(get_shared_lists(get_rater_or_404(username), self.rater))


class FilmListView(BaseListView):
    @describe_operation("get_list", MovieListSerializer)
    def get(self, request: Request, list_id: int) -> Response:
        return self.build_detail_response(list_id)

    @describe_operation(
        "change_list", MovieListSerializer, ListDetailsSerializer, example={"is_shared": True}
    )
    def patch(self, request: Request, list_id: int) -> Response:
        film_list = self.get_own_list_or_404(list_id)
        lists.update_list(film_list, **validate_body(ListDetailsSerializer, request, partial=True))
        return self.build_detail_response(list_id)

    @describe_operation("delete_list")
    def delete(self, request: Request, list_id: int) -> Response:
        lists.delete_list(self.get_own_list_or_404(list_id))
        return build_empty_response()


class ListFilmsView(BaseListView):
    @describe_operation("list_list_movies", MoviePageSerializer, None, PaginationQuerySerializer)
    def get(self, request: Request, list_id: int) -> Response:
        film_list = get_object_or_404(get_visible_lists(self.rater), pk=list_id)
        films = get_list_films(film_list)
        return build_film_list_response(request, self.recommendation_context, films)


class ListEntryView(BaseListView):
    @describe_operation("put_in_list", None, EntryPositionSerializer)
    def put(self, request: Request, list_id: int, id: int) -> Response:
        """Add the film to the list, or move it."""
        film_list = self.get_own_list_or_404(list_id)
        film = get_published_film_or_404(id)
        next_film_id = validate_body(EntryPositionSerializer, request).get("before")
        if not next_film_id:
            lists.add_to_list(film_list, [film.pk])
        elif not lists.insert_before_film(film_list, film, next_film_id):
            raise ConflictError("The film to put it before is not in the list.", "refused")
        return build_empty_response()

    @describe_operation("take_from_list")
    def delete(self, request: Request, list_id: int, id: int) -> Response:
        lists.remove_from_list(self.get_own_list_or_404(list_id), get_published_film_or_404(id))
        return build_empty_response()


def _annotate_lists(film_lists: QuerySet[FilmList]) -> QuerySet[Any]:
    return annotate_list_covers(film_lists).select_related("owner__member")
