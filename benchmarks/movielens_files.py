"""Generate a zip file with the size, layout and long tails of MovieLens 32M.

    python -m benchmarks.movielens_files /tmp/movielens/ml-32m.zip

The most-rated films are the starter catalogue's, so that an import has films to match.
"""

import csv
import io
import sys
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.random import Generator

from benchmarks.datasets import CLUSTER_COUNT, DAY, GENRES, YEAR, generate_film_rows

RATING_COUNT, USER_COUNT, FILM_COUNT, TAG_COUNT = 32_000_204, 200_948, 87_585, 2_000_072
MIN_USER_RATINGS, MAX_USER_RATINGS = 20, 33_000
DISTINCT_TAG_COUNT = 140_000
END_TIMESTAMP = 1_697_155_200  # 13 October 2023
FIRST_GENERATED_ID = 90_000_000  # above every real MovieLens, IMDb and TMDB id
USERS_PER_CHUNK = 5_000
STARTER_DIRECTORY = Path(__file__).parents[1] / "catalog" / "starter"


def generate_zip(path: Path) -> None:
    rng = np.random.default_rng(0)
    starter_films, starter_links = _read_starter_rows("movies.csv"), _read_starter_rows("links.csv")
    new_ids = range(FIRST_GENERATED_ID, FIRST_GENERATED_ID + FILM_COUNT - len(starter_films))
    film_ids = np.array([*(int(row[0]) for row in starter_films), *new_ids])
    new_rows = generate_film_rows(rng, rng.random((len(new_ids), len(GENRES))) < 0.12)
    new_films = ((film_id, *row[1:]) for film_id, row in zip(new_ids, new_rows, strict=True))
    new_links = ((film_id, film_id, film_id) for film_id in new_ids)
    ranks = np.r_[rng.permutation(len(starter_films)), len(starter_films) : FILM_COUNT]
    popularity = (ranks + 400.0) ** -2
    tagged_ids = rng.choice(film_ids, TAG_COUNT, p=popularity**0.6 / (popularity**0.6).sum())
    tag_numbers = (DISTINCT_TAG_COUNT ** rng.random(TAG_COUNT)).astype(int)
    tags = (
        (1, film_id, f"keyword {number}", END_TIMESTAMP)
        for film_id, number in zip(tagged_ids.tolist(), tag_numbers.tolist(), strict=True)
    )

    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        _write_csv(archive, "movies.csv", "movieId,title,genres", chain(starter_films, new_films))
        _write_csv(archive, "links.csv", "movieId,imdbId,tmdbId", chain(starter_links, new_links))
        _write_csv(archive, "tags.csv", "userId,movieId,tag,timestamp", tags)
        with archive.open("ml-32m/ratings.csv", "w") as file:
            file.write(b"userId,movieId,rating,timestamp\n")
            for table in _generate_rating_tables(rng, film_ids, popularity):
                pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False))


def _generate_rating_tables(
    rng: Generator, film_ids: np.ndarray, popularity: np.ndarray
) -> Iterator[pa.Table]:
    """Yield the ratings in order of user and film. Each user has the taste of one cluster."""
    activity = rng.lognormal(0, 1.35, USER_COUNT)
    extra_count = RATING_COUNT - MIN_USER_RATINGS * USER_COUNT
    activity = activity.clip(max=activity.sum() * MAX_USER_RATINGS / extra_count)
    counts = MIN_USER_RATINGS + rng.multinomial(extra_count, activity / activity.sum())
    clusters = rng.integers(CLUSTER_COUNT, size=USER_COUNT)
    affinities = rng.normal(size=(CLUSTER_COUNT, 8)) @ rng.normal(size=(8, FILM_COUNT)) / 8**0.5
    weights = popularity * np.exp(affinities)
    cdfs = weights.cumsum(axis=1) / weights.sum(axis=1, keepdims=True)
    film_means = rng.normal(3.2, 0.4, FILM_COUNT)
    # A user with more ratings is more likely to be recently active.
    last_timestamps = END_TIMESTAMP - 25 * YEAR * rng.random(USER_COUNT) ** (1 + counts / 1000)

    def draw_films(user: int) -> np.ndarray:
        count, cluster = counts[user], clusters[user]
        films = np.unique(np.searchsorted(cdfs[cluster, :-1], rng.random(2 * count)))
        if len(films) >= count:
            return np.sort(rng.permutation(films)[:count])
        keys = rng.exponential(size=FILM_COUNT) / weights[cluster]
        return np.sort(np.argpartition(keys, count)[:count])

    for chunk_users in map(list, batched(range(USER_COUNT), USERS_PER_CHUNK, strict=False)):
        users = np.repeat(chunk_users, counts[chunk_users])
        films = np.concatenate([draw_films(user) for user in chunk_users])
        stars = rng.normal(film_means[films] + 0.4 * affinities[clusters[users], films], 0.8)
        ages = rng.random(len(users)) * np.minimum(counts[users] * DAY, 3 * YEAR)
        columns = {
            "user": users + 1,
            "film": film_ids[films],
            "stars": (np.round(2 * stars) / 2).clip(0.5, 5),
            "timestamp": (last_timestamps[users] - ages).astype(np.int64),
        }
        yield pa.table(columns)


def _read_starter_rows(file_name: str) -> list[list[str]]:
    with (STARTER_DIRECTORY / file_name).open(encoding="utf-8", newline="") as file:
        return list(islice(csv.reader(file), 1, None))


def _write_csv(
    archive: zipfile.ZipFile, file_name: str, header: str, rows: Iterable[Sequence[Any]]
) -> None:
    with io.TextIOWrapper(archive.open(f"ml-32m/{file_name}", "w"), "utf-8", newline="") as file:
        csv.writer(file).writerows(chain([header.split(",")], rows))


if __name__ == "__main__":
    generate_zip(Path(sys.argv[1]))
