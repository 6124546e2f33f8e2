"""The active filters of a film list, as links that each remove one."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from django.http import HttpRequest
from django.utils.http import urlencode

from catalog.films.browsing.filter_labels import format_filter_label
from catalog.films.queries.results import ParsedQuery

_UNFILTERED_PARAMETERS = {"q", "about", "sort"}
# A film must satisfy each of their values, so each value has its own chip.
_CONJUNCTIVE_PARAMETERS = {"genre", "exclude_genre", "exclude_country", "person", "director"}


class FilterChip(NamedTuple):
    label: str
    removal_url: str  # the same list without this filter


def build_filter_chips(request: HttpRequest, parameters: Mapping[str, Any]) -> list[FilterChip]:
    """Return a chip for each filter in `parameters`, which a `FilmFilter` has cleaned."""
    return [
        FilterChip(format_filter_label(name, value), build_list_url(request, {name: others}))
        for name, value, others in _split_filters(parameters)
    ]


def build_constraint_chips(
    request: HttpRequest, parameter_name: str, parsed: ParsedQuery
) -> list[FilterChip]:
    """Return a chip for each constraint in `parsed`, the text of the parameter `parameter_name`."""
    return [
        FilterChip(item.label, build_list_url(request, {parameter_name: item.text_without}))
        for item in parsed.constraints
    ]


def build_list_url(request: HttpRequest, replacements: Mapping[str, Any]) -> str:
    """Return the URL of the first page of the list at `request`, with `replacements` applied.

    Each of `replacements` is a value or a sequence of values. An empty one removes its parameter.
    """
    parameters = {**dict(request.GET.lists()), **replacements, "cursor": None}
    query = urlencode(
        {name: value for name, value in parameters.items() if value and value != [""]}, doseq=True
    )
    return f"{request.path}?{query}" if query else request.path


def build_unfiltered_url(request: HttpRequest) -> str:
    """Return the URL of the list at `request` with only its search text and its sort order."""
    return build_list_url(request, dict.fromkeys(request.GET.keys() - _UNFILTERED_PARAMETERS))


def _split_filters(parameters: Mapping[str, Any]) -> Iterator[tuple[str, Any, list[str]]]:
    """Yield the name and value of each filter, and the parameter's values without that one."""
    for name, value in parameters.items():
        if name in _UNFILTERED_PARAMETERS or not value:
            continue
        if name in _CONJUNCTIVE_PARAMETERS:
            yield from ((name, item, [other for other in value if other != item]) for item in value)
        else:
            yield name, value, []
