"""Search films by title, credited person or IMDb id."""

import re
from typing import NamedTuple

import numpy as np
from django.db.models import BooleanField, FloatField
from django.db.models.expressions import RawSQL

from catalog.films.cache import cache_per_catalog_version
from catalog.films.search.people import fetch_credited_film_ids, match_names, match_names_fuzzily
from catalog.films.search.title_index import TitleIndex, format_id_array, get_title_index
from catalog.films.search.title_query import (
    MAIN_TITLE_SCORE,
    PHRASE_SCORE,
    TITLE_START_SCORE,
    TitleQuery,
)
from catalog.films.search.title_segment import CJK_CHARACTER
from catalog.models import Film
from catalog.models.films import FilmQuerySet
from catalog.titles import build_match_key

MAX_QUERY_LENGTH = 200
MAX_NAME_WORDS = 4
# On the scale of the scores in `title_query`.
PERSON_SCORE = 0.85
FUZZY_PERSON_SCORE = 0.7
POPULARITY_WEIGHT = 0.05  # of its logarithm
MIN_FAMOUS_POPULARITY = 200  # about the top 1,000 films of a present-day catalog
MIN_FAMOUS_CREDITS = 3  # for one word to count as a surname
MAX_RARE_PHRASE_FILMS = 3  # words that occur in more titles are ordinary vocabulary

_IMDB_ID = re.compile(r"\btt\d{7,10}\b")
_RELEVANCE_ALIAS = "fit"  # part of the salt of page cursors, so it must not change
_HAS_ID_SQL = "catalog_film.id = ANY(%s::bigint[])"


class SearchResult(NamedTuple):
    films: FilmQuerySet
    is_ranked: bool = False  # `films` is ordered by relevance
    is_fuzzy: bool = False  # no published film matched exactly, so `films` holds approximations


def search_films(films: FilmQuerySet, text: str) -> SearchResult:
    """Search `films` for `text` by title, credited person or IMDb id.

    Title and person matches are ordered by relevance, which includes a small popularity bonus.
    """
    if imdb_id := _IMDB_ID.search(text):
        return SearchResult(films.filter(imdb_id=imdb_id[0]))
    key = build_match_key(text)
    if not (key or CJK_CHARACTER.search(text)):
        return SearchResult(films.filter(title__iexact=text.strip()).order_by("id"))

    query = _get_title_query(text)
    index = query.index
    name_key = "" if len(text.strip()) == 1 else key  # a transliterated character is no name
    person_mask = _match_credits(index, match_names(name_key, whole_words=True))
    scores = np.maximum(query.literal_scores, PERSON_SCORE * person_mask)
    is_fuzzy = not scores[index.published_mask].any()
    if is_fuzzy:
        scores = np.maximum(scores, _score_fuzzily(query, name_key))
    else:
        scores = _add_likely_typos(query, scores)
    return SearchResult(_order_by_score(films, index, scores), is_ranked=True, is_fuzzy=is_fuzzy)


@cache_per_catalog_version(1000)  # Tonight repeats the lookup after each veto
def find_film_by_title(text: str) -> Film | None:
    """Return the published film that `text` most likely names, allowing typos.

    `text` is an IMDb id, a title, the start of one, or several consecutive words of one.
    """
    films = Film.objects.filter_published()
    if _IMDB_ID.search(text) or not build_match_key(text):
        return search_films(films, text).films.first()
    query = _get_title_query(text)
    index = query.index
    min_score = PHRASE_SCORE if " " in build_match_key(text) else TITLE_START_SCORE
    scores = _add_likely_typos(query, query.literal_scores)
    scores = scores * (scores >= min_score) * index.published_mask
    if not scores.any():
        scores = PHRASE_SCORE * query.match_misspelled_start()
    return _order_by_score(films, index, scores).first()


def is_title_or_person(text: str) -> bool:
    """Return whether `text` is a published film's title or a person's name, allowing typos.

    A distinctive part of a well-known one counts too: "harry potter", "shawshank", "nolan".
    """
    key = build_match_key(text)
    if _IMDB_ID.search(text) or not key:
        return find_film_by_title(text) is not None
    query = _get_title_query(text)
    if CJK_CHARACTER.search(text):
        return bool(query.literal_scores[query.index.published_mask].any())
    return _is_title(query, key) or _is_person(query, key)


@cache_per_catalog_version(4)  # a request interprets its text several times
def _get_title_query(text: str) -> TitleQuery:
    return TitleQuery(get_title_index(), text)


def _is_title(query: TitleQuery, key: str) -> bool:
    index = query.index
    scores = query.literal_scores * index.published_mask
    if (scores >= MAIN_TITLE_SCORE).any():
        return True
    if (_add_likely_typos(query, scores) > scores)[index.published_mask].any():
        return True
    if (scores[_match_famous_films(index)] >= PHRASE_SCORE).any() and not _is_common_phrase(query):
        return True
    if not scores.any():
        return bool((query.match_misspelled_start() & _match_famous_films(index)).any())
    return " " in key and bool((scores[index.established_mask] >= TITLE_START_SCORE).any())


def _is_person(query: TitleQuery, key: str) -> bool:
    word_count = key.count(" ") + 1
    if word_count > MAX_NAME_WORDS or (word_count == 1 and _is_common_phrase(query)):
        return False
    person_ids = match_names(key, whole_words=True) or match_names_fuzzily(key)
    credited_mask = _match_credits(query.index, person_ids)
    if word_count > 1:
        return bool(credited_mask.any())
    return bool((credited_mask & _match_famous_films(query.index)).sum() >= MIN_FAMOUS_CREDITS)


def _is_common_phrase(query: TitleQuery) -> bool:
    """Return whether too many titles contain the text for it to identify a film or a person."""
    phrase_mask = (query.literal_scores >= PHRASE_SCORE) & query.index.published_mask
    return bool(phrase_mask.sum() > MAX_RARE_PHRASE_FILMS)


def _match_famous_films(index: TitleIndex) -> np.ndarray:
    return index.published_mask & (index.popularity >= MIN_FAMOUS_POPULARITY)


def _add_likely_typos(query: TitleQuery, scores: np.ndarray) -> np.ndarray:
    """Add the misspelled titles that are at least as popular as every literal match in `scores`.

    "alen" starts a word of some obscure title, but more likely means "Alien". Whole words of a
    title are no typo: "slow" does not mean "Blow".
    """
    index = query.index
    if (scores[index.published_mask] >= PHRASE_SCORE).any():
        return scores
    top_popularity = index.popularity[(scores > 0) & index.published_mask].max(initial=-1)
    is_likely = np.where(
        scores > 0, index.popularity >= top_popularity, index.popularity > top_popularity
    )
    is_likely &= query.typo_scores < MAIN_TITLE_SCORE  # `literal_scores` has rejected the others
    return np.maximum(scores, query.typo_scores * is_likely)


def _score_fuzzily(query: TitleQuery, name_key: str) -> np.ndarray:
    index = query.index
    scores = np.maximum(query.typo_scores, query.similar_word_scores)
    # The fuzzy search for names takes longer than all the rest, so a convincing title skips it.
    # One word resembles an obscure title too easily.
    convincing_mask = index.published_mask if " " in name_key else _match_famous_films(index)
    if query.typo_scores[convincing_mask].any() or name_key.count(" ") >= MAX_NAME_WORDS:
        return scores
    person_mask = _match_credits(index, match_names_fuzzily(name_key))
    return np.maximum(scores, FUZZY_PERSON_SCORE * person_mask)


def _match_credits(index: TitleIndex, person_ids: list[int]) -> np.ndarray:
    return np.isin(index.film_ids, fetch_credited_film_ids(person_ids))


def _order_by_score(films: FilmQuerySet, index: TitleIndex, scores: np.ndarray) -> FilmQuerySet:
    """Keep the `films` with a positive score in `scores`, and order them by relevance."""
    matches = np.flatnonzero(scores > 0)
    film_ids, scores = index.film_ids[matches], scores[matches]
    # There are only a few distinct scores, and the lowest usually has the most films.
    lowest_score, *higher_scores = np.unique(scores).tolist() or [0]
    terms = [
        (f"{score:.3f} * ({_HAS_ID_SQL})::int", format_id_array(film_ids[scores == score]))
        for score in higher_scores
    ]
    score_sql = ", ".join([f"{lowest_score:.3f}", *(sql for sql, _ in terms)])
    # Raw SQL, because building this from ORM expressions takes longer than running the query.
    relevance = RawSQL(
        f"greatest({score_sql})::float8 + {POPULARITY_WEIGHT} * ln(popularity + 1)",
        [id_array for _, id_array in terms],
        FloatField(),
    )
    is_match = RawSQL(_HAS_ID_SQL, [format_id_array(film_ids)], BooleanField())
    ranked_films = films.filter(is_match).annotate(**{_RELEVANCE_ALIAS: relevance})
    return ranked_films.order_by(f"-{_RELEVANCE_ALIAS}", "id")
