"""Each process's in-memory index of all titles.

PostgreSQL's trigrams cannot find "haet", and are slow for other typos. Most catalog changes leave
the titles alone, so a new catalog version reloads only a few numbers per film. New and renamed
films go into a second, small segment until there are enough of them to rebuild the first.
"""

from collections.abc import Callable, Iterable
from threading import Lock
from typing import Literal

import numpy as np

from catalog.films.cache import cache_per_catalog_version
from catalog.films.search.title_segment import TitleSegment
from database.bulk import copy_query_to_arrays, pause_garbage_collection
from database.prepared import PreparedQuery

type TermType = Literal["word", "title", "main_title"]

MAX_CHANGED_FRACTION = 0.05  # of the films, above which the base segment is rebuilt
NO_MATCH = 100  # a typo count above every limit
MIN_ESTABLISHED_RATINGS = 50

_DIGEST_SQL = "hash_array_extended(other_titles || title, id)"
_FILM_COLUMNS_SQL = f"""
    SELECT id, {_DIGEST_SQL} AS digest, coalesce(year, 0)::int AS year, popularity,
        status = 'published' AS is_published,
        estimated_votes > 0 OR rating_count >= {MIN_ESTABLISHED_RATINGS} AS is_established
    FROM catalog_film
"""
_TITLE_ROWS_QUERY = PreparedQuery(f"""
    SELECT id, {_DIGEST_SQL}, title, other_titles, search_text
    FROM catalog_film JOIN unnest($1::bigint[]) AS id USING (id)
""")


class TitleIndex:
    """All films, hidden ones included. Each array and each result has one item per film."""

    def __init__(self, base_segment: TitleSegment) -> None:
        """Load the current catalog, reusing `base_segment` if few titles differ from it."""
        columns = copy_query_to_arrays(
            _FILM_COLUMNS_SQL,
            [],
            id=np.int64,
            digest=np.int64,
            year=np.int32,
            popularity=np.float64,
            is_published=np.bool_,
            is_established=np.bool_,
        )
        order = columns["id"].argsort()
        self.film_ids = columns["id"][order]
        self.years = columns["year"][order]
        self.popularity = columns["popularity"][order]
        self.published_mask = columns["is_published"][order]
        # The films whose popularity rests on more than a few of the site's own ratings.
        self.established_mask = columns["is_established"][order]
        self._digests = columns["digest"][order]

        base_indexes = self._map_rows(base_segment)
        changed_ids = self.film_ids[~self._build_mask([base_indexes])]
        if len(changed_ids) > MAX_CHANGED_FRACTION * len(self.film_ids):
            self.base_segment = _load_segment(self.film_ids)
            self._segments = [(self.base_segment, self._map_rows(self.base_segment))]
        else:
            self.base_segment = base_segment
            self._segments = [(base_segment, base_indexes)]
            if len(changed_ids):
                segment = _load_segment(changed_ids)
                self._segments.append((segment, self._map_rows(segment)))

    def match_term(self, term_type: TermType, term: str, *, is_prefix: bool = False) -> np.ndarray:
        """Return a mask of the films that have `term`, or a term that starts with it."""
        return self._build_mask(
            film_indexes[segment.postings[term_type].find_rows(term, is_prefix=is_prefix)]
            for segment, film_indexes in self._segments
        )

    def count_typos(self, term_type: TermType, term: str, max_typos: int) -> np.ndarray:
        """Return the typos between `term` and each film's closest term, or NO_MATCH."""
        typo_counts = np.full(len(self.film_ids) + 1, NO_MATCH, np.int8)
        for segment, film_indexes in self._segments:
            postings = segment.postings[term_type]
            for entry, count in postings.dictionary.find_similar(term, max_typos).items():
                np.minimum.at(typo_counts, film_indexes[postings.find_rows(entry)], count)
        return typo_counts[:-1]

    def match_search_text(self, mask: np.ndarray, predicate: Callable[[str], bool]) -> np.ndarray:
        """Narrow `mask` to the films whose search text satisfies `predicate`."""
        if not mask.any():
            return mask
        padded_mask = np.append(mask, False)
        matches = []
        for segment, film_indexes in self._segments:
            rows = np.flatnonzero(padded_mask[film_indexes]).tolist()
            matches.append(film_indexes[[r for r in rows if predicate(segment.search_texts[r])]])
        return self._build_mask(matches)

    def match_cjk_title(self, predicate: Callable[[str], bool]) -> np.ndarray:
        """Return a mask of the films with a folded CJK title that satisfies `predicate`."""
        return self._build_mask(
            film_indexes[[row for row, title in segment.cjk_titles if predicate(title)]]
            for segment, film_indexes in self._segments
        )

    def _map_rows(self, segment: TitleSegment) -> np.ndarray:
        """Return the film index of each row of `segment`: -1 if it was deleted or renamed."""
        film_indexes = self.film_ids.searchsorted(segment.film_ids)
        is_current = np.append(self._digests, 0)[film_indexes] == segment.digests
        return np.where(is_current, film_indexes, -1)

    def _build_mask(self, index_arrays: Iterable[np.ndarray]) -> np.ndarray:
        mask = np.zeros(len(self.film_ids) + 1, bool)  # the extra item absorbs the index -1
        for film_indexes in index_arrays:
            mask[film_indexes] = True
        return mask[:-1]


class _IndexLoader:
    """Keeps the base segment across catalog versions, and lets one thread rebuild it at a time."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._base_segment = TitleSegment([])

    def load_index(self) -> TitleIndex:
        with self._lock:
            index = TitleIndex(self._base_segment)
            self._base_segment = index.base_segment
            return index


get_title_index = cache_per_catalog_version()(_IndexLoader().load_index)


def _load_segment(film_ids: np.ndarray) -> TitleSegment:
    with pause_garbage_collection():
        return TitleSegment(_TITLE_ROWS_QUERY(format_id_array(film_ids)))


def format_id_array(film_ids: np.ndarray) -> str:
    """Return an array literal, which PostgreSQL parses far faster than the driver's ARRAY[]."""
    return f"{{{','.join(map(str, film_ids.tolist()))}}}"
