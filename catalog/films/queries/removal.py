"""Rewrite a query without one of its constraints."""

import re

from catalog.films.queries.phrases import Phrase, Role
from catalog.films.queries.tokens import Tokens
from catalog.films.queries.vocabulary import WORDS

_GENERIC_NOUN = "film"
_LIST_KEYS = {"or", "and", "&", "/", ",", "a", "an"}
_REDUNDANT_SEPARATOR = re.compile(r"(?:^|(?<=[,;]))\s*(?:[,;]|(?:and|or)\b(?=\s*(?:[,;]|$)))")
_TRAILING_CONNECTIVE = re.compile(r"(?:[,;]|\b(?:but|and|or))$")


def remove_phrases(tokens: Tokens, removed: list[Phrase], accepted: list[Phrase]) -> str:
    """Return the query without `removed`, such that the other `accepted` phrases still apply."""
    noun_ends = {phrase.end for phrase in removed if phrase.role == Role.NOUN}
    kept_nouns = [item for item in accepted if item.role == Role.NOUN and item.end not in noun_ends]
    noun_boundaries = {index for noun in kept_nouns for index in (noun.start, noun.end)}
    edits = []  # (start offset, end offset, replacement)
    for start, end in _merge_ranges(tokens, removed):
        # "korean" needs a noun to remain a constraint in "korean thriller about revenge".
        has_other_noun = start in noun_boundaries or end in noun_boundaries
        noun = _GENERIC_NOUN if end in noun_ends and not has_other_noun else ""
        edits.append((tokens.spans[start][0], tokens.spans[end - 1][1], f" {noun} "))

    # "thriller" needs a comma to remain a constraint in "korean thriller revenge".
    accepted_starts = {phrase.start for phrase in accepted}
    for phrase in kept_nouns:
        is_before_keyword = phrase.end not in accepted_starts and (
            tokens.get_key(phrase.end).isalnum()
            and tokens.get_key(phrase.end) != "but"
            and not WORDS["link"].match_term(tokens, phrase.end)
        )
        if is_before_keyword:
            offset = tokens.spans[phrase.end - 1][1]
            edits.append((offset, offset, ", "))

    text = tokens.text
    for start, end, replacement in sorted(edits, reverse=True):
        text = text[:start].rstrip("'-") + replacement + text[end:].lstrip("-")
    text = " ".join(_REDUNDANT_SEPARATOR.sub("", text).split()).replace(" ,", ",")
    text = _TRAILING_CONNECTIVE.sub("", text).strip()
    return "" if text == _GENERIC_NOUN else text


def _merge_ranges(tokens: Tokens, phrases: list[Phrase]) -> list[tuple[int, int]]:
    """Return the token ranges of `phrases`, joining the items of a list such as "a or b"."""
    ranges: list[tuple[int, int]] = []
    for phrase in phrases:
        is_list_item = ranges and set(tokens.keys[ranges[-1][1] : phrase.start]) <= _LIST_KEYS
        ranges.append((ranges.pop()[0] if is_list_item else phrase.start, phrase.end))
    return ranges
