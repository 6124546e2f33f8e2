"""Parse search text into a `ParsedQuery`."""

from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise

from catalog.films.queries.grammar import analyze_phrases
from catalog.films.queries.lexicon import get_lexicon
from catalog.films.queries.phrases import CONTENT_ROLES, Criterion, Phrase, Role
from catalog.films.queries.removal import remove_phrases
from catalog.films.queries.results import Constraint, Modifier, ParsedQuery
from catalog.films.queries.scanner import Scanner
from catalog.films.queries.tokens import Tokens
from catalog.films.queries.vocabulary import WORDS

# The values of `ParsedQuery.wish_weight` between its extremes.
REQUEST_WISH_WEIGHT = 0.9  # "movies where the villain wins"
TOPIC_WISH_WEIGHT = 0.7  # "time loop"
STORY_WISH_WEIGHT = 0.1  # "a boxer gets a shot at the title"
MAX_TOPIC_LENGTH = 3  # in phrases: "a talking pig"

_KEYWORD_ROLES = {*CONTENT_ROLES, Role.MOOD}
_CONNECTIVE_ROLES = {Role.SEPARATOR, Role.CONJUNCTION}

type Group = tuple[Criterion, list[Phrase]]  # a criterion and the phrases that state it


def parse_query(text: str) -> ParsedQuery:
    """Parse `text`, which the caller has found not to be a title or a name."""
    tokens = Tokens(text)
    phrases = Scanner(tokens, get_lexicon()).scan_phrases()
    accepted_indexes, has_sentence = analyze_phrases(phrases)
    accepted = [phrases[index] for index in sorted(accepted_indexes)]

    groups = list(_group_criteria(tokens, accepted))
    constraints = [
        Constraint(
            criterion.parameters,
            criterion.label,
            source_text=" ".join(tokens.get_text(source.start, source.end) for source in sources),
            text_without=remove_phrases(tokens, sources, accepted),
        )
        for criterion, sources in groups
    ]
    # Tags and summaries may still match the words of a criterion that no filter applies.
    applied = {
        phrase for criterion, sources in groups if criterion.parameters for phrase in sources
    }
    # A genre that follows an unknown word completes it: "spaghetti western".
    applied -= {
        right
        for left, right in pairwise(phrases)
        if left.role == Role.WORD and right.role in {Role.NOUN, Role.TOPIC}
    }
    consumed = {phrase for phrase in accepted if phrase in applied or not _is_keyword(phrase)}
    remaining = _trim_phrases([phrase for phrase in phrases if phrase not in consumed])
    meanings = [phrase.meaning for phrase in accepted]
    films = [film for meaning in meanings if isinstance(meaning, tuple) for film in meaning]
    return ParsedQuery(
        remaining_text=_join_phrases(tokens, remaining) if consumed else text.strip(),
        constraints=tuple(item for item in constraints if item.parameters),
        unavailable_constraints=tuple(item for item in constraints if not item.parameters),
        reference_films=tuple(dict.fromkeys(films)),
        modifiers=tuple(meaning for meaning in meanings if isinstance(meaning, Modifier)),
        wish_weight=_estimate_wish_weight(tokens, accepted, remaining, has_sentence=has_sentence),
    )


def _group_criteria(tokens: Tokens, phrases: list[Phrase]) -> Iterator[Group]:
    """Merge the repeated and the alternative criteria of `phrases`, in order of occurrence."""
    sources: dict[Criterion, list[Phrase]] = {}
    for phrase in phrases:
        if isinstance(phrase.meaning, Criterion):
            sources.setdefault(phrase.meaning, []).append(phrase)
    countries = [item for item in sources if {name for name, _ in item.parameters} == {"country"}]
    genres = [item for item in sources if item.get_values("genre")]
    genre_lists = _find_alternative_genres(tokens, [sources[genre][0] for genre in genres])

    def merge_alternatives(criteria: list[Criterion], pairs: Iterable[tuple[str, str]]) -> None:
        label = " or ".join(criterion.label for criterion in criteria)
        merged_sources = [phrase for criterion in criteria for phrase in sources.pop(criterion)]
        merged_sources.sort(key=lambda phrase: phrase.start)
        sources[Criterion(tuple(dict.fromkeys(pairs)), label)] = merged_sources

    if countries:
        merge_alternatives(countries, [pair for item in countries for pair in item.parameters])
    # `any_genre` holds a single list, so several lists become their union.
    if alternatives := [genre for genre in genres if sources[genre][0] in genre_lists]:
        pairs = [("any_genre", genre.get_values("genre")[0]) for genre in alternatives]
        merge_alternatives(alternatives, pairs)
    yield from sorted(sources.items(), key=lambda group: group[1][0].start)


def _find_alternative_genres(tokens: Tokens, genres: list[Phrase]) -> set[Phrase]:
    """Return the `genres` in lists such as "comedy, drama or horror" and "comedies and dramas"."""
    alternatives: set[Phrase] = set()
    for left, right in reversed(list(pairwise(genres))):
        keys = set(tokens.keys[left.end : right.start])
        is_plural = left.role == Role.NOUN and tokens.keys[left.end - 1].endswith("s")
        continues_list = "," in keys and right in alternatives
        if "or" in keys or continues_list or (is_plural and keys & {"and", "&", ",", "/"}):
            alternatives |= {left, right}
    return alternatives


def _is_keyword(phrase: Phrase) -> bool:
    """Return whether an accepted `phrase` is useful as search text, unless a filter applies it."""
    if isinstance(phrase.meaning, Criterion):
        return phrase.meaning.is_keyword
    return phrase.role in _KEYWORD_ROLES or phrase.role == Role.CONJUNCTION


def _trim_phrases(phrases: list[Phrase]) -> list[Phrase]:
    """Remove the connectives that connect nothing."""
    trimmed: list[Phrase] = []
    for phrase in phrases:
        is_connective = phrase.role in _CONNECTIVE_ROLES
        if trimmed:
            is_redundant = is_connective and trimmed[-1].role in _CONNECTIVE_ROLES
        else:
            is_redundant = is_connective or phrase.role == Role.LINK
        if not is_redundant:
            trimmed.append(phrase)
    if trimmed and trimmed[-1].role in _CONNECTIVE_ROLES:
        trimmed.pop()
    return trimmed


def _join_phrases(tokens: Tokens, phrases: list[Phrase]) -> str:
    indexes = [index for phrase in phrases for index in range(phrase.start, phrase.end)]
    runs = [list(run) for _, run in groupby(enumerate(indexes), lambda pair: pair[1] - pair[0])]
    return " ".join(tokens.get_text(run[0][1], run[-1][1] + 1) for run in runs).replace(" ,", ",")


def _estimate_wish_weight(
    tokens: Tokens, accepted: list[Phrase], remaining: list[Phrase], *, has_sentence: bool
) -> float:
    def has_term(table_name: str) -> bool:
        return any(WORDS[table_name].match_term(tokens, phrase.start) for phrase in accepted)

    if all(phrase.role in {Role.MOOD, *_CONNECTIVE_ROLES} for phrase in remaining):
        return 1
    if has_term("recall_cue"):
        return 0
    is_request = has_term("plural_film_noun") or has_term("indefinite_pronoun")
    if is_request or any(isinstance(phrase.meaning, tuple) for phrase in accepted):
        return REQUEST_WISH_WEIGHT
    has_complement = any(phrase.role == Role.REQUEST_COMPLEMENT for phrase in accepted)
    is_short = len(remaining) <= MAX_TOPIC_LENGTH
    if has_complement or is_short or not has_sentence:
        return TOPIC_WISH_WEIGHT
    return STORY_WISH_WEIGHT
