"""Small engine snapshots, built without a database."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_matrix

from recommender.engine.data.array_operations import normalize_rows
from recommender.engine.data.credits import Credits
from recommender.engine.data.film_arrays import FilmArrays
from recommender.engine.data.film_details import FilmDetails
from recommender.engine.data.history import SECONDS_PER_DAY, History
from recommender.engine.data.query import DemographicProfile
from recommender.engine.data.snapshot import Snapshot


def build_films(genre_flags, genre_names=("A", "B")):
    """Return one film for each row of `genre_flags`, each in a series of its own."""
    ids, zeros = np.arange(len(genre_flags)), np.zeros(len(genre_flags))
    return FilmArrays(
        ids=ids,
        years=1950 + ids % 70,
        genres=np.array(genre_flags, bool).reshape(-1, len(genre_names)),
        genre_names=np.array(genre_names),
        series_indexes=ids,
        is_sequel_candidate=np.zeros(len(ids), bool),
        added_at=zeros,
        released_at=zeros,
        votes=zeros,
        scores=zeros,
        credits=Credits.build_empty(len(ids)),
    )


def build_credits(directors, actors=None):
    """Return one director for each film, and one actor if given. Both are person indexes."""
    actors = [] if actors is None else actors
    person_count = max([*directors, *actors]) + 1

    def build_matrix(people):
        coordinates = np.arange(len(people)), people
        return csr_matrix((np.ones(len(people)), coordinates), (len(directors), person_count))

    return Credits(np.arange(person_count), *map(build_matrix, (directors, [], actors)))


def build_snapshot(films, rater_indexes, interactions, profiles=None, details=None):
    rater_count = max(rater_indexes, default=-1) + 1
    profiles = profiles or [DemographicProfile(30)] * rater_count
    return Snapshot(
        films=films,
        details=details or FilmDetails.build_empty(len(films)),
        tags=csr_matrix((len(films), 0)),
        profiles=profiles,
        dataset_ids=np.zeros(len(profiles)),
        interactions=interactions,
        rater_indexes=np.array(rater_indexes, int),
    )


def build_snapshot_from_table(star_table):
    """Return a snapshot from a (rater, film) table of stars, in which 0 means unrated."""
    stars = np.array(star_table)
    rater_indexes, film_indexes = np.nonzero(stars)
    timestamps = np.arange(len(film_indexes))
    ratings = History.from_columns(film_indexes, stars[rater_indexes, film_indexes], timestamps)
    return build_snapshot(build_films([[1, 0]] * stars.shape[1]), rater_indexes, ratings)


def build_random_snapshot(film_count, rater_count, ratings_per_rater, timestamps=None):
    """Return uniformly random ratings. The last film has none."""
    rng = np.random.default_rng(0)
    genre_flags = rng.random((film_count, 2)) < 0.5
    film_indexes = np.ravel(
        [rng.permutation(film_count - 1)[:ratings_per_rater] for _ in range(rater_count)]
    )
    if timestamps is None:
        timestamps = np.arange(len(film_indexes))
    ratings = History.from_columns(film_indexes, rng.integers(1, 6, len(film_indexes)), timestamps)
    rater_indexes = np.repeat(np.arange(rater_count), ratings_per_rater)
    return build_snapshot(build_films(genre_flags), rater_indexes, ratings)


def build_two_cluster_snapshot(rater_count=120, film_count=60, ratings_per_rater=20):
    """Return raters who like the films of their own parity, and skip or dislike the others.

    Even films have genre A, and even raters are female.
    """
    rng = np.random.default_rng(0)
    ids = np.arange(film_count)
    odds = np.where(ids % 2 == np.arange(rater_count)[:, None] % 2, 4, 1)
    film_indexes = np.ravel(
        [rng.choice(film_count, ratings_per_rater, False, row / row.sum()) for row in odds]
    )
    rater_indexes = np.repeat(np.arange(rater_count), ratings_per_rater)
    is_same_parity = film_indexes % 2 == rater_indexes % 2
    stars = np.where(is_same_parity, 4, 1) + rng.integers(0, 2, len(film_indexes))
    days = np.tile(np.arange(ratings_per_rater), rater_count)
    ratings = History.from_columns(film_indexes, stars, days * SECONDS_PER_DAY + rater_indexes)
    genders = ("female", "male")
    profiles = [DemographicProfile(gender=genders[index % 2]) for index in range(rater_count)]
    films = build_films(np.c_[ids % 2 == 0, ids % 2 == 1])
    films = replace(films, credits=build_credits(directors=ids % 4, actors=ids % 6))
    countries = [[("Peru", "Chad")[film_id % 2]] for film_id in ids]
    embeddings = np.eye(8, dtype=np.float32)[ids % 2] + rng.normal(0, 0.1, (film_count, 8))
    details = replace(
        FilmDetails.build_empty(film_count),
        countries=countries,
        embeddings=normalize_rows(embeddings).astype(np.float32),
    )
    return build_snapshot(films, rater_indexes, ratings, profiles, details=details)
