"""Group films into series, by the `series` field where it is set and otherwise by title."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from catalog.titles import build_match_key

_SUBTITLE_SEPARATOR = re.compile(r":| - |(?<=\w) and the (?=\w)", re.IGNORECASE)
_NUMBER_SUFFIX = re.compile(r" (?:(?:vol|volume|chapter|episode|part) .+|\d{1,2})$")
_SEQUEL_SUFFIX = re.compile(
    r" (?:reloaded|revolutions|returns?|rises|forever|resurrection|strikes \w+)$"
)


class SeriesMembership(NamedTuple):
    series: str  # a key that all films of the series share
    may_be_sequel: bool  # false for a remake, which shares the key but has no sequel suffix


def infer_series(films: Sequence[tuple[str, str]]) -> list[SeriesMembership]:
    """Return a membership for each (title, series name) in `films`. The name may be empty."""
    title_keys = [build_match_key(title) or title for title, _ in films]
    known_keys = set(title_keys)
    memberships = []
    for (title, series_name), title_key in zip(films, title_keys, strict=True):
        main_title = _SUBTITLE_SEPARATOR.split(title)[0]
        stem = build_match_key(main_title) or title_key
        stem = _SEQUEL_SUFFIX.sub("", _NUMBER_SUFFIX.sub("", stem))
        if stem.removesuffix("s") in known_keys:  # "Aliens" follows "Alien"
            stem = stem.removesuffix("s")
        series_key = build_match_key(series_name) or stem
        may_be_sequel = bool(series_name) or stem != title_key
        memberships.append(SeriesMembership(series_key, may_be_sequel))
    return memberships
