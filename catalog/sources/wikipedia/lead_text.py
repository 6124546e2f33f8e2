"""Shortens an article's lead to a summary that keeps the sentences about the story.

A lead defines the film, then gives its cast and premise in either order, and then its production
and reception. Truncating it would therefore often drop the premise.
"""

import re
from enum import IntEnum

from django.utils.text import Truncator

from catalog.importing.text import clean_text

MAX_SUMMARY_LENGTH = 700

_STORY_PATTERN = re.compile(
    r"\b(?:(?<!as )follows|(?:tells|is|continues) the (?:\w+ )?(?:story|tale)|(?:is|story) about"
    r"|(?:cent(?:er|re)s|focuses|revolves) (?:on|around)|concerns|depicts|chronicles|recounts"
    r"|deals with|takes place|is set|(?:The|Its|its|film's) (?:plot|story|storyline)(?! by| was)"
    r"|(?:as|plays?) an? [^.]* who)\b|^(?:Set|In the (?:film|movie))\b"
)
_PRODUCTION_PATTERN = re.compile(
    r"\b(?:stars?|starring|cast|roles?|voices|directed|produced|production|wrote|written|screenplay"
    r"|composed|filmed|filming|photography|premiered?|released?|distributed|grossed|grossing|budget"
    r"|box[ -]office|reviews|critics|acclaim|nominated|nominations?|awards?|sequel|remake)\b",
    re.IGNORECASE,
)
_SENTENCE_BOUNDARY = re.compile(r"""(?:(?<=[.!?])|(?<=[.!?]["”)])) (?=["“]?[^\W\d_a-z])""")
_TRAILING_ABBREVIATION = re.compile(
    r"\b(?:[A-Z]|Mrs?|Ms|Dr|Prof|Rev|St|Mt|[JS]r|Lt|Col|Gen|Sgt|Capt|Bros|Co|Inc|Ltd|Vol|vs?|lit"
    r"|transl)\.\Z"
)
_DEFINING_VERB = re.compile(r"\b(?:is|was) (?:an?|the)\b")
# What remains of parentheses from which the API has removed a pronunciation.
_EMPTY_PARENTHESES = re.compile(r" ?\([ ,;]*\)|(?<=\()[ ,;]+")


class Priority(IntEnum):
    PRODUCTION = 0
    UNCLASSIFIED = 1
    STORY = 2
    DEFINITION = 3


def build_summary(lead: str) -> str:
    """Return whole sentences of `lead`, in order, within `MAX_SUMMARY_LENGTH` characters.

    The definition and the first sentence of the story may together take twice that length.
    """
    lines = _EMPTY_PARENTHESES.sub("", clean_text(lead)).splitlines()
    paragraphs = [_split_sentences(" ".join(line.split())) for line in lines if line.strip()]
    if not paragraphs:
        return ""
    sentences = _join_title_fragments(paragraphs[0])
    if not any(map(_STORY_PATTERN.search, sentences)):
        sentences += _find_story_sentences(paragraphs[1:])
    priorities = [Priority.DEFINITION, *_compute_priorities(sentences[1:])]

    selected_indexes: list[int] = []
    available_length = MAX_SUMMARY_LENGTH + 1  # the last sentence needs no separator
    for index in sorted(range(len(sentences)), key=lambda index: -priorities[index]):
        available_length -= len(sentences[index]) + 1
        is_required = len(selected_indexes) < 2 and priorities[index] >= Priority.STORY
        if available_length < 0 and not is_required:
            break
        selected_indexes.append(index)
    summary = " ".join(sentences[index] for index in sorted(selected_indexes))
    return Truncator(summary).chars(2 * MAX_SUMMARY_LENGTH)


def _split_sentences(paragraph: str) -> list[str]:
    sentences: list[str] = []
    for fragment in _SENTENCE_BOUNDARY.split(paragraph):
        if sentences and _TRAILING_ABBREVIATION.search(sentences[-1]):
            sentences[-1] += f" {fragment}"
        else:
            sentences.append(fragment)
    return sentences


def _join_title_fragments(sentences: list[str]) -> list[str]:
    """Rejoin the first sentence if punctuation in the title, as in "Mamma Mia!", has split it."""
    end = next((index for index, text in enumerate(sentences) if _DEFINING_VERB.search(text)), 0)
    return [" ".join(sentences[: end + 1]), *sentences[end + 1 :]]


def _find_story_sentences(paragraphs: list[list[str]]) -> list[str]:
    """Return the sentences that tell the story in the first of `paragraphs` that has any."""
    for sentences in paragraphs:
        priorities = _compute_priorities(sentences)
        # A paragraph of pure plot has no cue, but neither does it mention the production.
        if Priority.STORY in priorities or Priority.PRODUCTION not in priorities:
            pairs = zip(sentences, priorities, strict=True)
            return [sentence for sentence, priority in pairs if priority > Priority.PRODUCTION]
    return []


def _compute_priorities(sentences: list[str]) -> list[Priority]:
    """Classify `sentences`. The story continues until a sentence mentions the production."""
    priorities = []
    priority = Priority.UNCLASSIFIED
    for sentence in sentences:
        if _STORY_PATTERN.search(sentence):
            priority = Priority.STORY
        elif _PRODUCTION_PATTERN.search(sentence):
            priority = Priority.PRODUCTION
        elif priority is not Priority.STORY:
            priority = Priority.UNCLASSIFIED
        priorities.append(priority)
    return priorities
