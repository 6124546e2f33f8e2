"""Reduces each of IMDb's files to an extract: a Parquet file of the rows and columns in use.

Extracts cover every film and series, whatever its votes. So a new threshold or a member's request
needs no new download.
"""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from catalog.sources.http_client import ServiceError
from catalog.sources.imdb import tsv_reader
from catalog.sources.imdb.titles import FILM_TYPES, SERIES_TYPES
from catalog.sources.imdb.tsv_reader import parse_decimals, parse_ids, parse_integers, parse_text
from jobs.progress import ProgressTracker

type Ids = NDArray[np.int64]
type Blocks = Iterable[pa.Table]

_INTEGER, _TEXT = pa.int64(), pa.string()
RATING_SCHEMA = pa.schema({"title_id": _INTEGER, "votes": _INTEGER, "score": pa.float64()})
TITLE_SCHEMA = pa.schema(
    {"title_id": _INTEGER, "type": _TEXT, "title": _TEXT, "original_title": _TEXT}
    | {"year": _INTEGER, "runtime": _INTEGER, "genres": _TEXT}
    | {"votes": _INTEGER, "score": pa.float64()}
)
# `role` is a field of a film record. A lower `rank` comes first.
CREDIT_SCHEMA = pa.schema(
    {"title_id": _INTEGER, "role": _TEXT, "rank": _INTEGER, "person_id": _INTEGER}
)
OTHER_TITLE_SCHEMA = pa.schema({"title_id": _INTEGER, "rank": _INTEGER, "title": _TEXT})
NAME_SCHEMA = pa.schema({"person_id": _INTEGER, "name": _TEXT})

# "self" is a person who appears in a documentary. "archive_footage" is no part of the cast.
_ROLES_BY_CATEGORY = {
    **dict.fromkeys(["actor", "actress", "self"], "cast"),
    "director": "directors",
    "writer": "writers",
}
_ENGLISH_REGIONS = ("US", "XWW", "GB", "CA", "AU", "IE", "NZ")  # XWW is worldwide


class ImdbFile(NamedTuple):
    name: str
    parsers: dict[str, tsv_reader.ColumnParser]  # the first is the id by which rows are found
    schema: pa.Schema
    # Takes the file's blocks and the directory of the earlier extracts.
    convert_blocks: Callable[[Blocks, Path], Blocks]
    is_optional: bool = False  # whether a local copy may lack the file
    requires_rows: bool = False

    def get_extract_path(self, directory: Path) -> Path:
        return directory / f"{self.name}.parquet"

    def write_extract(
        self, tsv_path: Path | None, directory: Path, progress: ProgressTracker
    ) -> None:
        """Write the extract of `tsv_path` atomically. It has no rows if `tsv_path` is None."""
        blocks = tsv_reader.read_blocks(tsv_path, self.parsers, progress) if tsv_path else []
        partial_path = directory / "partial.parquet"
        # The first column is nearly sorted, so its differences are small.
        options = {
            "use_dictionary": False,
            "column_encoding": {self.schema.names[0]: "DELTA_BINARY_PACKED"},
        }
        with pq.ParquetWriter(partial_path, self.schema, compression="zstd", **options) as writer:
            for block in self.convert_blocks(blocks, directory):
                writer.write_table(block)
        if self.requires_rows and not pq.read_metadata(partial_path).num_rows:
            raise ServiceError(f"IMDb's {self.name}.tsv.gz lists no films.")
        partial_path.replace(self.get_extract_path(directory))

    def count_rows(self, directory: Path) -> int:
        return int(pq.read_metadata(self.get_extract_path(directory)).num_rows)

    def read_extract(self, directory: Path) -> Iterator[pa.Table]:
        """Yield the rows of the extract in blocks."""
        with pq.ParquetFile(self.get_extract_path(directory)) as file:
            for index in range(file.num_row_groups):
                yield file.read_row_group(index, use_threads=False)

    def find_rows(self, directory: Path, ids: Iterable[int]) -> pa.Table:
        """Return the rows of the extract whose first column is one of `ids`."""
        blocks = _filter_by_id(self.read_extract(directory), np.sort(np.fromiter(ids, np.int64)))
        return pa.concat_tables([self.schema.empty_table(), *blocks])


def _convert_ratings(blocks: Blocks, directory: Path) -> Blocks:
    for block in blocks:
        yield block.rename_columns(RATING_SCHEMA.names).filter(pc.field("votes").is_valid())


def _convert_basics(blocks: Blocks, directory: Path) -> Blocks:
    ratings = pa.concat_tables(RATINGS.read_extract(directory)).sort_by("title_id").combine_chunks()
    rated_ids = ratings["title_id"].to_numpy()
    is_included = (
        pc.field("titleType").isin(FILM_TYPES + SERIES_TYPES)
        & pc.field("primaryTitle").is_valid()
        & (pc.field("isAdult") == 0)
    )
    for block in blocks:
        titles = block.filter(is_included).drop_columns("isAdult")
        title_ratings = ratings.take(_find_indexes(titles["tconst"], rated_ids))
        columns = [*titles.columns, title_ratings["votes"], title_ratings["score"]]
        yield pa.table(columns, schema=TITLE_SCHEMA)


def _convert_principals(blocks: Blocks, directory: Path) -> Blocks:
    categories = pa.array(_ROLES_BY_CATEGORY.keys())
    for block in _filter_by_id(blocks, _load_title_ids(directory)):
        role_indexes = pc.index_in(block["category"], categories)
        roles = pa.array(_ROLES_BY_CATEGORY.values()).take(role_indexes)
        columns = [block["tconst"], roles, block["ordering"], block["nconst"]]
        yield pa.table(columns, schema=CREDIT_SCHEMA).drop_null()


def _convert_crew(blocks: Blocks, directory: Path) -> Blocks:
    for block in _filter_by_id(blocks, _load_title_ids(directory)):
        for role in ("directors", "writers"):
            id_lists = pc.split_pattern(block[role].combine_chunks(), ",")
            row_indexes = pc.list_parent_indices(id_lists).to_numpy()
            columns = [
                block["tconst"].take(row_indexes),
                pa.repeat(role, len(row_indexes)),
                np.arange(len(row_indexes)) - np.searchsorted(row_indexes, row_indexes),
                parse_ids(pc.list_flatten(id_lists)),
            ]
            yield pa.table(columns, schema=CREDIT_SCHEMA).drop_null()


def _convert_akas(blocks: Blocks, directory: Path) -> Blocks:
    """Keep the English titles: those that IMDb displays first, and then by region."""
    language = pc.field("language")
    has_english_region = pc.field("region").isin(_ENGLISH_REGIONS)
    is_english = language.isin(["en"]) | (language.is_null() & has_english_region)
    is_released = ~pc.match_substring(pc.coalesce(pc.field("types"), ""), "working")
    last_region_rank = len(_ENGLISH_REGIONS)
    for block in _filter_by_id(blocks, _load_title_ids(directory)):
        akas = block.filter(is_english & is_released)
        region_ranks = pc.index_in(akas["region"], pa.array(_ENGLISH_REGIONS))
        is_displayed = pc.match_substring(akas["types"], "imdbDisplay").fill_null(False)
        type_ranks = pc.if_else(is_displayed, 0, last_region_rank + 1)
        ranks = pc.add(type_ranks, region_ranks.fill_null(last_region_rank))
        columns = [akas["titleId"], ranks, akas["title"]]
        yield pa.table(columns, schema=OTHER_TITLE_SCHEMA).drop_null()


def _convert_names(blocks: Blocks, directory: Path) -> Blocks:
    for block in blocks:
        yield block.rename_columns(NAME_SCHEMA.names).drop_null()


def _load_title_ids(directory: Path) -> Ids:
    titles = pq.read_table(BASICS.get_extract_path(directory), columns=["title_id"])
    return np.sort(titles["title_id"].to_numpy())


def _filter_by_id(blocks: Blocks, sorted_ids: Ids) -> Blocks:
    for block in blocks:
        yield block.filter(_find_indexes(block.column(0), sorted_ids).is_valid())


def _find_indexes(ids: pa.ChunkedArray, sorted_ids: Ids) -> pa.Array:
    """Return the index in `sorted_ids` of each of `ids`, or null.

    `pc.index_in` would hash all of `sorted_ids` again for each block.
    """
    if not len(sorted_ids):
        return pa.nulls(len(ids), _INTEGER)
    values = ids.to_numpy()
    indexes = np.searchsorted(sorted_ids, values)
    return pa.array(indexes, mask=sorted_ids.take(indexes, mode="clip") != values)


RATINGS = ImdbFile(
    "title.ratings",
    {"tconst": parse_ids, "numVotes": parse_integers, "averageRating": parse_decimals},
    RATING_SCHEMA,
    _convert_ratings,
    requires_rows=True,
)
BASICS = ImdbFile(
    "title.basics",
    {
        "tconst": parse_ids,
        **dict.fromkeys(["titleType", "primaryTitle", "originalTitle"], parse_text),
        **dict.fromkeys(["isAdult", "startYear", "runtimeMinutes"], parse_integers),
        "genres": parse_text,
    },
    TITLE_SCHEMA,
    _convert_basics,
    requires_rows=True,
)
PRINCIPALS = ImdbFile(
    "title.principals",
    {"tconst": parse_ids, "ordering": parse_integers, "nconst": parse_ids, "category": parse_text},
    CREDIT_SCHEMA,
    _convert_principals,
)
CREW = ImdbFile(
    "title.crew",
    {"tconst": parse_ids, "directors": parse_text, "writers": parse_text},
    CREDIT_SCHEMA,
    _convert_crew,
    is_optional=True,
)
AKAS = ImdbFile(
    "title.akas",
    {"titleId": parse_ids, **dict.fromkeys(["title", "region", "language", "types"], parse_text)},
    OTHER_TITLE_SCHEMA,
    _convert_akas,
    is_optional=True,
)
NAMES = ImdbFile(
    "name.basics", {"nconst": parse_ids, "primaryName": parse_text}, NAME_SCHEMA, _convert_names
)
FILES = (RATINGS, BASICS, PRINCIPALS, CREW, AKAS, NAMES)  # each after those that it reads
