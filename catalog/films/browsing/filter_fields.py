"""The types of parameter that django-filter lacks."""

from typing import Any

import django_filters
from django import forms

MAX_NAME_LENGTH = 200


class IntegerFilter(django_filters.NumberFilter):
    field_class = forms.IntegerField


class FloatFilter(django_filters.NumberFilter):
    field_class = forms.FloatField


class CheckboxFilter(django_filters.BooleanFilter):
    field_class = forms.BooleanField  # an absent value means false


class NameListField(forms.Field):
    """Cleans one name or several into a tuple without blanks or duplicates."""

    widget = forms.MultipleHiddenInput
    _name_field = forms.CharField(max_length=MAX_NAME_LENGTH, required=False)

    def __init__(self, *, max_count: int, **options: Any) -> None:
        super().__init__(**options)
        self.max_count = max_count

    def to_python(self, value: Any) -> tuple[str, ...]:
        values = [value] if isinstance(value, str) else value or []
        if len(values) > self.max_count:
            raise forms.ValidationError(f"There may be {self.max_count} at most.", "max_length")
        names = filter(None, map(self._name_field.clean, values))
        return tuple({name.casefold(): name for name in names}.values())


class NameListFilter(django_filters.Filter):
    """A parameter that may be repeated."""

    field_class = NameListField
