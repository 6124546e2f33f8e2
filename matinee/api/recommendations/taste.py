"""A member's taste profile, dials and score explanations."""

from typing import Any

from drf_spectacular.utils import extend_schema_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from catalog.library.member_statistics import MemberStatistics
from catalog.models import Genre
from matinee.api.common.film_listing import MovieSerializer
from matinee.api.common.validation import IdField, StrictSerializer, validate_body, validate_query
from matinee.api.common.views import MemberAPIView, describe_operation
from matinee.http.lookups import get_published_film_or_404
from recommender.models import Preferences
from recommender.serving.film_explainer import FilmExplainer
from recommender.serving.preferences import get_preferences, update_preferences
from recommender.serving.score_explanation import Explanation
from recommender.serving.taste import build_taste_profile

MAX_GENRE_COUNT = 200


class GenreListField(serializers.ListField):
    child = serializers.SlugRelatedField(slug_field="name", queryset=Genre.objects.all())

    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, max_length=MAX_GENRE_COUNT, **options)

    def to_representation(self, genres: Any) -> list[str]:
        return [genre.name for genre in genres.all()]


class DialSettingsSerializer(StrictSerializer, serializers.ModelSerializer):
    left_out_genres = GenreListField()

    class Meta:
        model = Preferences
        fields = ["adventure", "obscurity", "recency", "left_out_genres", "learns_from_browsing"]


@extend_schema_serializer(component_name="SignalShare")
class SignalContributionSerializer(serializers.Serializer):
    label = serializers.CharField()  # type: ignore[assignment]
    value = serializers.FloatField()
    group = serializers.CharField(help_text="A heading for related signals.")


@extend_schema_serializer(component_name="FilmShare")
class FilmContributionSerializer(serializers.Serializer):
    movie = MovieSerializer()
    value = serializers.FloatField()
    group = serializers.CharField(help_text="A heading that says how the member knows `movie`.")
    note = serializers.CharField(allow_blank=True, help_text="Why `movie` counts.")


@extend_schema_serializer(component_name="Reasons")
class ExplanationSerializer(serializers.Serializer):
    predicted_rating = serializers.FloatField(allow_null=True)
    is_left_out = serializers.BooleanField(
        source="has_excluded_genre", help_text="One of its genres is in `left_out_genres`."
    )
    signals = SignalContributionSerializer(many=True)
    films = FilmContributionSerializer(many=True)
    facts = serializers.ListField(child=serializers.CharField())
    cited_movie = MovieSerializer(allow_null=True)
    cited_links = serializers.CharField(
        allow_blank=True, help_text="What `cited_movie` has in common with this film."
    )


class CitationSerializer(serializers.Serializer):
    cited = IdField(required=False, help_text="A card's `reason_movie_id`.")


@extend_schema_serializer(component_name="Tally")
class ChartBarSerializer(serializers.Serializer):
    label = serializers.CharField()  # type: ignore[assignment]
    number = serializers.IntegerField(source="value")
    mean = serializers.FloatField(allow_null=True)


class BreadthSerializer(serializers.Serializer):
    verdict = serializers.CharField()
    genres = serializers.FloatField(
        help_text="The effective number of genres: an even mix of this many is equally diverse."
    )
    everyones_genres = serializers.FloatField()
    years = serializers.ListField(child=serializers.IntegerField(), allow_null=True)
    lesser_known = serializers.IntegerField(help_text="A percentage.")


@extend_schema_serializer(component_name="Figures")
class MemberStatisticsSerializer(serializers.Serializer):
    seen = serializers.SerializerMethodField()
    mean = serializers.FloatField(allow_null=True)
    hours = serializers.IntegerField()
    ratings = ChartBarSerializer(many=True)
    genres = ChartBarSerializer(many=True)
    decades = ChartBarSerializer(many=True)
    activity = ChartBarSerializer(many=True)
    breadth = BreadthSerializer(allow_null=True)

    def get_seen(self, statistics: MemberStatistics) -> int:
        return len(statistics.films)


@extend_schema_serializer(component_name="Belief")
class AffinitySerializer(serializers.Serializer):
    trait = serializers.CharField()
    strength = serializers.FloatField(help_text="In standard deviations.")


@extend_schema_serializer(component_name="Beliefs")
class TasteProfileSerializer(serializers.Serializer):
    likes = AffinitySerializer(many=True)
    dislikes = AffinitySerializer(many=True)
    above_the_crowd = MovieSerializer(source="predicted_above_mean", many=True)
    below_the_crowd = MovieSerializer(source="predicted_below_mean", many=True)


class TasteSerializer(serializers.Serializer):
    figures = MemberStatisticsSerializer()
    beliefs = TasteProfileSerializer(allow_null=True)


class DialsView(MemberAPIView):
    @describe_operation("get_dials", DialSettingsSerializer)
    def get(self, request: Request) -> Response:
        return Response(DialSettingsSerializer(get_preferences(self.rater)).data)

    @describe_operation(
        "change_dials", DialSettingsSerializer, DialSettingsSerializer, example={"obscurity": 2}
    )
    def patch(self, request: Request) -> Response:
        body = validate_body(DialSettingsSerializer, request, partial=True)
        return Response(DialSettingsSerializer(update_preferences(self.rater, **body)).data)


class TasteView(MemberAPIView):
    @describe_operation("get_taste", TasteSerializer)
    def get(self, request: Request) -> Response:
        """Return the member's library statistics and the model's profile of their taste."""
        taste = {
            "figures": MemberStatistics(self.rater),
            "beliefs": build_taste_profile(self.rater),
        }
        return Response(TasteSerializer(taste).data)


class ExplanationView(MemberAPIView):
    @describe_operation("explain_movie", ExplanationSerializer, None, CitationSerializer)
    def get(self, request: Request, id: int) -> Response:
        """Return the predicted rating, and each signal's and library film's part of the score."""
        explainer = FilmExplainer(get_published_film_or_404(id), self.recommendation_context)
        cited_id = validate_query(CitationSerializer, request).get("cited")
        explanation = explainer.explain_score(cited_id) or Explanation(signals=[], films=[])
        fields = {"predicted_rating": explainer.predict_stars(), **vars(explanation)}
        return Response(ExplanationSerializer(fields).data)
