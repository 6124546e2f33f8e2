"""Endpoints with which a member adds a film that the catalogue lacks."""

from typing import cast

from rest_framework import exceptions, serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Member
from catalog.films.search import MAX_QUERY_LENGTH
from catalog.sources.additions import candidates, film_addition
from catalog.sources.additions.film_addition import AdditionOutcome
from catalog.sources.additions.forms import FilmAdditionForm
from catalog.sources.additions.rate_limits import RateLimitError
from matinee.api.common.validation import (
    StarsField,
    StrictSerializer,
    validate_body,
    validate_form,
    validate_query,
)
from matinee.api.common.views import MemberAPIView, describe_operation

_STATUS_CODES: dict[AdditionOutcome, int] = {
    AdditionOutcome.EXISTS: status.HTTP_200_OK,
    AdditionOutcome.ADDED: status.HTTP_201_CREATED,
    AdditionOutcome.WAITING: status.HTTP_202_ACCEPTED,
}


class CandidateQuerySerializer(serializers.Serializer):
    q = serializers.CharField(
        max_length=MAX_QUERY_LENGTH,
        default="",
        allow_blank=True,
        help_text="A title with an optional year, or an IMDb id or URL.",
    )


class MovieCandidateSerializer(serializers.Serializer):
    candidate = serializers.CharField(
        source="candidate.token", help_text="Send it to add the film."
    )
    title = serializers.CharField(source="candidate.title")
    year = serializers.IntegerField(source="candidate.year", allow_null=True)
    imdb_id = serializers.CharField(source="candidate.imdb_id")
    runtime = serializers.IntegerField(source="candidate.runtime", allow_null=True)
    directors = serializers.ListField(source="candidate.directors", child=serializers.CharField())
    movie_id = serializers.IntegerField(
        source="film.pk", allow_null=True, help_text="Set if the catalogue has the film."
    )


class CandidateSearchSerializer(serializers.Serializer):
    results = MovieCandidateSerializer(many=True)
    sources = serializers.ListField(source="source_names", child=serializers.CharField())
    warning = serializers.CharField(help_text="Why a source was not searched, or empty.")


class MovieAdditionSerializer(StrictSerializer):
    candidate = serializers.CharField(required=False, help_text="Replaces the next three fields.")
    title = serializers.CharField(required=False)
    year = serializers.IntegerField(required=False)
    imdb_id = serializers.CharField(required=False, help_text="An id or a URL.")
    rating = StarsField(source="stars", required=False)
    watched_on = serializers.DateField(required=False)


class AdditionResultSerializer(serializers.Serializer):
    outcome = serializers.CharField(help_text="`added`, `exists` or `waiting`.")
    movie_id = serializers.IntegerField(source="film.pk", allow_null=True)


class CandidateListView(MemberAPIView):
    @describe_operation(
        "list_movie_candidates", CandidateSearchSerializer, None, CandidateQuerySerializer
    )
    def get(self, request: Request) -> Response:
        """Search the sources that the site has enabled for a film that the catalogue lacks."""
        query = validate_query(CandidateQuerySerializer, request)["q"]
        search = candidates.search_candidates(self.rater, query)
        return Response(CandidateSearchSerializer(search).data)


class MovieAdditionView(MemberAPIView):
    @describe_operation(
        "add_missing_movie",
        dict.fromkeys(_STATUS_CODES.values(), AdditionResultSerializer),
        MovieAdditionSerializer,
        example={"title": "Past Lives", "year": 2023, "rating": 4.5},
    )
    def post(self, request: Request) -> Response:
        """Add a film, or request it if the site requires approval, and rate or log it."""
        form = FilmAdditionForm(validate_body(MovieAdditionSerializer, request))
        values = validate_form(form, stars="rating")
        member = cast(Member, request.user)
        try:
            result = film_addition.add_film(
                member, values["candidate"], values["stars"], values["watched_on"]
            )
        except RateLimitError as error:
            raise exceptions.Throttled(error.retry_after.total_seconds(), str(error)) from None
        return Response(AdditionResultSerializer(result).data, _STATUS_CODES[result.outcome])
