"""Decide which phrases describe the requested film, and which belong to a plot.

"French" is a constraint in "a French comedy", but not in "a French girl". A false constraint hides
the right film, whereas a missed one still counts as a keyword, so the patterns are conservative.
They match strings with one `Role` symbol for each phrase.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from catalog.films.queries.phrases import Phrase, Role

MAX_UNKNOWN_MODIFIERS = 3  # "time travel comedy" has two

_CLAUSE = re.compile("[^,]+")
_REQUEST_ONLY = re.compile("[afmoA-Z]+")
_NOUN_PHRASE = re.compile(
    # Modifiers, a noun that modifies no other noun, and its complements: "a korean zombie film
    # from the 90s", but not "a man makes a film".
    rf"[afmoA-Z]*+(?:(?:w[mAPTN]*+){{1,{MAX_UNKNOWN_MODIFIERS}}}(?<=N)[afmoA-Z]*+)?(?=l|$)"
    # A complement also ends the noun phrase: "a film for kids under 10".
    "|[afmw]*+[mAPT]*+N+[ACDRE]+(?=[oax])"
    # A list of keywords has no article: "korean thriller revenge".
    "|[fm]*+[AP][mAPT]*+N+(?=[wsm]{1,3}(?:[lCDRE]|$))"
)
_REQUEST_EVIDENCE = re.compile("[NCDRE]|^[^a]*[AP]")
_TRAILING_COMPLEMENTS = re.compile("(?<=[wsmAPTN])[DRE][afmoA-Z]{0,20}$")
_COMPLEMENT = re.compile("[CDRE]")
_TOPIC = re.compile("f*l?[mwsoAPTN]{1,4}")  # keywords, as opposed to a sentence
# "A short, fat man", "Before 1914, a boy", "War, as a child sees it"
_STORY_OPENING = re.compile("(?!.*N)(?:a|.*[PTD])")
# "a tale of love, war and adventure", "a singer, a French one"
_STORY_ENDING = re.compile("o|.*T(?!N)|a[^N]*$")


class Analysis(NamedTuple):
    accepted_indexes: set[int]  # of the phrases that belong to the request
    has_sentence: bool  # the other phrases are more than keywords


def analyze_phrases(phrases: Sequence[Phrase]) -> Analysis:
    roles = "".join(phrase.role for phrase in phrases)
    clauses = list(_CLAUSE.finditer(roles))
    story_starts = [clause.start() for clause in clauses if _is_story(clause[0])]
    indexes = {index for index, role in enumerate(roles) if role == Role.EXPLICIT_COMPLEMENT}
    follows_subject = False  # an earlier clause is a story or a topic
    for clause in clauses:
        follows_story = bool(story_starts) and story_starts[0] < clause.start()
        precedes_story = bool(story_starts) and clause.start() < story_starts[-1]
        is_noun_phrase = _measure_noun_phrase(clause[0]) == len(clause[0])
        is_ending = _STORY_ENDING.match(clause[0]) or not is_noun_phrase
        continues_story = (follows_story and is_ending) or (
            precedes_story and (follows_subject or _STORY_OPENING.match(clause[0]))
        )
        if not continues_story:
            indexes.update(clause.start() + index for index in _find_request_indexes(clause[0]))
        follows_subject = follows_subject or not _REQUEST_ONLY.fullmatch(clause[0])
    return Analysis(indexes, bool(story_starts))


def _measure_noun_phrase(roles: str) -> int:
    """Return the length of the request's noun phrase at the start of `roles`, or 0."""
    match = _NOUN_PHRASE.match(roles)
    if match and (_REQUEST_ONLY.fullmatch(roles) or _REQUEST_EVIDENCE.search(match[0])):
        return match.end()
    return 0


def _is_story(roles: str) -> bool:
    """Return whether the clause has a sentence after its noun phrase, if any."""
    rest = _COMPLEMENT.sub("", roles[_measure_noun_phrase(roles) :])
    return bool(rest) and not _TOPIC.fullmatch(rest)


def _find_request_indexes(roles: str) -> Iterator[int]:
    """Yield the indexes of the clause's noun phrase and of its trailing complements."""
    noun_phrase_length = _measure_noun_phrase(roles)
    yield from range(noun_phrase_length)
    if complements := _TRAILING_COMPLEMENTS.search(roles, noun_phrase_length):
        follows_topic = _TOPIC.fullmatch(roles[noun_phrase_length : complements.start()])
        if follows_topic or (noun_phrase_length and complements[0][0] != Role.TOPIC_COMPLEMENT):
            yield from range(*complements.span())
