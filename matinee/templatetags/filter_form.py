"""Template filters for the filter form of a film list."""

from collections.abc import Mapping
from typing import Any

from django import template

register = template.Library()

# The number of values of each parameter that the form's visible controls hold. None means all.
_CONTROL_CAPACITIES: dict[str, int | None] = {
    "genre": None,
    **dict.fromkeys(("sort", "country", "decade", "year_from", "year_to", "min_score"), 1),
    **dict.fromkeys(("runtime", "language", "tag", "person", "unseen"), 1),
}


@register.filter(name="hidden_fields")
def get_hidden_fields(parameters: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """Return the (name, value) pairs of `parameters` that no visible control would submit."""
    return [
        (name, item)
        for name, value in parameters.items()
        if (capacity := _CONTROL_CAPACITIES.get(name, 0)) is not None
        for item in (value if isinstance(value, tuple) else (value,))[capacity:]
    ]
