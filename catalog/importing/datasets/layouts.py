"""Detects and reads the three file layouts of MovieLens datasets."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from catalog.importing.archives import FileBundle, open_bundle
from catalog.importing.datasets import sampling
from catalog.importing.datasets.contents import GENRE_FLAGS, DatasetContents, RatingColumns
from catalog.importing.errors import BadInputError
from catalog.importing.tables import numeric
from catalog.importing.tables.column_reader import ColumnReader, ColumnSpec
from jobs.progress import ProgressTracker

RATINGS_BLOCK_BYTES = 8 << 20  # of a ratings file, parsed at a time when it is sampled


@dataclass(frozen=True)
class FileSpec:
    """One file of a layout. With a `separator`, it has no header and a fixed column order."""

    name: str
    add_row: Callable[..., None]  # a method of `DatasetContents` that takes a row's cells
    columns: Sequence[ColumnSpec]
    separator: str | None = None
    required: bool = False


type Layout = list[FileSpec]


def _build_optional_column(*headings: str) -> ColumnSpec:
    return ColumnSpec(headings, required=False)


_FILM_ID = ColumnSpec(("movieId", "filmId", "itemId", "movie", "item"))
_USER_ID = ColumnSpec(("userId", "user"))
_UNNAMED = ColumnSpec(())

FILM_COLUMNS = [_FILM_ID, ColumnSpec(("title",)), _build_optional_column("genres", "genre")]
DATED_FILM_COLUMNS = [*FILM_COLUMNS, _build_optional_column("year")]
# An id, a title, two dates and a URL come before the flags.
FLAGGED_FILM_COLUMNS = [_UNNAMED] * (5 + len(GENRE_FLAGS))
RATING_COLUMNS = [
    _USER_ID,
    _FILM_ID,
    ColumnSpec(("rating", "stars")),
    _build_optional_column("timestamp", "time", "date"),
]
RATER_COLUMNS = [
    _USER_ID,
    _build_optional_column("gender", "sex"),
    _build_optional_column("age"),
    _build_optional_column("occupation"),
]
TAG_COLUMNS = [_build_optional_column("userId"), _FILM_ID, ColumnSpec(("tag",))]
LINK_COLUMNS = [_FILM_ID, _build_optional_column("imdbId"), _build_optional_column("tmdbId")]

# The films come before the files that refer to them.
LAYOUTS: list[Layout] = [
    [
        FileSpec("movies.csv", DatasetContents.add_film, DATED_FILM_COLUMNS, required=True),
        FileSpec("links.csv", DatasetContents.add_links, LINK_COLUMNS),
        FileSpec("tags.csv", DatasetContents.add_tag, TAG_COLUMNS),
        FileSpec("users.csv", DatasetContents.add_rater, RATER_COLUMNS),
        FileSpec("ratings.csv", DatasetContents.add_rating, RATING_COLUMNS, required=True),
    ],
    [
        FileSpec("movies.dat", DatasetContents.add_film, FILM_COLUMNS, "::", required=True),
        FileSpec("tags.dat", DatasetContents.add_tag, TAG_COLUMNS, "::"),
        FileSpec("users.dat", DatasetContents.add_rater, RATER_COLUMNS, "::"),
        FileSpec("ratings.dat", DatasetContents.add_rating, RATING_COLUMNS, "::", required=True),
    ],
    [
        FileSpec("u.genre", DatasetContents.add_genre_flag, [_UNNAMED] * 2, "|"),
        FileSpec(
            "u.item",
            DatasetContents.add_film_with_genre_flags,
            FLAGGED_FILM_COLUMNS,
            "|",
            required=True,
        ),
        FileSpec("u.user", DatasetContents.add_rater_age_first, RATER_COLUMNS, "|"),
        FileSpec("u.data", DatasetContents.add_rating, RATING_COLUMNS, "\t", required=True),
    ],
]


def read_dataset(
    path: Path, progress: ProgressTracker, max_rating_count: int | None = None
) -> DatasetContents:
    """Read the directory or zip file at `path`. Raise `BadInputError` at the first invalid row.

    If it has more than `max_rating_count` ratings, return a sample.
    """
    contents = DatasetContents()
    with open_bundle(path) as root:
        bundle, layout = _detect_layout(root, path)
        present_files = [file_spec for file_spec in layout if file_spec.name in bundle]
        # Tags come last, so that those of the films outside a sample take no memory.
        present_files.sort(key=lambda file_spec: file_spec.columns is TAG_COLUMNS)
        for file_spec in progress("Reading the files", present_files):
            if max_rating_count and file_spec.columns is RATING_COLUMNS:
                _read_rating_sample(bundle, file_spec, contents, max_rating_count, progress)
            else:
                read_dataset_file(file_spec, bundle.read_file(file_spec.name), contents)
            contents.film_indexes.is_frozen = bool(contents.films)
            if file_spec.required and not contents.films:
                raise BadInputError(f"{file_spec.name} lists no films.")
    return contents


def read_dataset_file(
    file_spec: FileSpec, data: bytes, contents: DatasetContents, line_offset: int = 0
) -> None:
    """Add the rows in `data` to `contents`. Purely numeric ratings take a vectorized path."""
    if file_spec.columns is RATING_COLUMNS:
        columns = numeric.read_numeric_columns(data, RATING_COLUMNS, file_spec.separator)
        if columns:
            with suppress(ValueError):  # the row reader raises it again, with the line number
                contents.add_rating_columns(*columns)
                return
    reader = ColumnReader(file_spec.name, data, file_spec.columns, file_spec.separator)
    reader.for_each_row(partial(file_spec.add_row, contents), line_offset)


def _read_rating_sample(
    bundle: FileBundle,
    file_spec: FileSpec,
    contents: DatasetContents,
    max_rating_count: int,
    progress: ProgressTracker,
) -> None:
    """Add up to `max_rating_count` ratings to `contents`, without holding all of them at once."""

    def iter_batches(label: str) -> Iterator[RatingColumns]:
        chunks = bundle.iter_chunks(file_spec.name, label, progress)
        for block, line_offset in _split_ratings_file(file_spec, chunks):
            read_dataset_file(file_spec, block, contents, line_offset)
            yield contents.pop_ratings()

    activity = sampling.RaterActivity(iter_batches("Counting the ratings"))
    if activity.rating_counts.sum() <= max_rating_count:
        read_dataset_file(file_spec, bundle.read_file(file_spec.name), contents)
        return
    batches = iter_batches("Sampling the ratings")
    contents.retain_sample(sampling.select_sample(contents, activity, batches, max_rating_count))
    if not contents.films:
        raise BadInputError(
            f"A sample of {max_rating_count:,} ratings has no film with "
            f"{sampling.MIN_RATINGS_PER_FILM} of them. Allow more ratings."
        )


def _split_ratings_file(
    file_spec: FileSpec, chunks: Iterator[bytes]
) -> Iterator[tuple[bytes, int]]:
    """Yield blocks of whole lines under the file's header, each with the count of omitted lines.

    A file that does not start with plain numbers is one block, because it may have title rows,
    multi-line cells or a multi-byte newline.
    """
    blocks = _iter_line_blocks(chunks)
    first_block = next(blocks)
    if not numeric.read_numeric_columns(first_block, RATING_COLUMNS, file_spec.separator):
        yield b"".join([first_block, *blocks]), 0
        return
    yield first_block, 0
    header = b"" if file_spec.separator else first_block[: first_block.index(b"\n") + 1]
    line_offset = first_block.count(b"\n") - header.count(b"\n")
    for block in blocks:
        yield header + block, line_offset
        line_offset += block.count(b"\n")


def _iter_line_blocks(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Regroup `chunks` into blocks that end with a newline, and a last one that may be empty."""
    buffer = bytearray()
    for chunk in chunks:
        buffer += chunk
        if len(buffer) >= RATINGS_BLOCK_BYTES and b"\n" in chunk:
            end_offset = buffer.rindex(b"\n") + 1
            yield bytes(buffer[:end_offset])
            del buffer[:end_offset]
    yield bytes(buffer)


def _detect_layout(root: FileBundle, path: Path) -> tuple[FileBundle, Layout]:
    """Find the dataset in `root` or, as in GroupLens's zip files, in one of its subdirectories."""
    matches = _find_layouts([root]) or _find_layouts(root.list_subdirectories())
    if len({id(bundle) for bundle, _ in matches}) > 1:
        raise BadInputError(f"{path} holds several datasets. Name the folder of one.")
    if not matches:
        options = ", or ".join(" and ".join(_list_required_files(layout)) for layout in LAYOUTS)
        raise BadInputError(f"{path} is not a MovieLens dataset. It needs {options}.")
    return matches[0]


def _find_layouts(bundles: list[FileBundle]) -> list[tuple[FileBundle, Layout]]:
    return [
        (bundle, layout)
        for bundle in bundles
        for layout in LAYOUTS
        if all(name in bundle for name in _list_required_files(layout))
    ]


def _list_required_files(layout: Layout) -> list[str]:
    return [file_spec.name for file_spec in layout if file_spec.required]
