"""Endpoints for editors. Unlike all other endpoints, these also reach hidden films."""

from typing import Any

from django import forms
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema_serializer
from rest_framework import serializers, status
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from catalog.admin.films import MAX_MERGED_FILMS
from catalog.films.matching.duplicates import find_duplicate_pairs
from catalog.films.poster_images import PosterField
from catalog.films.records import RECORD_FIELDS
from catalog.films.search import MAX_QUERY_LENGTH, search_films
from catalog.models import Film
from catalog.models.films import MAX_TITLE_LENGTH
from catalog.sources.manual_edits import (
    create_film_as_editor,
    read_editable_records,
    set_poster_as_editor,
    update_film_as_editor,
)
from jobs.models import Job
from matinee import task_names
from matinee.api.common.errors import ConflictError
from matinee.api.common.pagination import (
    PaginationQuerySerializer,
    build_list_response,
    build_page_serializer,
    build_paginated_response,
)
from matinee.api.common.validation import (
    IdField,
    StrictSerializer,
    validate_body,
    validate_form,
    validate_query,
)
from matinee.api.common.views import EditorAPIView, describe_operation
from matinee.http.lookups import get_current_member
from matinee.services.film_merge import enqueue_film_merges

MAX_NAMES_PER_FIELD = 500
MAX_DUPLICATE_PAIRS = 100

PosterForm = forms.modelform_factory(Film, fields=["poster"], field_classes={"poster": PosterField})


def _build_name_list_field(max_name_length: int) -> serializers.ListField:
    name_field = serializers.CharField(max_length=max_name_length)
    return serializers.ListField(child=name_field, required=False, max_length=MAX_NAMES_PER_FIELD)


@extend_schema_serializer(component_name="Record")
class FilmRecordSerializer(StrictSerializer, serializers.ModelSerializer):
    """Genres, tags and people are given by name. Those that do not exist are created."""

    imdb_id = serializers.RegexField(r"^tt[0-9]{7,10}$", required=False, allow_blank=True)
    other_titles = _build_name_list_field(MAX_TITLE_LENGTH)
    countries = _build_name_list_field(100)
    genres = _build_name_list_field(100)
    tags = _build_name_list_field(100)
    directors = _build_name_list_field(200)
    writers = _build_name_list_field(200)
    cast = _build_name_list_field(200)
    poster_url = serializers.SerializerMethodField()

    class Meta:
        model = Film
        fields = ["id", "status", *RECORD_FIELDS, "poster_url"]
        validators: list[Any] = []  # `validate_imdb_id` checks the only unique constraint

    def get_poster_url(self, record: dict[str, Any]) -> str | None:
        return record["poster_url"] or None

    def validate_imdb_id(self, imdb_id: str) -> str:
        other_films = Film.objects.exclude(pk=self.instance.pk if self.instance else 0)
        if imdb_id and other_films.filter(imdb_id=imdb_id).exists():
            raise serializers.ValidationError("Another film has this IMDb id.", "unique")
        return imdb_id


class FilmRecordQuerySerializer(PaginationQuerySerializer):
    q = serializers.CharField(required=False, max_length=MAX_QUERY_LENGTH)
    status = serializers.ChoiceField(Film.Status.choices, required=False)


class PosterUploadSerializer(serializers.Serializer):
    poster = serializers.FileField(help_text="A JPEG, PNG or WebP image.")


@extend_schema_serializer(component_name="Pair")
class DuplicatePairSerializer(serializers.Serializer):
    movies = FilmRecordSerializer(many=True)


class DuplicatesSerializer(StrictSerializer):
    duplicates = serializers.ListField(
        child=IdField(), min_length=1, max_length=MAX_MERGED_FILMS - 1
    )


@extend_schema_serializer(component_name="Merge")
class MergeJobSerializer(serializers.ModelSerializer):
    class Meta:
        model = Job
        fields = ["id", "state", "note"]


class FilmRecordListView(EditorAPIView):
    @describe_operation(
        "list_records", build_page_serializer(FilmRecordSerializer), None, FilmRecordQuerySerializer
    )
    def get(self, request: Request) -> Response:
        query = validate_query(FilmRecordQuerySerializer, request)
        films = Film.objects.order_by("id")
        if "status" in query:
            films = films.filter(status=query["status"])
        if "q" in query:
            films = search_films(films, query["q"]).films
        return build_paginated_response(request, FilmRecordSerializer, films, _read_records)

    @describe_operation(
        "add_movie",
        {201: FilmRecordSerializer},
        FilmRecordSerializer,
        example={"title": "Aftersun", "year": 2022},
    )
    def post(self, request: Request) -> Response:
        record = validate_body(FilmRecordSerializer, request)
        film_id = create_film_as_editor(get_current_member(request), record)
        return _build_record_response(film_id, status.HTTP_201_CREATED)


class FilmRecordDetailView(EditorAPIView):
    @describe_operation("get_record", FilmRecordSerializer)
    def get(self, request: Request, id: int) -> Response:
        film = get_object_or_404(Film, pk=id)
        return _build_record_response(film.pk)

    @describe_operation(
        "change_movie", FilmRecordSerializer, FilmRecordSerializer, example={"runtime": 102}
    )
    def patch(self, request: Request, id: int) -> Response:
        """Update the given fields. Set `status` to hide the film or to publish it again."""
        film = get_object_or_404(Film, pk=id)
        changes = validate_body(FilmRecordSerializer, request, instance=film, partial=True)
        update_film_as_editor(get_current_member(request), film, changes)
        return _build_record_response(film.pk)


class PosterView(EditorAPIView):
    parser_classes = [MultiPartParser]

    @describe_operation("set_poster", FilmRecordSerializer, PosterUploadSerializer)
    def put(self, request: Request, id: int) -> Response:
        film = get_object_or_404(Film, pk=id)
        files = validate_body(PosterUploadSerializer, request)
        image = validate_form(PosterForm(files=files))["poster"]
        set_poster_as_editor(get_current_member(request), film, image)
        return _build_record_response(film.pk)

    @describe_operation("remove_poster", {200: FilmRecordSerializer})
    def delete(self, request: Request, id: int) -> Response:
        film = get_object_or_404(Film, pk=id)
        set_poster_as_editor(get_current_member(request), film, None)
        return _build_record_response(film.pk)


class DuplicateListView(EditorAPIView):
    @describe_operation("list_duplicates", build_page_serializer(DuplicatePairSerializer))
    def get(self, request: Request) -> Response:
        pairs = find_duplicate_pairs(MAX_DUPLICATE_PAIRS)
        records = _read_records([film for pair in pairs for film in pair])
        records_by_id = {record["id"]: record for record in records}
        items = [{"movies": [records_by_id[film.pk] for film in pair]} for pair in pairs]
        return build_list_response(DuplicatePairSerializer, items)


class FilmMergeView(EditorAPIView):
    @describe_operation(
        "merge_movies",
        {202: build_page_serializer(MergeJobSerializer)},
        DuplicatesSerializer,
        example={"duplicates": [2]},
    )
    def post(self, request: Request, id: int) -> Response:
        """Queue one job per duplicate to merge it into this film. A merge cannot be undone."""
        target_film = get_object_or_404(Film, pk=id)
        duplicate_ids = set(validate_body(DuplicatesSerializer, request)["duplicates"])
        duplicates = Film.objects.filter(pk__in=duplicate_ids).exclude(pk=target_film.pk)
        if len(duplicates) < len(duplicate_ids):
            raise ConflictError("Each duplicate must be another film of the catalogue.", "refused")
        jobs = enqueue_film_merges(get_current_member(request), duplicates, target_film)
        response = build_list_response(MergeJobSerializer, jobs)
        response.status_code = status.HTTP_202_ACCEPTED
        return response


class MergeJobView(EditorAPIView):
    @describe_operation("get_merge", MergeJobSerializer)
    def get(self, request: Request, merge_id: int) -> Response:
        job = get_object_or_404(Job, pk=merge_id, task=task_names.MERGE_FILMS)
        return Response(MergeJobSerializer(job).data)


def _read_records(films: list[Film]) -> list[dict[str, Any]]:
    """Return the records of `films` in the same order, omitting any that were just deleted."""
    records = read_editable_records(Film.objects.filter(pk__in=[film.pk for film in films]))
    return [records[film.pk] for film in films if film.pk in records]


def _build_record_response(film_id: int, status_code: int = status.HTTP_200_OK) -> Response:
    record = read_editable_records(Film.objects.filter(pk=film_id))[film_id]
    return Response(FilmRecordSerializer(record).data, status_code)
