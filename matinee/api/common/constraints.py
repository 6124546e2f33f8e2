"""The constraints that were parsed from the `about` parameter."""

from typing import Any

from rest_framework import serializers

from catalog.films.queries.results import ParsedQuery


class ConstraintParameterSerializer(serializers.Serializer):
    name = serializers.CharField()
    value = serializers.CharField()


class ConstraintSerializer(serializers.Serializer):
    text = serializers.CharField(help_text="The text to display, such as `2011 or later`.")
    words = serializers.CharField(help_text="The part of `about` that states the constraint.")
    about_without = serializers.CharField(
        allow_blank=True, help_text="Send this as `about` to remove the constraint."
    )
    filters = ConstraintParameterSerializer(
        many=True, help_text="The equivalent query parameters of `movies/`."
    )
    is_applied = serializers.BooleanField(
        help_text="False if the catalogue has no data for the constraint."
    )


def serialize_constraints(parsed: ParsedQuery) -> list[dict[str, Any]]:
    """Return the constraints of `parsed` in the format of `ConstraintSerializer`."""
    return [
        {
            "text": constraint.label,
            "words": constraint.source_text,
            "about_without": constraint.text_without,
            "filters": [{"name": name, "value": value} for name, value in constraint.parameters],
            "is_applied": constraint in parsed.constraints,
        }
        for constraint in (*parsed.constraints, *parsed.unavailable_constraints)
    ]
