"""The text that describes an active filter."""

from typing import Any

_LABEL_FORMATS = {
    "genre": "{}",
    "any_genre": "{}",
    "exclude_genre": "No {}",
    "country": "{}",
    "exclude_country": "Not from {}",
    "tag": "Tagged {}",
    "decade": "{}s",
    "year_from": "{} or later",
    "year_to": "{} or earlier",
    "min_score": "Score {:g}+",
    "min_runtime": "At least {} min",
    "runtime": "Up to {} min",
    "language": "In {}",
    "person": "With {}",
    "director": "Directed by {}",
    "unseen": "Unseen only",
}
_KIND_LABELS = {"film": "Films only", "series": "Series only"}


def format_filter_label(name: str, value: Any) -> str:
    """Describe the cleaned `value` of the `FilmFilter` parameter `name`.

    A tuple is described as alternatives.
    """
    if name == "kind":
        return _KIND_LABELS[value]
    return _LABEL_FORMATS[name].format(" or ".join(value) if isinstance(value, tuple) else value)
