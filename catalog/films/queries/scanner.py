"""Segment a query into phrases. `grammar` then decides which of their meanings apply."""

import re
from dataclasses import replace

from catalog.films.browsing.filter_labels import format_filter_label
from catalog.films.queries.lexicon import Lexicon
from catalog.films.queries.people import PersonMatcher
from catalog.films.queries.phrases import CONTENT_ROLES, Criterion, Phrase, Role
from catalog.films.queries.quantities import QuantityMatcher
from catalog.films.queries.references import match_title_pair, match_titles
from catalog.films.queries.results import Modifier
from catalog.films.queries.tokens import Tokens
from catalog.films.queries.vocabulary import TABLES, WORDS, build_term_table
from catalog.films.queries.words import WordMatcher

MAX_MODIFIER_WORDS = 2
MAX_LIST_LENGTH = 20

_COMPARATIVES = build_term_table(TABLES["comparatives"])
_DEGREE_SIGNS = {"more": 1, "less": -1, "fewer": -1}
_DEGREE = re.compile(f"(?:with )?({'|'.join(_DEGREE_SIGNS)}) (?!than )")
_UNSEEN_SUBJECT = re.compile("(?:that |which )?(?:i |we )?")
_UNSEEN_ADVERB = re.compile("(?:yet |before )?")
_FROM = re.compile("(?:from|made in) (?:the )?")


class Scanner:
    def __init__(self, tokens: Tokens, lexicon: Lexicon) -> None:
        self._tokens = tokens
        self._lexicon = lexicon
        self._quantities = QuantityMatcher(tokens, lexicon)
        self._phrases: list[Phrase] = []
        self._words = WordMatcher(tokens, lexicon)
        self._people = PersonMatcher(tokens, lexicon, self._words)

    def scan_phrases(self) -> list[Phrase]:
        """Return consecutive phrases that cover all tokens, taking the longest match each time."""
        start = 0
        while start < len(self._tokens):
            word = self._words.match_word(start)
            candidates = [
                self._match_references(start),
                self._match_unseen(start),
                self._quantities.match_quantity(start),
                self._match_country_name(start),
                self._match_negation(start),
                self._match_comparative(start),
                self._people.match_credit(start),
                self._people.match_name_before_noun(start, self._previous_role),
                word,
            ]
            phrase = max(filter(None, candidates), key=lambda candidate: candidate.end)
            if self._describes_story_noun(phrase) or self._is_setting(phrase):
                phrase = Phrase(Role.WORD, start, phrase.end)
            elif self._previous_role == Role.SEPARATOR and self._tokens.keys[
                start : phrase.end
            ] == ["that"]:
                phrase = replace(phrase, role=Role.ARTICLE)  # "that 90s movie"
            if isinstance(phrase.meaning, tuple):
                self._words.references = phrase.meaning
            self._phrases.append(phrase)
            start = phrase.end
        return self._phrases

    @property
    def _previous_role(self) -> Role:
        return self._phrases[-1].role if self._phrases else Role.SEPARATOR

    def _describes_story_noun(self, phrase: Phrase) -> bool:
        if phrase.role == Role.NOUN:
            neighbors = self._tokens.get_key(phrase.start - 1), self._tokens.get_key(phrase.end)
            is_abstract = phrase.meaning and neighbors == ("the", "in")  # "the action in Helsinki"
            return bool(is_abstract or WORDS["occupation"].match_term(self._tokens, phrase.end))
        if phrase.role not in {Role.ADJECTIVE, Role.PERIOD}:
            return False
        is_genre = isinstance(phrase.meaning, Criterion) and phrase.meaning.get_values("genre")
        if is_genre or not WORDS["story_noun"].match_term(self._tokens, phrase.end):
            return False
        # "war" and "music" are genres too. Only a nationality turns them into a subject.
        is_nationality = self._lexicon.terms.match_term(self._tokens, phrase.start)
        return bool(is_nationality) or self._words.match_word(phrase.end).role != Role.TOPIC

    def _is_setting(self, phrase: Phrase) -> bool:
        """Return whether `phrase` qualifies a name: "Berlin, 1945" or "Kowloon, Hong Kong"."""
        if self._previous_role != Role.SEPARATOR or len(self._phrases) <= 1:
            return False
        name = self._phrases[-2]
        if name.role not in CONTENT_ROLES or not self._tokens.is_capitalized(name.start):
            return False
        is_year = phrase.role == Role.PERIOD and self._tokens.get_key(phrase.start).isdigit()
        return is_year or bool(self._lexicon.country_names.match_term(self._tokens, phrase.start))

    def _match_unseen(self, start: int) -> Phrase | None:
        term_start = self._tokens.skip_pattern(_UNSEEN_SUBJECT, start)
        if not (match := WORDS["unseen"].match_term(self._tokens, term_start)):
            return None
        role = Role.REQUEST_COMPLEMENT if match[1] > start + 1 else Role.ADJECTIVE
        end = self._tokens.skip_pattern(_UNSEEN_ADVERB, match[1])
        label = format_filter_label("unseen", "on")
        return Phrase(role, start, end, Criterion((("unseen", "on"),), label))

    def _match_country_name(self, start: int) -> Phrase | None:
        """Match "from France", and "Italy" in "from France or Italy"."""
        name_start = self._tokens.skip_pattern(_FROM, start)
        is_alternative = (
            self._previous_role == Role.CONJUNCTION
            and len(self._phrases) > 1
            and self._phrases[-2].role == Role.NOUN_COMPLEMENT
        )
        if name_start == start and not is_alternative:
            return None
        match = self._lexicon.country_names.match_term(self._tokens, name_start)
        return Phrase(Role.NOUN_COMPLEMENT, start, match[1], match[0]) if match else None

    def _match_negation(self, start: int) -> Phrase | None:
        index = WORDS["negation"].skip_term(self._tokens, start)
        if index == start:
            return None
        index = self._skip_negation_fillers(index)
        if adjective := self._quantities.match_adjective(index, is_negated=True):
            return replace(adjective, role=Role.REQUEST_COMPLEMENT, start=start)
        return self._match_exclusions(start, index) or self._match_modifier(start, index, -1)

    def _skip_negation_fillers(self, index: int) -> int:
        while (end := WORDS["negation_filler"].skip_term(self._tokens, index)) > index:
            index = end
        return index

    def _match_exclusions(self, start: int, index: int) -> Phrase | None:
        """Match the list of genres and countries at `index`, which follows a negation."""
        terms: list[Phrase] = []
        complete_count = 0  # "no horror, war or westerns" is one list, but "no horror, war" is not
        separator = ""
        while term := self._match_excludable_term(index):
            terms.append(term)
            complete_count = complete_count if separator == "," else len(terms)
            separator = self._tokens.get_key(term.end)
            if separator not in {"or", "nor", "and", "/", ","} or len(terms) == MAX_LIST_LENGTH:
                break
            index = self._skip_negation_fillers(term.end + 1)
        if not (terms := terms[:complete_count]):
            return None
        criteria = [term.meaning for term in terms if isinstance(term.meaning, Criterion)]
        parameters = tuple(
            (f"exclude_{name}", value)
            for criterion in criteria
            for name, value in criterion.parameters
        )
        label = "Not " + " or ".join(criterion.label for criterion in criteria)
        is_topic = terms[0].role == Role.TOPIC  # "a man with no family"
        role = Role.NOUN_COMPLEMENT if is_topic else Role.REQUEST_COMPLEMENT
        return Phrase(role, start, terms[-1].end, Criterion(parameters, label, is_keyword=False))

    def _match_excludable_term(self, start: int) -> Phrase | None:
        if entry := self._lexicon.terms.match_term(self._tokens, start):
            (role, criterion), end = entry
        elif country := self._lexicon.country_names.match_term(self._tokens, start):
            role, (criterion, end) = Role.TOPIC, country
        else:
            return None
        # No filter excludes a combination, such as "romcom".
        names = [name for name, _ in criterion.parameters]
        is_excludable = names == ["genre"] or set(names) <= {"country"}
        return Phrase(role, start, end, criterion) if is_excludable else None

    def _match_comparative(self, start: int) -> Phrase | None:
        if degree := self._tokens.match_pattern(_DEGREE, start):
            if self._quantities.match_adjective(start):
                return None  # "more recent"
            return self._match_modifier(start, degree[1], _DEGREE_SIGNS[degree[0][1]])
        if (end := WORDS["adult_audience"].skip_term(self._tokens, start)) > start:
            return Phrase(Role.NOUN_COMPLEMENT, start, end, self._build_modifier("family", -1))
        if match := _COMPARATIVES.match_term(self._tokens, start):
            return Phrase(Role.NOUN_COMPLEMENT, start, match[1], self._build_modifier(match[0], 1))
        return None

    def _match_modifier(self, start: int, index: int, sign: int) -> Phrase | None:
        end = self._words.skip_words(index, (*CONTENT_ROLES, Role.MOOD), MAX_MODIFIER_WORDS)
        if end == index:
            end = self._words.skip_words(index, (Role.NOUN, Role.ADJECTIVE, Role.TOPIC), 1)
        if end == index:
            return None
        if self._tokens.get_key(end) in {"or", "nor"}:  # "no gore or zombies"
            last_end = self._words.skip_words(
                end + 1, (*CONTENT_ROLES, Role.MOOD), MAX_MODIFIER_WORDS
            )
            end = last_end if last_end > end + 1 else end
        modifier = self._build_modifier(self._tokens.get_text(index, end), sign)
        return Phrase(Role.NOUN_COMPLEMENT, start, end, modifier)

    def _build_modifier(self, text: str, sign: int) -> Modifier:
        tokens = Tokens(text)
        entry = self._lexicon.terms.match_term(tokens, 0)
        genres = entry[0][1].get_values("genre") if entry and entry[1] == len(tokens) else []
        return Modifier(text, sign, genres[0] if genres else None)

    def _match_references(self, start: int) -> Phrase | None:
        if self._previous_role == Role.SEPARATOR and (
            pair := match_title_pair(self._tokens, start)
        ):
            return Phrase(Role.NOUN_COMPLEMENT, start, pair[1], pair[0])
        index = WORDS["similarity"].skip_term(self._tokens, start)
        if index in {start, len(self._tokens)} or self._previous_role == Role.FUNCTION_WORD:
            return None
        if self._previous_role in CONTENT_ROLES and not self._tokens.is_capitalized(index):
            return None  # "lives like a king"
        match = match_titles(self._tokens, index)
        return Phrase(Role.TOPIC_COMPLEMENT, start, match[1], match[0]) if match else None
