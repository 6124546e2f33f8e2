"""The keywords and topics of each film, from its summary, tags and genres."""

import re

import numpy as np
from scipy.sparse import csr_matrix, hstack

from recommender.engine.data.features import encode_labels
from recommender.engine.data.film_details import MAX_TERM_FRACTION, MIN_FILMS_PER_TERM
from recommender.engine.data.snapshot import Snapshot
from recommender.engine.search.story_text import PRODUCTION_WORDS

_WORD_PATTERN = re.compile(r"[^\W\d_]{3,}")
_SUFFIX_PATTERN = re.compile(r"(?<=\w{4})(ing|ed|es|e|(?<!s)s)$")


def extract_keywords(snapshot: Snapshot) -> csr_matrix:
    """Return a binary (film, keyword) matrix of the word stems and tags that films share.

    Capitalized words of a summary are omitted, because most are the names of its makers. Genre
    names count as words, so that "a musical" in one summary matches another film's genre.
    """
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    films = snapshot.films
    stop_words = ENGLISH_STOP_WORDS.union(PRODUCTION_WORDS)
    genre_names = np.strings.lower(films.genre_names.astype(str))
    words_by_film = [
        {*_WORD_PATTERN.findall(summary), *genre_names[genres].tolist()} if summary else set()
        for summary, genres in zip(snapshot.details.summaries, films.genres, strict=True)
    ]
    vocabulary = set().union(*words_by_film) - stop_words
    stems = {word: _SUFFIX_PATTERN.sub("", word) for word in vocabulary if word == word.lower()}
    words, _ = encode_labels([[stems[w] for w in words if w in stems] for words in words_by_film])
    keywords = hstack([words, snapshot.tags], "csr", np.float32)
    film_counts = keywords.getnnz(axis=0)
    is_specific = film_counts <= MAX_TERM_FRACTION * len(films)
    return keywords[:, is_specific & (film_counts >= MIN_FILMS_PER_TERM)]
