"""Finds the moods of `moods.toml` in a search text."""

import re
import tomllib
from dataclasses import dataclass
from importlib import resources

from recommender.engine.search.terms import split_words


@dataclass(frozen=True, eq=False)  # hashed by identity, so that it can be a cache key
class Mood:
    story: str  # the text that is searched instead of the mood's name
    genre_weights: dict[str, float]


def _load_moods() -> dict[str, Mood]:
    """Return the moods by term."""
    content = resources.read_text("recommender.serving.search", "moods.toml", encoding="utf-8")
    moods: dict[str, Mood] = {}
    for table in tomllib.loads(content).values():
        moods |= dict.fromkeys(table["terms"].split(", "), Mood(table["story"], table["genres"]))
    return moods


_MOODS_BY_TERM = _load_moods()
_TERMS = "|".join(sorted(_MOODS_BY_TERM, key=len, reverse=True)).replace(" ", "[ -]")
_TERM_PATTERN = re.compile(rf"\b(?:{_TERMS})\b")


def extract_moods(text: str) -> tuple[dict[str, Mood], str]:
    """Return the moods in `text` by their term, and the rest of `text`; "" if it has no keyword."""
    lowercase_text = text.lower()
    terms = _TERM_PATTERN.findall(lowercase_text)
    if not terms:
        return {}, text
    other_text = " ".join(_TERM_PATTERN.sub(" ", lowercase_text).split())
    moods = {term: _MOODS_BY_TERM[term.replace("-", " ")] for term in terms}
    return moods, other_text if split_words(other_text) else ""
