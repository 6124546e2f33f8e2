"""Generate synthetic files in IMDb's format and at its size: `python -m benchmarks.imdb_files DIR`.

They hold 12 million titles, 95 million credits, 15 million names and 50 million alternative
titles. As in IMDb's own, most titles are episodes, and about 50,000 films have 1,000 votes.
"""

import argparse
import gzip
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.datasets import ADJECTIVES, NOUNS, SYLLABLES

TITLE_COUNT = 12_000_000
NAMES_PER_TITLE = 15 / 12
CREDITS_PER_TITLE = 95 / 12
AKAS_PER_TITLE = 50 / 12
CHUNK_TITLE_COUNT = 200_000
FIRST_TITLE_NUMBER = 7_000_000  # above the ids of the starter catalogue
NULL = r"\N"
# For each title type, its share of all titles and the share of those that have votes.
TITLE_TYPES = {
    "tvEpisode": (0.77, 0.09),
    "short": (0.09, 0.16),
    "movie": (0.061, 0.47),
    "video": (0.027, 0.18),
    "tvSeries": (0.025, 0.37),
    "tvMovie": (0.013, 0.37),
    "tvMiniSeries": (0.005, 0.35),
    "tvSpecial": (0.005, 0.25),
    "videoGame": (0.004, 0.4),
}
GENRE_LISTS = [
    *("Drama", "Comedy", "Documentary", "Drama,Romance", "Action,Crime,Thriller", NULL),
    *("Adventure,Animation,Family", "Horror,Mystery,Sci-Fi", "Biography,Drama,History"),
]
CATEGORIES = [
    *("actor", "actor", "actor", "actress", "actress", "self", "self"),
    *("director", "writer", "producer", "editor", "composer"),
]
REGIONS = ["US", "GB", "DE", "FR", "ES", "IT", "JP", "IN", "PT", "BR", "RU", NULL]

type Columns = dict[str, Any]  # by header name: an array, or one string for every row

_random = np.random.default_rng(0)


def generate_imdb_files(output_directory: Path, title_count: int = TITLE_COUNT) -> None:
    output_directory.mkdir(parents=True, exist_ok=True)
    name_count = round(title_count * NAMES_PER_TITLE)
    type_shares = [share for share, _ in TITLE_TYPES.values()]
    type_indexes = _random.choice(len(TITLE_TYPES), title_count, p=type_shares)
    builders: dict[str, Callable[[Any], Columns]] = {
        "title.basics": partial(_build_basics, type_indexes),
        "title.ratings": partial(_build_ratings, type_indexes),
        "title.crew": partial(_build_crew, name_count),
        "title.principals": partial(_build_principals, name_count),
        "title.akas": _build_akas,
    }
    for name, build_columns in builders.items():
        chunks = map(build_columns, _split_range(title_count))
        _write_file(output_directory / f"{name}.tsv.gz", chunks)
    name_chunks = map(_build_names, _split_range(name_count))
    _write_file(output_directory / "name.basics.tsv.gz", name_chunks)


def _build_basics(type_indexes: Any, indexes: Any) -> Columns:
    row_count = len(indexes)
    titles = _generate_titles(row_count)
    return {
        "tconst": _format_title_ids(indexes),
        "titleType": pa.array(list(TITLE_TYPES)).take(type_indexes[indexes]),
        "primaryTitle": titles,
        "originalTitle": pc.if_else(indexes % 8 == 0, _generate_titles(row_count), titles),
        "isAdult": (_random.random(row_count) < 0.03).astype(int),
        "startYear": 2026 - _random.exponential(22, row_count).astype(int) % 130,
        "endYear": NULL,
        "runtimeMinutes": _random.integers(5, 180, row_count),
        "genres": _sample_strings(GENRE_LISTS, row_count),
    }


def _build_ratings(type_indexes: Any, indexes: Any) -> Columns:
    rated_shares = np.array([share for _, share in TITLE_TYPES.values()])
    indexes = indexes[_random.random(len(indexes)) < rated_shares[type_indexes[indexes]]]
    is_movie = type_indexes[indexes] == list(TITLE_TYPES).index("movie")
    votes = _random.lognormal(np.where(is_movie, 4.2, 2.5), np.where(is_movie, 2.4, 1.8))
    return {
        "tconst": _format_title_ids(indexes),
        "averageRating": _random.integers(20, 95, len(indexes)) / 10,
        "numVotes": np.minimum(votes + 5, 3_000_000).astype(int),
    }


def _build_crew(name_count: int, indexes: Any) -> Columns:
    director, *writers = (_sample_name_ids(name_count, len(indexes)) for _ in range(3))
    return {
        "tconst": _format_title_ids(indexes),
        "directors": director,
        "writers": pc.if_else(indexes % 3 == 0, NULL, _join_strings(*writers, separator=",")),
    }


def _build_principals(name_count: int, indexes: Any) -> Columns:
    title_indexes, orderings = _repeat_indexes(indexes, CREDITS_PER_TITLE)
    row_count = len(title_indexes)
    return {
        "tconst": _format_title_ids(indexes).take(title_indexes - indexes[0]),
        "ordering": orderings,
        "nconst": _sample_name_ids(name_count, row_count),
        "category": _sample_strings(CATEGORIES, row_count),
        "job": NULL,
        "characters": _sample_strings([f'["The {noun}"]' for noun in NOUNS.split()], row_count),
    }


def _build_akas(indexes: Any) -> Columns:
    title_indexes, orderings = _repeat_indexes(indexes, AKAS_PER_TITLE)
    row_count = len(title_indexes)
    return {
        "titleId": _format_title_ids(indexes).take(title_indexes - indexes[0]),
        "ordering": orderings,
        "title": _generate_titles(row_count),
        "region": _sample_strings(REGIONS, row_count),
        "language": NULL,
        "types": _sample_strings(["imdbDisplay", "alternative", "working", NULL, NULL], row_count),
        "attributes": NULL,
        "isOriginalTitle": (orderings == 1).astype(int),
    }


def _build_names(indexes: Any) -> Columns:
    row_count = len(indexes)
    known_titles = _format_title_ids(_random.integers(0, TITLE_COUNT, row_count))
    return {
        "nconst": _format_ids("nm", indexes + 1),
        "primaryName": _join_strings(_generate_words(row_count), _generate_words(row_count)),
        "birthYear": NULL,
        "deathYear": NULL,
        "primaryProfession": _sample_strings(CATEGORIES, row_count),
        "knownForTitles": _join_strings(known_titles, known_titles[::-1], separator=","),
    }


def _split_range(count: int) -> Iterator[Any]:
    for start in range(0, count, CHUNK_TITLE_COUNT):
        yield np.arange(start, min(start + CHUNK_TITLE_COUNT, count))


def _repeat_indexes(indexes: Any, mean_count: float) -> tuple[Any, Any]:
    """Repeat each of `indexes` about `mean_count` times, and number its repeats from 1."""
    counts = _random.poisson(mean_count, len(indexes))
    first_rows = np.repeat(counts.cumsum() - counts, counts)
    return np.repeat(indexes, counts), np.arange(counts.sum()) - first_rows + 1


def _format_ids(prefix: str, numbers: Any) -> Any:
    digits = pc.ascii_lpad(pa.array(numbers).cast(pa.string()), 7, "0")
    return _join_strings(prefix, digits, separator="")


def _format_title_ids(indexes: Any) -> Any:
    return _format_ids("tt", indexes + FIRST_TITLE_NUMBER)


def _sample_name_ids(name_count: int, row_count: int) -> Any:
    """Sample with a long tail, so that a few people have many credits."""
    return _format_ids("nm", (name_count * _random.random(row_count) ** 4).astype(int) + 1)


def _sample_strings(values: list[str], row_count: int) -> Any:
    return pa.array(values).take(_random.integers(0, len(values), row_count))


def _generate_words(row_count: int) -> Any:
    syllables = SYLLABLES.split()
    words = [(a + b + c).title() for a in syllables for b in syllables for c in syllables]
    return _sample_strings(words, row_count)


def _generate_titles(row_count: int) -> Any:
    adjectives = _sample_strings([*ADJECTIVES.split(), '"Unclosed'], row_count)
    nouns = _sample_strings(NOUNS.split(), row_count)
    return _join_strings(adjectives, nouns, "of", _generate_words(row_count))


def _join_strings(*columns: Any, separator: str = " ") -> Any:
    return pc.binary_join_element_wise(*columns, separator)


def _write_file(path: Path, chunks: Iterable[Columns]) -> None:
    # Not with Arrow's CSV writer, which refuses a quotation mark in an unquoted value.
    with gzip.open(path, "wb", compresslevel=1) as file:
        for chunk_index, columns in enumerate(chunks):
            if chunk_index == 0:
                file.write("\t".join(columns).encode() + b"\n")
            cells = [pc.cast(column, pa.string()) for column in columns.values()]
            lines = _join_strings(*cells, separator="\t")
            text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0]
            file.write(text.as_buffer())
            file.write(b"\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--title-count", type=int, default=TITLE_COUNT)
    generate_imdb_files(**vars(parser.parse_args()))
