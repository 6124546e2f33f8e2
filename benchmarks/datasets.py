"""Generate a synthetic MovieLens-style dataset.

    python -m benchmarks.datasets DIRECTORY RATINGS USERS FILMS

User activity and film popularity are both long-tailed. Latent factors determine which films a
user rates and how highly, so a recommender has structure to learn.
"""

import csv
import sys
from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

GENRES = np.array(
    [
        *("Drama", "Comedy", "Thriller", "Romance", "Action", "Horror", "Documentary", "Crime"),
        *("Adventure", "Sci-Fi", "Children", "Animation", "Mystery", "Fantasy", "War", "Western"),
    ]
)
ADJECTIVES = (
    "Last Silent Crimson Hidden Broken Golden Long Wild Secret Frozen Burning Little Distant Empty "
    "Electric Bitter Midnight Savage Gentle Lost Iron Paper Perfect Restless Hollow Northern Blue"
)
NOUNS = (
    "River Garden Stranger Summer Kingdom Promise Witness Harbour Machine Daughter Island Letter "
    "Horizon Detective Orchard Soldier Mirror Voyage Wedding Shadow Carnival Station Thief Storm"
)
SYLLABLES = "an bel cor da el fen gar hol is jun ka lor mé nor os pra quin ros sa tor ul vin wes zé"
SEQUEL_PROBABILITY = 0.08
TITLE_TEMPLATES = [
    "The {adjective} {noun} of {name}",
    "{name}'s {noun}",
    "{adjective} {name}",
    "{noun} from {name}, The",
    "{name}: A {adjective} {noun}",
]
FIRST_YEAR, LAST_YEAR = 1920, 2024
FACTOR_COUNT = 12
CLUSTER_COUNT = 60  # groups of users with one taste
CLUSTERS_PER_USER = 3
HOUR, DAY, YEAR = 3600, 86400, 365 * 86400
END_TIMESTAMP = 1_735_689_600  # the end of LAST_YEAR
MEAN_RATINGS_PER_SESSION = 15
CHUNK_ROW_COUNT = 500_000


def generate_dataset(
    output_directory: Path, rating_count: int, user_count: int, film_count: int
) -> None:
    """Write movies.csv, users.csv and ratings.csv. The output depends only on the counts."""
    if not 0 < rating_count <= user_count * film_count // 10:
        raise ValueError(
            f"rating_count must be positive and at most a tenth of user_count * film_count, "
            f"not {rating_count}."
        )
    rng = np.random.default_rng(0)
    output_directory.mkdir(parents=True, exist_ok=True)

    genre_probabilities = 0.5 / np.arange(1, len(GENRES) + 1) ** 0.8
    genre_masks = rng.random((film_count, len(GENRES))) < genre_probabilities
    film_factors = 0.5 * genre_masks @ rng.normal(size=(len(GENRES), FACTOR_COUNT))
    film_factors += 0.7 * rng.normal(size=film_factors.shape)
    cluster_factors = rng.normal(size=(CLUSTER_COUNT, FACTOR_COUNT)) / np.sqrt(FACTOR_COUNT)
    user_clusters = rng.integers(CLUSTER_COUNT, size=(user_count, CLUSTERS_PER_USER))
    user_factors = cluster_factors[user_clusters].mean(axis=1)
    user_factors += 0.1 * rng.normal(size=user_factors.shape)

    affinities = cluster_factors @ film_factors.T
    user_indexes, film_indexes = _sample_pairs(rng, rating_count, user_clusters, affinities)
    stars = _sample_stars(rng, user_indexes, film_indexes, user_factors, film_factors)
    _write_csv(
        output_directory / "movies.csv",
        ("movieId", "title", "genres"),
        generate_film_rows(rng, genre_masks),
    )
    _write_csv(
        output_directory / "users.csv",
        ("userId", "gender", "age", "occupation"),
        _generate_user_rows(rng, user_factors),
    )
    timestamps = _sample_timestamps(rng, user_indexes)
    _write_csv(
        output_directory / "ratings.csv",
        ("userId", "movieId", "rating", "timestamp"),
        _iter_rows(user_indexes + 1, film_indexes + 1, stars, timestamps),
    )


def _sample_pairs(
    rng: Generator, rating_count: int, user_clusters: np.ndarray, affinities: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the user and film indexes of `rating_count` distinct pairs, sorted by user.

    Each film is drawn from the distribution of one of the user's clusters. `affinities` has a row
    for each cluster and a column for each film.
    """
    user_count, film_count = len(user_clusters), affinities.shape[1]
    popularity = (rng.permutation(film_count) + 20 + film_count / 400) ** -1.6
    cumulative_weights = (popularity * np.exp(1.2 * affinities)).cumsum(axis=1)
    cluster_cdfs = cumulative_weights / cumulative_weights[:, -1:]
    # Cluster c occupies the interval from c to c + 1, so one search samples from all clusters.
    stacked_cdfs = (cluster_cdfs + np.arange(CLUSTER_COUNT)[:, None]).ravel()
    activity = 0.3 + rng.lognormal(0, 1.3, user_count)

    pair_codes = np.empty(0, np.int64)
    while (missing_count := rating_count - len(pair_codes)) > 0:  # duplicates are dropped
        draw_counts = rng.multinomial(missing_count * 3 // 2, activity / activity.sum())
        users = np.arange(user_count).repeat(draw_counts)
        clusters = user_clusters[users, rng.integers(CLUSTERS_PER_USER, size=len(users))]
        films = np.searchsorted(stacked_cdfs, clusters + rng.random(len(users))) % film_count
        pair_codes = np.sort(np.append(pair_codes, users * film_count + films))
        pair_codes = pair_codes[np.diff(pair_codes, prepend=-1) != 0]
    users, films = np.divmod(rng.permutation(pair_codes)[:rating_count], film_count)

    # Real users tend to rate popular films first.
    delays = np.log(popularity.max() / popularity)[films] + 3 * rng.normal(size=rating_count)
    order = np.argsort(1000 * users + delays)
    return users[order], films[order]


def _sample_stars(
    rng: Generator,
    user_indexes: np.ndarray,
    film_indexes: np.ndarray,
    user_factors: np.ndarray,
    film_factors: np.ndarray,
) -> np.ndarray:
    stars = rng.normal(3.2, 0.7, len(user_indexes))
    user_biases = rng.normal(0, 0.4, len(user_factors))
    film_biases = rng.normal(0, 0.4, len(film_factors))
    stars += user_biases[user_indexes] + film_biases[film_indexes]
    for user_factor, film_factor in zip(user_factors.T, film_factors.T, strict=True):
        stars += 0.6 * user_factor[user_indexes] * film_factor[film_indexes]
    return (np.round(2 * stars) / 2).clip(0.5, 5)


def _sample_timestamps(rng: Generator, user_indexes: np.ndarray) -> np.ndarray:
    """Spread users over twenty years, and each user's ratings over sessions days apart."""
    starts_session = rng.random(len(user_indexes)) < 1 / MEAN_RATINGS_PER_SESSION
    intervals = 1 + rng.exponential(np.where(starts_session, 10 * DAY, 40)).astype(np.int64)
    elapsed = intervals.cumsum()
    last_rating_indexes = np.searchsorted(user_indexes, user_indexes, "right") - 1
    seconds_before_last = elapsed[last_rating_indexes] - elapsed
    last_timestamps = END_TIMESTAMP - rng.integers(HOUR, 20 * YEAR, user_indexes.max() + 1)
    return (last_timestamps[user_indexes] - seconds_before_last).clip(DAY)


def generate_film_rows(rng: Generator, genre_masks: np.ndarray) -> Iterable[Sequence[Any]]:
    adjectives, nouns = ADJECTIVES.split(), NOUNS.split()
    names = ["".join(parts).title() for parts in product(SYLLABLES.split(), repeat=3)]
    series_title, year, part_number = "", 0, 1
    for film_id, genre_mask in enumerate(genre_masks, 1):
        if series_title and year < LAST_YEAR - 2 and rng.random() < SEQUEL_PROBABILITY:
            year += 2
            part_number += 1
            title = f"{series_title.removesuffix(', The')} {part_number}"
        else:
            template, adjective, noun, name = (
                choices[rng.integers(len(choices))]
                for choices in (TITLE_TEMPLATES, adjectives, nouns, names)
            )
            title = series_title = template.format(adjective=adjective, noun=noun, name=name)
            year = max(FIRST_YEAR, LAST_YEAR - int(rng.exponential(20)))
            part_number = 1
        yield film_id, f"{title} ({year})", "|".join(GENRES[genre_mask]) or "(no genres listed)"


def _generate_user_rows(rng: Generator, user_factors: np.ndarray) -> Iterable[Sequence[Any]]:
    """Correlate gender with the first latent factor, and age with the second."""
    user_count = len(user_factors)
    standardized_factors = user_factors[:, :2] / user_factors[:, :2].std(axis=0)
    noisy_factors = standardized_factors + rng.normal(size=(user_count, 2))
    genders = np.where(noisy_factors[:, 0] > 0, "F", "M")
    ages = (36 + 9 * noisy_factors[:, 1]).clip(12, 90).astype(int)
    occupations = rng.integers(21, size=user_count)
    return _iter_rows(np.arange(user_count) + 1, genders, ages, occupations)


def _iter_rows(*columns: np.ndarray) -> Iterable[Sequence[Any]]:
    for start in range(0, len(columns[0]), CHUNK_ROW_COUNT):
        chunks = (column[start : start + CHUNK_ROW_COUNT].tolist() for column in columns)
        yield from zip(*chunks, strict=True)


def _write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(rows)


if __name__ == "__main__":
    generate_dataset(Path(sys.argv[1]), *map(int, sys.argv[2:]))
