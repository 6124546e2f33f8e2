"""Match the phrases that name a credited person."""

from typing import NamedTuple

from catalog.films.browsing.filter_labels import format_filter_label
from catalog.films.cache import cache_per_catalog_version
from catalog.films.queries.lexicon import Lexicon
from catalog.films.queries.phrases import CONTENT_ROLES, Criterion, Phrase, Role
from catalog.films.queries.tokens import Tokens
from catalog.films.queries.vocabulary import WORDS
from catalog.films.queries.words import WordMatcher
from catalog.models import Film
from catalog.titles import build_match_key
from database.prepared import PreparedQuery

MAX_NAME_TOKENS = 4
# Without "starring" or "directed by", a name with fewer credits is more probably the subject.
MIN_CREDIT_COUNT = 3
CREDITS_PER_TITLE = 3
MIN_SURNAME_LENGTH = 3
_PERSON_QUERY = PreparedQuery(f"""
    SELECT person.name, count(*) FROM catalog_person person
    JOIN catalog_credit credit ON credit.person_id = person.id
    JOIN catalog_film film ON film.id = credit.film_id AND film.status = '{Film.Status.PUBLISHED}'
    WHERE person.search_text LIKE $1 GROUP BY person.id ORDER BY count(*) DESC, person.id LIMIT 1
""")


class CreditedPerson(NamedTuple):
    name: str
    credit_count: int


class PersonMatcher:
    def __init__(self, tokens: Tokens, lexicon: Lexicon, words: WordMatcher) -> None:
        self._tokens = tokens
        self._lexicon = lexicon
        self._words = words

    def match_credit(self, start: int) -> Phrase | None:
        """Match a phrase such as "with Tom Hanks and Meg Ryan" or "by Kurosawa"."""
        index = WORDS["explicit_credit"].skip_term(self._tokens, start)
        is_explicit = index > start
        if not is_explicit and (index := WORDS["credit"].skip_term(self._tokens, start)) == start:
            return None
        names: list[str] = []
        end = index
        has_full_names = self._lexicon.has_people
        while match := self._match_name(
            index,
            is_explicit=is_explicit and not names,
        ):
            names.append(match[0])
            end = match[1]
            has_full_names = has_full_names and end > index + 1
            if self._tokens.get_key(end) not in {"and", "&"}:
                break
            index = end + 1
        # No filter takes alternative people.
        if not names or self._tokens.get_key(end) == "or":
            return None
        # "is hired by Orson Welles" and "argues with Ryan" are plots.
        is_certain = is_explicit or (has_full_names and self._tokens.get_key(start) != "by")
        role = Role.EXPLICIT_COMPLEMENT if is_certain else Role.NOUN_COMPLEMENT
        parameter = "director" if self._tokens.get_key(start) == "directed" else "person"
        return Phrase(role, start, end, self._build_person_criterion(names, parameter))

    def match_name_before_noun(self, start: int, previous_role: Role) -> Phrase | None:
        """Match the name in "a Tom Hanks comedy"."""
        if previous_role in (*CONTENT_ROLES, Role.FUNCTION_WORD, Role.LINK):
            return None
        end = self._words.skip_words(start, CONTENT_ROLES, MAX_NAME_TOKENS)
        if end in {start, len(self._tokens)} or not self._lexicon.has_people:
            return None
        noun = self._words.match_word(self._words.skip_words(end, (Role.ADJECTIVE, Role.TOPIC), 1))
        # A documentary's subject is often not credited.
        if noun.role != Role.NOUN or self._tokens.get_key(noun.start).startswith("doc"):
            return None
        name = self._find_name(start, end, is_explicit=False)
        if not name:
            return None
        return Phrase(Role.ADJECTIVE, start, end, self._build_person_criterion([name]))

    def _match_name(self, start: int, *, is_explicit: bool) -> tuple[str, int] | None:
        """Return the longest name at `start` and its end index."""
        max_end = start
        while max_end < min(start + MAX_NAME_TOKENS, len(self._tokens)):
            word = self._words.match_word(max_end)
            is_initial = word.role == Role.SEPARATOR and len(self._tokens.keys[max_end - 1]) == 1
            # A name can be a term too: "Will Smith".
            if not (word.role in CONTENT_ROLES or is_initial or max_end == start):
                break
            max_end += 1
        if max_end == start or WORDS["article"].match_term(self._tokens, start):
            return None
        if not self._lexicon.has_people:
            is_full_name = max_end > start + 1 and all(
                map(self._tokens.is_capitalized, (start, max_end - 1))
            )
            is_name = is_explicit or is_full_name
            return (self._tokens.get_text(start, max_end), max_end) if is_name else None
        for end in range(max_end, start + 1, -1):
            if name := self._find_name(start, end, is_explicit=is_explicit):
                return name, end
        if max_end == start + 1:
            name = self._find_name(start, max_end, is_explicit=is_explicit)
            return (name, max_end) if name else None
        return None

    def _find_name(self, start: int, end: int, *, is_explicit: bool) -> str | None:
        text = self._tokens.get_text(start, end)
        if not (person := find_person(text)):
            return None
        if is_explicit:
            return person.name
        if person.credit_count < MIN_CREDIT_COUNT:
            return None
        if end > start + 1:
            return person.name
        is_brand = WORDS["brand"].match_term(self._tokens, start)
        if is_brand or self._words.match_word(start).role not in CONTENT_ROLES:
            return None
        if self._tokens.get_key(start - 1) == "by":
            return person.name
        # Titles show whether a surname is also a common word: "a film with snow".
        is_word = count_titles_with_word(text) * CREDITS_PER_TITLE > person.credit_count
        return None if is_word else person.name

    def _build_person_criterion(self, names: list[str], parameter: str = "person") -> Criterion:
        parameters = tuple((parameter, name) for name in names if self._lexicon.has_people)
        return Criterion(parameters, format_filter_label(parameter, " and ".join(names)))


@cache_per_catalog_version(1000)
def find_person(text: str) -> CreditedPerson | None:
    """Return the most credited person whose full name or surname is `text`."""
    key = build_match_key(text)
    rows = _PERSON_QUERY(f"% {key} |%") if len(key) >= MIN_SURNAME_LENGTH else []
    return CreditedPerson(*rows[0]) if rows else None


@cache_per_catalog_version(1000)
def count_titles_with_word(word: str) -> int:
    return Film.objects.filter(search_text__contains=f" {build_match_key(word)} ").count()
