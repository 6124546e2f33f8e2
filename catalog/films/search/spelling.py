"""Find the strings that are within a few typos of a query."""

import re
from bisect import bisect_left
from collections.abc import Iterable

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

_REPEATED_LETTER = re.compile(r"([a-z])\1+")


class SpellingDictionary:
    """Distinct ASCII strings. Their lengths and letters rule out most before any is compared."""

    def __init__(self, entries: Iterable[str]) -> None:
        self._entries = sorted(filter(None, entries), key=len)
        self._character_sets = _build_character_sets(self._entries)

    def find_similar(self, query: str, max_typos: int) -> dict[str, int]:
        """Return the typo count of each entry that is within `max_typos` of `query`.

        A typo is an insertion, deletion, substitution or transposition. Doubling the wrong
        letter, as in "alladin", takes two edits but counts as one typo.
        """
        start = bisect_left(self._entries, len(query) - max_typos, key=len)
        stop = bisect_left(self._entries, len(query) + max_typos + 1, key=len)
        # A typo removes at most one character from the set, and adds at most one.
        differences = self._character_sets[start:stop] ^ _build_character_sets([query])
        indexes = start + np.flatnonzero(np.bitwise_count(differences) <= 2 * max_typos)
        candidates = [self._entries[index] for index in indexes.tolist()]
        matches = process.extract(
            query, candidates, scorer=OSA.distance, score_cutoff=max(max_typos, 2), limit=None
        )
        collapsed_query = _collapse_repeats(query)
        typo_counts = {
            entry: 1 if edits > 1 and _collapse_repeats(entry) == collapsed_query else int(edits)
            for entry, edits, _ in matches
        }
        return {entry: count for entry, count in typo_counts.items() if count <= max_typos}


def _build_character_sets(texts: list[str]) -> np.ndarray:
    """Return a 64-bit set of the characters of each of `texts`, which must not be empty."""
    codes = np.frombuffer("".join(texts).encode(), np.uint8)
    lengths = np.fromiter(map(len, texts), np.int64)
    return np.bitwise_or.reduceat(np.uint64(1) << (codes % 64), lengths.cumsum() - lengths)


def _collapse_repeats(text: str) -> str:
    return _REPEATED_LETTER.sub(r"\1", text)
