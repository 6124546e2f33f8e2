"""Reduces a film's summary to its story.

An encyclopedia's summary is mostly credits and release details. They dominate a sentence
embedding and match the wrong keywords, so both are computed without them.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

MAX_SUMMARY_LENGTH = 2000  # characters
MAX_LABEL_COUNT = 10  # genres, and tags
MIN_STORY_WORD_COUNT = 2  # per sentence

_NAME_PART = r"[A-ZÀ-ÞĀ-Ž][\w'\u2019-]*+"
_NAME = (
    rf"(?:[A-Z]\. ?)*+{_NAME_PART}(?: (?:[A-Z]\. ?|d[aei]l? |v[ao]n )*+{_NAME_PART})*+(?: Jr\.)?"
)
_NAMES = rf"{_NAME}(?:(?:,? and |, with |, | & ){_NAME})*+"
_CREDIT_VERB = r"(?:co-)?(?:directed|written|produced|edited|scored|distributed|composed|released)"
_ENCYCLOPEDIC_LEAD = re.compile(r"^.{1,200}? is an? (?:upcoming |\d{4}\b ?)")
_SENTENCE_BOUNDARY = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b[DJMS][rst]\.)(?<!Mrs\.) (?=[A-Z])")
_FILM_TYPE_BOUNDARY = re.compile(r"(?<= film)\b ?| (?=directed |written |produced |starring )")
_CLAUSE_BOUNDARY = re.compile(r" ?[,;][,; ]*| (?=about )")
_CREDIT = re.compile(
    rf"""(?:,\ |\ and\ |\b)(?:
        (?:{_CREDIT_VERB},?\ (?:and\ )?){{1,5}}(?:by(?:,?\ and\ (?:co-)?starring)?|starring)
        | (?:from|with)\ an?\ (?:screenplay|script|story)\ (?:\w+\ ){{0,2}}(?:by|with)
        | (?:[Ii]t\ |[Tt]he\ (?:film|movie)\ )?(?:also\ )?(?:co-)?
          (?:[Ss]tarring|stars|features|featuring)
          (?:\ an\ ensemble\ cast\ (?:\w+\ ){{1,2}}?|\ the\ voices?\ of\ )?
        | alongside
    )\ ?(?-x:{_NAMES})(?:\ as\b)?""",
    re.VERBOSE,
)
_LONG_NAME_LIST = re.compile(rf"\b{_NAME_PART} {_NAME}(?:(?:,? and |, ){_NAME}){{2,}}+")
# The capitalized words after "in", "during" or "the" usually name a setting, which is kept.
_PERSON_NAME = re.compile(
    rf"(?<=[a-z,] )(?<!\b[Ii]n )(?<!\b[Dd]uring )(?<!\bthe )"
    rf"(?<!\bWorld )(?<!\bNew ){_NAME_PART} {_NAME}"
)
_FILM_TYPE_BOILERPLATE = re.compile(r"^American |\bfilm\b")
_PARENTHESIS = re.compile(r" ?\([^()]*\)")
_STORY_INTRODUCTION = re.compile(
    r"\b(?:[Ii]n the film,|tell(?:s|ing) the (?:true )?story of|(?:[Ii]t|[Tt]he (?:film|movie|plot"
    r"|story)|(?:[Ii]ts|[Tt]he film's) (?:plot|story)) (?:follows|concerns|depicts|is about"
    r"|(?:centers|centres|focuses|revolves) (?:on|around))) "
)
_LOWERCASE_WORD = re.compile(r"\b[a-z]{4,}\b")
_PRODUCTION_TEXT = """
    film films movie feature directed director directorial debut written wrote writer screenplay
    script produced producer production stars starring starred features featuring cast ensemble
    role roles supporting lead leading alongside appear appears plays played based adapted
    adaptation novel book story plot follows tells centers revolves released release distributed
    theatrical premiered received reviews critics grossed million budget box office title titled
    known language set original including includes actor actress
"""
_RELEASE_TEXT = """
    theatrically grossing worldwide positive negative mixed critical commercial success acclaim
    praised performance performances award awards nominated nominations selected preservation
    culturally historically aesthetically significant screened festival composed score music
    cinematography filmed filming shot installment sequel franchise series reprise reprising
    reprises voices remake direct
"""
_FUNCTION_TEXT = """
    also with from that which were been have this their they them into same name first second third
    well both other while after before later only most made make final last time
"""
PRODUCTION_WORDS = frozenset(_PRODUCTION_TEXT.split())
_RELEASE_WORDS = PRODUCTION_WORDS.union(_RELEASE_TEXT.split())
_FUNCTION_WORDS = frozenset(_FUNCTION_TEXT.split())


class ParsedSummary(NamedTuple):
    film_type: str  # such as "satirical black comedy"; empty if the summary is only a plot
    story: str


def extract_story_text(
    title: str, summary: str, genres: Sequence[str] = (), tags: Sequence[str] = ()
) -> str:
    """Return the text to embed for a film: its story, `title`, type or `genres`, and `tags`."""
    film_type, story = parse_summary(summary)
    film_types = [film_type] if film_type else sorted(genres)[:MAX_LABEL_COUNT]
    labels = ", ".join([*film_types, *sorted(tags)[:MAX_LABEL_COUNT]]).lower()
    text = f"{_PERSON_NAME.sub('', story)} {_PARENTHESIS.sub('', title)}. {labels}"
    return " ".join(text.split())


def parse_summary(summary: str) -> ParsedSummary:
    """Split `summary`, omitting credits. A summary that is only a plot is returned whole."""
    summary = " ".join(summary[:MAX_SUMMARY_LENGTH].split())
    body, lead_count = _ENCYCLOPEDIC_LEAD.subn("", summary)
    if not lead_count:
        return ParsedSummary("", summary)
    lead, *sentences = _SENTENCE_BOUNDARY.split(_PARENTHESIS.sub("", body))
    film_type, *lead_remainder = _FILM_TYPE_BOUNDARY.split(lead, maxsplit=1)
    stories = map(_remove_production_details, [*lead_remainder, *sentences])
    return ParsedSummary(
        _FILM_TYPE_BOILERPLATE.sub("", film_type).strip(" ."),
        " ".join(f"{story}." for story in stories if story),
    )


def _remove_production_details(sentence: str) -> str:
    """Return the clauses of `sentence` that are not about the production, or "" if too few."""
    sentence = _LONG_NAME_LIST.sub("", _CREDIT.sub(",", sentence))
    story_clauses, total_word_count = [], 0
    for clause in _CLAUSE_BOUNDARY.split(_STORY_INTRODUCTION.sub(",", sentence).rstrip(".")):
        words = set(_LOWERCASE_WORD.findall(clause[:2].lower() + clause[2:])) - _FUNCTION_WORDS
        story_word_count = len(words - _RELEASE_WORDS)
        production_word_count = len(words) - story_word_count
        if clause and (not production_word_count or story_word_count > production_word_count):
            story_clauses.append(clause)
            total_word_count += story_word_count
    return ", ".join(story_clauses) if total_word_count >= MIN_STORY_WORD_COUNT else ""
