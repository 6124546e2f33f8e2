"""Validate request bodies and query parameters."""

from collections.abc import Iterable
from typing import Any

from django.core.exceptions import NON_FIELD_ERRORS
from django.forms import BaseForm
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.exceptions import ErrorDetail, ValidationError
from rest_framework.request import Request

from catalog.library.validators import validate_stars
from catalog.models.library import HALF_STARS
from matinee.http.lookups import MAX_ID

# The first matching field class applies.
_JSON_TYPES_BY_FIELD_CLASS: dict[type, tuple[type, ...]] = {
    serializers.BooleanField: (bool,),
    serializers.IntegerField: (int,),
    serializers.FloatField: (int, float),
    serializers.ListField: (list,),
    serializers.ListSerializer: (list,),
    serializers.DictField: (dict,),
    serializers.Serializer: (dict,),
    serializers.Field: (str,),
}


# Checks the types and list lengths of a JSON body before DRF converts it. DRF alone would accept
# `true` as 1 star, and would validate a million list items before counting them.
# This is not a docstring, because subclasses would inherit one as their OpenAPI description.
class StrictSerializer(serializers.Serializer):
    def to_internal_value(self, data: Any) -> Any:
        if type(data) is dict:  # form data is a QueryDict, and holds only strings
            errors = {
                name: [error]
                for name, field in self.fields.items()
                if name in data and (error := _find_type_error(field, data[name]))
            }
            if errors:
                raise ValidationError(errors)
        return super().to_internal_value(data)


class IdField(serializers.IntegerField):
    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=1, max_value=MAX_ID, **options)


@extend_schema_field(
    {"type": "number", "minimum": 0.5, "maximum": HALF_STARS[-1], "multipleOf": 0.5}
)
class StarsField(serializers.FloatField):
    default_validators = [validate_stars]


def validate_body(
    serializer_class: type[serializers.BaseSerializer], request: Request, **options: Any
) -> Any:
    """Return the validated body of `request`. `options` are passed to `serializer_class`."""
    return get_validated_data(serializer_class(data=request.data, **options))


def validate_query(serializer_class: type[serializers.BaseSerializer], request: Request) -> Any:
    """Return the validated query parameters of `request`."""
    return get_validated_data(serializer_class(data=request.query_params.dict()))


def validate_form(form: BaseForm, **api_field_names: str) -> Any:
    """Return the cleaned data of the Django `form`, or raise its errors as a ValidationError.

    `api_field_names` maps form field names to their API names where the two differ.
    """
    if form.is_valid():
        return form.cleaned_data
    field_names = {NON_FIELD_ERRORS: "non_field_errors", **api_field_names}
    details = {}
    for name, errors in form.errors.get_json_data().items():
        api_name = field_names.get(name, name)
        details[api_name] = [ErrorDetail(error["message"], error["code"]) for error in errors]
    raise ValidationError(details)


def get_validated_data(serializer: serializers.BaseSerializer) -> Any:
    serializer.is_valid(raise_exception=True)
    return serializer.validated_data


def _find_type_error(field: Any, value: Any) -> ErrorDetail | None:
    """Return the first wrong JSON type or oversized list in `value` or its items."""
    if value is None or field.read_only or isinstance(field, serializers.JSONField):
        return None
    if type(value) not in _get_json_types(field):
        return ErrorDetail("This is of the wrong type.", "invalid")

    items: Iterable[Any] = ()
    if isinstance(value, list):
        if len(value) > field.max_length:
            return ErrorDetail(f"There may be {field.max_length:,} at most.", "max_length")
        items = value
    elif isinstance(field, serializers.DictField):
        items = value.values()
    for item in items:
        if error := _find_type_error(field.child, item):
            return error
    return None


def _get_json_types(field: serializers.Field) -> tuple[type, ...]:
    return next(
        json_types
        for field_class, json_types in _JSON_TYPES_BY_FIELD_CLASS.items()
        if isinstance(field, field_class)
    )
