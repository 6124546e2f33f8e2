"""Each film's metadata as vectors, whose dot products measure what two films share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix

from recommender.engine.data.array_operations import normalize_rows
from recommender.engine.data.content_features import LEADING_CAST_SIZE, compute_track_records
from recommender.engine.data.credits import build_credit_indicators
from recommender.engine.data.features import encode_labels
from recommender.engine.data.film_arrays import FilmArrays
from recommender.engine.data.film_details import FilmDetails, compute_topic_vectors
from recommender.engine.data.snapshot import Snapshot
from recommender.engine.similarity.keywords import extract_keywords

# The cosine lost when only one of two films has the genre: viewers seldom substitute across these.
GENRE_MISMATCH_PENALTIES = {
    "Action": 0.2,
    "Animation": 0.35,
    "Comedy": 0.1,
    "Documentary": 0.5,
    "Family": 0.1,
    "Horror": 0.15,
}
PERIOD_AGE_OFFSET = 12  # years; periods are equal in log(age + offset), so older ones are longer
PERIOD_CENTER_AGES = (0, 5, 12, 22, 36, 56, 84)
PERIOD_WIDTH = 0.35
TOPIC_COUNT = 40
EMBEDDING_COMPONENT_COUNT = 64
KEYWORD_NORM_PRIOR = 12.0  # about two rare words; stops a very short summary from matching strongly
SUBGENRE_NORM_PRIOR = 2.0  # about one broad word, such as "drama"
# A filmography vector sums the film's own genres, its directors' and its leading cast's.
OWN_GENRE_WEIGHT = 0.4
MAKER_WEIGHTS = (1.0, 0.6)
# An encyclopedia's summary begins like "Joker is a 2019 American psychological thriller film".
_DEFINITION_PATTERN = re.compile(r"\bis an? (?:upcoming )?((?:[\w-]+,? ){1,12}?)film\b")
_LOWERCASE_WORD_PATTERN = re.compile(r"\b[a-z]{4,}\b")


@dataclass(frozen=True)
class FilmAttributes:
    """Each matrix has a row per film, of length at most 1, so a long list matches weakly."""

    genres: np.ndarray
    subgenres: csr_matrix
    filmography: np.ndarray
    period: np.ndarray
    topics: np.ndarray
    embeddings: np.ndarray  # no columns while embeddings are switched off
    keywords: csr_matrix
    countries: csr_matrix
    directors: csr_matrix
    writers: csr_matrix
    cast: csr_matrix
    series: csr_matrix

    @classmethod
    def fit(cls, snapshot: Snapshot) -> Self:
        films, credits = snapshot.films, snapshot.films.credits
        keywords = _normalize_sparse_rows(
            _weight_by_rarity(extract_keywords(snapshot)), KEYWORD_NORM_PRIOR
        )
        genres = _build_genre_vectors(films)
        # Column-major order halves the time of a product with a vector.
        return cls(
            genres=np.asfortranarray(genres),
            subgenres=_build_subgenre_vectors(snapshot.details.summaries),
            filmography=np.asfortranarray(_build_filmography_vectors(snapshot, genres)),
            period=np.asfortranarray(_build_period_vectors(films)),
            topics=np.asfortranarray(compute_topic_vectors(keywords, TOPIC_COUNT)),
            embeddings=np.asfortranarray(_build_embedding_vectors(snapshot.details)),
            keywords=keywords,
            countries=_build_country_vectors(snapshot.details.countries),
            directors=_normalize_sparse_rows(build_credit_indicators(credits.directors)),
            writers=_normalize_sparse_rows(build_credit_indicators(credits.writers)),
            cast=_normalize_sparse_rows(build_credit_indicators(credits.cast, LEADING_CAST_SIZE)),
            series=encode_labels(films.series_indexes[:, None].tolist())[0],
        )


def _build_genre_vectors(films: FilmArrays) -> np.ndarray:
    """Return the genres weighted by rarity, and a signed column per `GENRE_MISMATCH_PENALTIES`."""
    rarities = np.sqrt(np.log1p(len(films) / films.genre_film_counts.clip(1)))
    vectors = normalize_rows(films.genres * rarities) * _compute_stuffing_factors(films)
    penalties = np.array([GENRE_MISMATCH_PENALTIES.get(name, 0) for name in films.genre_names])
    signs = np.where(films.genres, 1, -1) * films.has_genre[:, None]
    signed_columns = (signs * np.sqrt(penalties / 2))[:, penalties > 0]
    return (np.c_[vectors, signed_columns] / np.sqrt(1 + penalties.sum() / 2)).astype(np.float32)


def _build_subgenre_vectors(summaries: Sequence[str]) -> csr_matrix:
    """Return the words that define a film in its summary, such as "superhero", by rarity."""
    matches = map(_DEFINITION_PATTERN.search, summaries)
    words = [_LOWERCASE_WORD_PATTERN.findall(match[1]) if match else [] for match in matches]
    return _normalize_sparse_rows(_weight_by_rarity(encode_labels(words)[0]), SUBGENRE_NORM_PRIOR)


def _build_embedding_vectors(details: FilmDetails) -> np.ndarray:
    """Return reduced embeddings; zero without a summary, where only the titles would match."""
    has_summary = np.array([bool(summary) for summary in details.summaries], bool)
    return details.reduce_embeddings(EMBEDDING_COMPONENT_COUNT) * has_summary[:, None]


def _build_filmography_vectors(snapshot: Snapshot, genres: np.ndarray) -> np.ndarray:
    """Return the mean of `genres` over the films of each film's makers; zero without a director.

    It separates films that share genres but not a tone, such as a satire and a blockbuster.
    """
    films = snapshot.films
    has_director = build_credit_indicators(films.credits.directors).getnnz(axis=1) > 0
    if not has_director.any():
        return np.zeros((len(films), 0), np.float32)
    centered = normalize_rows(genres - genres.mean(axis=0)) * films.has_genre[:, None]
    vectors = OWN_GENRE_WEIGHT * centered
    for index, column in enumerate(centered.T):
        vectors[:, index] += compute_track_records(snapshot, column) @ MAKER_WEIGHTS
    return normalize_rows(vectors) * _compute_stuffing_factors(films) * has_director[:, None]


def _compute_stuffing_factors(films: FilmArrays) -> np.ndarray:
    """Return a column that is below 1 for a film with too many genres, and 0 for one with none."""
    return films.genre_weights.max(axis=1, keepdims=True, initial=0)


def _build_period_vectors(films: FilmArrays) -> np.ndarray:
    """Return a Gaussian radial basis of each film's age; zero if its year is unknown."""
    centers = np.log(np.add(PERIOD_CENTER_AGES, PERIOD_AGE_OFFSET))
    offsets = np.log(films.ages + PERIOD_AGE_OFFSET)[:, None] - centers
    vectors = normalize_rows(np.exp(-((offsets / PERIOD_WIDTH) ** 2) / 2))
    return (vectors * (films.years > 0)[:, None]).astype(np.float32)


def _build_country_vectors(countries: Sequence[Sequence[str]]) -> csr_matrix:
    """Return vectors in which the first country counts most, and a prolific one counts little."""
    labels = [[*names, *(f"first:{name}" for name in names[:1])] for names in countries]
    indicators, _ = encode_labels(labels)
    shares = indicators.getnnz(axis=0) / max(len(countries), 1)
    return csr_matrix(_normalize_sparse_rows(indicators).multiply(1 - shares), dtype=np.float32)


def _weight_by_rarity(indicators: csr_matrix) -> csr_matrix:
    """Multiply each column of `indicators` by its inverse document frequency."""
    return csr_matrix(indicators.multiply(np.log(indicators.shape[0] / indicators.getnnz(axis=0))))


def _normalize_sparse_rows(matrix: csr_matrix, norm_prior: float = 1e-9) -> csr_matrix:
    """Divide each row of `matrix` by hypot(its L2 norm, `norm_prior`)."""
    squared_norms = matrix.power(2) @ np.ones(matrix.shape[1])
    scales = 1 / np.sqrt(squared_norms + norm_prior**2)
    return csr_matrix(matrix.multiply(scales[:, None]), dtype=np.float32)
