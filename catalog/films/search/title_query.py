"""Score every film's titles against a search text."""

import re
from functools import cached_property

import numpy as np
from rapidfuzz.distance import OSA

from catalog.films.search.title_index import NO_MATCH, TermType, TitleIndex
from catalog.films.search.title_segment import CJK_CHARACTER, fold_cjk_text, split_elisions
from catalog.titles import build_match_key, normalize_text, replace_number_words

# Relevance scores, to which popularity adds 0.05 for each factor of about three. 0 is no match.
EXACT_TITLE_SCORE = 1.5
# For "dune", "Dune: Part One" precedes "Dune" if it is about three times as popular. A site's
# own few ratings are no reason for that, so it applies only to established films.
MAIN_TITLE_SCORE = 1.45
TITLE_START_SCORE = 1.02  # "harry potter"
PHRASE_SCORE = 1.0  # "prisoner of azkaban"
WORD_PREFIX_SCORE = 0.8  # "azk harr"
SIMILAR_WORDS_SCORE = 0.65
TYPO_PENALTY = 0.2  # for each typo in a whole title
WRONG_YEAR_PENALTY = 0.4  # about the whole range of the popularity bonus

# The minimum lengths for one typo and for two.
TITLE_TYPO_LENGTHS = (3, 10)
WORD_TYPO_LENGTHS = (4, 7)
MIN_MATCHED_FRACTION = 0.6  # of the query's letters, if no title has all of its words
MAX_FUZZY_WORDS = 12  # each one scans the vocabulary

_TRAILING_YEAR = re.compile(r"(?P<title>.*\w.*?)\W+(?P<year>(?:18|19|20)\d\d)\W*")


class TitleQuery:
    """The matches of `text` in `index`. Each score array has one item per film."""

    def __init__(self, index: TitleIndex, text: str) -> None:
        self.index = index
        # A final number may be a year or a part of the title, as in "Wonder Woman 1984".
        self._readings = [_Reading(index, text)]
        if match := _TRAILING_YEAR.fullmatch(text):
            self._readings.append(_Reading(index, match["title"], int(match["year"])))

    @cached_property
    def literal_scores(self) -> np.ndarray:
        """The scores of the titles that contain the text's words as they were typed."""
        return np.maximum.reduce([r.score_literally() * r.year_mask for r in self._readings])

    @cached_property
    def typo_scores(self) -> np.ndarray:
        """The scores of the whole titles that equal the text but for typos or the year."""
        return np.maximum.reduce([r.penalize_year(r.score_typos()) for r in self._readings])

    @cached_property
    def similar_word_scores(self) -> np.ndarray:
        """The scores of the titles that have the most of the text's words, allowing typos."""
        reading = self._readings[-1]
        return reading.penalize_year(SIMILAR_WORDS_SCORE * reading.match_similar_words())

    def match_misspelled_start(self) -> np.ndarray:
        """Return a mask of the titles that start with the text but for a typo: "harry poter"."""
        key = self._readings[-1].key
        word_count = key.count(" ") + 1

        def has_similar_start(search_text: str) -> bool:
            starts = (" ".join(title.split()[:word_count]) for title in search_text.split("|"))
            return any(OSA.distance(key, start) <= 1 for start in starts)

        # One short word is within a typo of too many others.
        mask = (self.similar_word_scores > 0) & (len(key) >= WORD_TYPO_LENGTHS[-1])
        return self.index.match_search_text(mask, has_similar_start)


class _Reading:
    """One interpretation of a search text: a title, and optionally a year."""

    def __init__(self, index: TitleIndex, title: str, year: int | None = None) -> None:
        self._index = index
        self._cjk_text = fold_cjk_text(title) if CJK_CHARACTER.search(title) else ""
        # The transliteration of one character matches only its homophones.
        latin_title = "" if len(self._cjk_text) == 1 else title
        split_title = split_elisions(latin_title)
        self._has_elision = split_title != latin_title
        self.key = build_match_key(split_title)
        self._keys = {self.key, replace_number_words(self.key)} - {""}
        whole_keys = {*self._keys, normalize_text(latin_title)} - {""}
        self._compact_keys = {key.replace(" ", "") for key in whole_keys}
        self.year_mask = index.years == year if year else np.ones(len(index.years), bool)

    def penalize_year(self, scores: np.ndarray) -> np.ndarray:
        return np.where(self.year_mask | (scores == 0), scores, scores - WRONG_YEAR_PENALTY)

    def score_literally(self) -> np.ndarray:
        index = self._index
        scores = np.zeros(len(index.film_ids))
        if self._cjk_text:
            scores[index.match_cjk_title(lambda title: self._cjk_text in title)] = PHRASE_SCORE
            scores[index.match_cjk_title(self._cjk_text.__eq__)] = EXACT_TITLE_SCORE
            return scores

        # Later assignments have higher scores.
        for key in self._keys:
            scores[self._match_words(key, is_prefix=True)] = WORD_PREFIX_SCORE
        for key in self._keys:
            phrase_mask = self._match_words(key, is_prefix=False)
            if " " in key:
                phrase_mask = self._match_substring(phrase_mask, f" {key} ")
            scores[phrase_mask & (scores < PHRASE_SCORE)] = PHRASE_SCORE
            scores[self._match_substring(phrase_mask, f"| {key} ")] = TITLE_START_SCORE
        # Without its apostrophe, "d'une" would equal the title "Dune".
        eligible_mask = scores > 0 if self._has_elision else True
        for key in self._compact_keys:
            scores[index.match_term("main_title", key) & index.established_mask] = MAIN_TITLE_SCORE
        for key in self._compact_keys:
            scores[index.match_term("title", key)] = EXACT_TITLE_SCORE
        return scores * eligible_mask

    def score_typos(self) -> np.ndarray:
        scores = np.zeros(len(self._index.film_ids))
        title_scores: dict[TermType, float] = {
            "title": EXACT_TITLE_SCORE,
            "main_title": MAIN_TITLE_SCORE,
        }
        for key in self._compact_keys:
            max_typos = _get_typo_limit(key, TITLE_TYPO_LENGTHS)
            for term_type, score in title_scores.items():
                typo_counts = self._index.count_typos(term_type, key, max_typos)
                hits = np.flatnonzero(typo_counts < NO_MATCH)
                scores[hits] = np.maximum(scores[hits], score - TYPO_PENALTY * typo_counts[hits])
        return scores

    def match_similar_words(self) -> np.ndarray:
        index = self._index
        words = self.key.split()
        matched_lengths = np.zeros(len(index.film_ids), np.int32)
        if not words or len(words) > MAX_FUZZY_WORDS:
            return matched_lengths > 0
        for word in words:
            mask = index.match_term("word", word, is_prefix=True)
            max_typos = _get_typo_limit(word, WORD_TYPO_LENGTHS)
            if max_typos and not index.match_term("word", word).any():
                mask |= index.count_typos("word", word, max_typos) < NO_MATCH
            matched_lengths[mask] += len(word)
        best_length = matched_lengths[index.published_mask].max(initial=0)
        return matched_lengths >= max(best_length, MIN_MATCHED_FRACTION * sum(map(len, words)))

    def _match_words(self, key: str, *, is_prefix: bool) -> np.ndarray:
        masks = [self._index.match_term("word", word, is_prefix=is_prefix) for word in key.split()]
        return np.logical_and.reduce(masks)

    def _match_substring(self, mask: np.ndarray, substring: str) -> np.ndarray:
        return self._index.match_search_text(mask, lambda text: substring in text)


def _get_typo_limit(term: str, min_lengths: tuple[int, int]) -> int:
    return sum(len(term) >= min_length for min_length in min_lengths)
