"""Group recommendations for the Tonight feature."""

from typing import Any

from drf_spectacular.utils import extend_schema_field, extend_schema_serializer
from rest_framework import serializers
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Rater
from catalog.models import Film
from matinee.api.common.constraints import ConstraintSerializer, serialize_constraints
from matinee.api.common.errors import ConflictError
from matinee.api.common.film_listing import MovieSerializer
from matinee.api.common.pagination import build_list_response, build_page_serializer
from matinee.api.common.validation import IdField, StrictSerializer, validate_body
from matinee.api.common.views import MemberAPIView, describe_operation
from matinee.api.recommendations.taste import GenreListField
from recommender.serving import tonight
from recommender.serving.search.text_query import MAX_TEXT_LENGTH


class CompanionSerializer(serializers.Serializer):
    username = serializers.CharField()


class GuestSerializer(StrictSerializer):
    favourites = serializers.ListField(child=IdField(), max_length=tonight.MAX_FAVORITES_PER_GUEST)


@extend_schema_serializer(component_name="Plan")
class TonightRequestSerializer(StrictSerializer):
    companions = serializers.ListField(
        child=serializers.CharField(), required=False, max_length=tonight.MAX_COMPANIONS
    )
    guests = serializers.ListField(
        child=GuestSerializer(), required=False, max_length=tonight.MAX_GUESTS
    )
    about = serializers.CharField(
        required=False,
        allow_blank=True,
        max_length=MAX_TEXT_LENGTH,
        help_text="A plot, a mood, constraints or a comparison, as in `movies/`.",
    )
    runtime = serializers.IntegerField(
        required=False,
        min_value=1,
        max_value=tonight.MAX_RUNTIME_MINUTES,
        help_text="The maximum runtime, in minutes.",
    )
    genres = GenreListField(help_text="A film must have at least one of these.")
    vetoed = serializers.ListField(child=IdField(), required=False, max_length=tonight.MAX_VETOES)


class FitSerializer(serializers.Serializer):
    name = serializers.CharField()
    percent = serializers.IntegerField(
        allow_null=True, help_text="Null for a companion who does not share their ratings."
    )


@extend_schema_serializer(component_name="Choice")
class SuggestionSerializer(serializers.Serializer):
    movie = MovieSerializer()
    fits = FitSerializer(many=True)


@extend_schema_serializer(component_name="Obstacle")
class BlockingFilterSerializer(serializers.Serializer):
    filter = serializers.ChoiceField(tonight.FILTER_NAMES, source="name")
    films = serializers.IntegerField(
        source="film_count", help_text="The number of films that fail only this filter."
    )


@extend_schema_serializer(component_name="Evening")
class TonightResultSerializer(serializers.Serializer):
    choices = SuggestionSerializer(source="suggestions", many=True)
    obstacles = BlockingFilterSerializer(
        source="blocking_filters", many=True, help_text="Empty unless there are too few choices."
    )
    are_jointly_blocking = serializers.BooleanField(
        help_text="Removing any single filter would add no film."
    )
    constraints = serializers.SerializerMethodField()

    @extend_schema_field(ConstraintSerializer(many=True))
    def get_constraints(self, result: tonight.TonightResult) -> list[dict[str, Any]]:
        return serialize_constraints(result.parsed_query)


class CompanionListView(MemberAPIView):
    @describe_operation("list_companions", build_page_serializer(CompanionSerializer))
    def get(self, request: Request) -> Response:
        """List the members who have agreed to be included in this member's Tonight requests."""
        companions = tonight.get_available_companions(self.rater.pk)
        return build_list_response(
            CompanionSerializer, [{"username": username} for _, username in companions]
        )


class TonightView(MemberAPIView):
    @describe_operation(
        "pick_for_tonight",
        TonightResultSerializer,
        TonightRequestSerializer,
        example={"guests": [{"favourites": [1]}]},
    )
    def post(self, request: Request) -> Response:
        """Return five films that no participant has watched."""
        body = validate_body(TonightRequestSerializer, request)
        tonight_request = tonight.TonightRequest(
            companion_ids=_get_companion_ids(self.rater, body.get("companions", [])),
            guest_favorites=[
                list(Film.objects.filter_published().filter(pk__in=guest["favourites"]))
                for guest in body.get("guests", [])
            ],
            max_runtime=body.get("runtime"),
            genres=[genre.name for genre in body.get("genres", [])],
            vetoed_ids=body.get("vetoed", []),
            search_text=body.get("about", ""),
        )
        result = tonight.recommend_for_tonight(self.rater, tonight_request)
        if result is None:
            raise ConflictError("The first model has not been trained yet.", "refused")
        return Response(TonightResultSerializer(result).data)


def _get_companion_ids(host: Rater, usernames: list[str]) -> set[int]:
    """Return the rater ids for `usernames`. An unknown name is refused like an unavailable one."""
    ids_by_username = {
        username.casefold(): rater_id
        for rater_id, username in tonight.get_available_companions(host.pk)
    }
    requested_usernames = {username.casefold() for username in usernames}
    if not requested_usernames <= ids_by_username.keys():
        raise PermissionDenied(tonight.NO_CONSENT_MESSAGE)
    return {ids_by_username[username] for username in requested_usernames}
