"""The request and response bodies of history imports."""

from typing import Any

from drf_spectacular.utils import extend_schema_serializer
from rest_framework import serializers

from catalog.films.search import MAX_QUERY_LENGTH
from catalog.importing.history.corrections import CorrectionAction
from catalog.importing.history.import_review import ENTRY_GROUPS, MAX_AMBIGUOUS_MATCHES
from catalog.models import HistoryEntry, HistoryImport
from catalog.models.imports import RowOutcome
from matinee.api.common.film_listing import MovieSerializer
from matinee.api.common.pagination import PaginationQuerySerializer
from matinee.api.common.validation import IdField, StrictSerializer


class UploadSerializer(serializers.Serializer):
    file = serializers.FileField()


class AnswerSerializer(serializers.Serializer):
    value = serializers.CharField()
    text = serializers.CharField()

    def to_representation(self, instance: list[str]) -> dict[str, str]:
        value, text = instance
        return {"value": value, "text": text}


class QuestionSerializer(serializers.Serializer):
    name = serializers.CharField()
    text = serializers.CharField()
    choices = AnswerSerializer(many=True)
    answer = serializers.CharField(allow_null=True)


class UnusedColumnsSerializer(serializers.Serializer):
    headings = serializers.ListField(child=serializers.CharField())
    files = serializers.ListField(
        child=serializers.CharField(), help_text="Empty if only one file was read."
    )


class OmissionsSerializer(serializers.Serializer):
    warnings = serializers.ListField(
        child=serializers.CharField(), default=list, help_text="For an incomplete export."
    )
    files = serializers.ListField(child=serializers.CharField(), default=list)
    columns = UnusedColumnsSerializer(many=True, default=list)


class ImportSerializer(serializers.ModelSerializer):
    questions = QuestionSerializer(many=True)
    is_working = serializers.BooleanField(help_text="Poll until this is false.")
    has_stalled = serializers.BooleanField(help_text="If true, request `retry` or `cancel`.")

    class Meta:
        model = HistoryImport
        fields = [
            *("id", "file_name", "source", "state", "note", "created_at"),
            *("questions", "is_working", "has_stalled"),
        ]


class EntryGroupSerializer(serializers.Serializer):
    name = serializers.ChoiceField(list(ENTRY_GROUPS))
    label = serializers.CharField()  # type: ignore[assignment]
    size = serializers.IntegerField()


class SettingChangeSerializer(serializers.Serializer):
    name = serializers.CharField()
    description = serializers.CharField()


@extend_schema_serializer(component_name="WholeImport")
class ImportDetailSerializer(ImportSerializer):
    groups = EntryGroupSerializer(many=True)
    omissions = OmissionsSerializer(help_text="The files and columns that were not used.")
    setting_changes = SettingChangeSerializer(many=True, help_text="From a Matinee archive.")

    class Meta(ImportSerializer.Meta):
        fields = [*ImportSerializer.Meta.fields, "groups", "omissions", "setting_changes"]


class ImportEntrySerializer(serializers.ModelSerializer):
    outcome = serializers.ChoiceField(RowOutcome.choices)
    movie_id = serializers.IntegerField(source="film_id", allow_null=True)
    rating = serializers.FloatField(source="stars", allow_null=True)
    shelf = serializers.CharField()
    is_correctable = serializers.BooleanField(
        help_text="Whether `doubts/` accepts a choice for it."
    )

    class Meta:
        model = HistoryEntry
        fields = [
            *("id", "file", "line", "title", "year", "outcome", "reason", "movie_id"),
            *("rating", "watched_on", "tags", "shelf", "review", "list_name", "is_correctable"),
        ]


@extend_schema_serializer(component_name="Doubt")
class AmbiguousMatchSerializer(serializers.Serializer):
    entry = ImportEntrySerializer()
    movies = MovieSerializer(many=True)


@extend_schema_serializer(component_name="WaitingMovie")
class PendingFilmSerializer(serializers.Serializer):
    entries = ImportEntrySerializer(many=True)


class EntryQuerySerializer(PaginationQuerySerializer):
    group = serializers.ChoiceField(list(ENTRY_GROUPS), required=False)
    q = serializers.CharField(
        required=False, max_length=MAX_QUERY_LENGTH, help_text="Words of a title, or a line number."
    )


class StepSerializer(StrictSerializer):
    step = serializers.ChoiceField(["answer", "confirm", "undo", "retry", "cancel"])
    answers = serializers.DictField(
        child=serializers.CharField(), default=dict, help_text="Keyed by the question's `name`."
    )


@extend_schema_serializer(component_name="Resolution")
class MatchChoiceSerializer(StrictSerializer):
    entry = IdField()
    movie = IdField(
        allow_null=True,
        required=False,
        help_text="Any film's id, or null if the catalogue lacks it.",
    )
    action = serializers.ChoiceField(
        [action.value for action in CorrectionAction],
        default=CorrectionAction.MATCH.value,
        help_text="`match` needs `movie`. `skip` leaves the entry out. `reset` deletes the answer.",
    )
    is_single_date = serializers.BooleanField(
        default=False, help_text="Change only the title's entries with this entry's `watched_on`."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        is_match = attrs["action"] == CorrectionAction.MATCH
        if is_match and "movie" not in attrs:
            raise serializers.ValidationError({"movie": "This field is required."})
        if not is_match and attrs.get("movie"):
            raise serializers.ValidationError({"movie": "Only the action `match` takes a movie."})
        return attrs


@extend_schema_serializer(component_name="Resolutions")
class MatchChoicesSerializer(StrictSerializer):
    choices = serializers.ListField(child=MatchChoiceSerializer(), max_length=MAX_AMBIGUOUS_MATCHES)
