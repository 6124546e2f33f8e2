"""Endpoints for directors, writers and actors."""

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from catalog.films.people import get_person_films_or_404, get_person_profile
from catalog.films.search import MAX_QUERY_LENGTH, search_people
from catalog.models import Credit, Person
from matinee.api.common.film_listing import FilteredFilmsView, MoviePageSerializer
from matinee.api.common.pagination import (
    PaginationQuerySerializer,
    build_list_response,
    build_page_serializer,
)
from matinee.api.common.validation import validate_query
from matinee.api.common.views import PublicAPIView, describe_operation
from matinee.http.lookups import get_optional_rater

MAX_SEARCH_RESULTS = 20


@extend_schema_serializer(component_name="NamedPerson")
class PersonSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    name = serializers.CharField()


@extend_schema_serializer(component_name="Ratings")
class RatingSummarySerializer(serializers.Serializer):
    films = serializers.IntegerField(source="film_count")
    mean = serializers.FloatField(source="mean_rating", allow_null=True)


class CareerSerializer(serializers.Serializer):
    films = serializers.IntegerField(source="film_count")
    mean = serializers.FloatField(source="mean_rating", allow_null=True)
    mean_score = serializers.FloatField(allow_null=True, help_text="Elsewhere, out of 10.")
    score_source = serializers.CharField(
        allow_null=True, help_text="The source of the films' scores, if they share one."
    )
    first = serializers.IntegerField(
        source="first_year", allow_null=True, help_text="The year of the earliest film."
    )
    last = serializers.IntegerField(
        source="last_year", allow_null=True, help_text="The year of the latest film."
    )


@extend_schema_serializer(component_name="WholePerson")
class PersonProfileSerializer(serializers.Serializer):
    id = serializers.IntegerField(source="person.id")
    name = serializers.CharField(source="person.name")
    roles = serializers.ListField(child=serializers.ChoiceField(Credit.Role.choices))
    career = CareerSerializer()
    own = RatingSummarySerializer(
        source="viewer_ratings",
        allow_null=True,
        help_text="The member's ratings of this person's films.",
    )


class PersonSearchQuerySerializer(serializers.Serializer):
    q = serializers.CharField(max_length=MAX_QUERY_LENGTH)


class PersonSearchView(PublicAPIView):
    @describe_operation(
        "search_people", build_page_serializer(PersonSerializer), None, PersonSearchQuerySerializer
    )
    def get(self, request: Request) -> Response:
        """Search credited people by name, most popular first."""
        text = validate_query(PersonSearchQuerySerializer, request)["q"]
        people = search_people(text, MAX_SEARCH_RESULTS, allow_fuzzy=True)
        return build_list_response(PersonSerializer, people)


class PersonDetailView(PublicAPIView):
    @describe_operation("get_person", PersonProfileSerializer)
    def get(self, request: Request, person_id: int) -> Response:
        person = get_object_or_404(Person, pk=person_id)
        films = get_person_films_or_404(person)
        profile = get_person_profile(person, films, get_optional_rater(request))
        return Response(PersonProfileSerializer(profile).data)


class PersonMoviesView(FilteredFilmsView):
    @describe_operation(
        "list_person_movies", MoviePageSerializer, None, PaginationQuerySerializer, filters=True
    )
    def get(self, request: Request, person_id: int) -> Response:
        person = get_object_or_404(Person, pk=person_id)
        return self.build_filtered_response(get_person_films_or_404(person))
