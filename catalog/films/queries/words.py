"""Match single words and the terms of the word tables."""

import re

from catalog.films.queries.lexicon import Lexicon
from catalog.films.queries.phrases import Phrase, Role
from catalog.films.queries.quantities import QuantityMatcher
from catalog.films.queries.tokens import TermTable, Tokens
from catalog.films.queries.vocabulary import TABLES, WORDS, split_terms
from catalog.models import Film

_SEPARATORS = (",", ";", ":", ".", "!", "?", "(", ")", "but")
_ROLES_BY_TABLE = {
    "article": Role.ARTICLE,
    "filler": Role.FILLER,
    "film_noun": Role.NOUN,
    "plural_film_noun": Role.NOUN,
    "indefinite_pronoun": Role.NOUN,
    "link": Role.LINK,
    "function_word": Role.FUNCTION_WORD,
    "conjunction": Role.CONJUNCTION,
    "mood": Role.MOOD,
    "compound": Role.WORD,
}
_ROLES = TermTable(
    [
        *((separator, Role.SEPARATOR) for separator in _SEPARATORS),
        *(
            (term, role)
            for name, role in _ROLES_BY_TABLE.items()
            for term in split_terms(TABLES["words"][name])
        ),
        *(
            (term, Role.NOUN if term.endswith(("one", "film", "movie")) else Role.FILLER)
            for term in split_terms(TABLES["words"]["recall_cue"])
        ),
    ]
)
_INFLECTED_WORD = re.compile(r"\w{2,}(?:[^sui]s|[^e]ed)")


class WordMatcher:
    def __init__(self, tokens: Tokens, lexicon: Lexicon) -> None:
        self._tokens = tokens
        self._lexicon = lexicon
        self._quantities = QuantityMatcher(tokens, lexicon)
        self.references: tuple[Film, ...] = ()  # the films to which "shorter" is relative

    def match_word(self, start: int) -> Phrase:
        """Return the longest term at `start`, or a single unknown word."""
        phrases = [self._quantities.match_adjective(start, self.references)]
        if entry := self._lexicon.terms.match_term(self._tokens, start):
            (role, criterion), end = entry
            phrases.append(Phrase(role, start, end, criterion))
        if match := _ROLES.match_term(self._tokens, start):
            phrases.append(Phrase(match[0], start, match[1]))
        if _INFLECTED_WORD.fullmatch(self._tokens.get_key(start)):
            role = Role.INFLECTED_WORD
        elif WORDS["indefinite_pronoun"].match_term(self._tokens, start - 1):
            role = Role.MOOD  # "something gruesome"
        else:
            role = Role.WORD
        phrases.append(Phrase(role, start, start + 1))
        return max(filter(None, phrases), key=lambda phrase: phrase.end)

    def skip_words(self, start: int, roles: tuple[Role, ...], max_count: int) -> int:
        """Return the end index of the run of at most `max_count` words with `roles`."""
        end = start
        for _ in range(max_count):
            if end >= len(self._tokens) or (word := self.match_word(end)).role not in roles:
                break
            end = word.end
        return end
