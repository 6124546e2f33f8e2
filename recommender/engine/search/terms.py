"""Splits English text into the terms of the keyword index."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np
import Stemmer
from scipy.sparse import csr_matrix

MAX_TERM_LENGTH = 16  # bytes

_WORD_PATTERN = re.compile(r"\w{2,}")
_ACCENT_OR_CONTRACTION = re.compile(r"[\u0300-\u036f]|['\u2019](?:s|ve|re|ll)\b|\b\w+n['\u2019]t\b")
_STOP_WORD_TEXT = """
    about after again against all along also although am among an and another any anything are
    around as at be became because become becomes becoming been before being between both but by can
    could did do does doing during each either even ever every film films for from get gets getting
    got had has have having he her here hers herself him himself his how however if in into is it
    its itself just make makes may me might more most movie movies much must my no nor not of off on
    once one only onto or other others our out over own really she should so some someone something
    such than that the their them themselves then there these they this those though through to too
    toward towards until up upon us very was we were what when where whether which while who whom
    whose why will with within without would yet you your
"""
STOP_WORDS = frozenset(_STOP_WORD_TEXT.split())


def split_words(text: str) -> list[str]:
    """Return the words of `text` that are not stop words, in lower case and without accents."""
    text = _ACCENT_OR_CONTRACTION.sub("", unicodedata.normalize("NFKD", text.lower()))
    return [word for word in _WORD_PATTERN.findall(text) if word not in STOP_WORDS]


def stem_words(words: Sequence[str]) -> list[bytes]:
    """Return the term of each of `words`: its Snowball stem, truncated to `MAX_TERM_LENGTH`."""
    stemmer = Stemmer.Stemmer("english", 0)  # an instance is not thread-safe
    return [stem.encode()[:MAX_TERM_LENGTH] for stem in stemmer.stemWords(words)]


class TermSequences(NamedTuple):
    """One text per film, as parallel arrays with an element per word, in reading order."""

    film_indexes: np.ndarray
    term_indexes: np.ndarray

    def count_terms(self, shape: tuple[int, int]) -> csr_matrix:
        """Return the (film, term) matrix of occurrence counts."""
        return csr_matrix((np.ones(len(self.film_indexes), np.float32), tuple(self)), shape)


def encode_fields(
    texts_by_field: Mapping[str, Sequence[str]],
) -> tuple[np.ndarray, dict[str, TermSequences]]:
    """Return the sorted terms of all texts, and each field's texts as indexes of those terms."""
    word_indexes: dict[str, int] = defaultdict(count().__next__)
    encoded_fields = {
        field: [[word_indexes[word] for word in split_words(text)] for text in texts]
        for field, texts in texts_by_field.items()
    }
    stems = np.array(stem_words(list(word_indexes)), bytes)
    terms, term_indexes = np.unique(stems, return_inverse=True)
    return terms, {
        field: TermSequences(
            np.arange(len(texts)).repeat([len(text) for text in texts]),
            term_indexes[np.fromiter(chain.from_iterable(texts), int)],
        )
        for field, texts in encoded_fields.items()
    }


def find_sorted(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the index of each of `values` in the sorted `keys`, or -1 if it is absent."""
    indexes = np.searchsorted(keys, values)
    return np.where(indexes < np.searchsorted(keys, values, "right"), indexes, -1)
