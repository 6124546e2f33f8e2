"""Fuzzy title search, which tolerates a missing subtitle, a number in words or a typo."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from rapidfuzz import fuzz, process

from catalog import titles
from catalog.films.matching.references import CatalogFilm

# Minimum values of `fuzz.ratio`, the percentage of characters in common.
MIN_CLOSE_SIMILARITY = 92
MIN_WEAK_SIMILARITY = 82
MIN_AFFIX_WORDS = 2  # one word in common is a coincidence
MAX_AFFIX_WORDS = 11

_PART_SEPARATOR = re.compile(r": | [-\u2013] |,? or,?:? | presents?:? ", re.IGNORECASE)
# As in "Bram Stoker's Dracula".
_AUTHOR_PREFIX = re.compile(r"(?!(?:The|An?) )[A-Z][\w.]+ [A-Z]\w+['\u2019]s? ")
_NUMBER_BEFORE_SUBTITLE = re.compile(r",? (?:(?:Part|Episode) )?(?:\d|[IVX]+)(?=: | - )")
_FIRST_PART_SUFFIX = re.compile(r",? (?:Part|Chapter) (?:One|1|I)$", re.IGNORECASE)
_3D_SUFFIX = re.compile(r" (?:in )?3 ?d$")
_ABBREVIATIONS = {
    "volume": "vol",
    "versus": "vs",
    "v": "vs",
    "doctor": "dr",
    "mister": "mr",
    "saint": "st",
}
_STOP_WORDS = {"the", "a", "an", "and", "part", "movie"}

type _FilmIdsByKey = dict[str, list[int]]


class FuzzyTitleIndex:
    """An index of the titles of `films`.

    Pass the films of one year: over all years, similar titles are mostly different films.
    """

    def __init__(self, films: Iterable[CatalogFilm]) -> None:
        self._title_index: _FilmIdsByKey = defaultdict(list)
        self._whole_index: _FilmIdsByKey = defaultdict(list)
        self._part_index: _FilmIdsByKey = defaultdict(list)
        self._affix_index: _FilmIdsByKey = defaultdict(list)
        for film in films:
            for title in film.all_titles:
                title_key = _build_fuzzy_key(title)
                self._title_index[title_key].append(film.id)
                self._whole_index[_build_whole_key(title)].append(film.id)
                for affix in _list_affixes(title_key):
                    self._affix_index[affix].append(film.id)
                for part_key in _build_part_keys(title):
                    self._part_index[part_key].append(film.id)
        self._title_index.pop("", None)
        self._title_keys = list(self._title_index)

    def find_close_matches(self, query_titles: list[str]) -> list[int]:
        """Return the film ids from the first of these rules that matches `query_titles`.

        1. The titles have the same significant words.
        2. One whole title is a part of the other, such as its subtitle.
        3. The titles' similarity is at least `MIN_CLOSE_SIMILARITY`.
        """
        title_keys = [_build_fuzzy_key(title) for title in query_titles]
        if film_ids := _get_film_ids(self._title_index, title_keys):
            return film_ids
        whole_keys = [_build_whole_key(title) for title in query_titles]
        part_keys = [key for title in query_titles for key in _build_part_keys(title)]
        if film_ids := [
            *_get_film_ids(self._part_index, whole_keys),
            *_get_film_ids(self._whole_index, part_keys),
        ]:
            return film_ids
        similar_keys = self._find_similar_keys(title_keys, MIN_CLOSE_SIMILARITY)
        return _get_film_ids(self._title_index, similar_keys)

    def find_weak_matches(self, query_titles: list[str]) -> list[int]:
        """Return the ids of films whose title loosely resembles one of `query_titles`.

        The similarity is at least `MIN_WEAK_SIMILARITY`, or one starts or ends with the other.
        """
        title_keys = [key for title in query_titles if (key := _build_fuzzy_key(title))]
        similar_keys = self._find_similar_keys(title_keys, MIN_WEAK_SIMILARITY)
        affixes = [affix for key in title_keys for affix in _list_affixes(key)]
        return [
            *_get_film_ids(self._title_index, [*similar_keys, *affixes]),
            *_get_film_ids(self._affix_index, title_keys),
        ]

    def _find_similar_keys(self, query_keys: list[str], min_similarity: int) -> list[str]:
        # Numbers must be equal, because nothing else distinguishes some sequels.
        return [
            key
            for query_key in query_keys
            for key, _, _ in process.extract(
                query_key, self._title_keys, scorer=fuzz.ratio, score_cutoff=min_similarity
            )
            if re.findall(r"\d+", key) == re.findall(r"\d+", query_key)
        ]


@lru_cache(maxsize=1000)
def _build_fuzzy_key(title: str) -> str:
    key = titles.replace_number_words(titles.build_match_key(title))
    words = _3D_SUFFIX.sub("", key).split()
    return " ".join(_ABBREVIATIONS.get(word, word) for word in words if word not in _STOP_WORDS)


def _build_whole_key(title: str) -> str:
    """Return the fuzzy key of `title`, marked if it is one word after an article.

    People omit an article but do not add one: "The Mission" is no part of "Mission: Impossible".
    """
    key = _build_fuzzy_key(title)
    has_article = titles.build_sort_key(title) != titles.normalize_text(title)
    return f"the {key}" if has_article and " " not in key else key


def _build_part_keys(title: str) -> list[str]:
    """Return the fuzzy keys of `title` without its subtitle, series, author or sequel number."""
    parts = []
    for separator in _PART_SEPARATOR.finditer(title):
        parts += [title[: separator.start()], title[separator.end() :]]
    if author := _AUTHOR_PREFIX.match(title):
        parts.append(title[author.end() :])
    for number_pattern in (_NUMBER_BEFORE_SUBTITLE, _FIRST_PART_SUFFIX):
        if (unnumbered_title := number_pattern.sub("", title)) != title:
            parts.append(unnumbered_title)
    return [
        key
        for part in filter(_build_fuzzy_key, parts)
        for key in {_build_fuzzy_key(part), _build_whole_key(part)}
    ]


def _list_affixes(key: str) -> list[str]:
    """Return the proper prefixes and suffixes of `key`, in whole words."""
    words = key.split()
    affixes = []
    for word_count in range(MIN_AFFIX_WORDS, min(len(words), MAX_AFFIX_WORDS + 1)):
        affixes += [" ".join(words[:word_count]), " ".join(words[-word_count:])]
    return affixes


def _get_film_ids(index: _FilmIdsByKey, keys: Iterable[str]) -> list[int]:
    return [film_id for key in keys for film_id in index.get(key, [])]
