"""Parse film titles, and build the keys by which they are sorted, matched and searched."""

import re
import unicodedata
from typing import NamedTuple

from anyascii import anyascii

_ARTICLES = "The|A|An|Le|La|Les|Un|Une|El|Los|Las|Una|Il|Lo|Gli|Der|Die|Das|Ein|Eine|Den|Det|Het|L'"
# The additions can also end an English title, so they count only in films with several titles.
_EXTENDED_ARTICLES = f"{_ARTICLES}|I|O|Os|As|De|En|Da"
_LEADING_ARTICLE = re.compile(r"^(?:the|an?) (?=\S)")

_YEAR_SUFFIX = re.compile(r"\s*\((1[89]\d\d|2\d{3})(?:\s*[-\u2013]\s*(?:\d{4})?)?\)$")
_PARENTHESIZED_SUFFIX = re.compile(r"(?<=\S) \(((?:[^()]|\([^()]*\))+)\)$")
# Parentheses that belong to the title itself, as in "Birdman: Or (The Unexpected Virtue)".
_TITLE_CONTINUATION = re.compile(r"\bOr \([^()]+\)$|\((?:and|or) [^()]+\)$")
_MAX_ALTERNATIVES = 12  # each one scans the whole title again
_AKA_PREFIX = re.compile(r"^(?:a\.?k\.?a\.?)\s+", re.IGNORECASE)

_WORD = re.compile(r"[a-z0-9]+")
_INTRAWORD_PUNCTUATION = re.compile(r"(?<=\w)[-.·*/](?=\w)")
_PART_BEFORE_NUMBER = re.compile(r" part (?=\d)")
_ROMAN_NUMERALS = ("ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x")
_DIGITS_BY_NUMERAL = {numeral: str(value) for value, numeral in enumerate(_ROMAN_NUMERALS, 2)}
_NUMBER_WORDS = "one two three four five six seven eight nine ten eleven twelve thirteen"
_DIGITS_BY_WORD = {word: str(value) for value, word in enumerate(_NUMBER_WORDS.split(), 1)}


class ParsedTitle(NamedTuple):
    main: str
    alternatives: list[str]
    year: int | None


def parse_title(raw_title: str) -> ParsedTitle:
    """Parse `raw_title` in MovieLens style, such as "Postman, The (Postino, Il) (1994)"."""
    text = " ".join(raw_title.split())
    year = None
    year_match = _YEAR_SUFFIX.search(text)
    if year_match and year_match.start() > 0:
        year = int(year_match[1])
        text = text[: year_match.start()]

    alternatives: list[str] = []
    for _ in range(_MAX_ALTERNATIVES):
        suffix = _PARENTHESIZED_SUFFIX.search(text)
        if not suffix or _TITLE_CONTINUATION.search(text):
            break
        alternative = _AKA_PREFIX.sub("", suffix[1].strip())
        alternatives.insert(0, _move_article_to_front(alternative, _EXTENDED_ARTICLES))
        text = text[: suffix.start()]

    main_title = _move_article_to_front(text, _EXTENDED_ARTICLES if alternatives else _ARTICLES)
    distinct_titles = [
        title for title in dict.fromkeys(alternatives) if title not in {"", main_title}
    ]
    return ParsedTitle(main_title, distinct_titles, year)


def format_title_with_year(title: str, year: int | None) -> str:
    return f"{title} ({year})" if year else title


def normalize_text(text: str) -> str:
    """Transliterate `text` to lowercase ASCII words, without accents or punctuation."""
    if not text.isascii():
        text = anyascii(unicodedata.normalize("NFC", text))  # "й" and "ガ" each have two encodings
    return " ".join(_WORD.findall(text.lower().replace("&", " and ").replace("'", "")))


def build_sort_key(title: str) -> str:
    """Normalize `title` and remove a leading English article."""
    return _LEADING_ARTICLE.sub("", normalize_text(title))


def build_match_key(title: str) -> str:
    """Return a key that is equal for variants like "The Godfather: Part II" and "godfather 2"."""
    sort_key = build_sort_key(title)
    first_word, *other_words = sort_key.split(" ")
    if " part " not in sort_key and _DIGITS_BY_NUMERAL.keys().isdisjoint(other_words):
        return sort_key
    words = [first_word, *(_DIGITS_BY_NUMERAL.get(word, word) for word in other_words)]
    return _PART_BEFORE_NUMBER.sub(" ", " ".join(words))


def build_search_text(names: list[str]) -> str:
    """Join the match keys of `names` and their variants as "| key | key |"."""
    unpunctuated_name = _INTRAWORD_PUNCTUATION.sub("", names[0])  # people type "xmen" and "et"
    keys = [build_match_key(name) for name in dict.fromkeys((*names, unpunctuated_name))]
    distinct_keys = dict.fromkeys([*keys, *map(replace_number_words, keys)])
    return f"| {' | '.join(distinct_keys)} |"


def replace_number_words(key: str) -> str:
    """Replace number words in `key` with digits: "twelve monkeys" becomes "12 monkeys"."""
    words = key.split(" ")
    if " part " not in key and _DIGITS_BY_WORD.keys().isdisjoint(words):
        return key
    words = [_DIGITS_BY_WORD.get(word, word) for word in words]
    return _PART_BEFORE_NUMBER.sub(" ", " ".join(words))


def _move_article_to_front(title: str, article_pattern: str) -> str:
    """Turn "Matrix, The" into "The Matrix" if its last word matches `article_pattern`."""
    match = re.fullmatch(rf"(.+?), ({article_pattern})(: .+)?", title)
    if not match:
        return title
    name, article, subtitle = match.groups("")
    if name.startswith(f"{article},"):  # "Die, Mommie, Die"
        return title
    separator = "" if article.endswith("'") else " "
    return f"{article}{separator}{name}{subtitle}"
