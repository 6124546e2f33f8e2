"""Validation of forms whose errors no page displays."""

from typing import Any

from django.core.exceptions import BadRequest
from django.forms import BaseForm


def get_cleaned_data(form: BaseForm) -> dict[str, Any]:
    """Validate a `form` whose page cannot submit invalid values. Raise `BadRequest` if invalid."""
    if not form.is_valid():
        field_name, field_errors = next(iter(form.errors.items()))
        raise BadRequest(f"“{field_name}” is not valid. {field_errors[0]}")
    return form.cleaned_data
