"""An immutable inverted index of the titles of a set of films."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from catalog.films.search.spelling import SpellingDictionary
from catalog.titles import build_match_key, build_search_text, normalize_text

type TitleRow = tuple[int, int, str, list[str], str]  # id, digest, title, other titles, search text

# Kana, ideographs and Hangul. Their transliteration has no word boundaries and many homophones.
CJK_CHARACTER = re.compile(
    "[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff]"
)
_ELISION = re.compile(r"\b([cdjlmnst]|qu)['\u2019](?=\w)", re.IGNORECASE)
# "d'une" is not "dune", but a word as long as "dartagnan" is no coincidence.
_ELIDED_LONG_WORD = re.compile(rf"{_ELISION.pattern}\w{{6,}}", re.IGNORECASE)
_SUBTITLE_SEPARATOR = re.compile(": | - ")


def split_elisions(text: str) -> str:
    """Replace the apostrophe of "d'une" or "l'avventura" with a space."""
    return _ELISION.sub(r"\1 ", text)


def fold_cjk_text(text: str) -> str:
    """Remove the differences of character width, case, spacing and punctuation from `text`."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))


class Postings:
    """Maps each term to the indexes of the rows that have it. `row_terms` has an item per row."""

    def __init__(self, row_terms: Sequence[Sequence[str]]) -> None:
        terms = list(chain.from_iterable(row_terms))
        self._terms = sorted(set(terms))
        term_index_by_term = {term: index for index, term in enumerate(self._terms)}
        term_indexes = np.fromiter(map(term_index_by_term.__getitem__, terms), np.int32)
        row_indexes = np.arange(len(row_terms), dtype=np.int32).repeat(list(map(len, row_terms)))
        order = term_indexes.argsort()
        self._row_indexes = row_indexes[order]
        self._offsets = term_indexes[order].searchsorted(np.arange(len(self._terms) + 1))

    @cached_property
    def dictionary(self) -> SpellingDictionary:
        return SpellingDictionary(self._terms)

    def find_rows(self, term: str, *, is_prefix: bool = False) -> np.ndarray:
        start = bisect_left(self._terms, term)
        stop = bisect_left(self._terms, term + ("\x7f" if is_prefix else "\0"), start)
        return self._row_indexes[self._offsets[start] : self._offsets[stop]]


class TitleSegment:
    def __init__(self, rows: Sequence[TitleRow]) -> None:
        self.film_ids = np.array([row[0] for row in rows], np.int64)
        self.digests = np.array([row[1] for row in rows], np.int64)
        self.search_texts: list[str] = []  # in the format of `build_search_text`
        self.cjk_titles: list[tuple[int, str]] = []  # with their row indexes
        title_keys, main_title_keys = [], []
        for row_index, (_, _, title, other_titles, stored_text) in enumerate(rows):
            titles = [title, *other_titles]
            self.search_texts.append(_build_searchable_text(titles, stored_text))
            # A typo in an article or a numeral survives in the query's match key.
            title_keys.append(_compact_keys([*stored_text[2:-2].split("|"), normalize_text(title)]))
            main_title, *subtitles = _SUBTITLE_SEPARATOR.split(title, maxsplit=1)
            main_title_keys.append(
                _compact_keys([build_match_key(main_title)]) if subtitles else ()
            )
            self.cjk_titles += [
                (row_index, fold_cjk_text(name))
                for name in titles
                if not name.isascii() and CJK_CHARACTER.search(name)
            ]
        self.postings = {
            "word": Postings([text.replace("|", "").split() for text in self.search_texts]),
            "title": Postings(title_keys),
            "main_title": Postings(main_title_keys),
        }


def _build_searchable_text(titles: list[str], stored_text: str) -> str:
    joined_titles = " ".join(titles)
    has_apostrophe = "'" in joined_titles or "\u2019" in joined_titles  # faster than the pattern
    if not (has_apostrophe and _ELISION.search(joined_titles)):
        return stored_text
    long_words = [match[0] for match in _ELIDED_LONG_WORD.finditer(joined_titles)]
    return build_search_text([*map(split_elisions, titles), *long_words])


def _compact_keys(keys: Iterable[str]) -> tuple[str, ...]:
    """Return the distinct `keys` without spaces, so that "starwars" equals "star wars"."""
    return tuple({key.replace(" ", "") for key in keys})
