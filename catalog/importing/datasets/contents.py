"""A dataset in memory, validated row by row before anything is stored."""

import hashlib
from array import array
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from catalog import titles
from catalog.importing.datasets import dataset_cells
from catalog.importing.tables import cells
from catalog.models.films import MAX_TITLE_LENGTH

MAX_TAGS_PER_FILM = 10
MAX_GENRE_INDEX = 99
# The genre flags of MovieLens 100K, in the order of its u.genre.
GENRE_FLAGS = (
    *("unknown", "Action", "Adventure", "Animation", "Children", "Comedy", "Crime"),
    *("Documentary", "Drama", "Fantasy", "Film-Noir", "Horror", "Musical", "Mystery"),
    *("Romance", "Sci-Fi", "Thriller", "War", "Western"),
)


@dataclass
class ListedFilm:
    """A film as a dataset lists it."""

    source_id: str
    title: titles.ParsedTitle
    genres: list[str]
    imdb_id: str = ""
    tmdb_id: int | None = None
    tag_counts: Counter[str] = field(default_factory=Counter)

    @property
    def source_title(self) -> str:
        return f"{self.title.main} ({self.title.year})"

    @property
    def all_titles(self) -> list[str]:
        return [self.title.main, *self.title.alternatives]

    @property
    def tags(self) -> list[str]:
        return [tag for tag, _ in self.tag_counts.most_common(MAX_TAGS_PER_FILM)]


class Demographics(NamedTuple):
    """Fields of `Rater`. The `repr` of this class is part of the stored dataset fingerprint."""

    gender: str = ""
    stated_age: int | None = None
    occupation: str = ""


class RatingColumns(NamedTuple):
    raters: np.ndarray  # indexes in `DatasetContents.rater_indexes`
    films: np.ndarray  # indexes in `DatasetContents.films`, or film ids after matching
    stars: np.ndarray
    timestamps: np.ndarray  # Unix time in seconds, or NaN

    def select_latest(self) -> RatingColumns:
        """Return the latest rating of each rater and film. On a tie, the last row wins."""
        pair_keys = self.raters.astype(np.int64) << 32 | self.films
        order = np.lexsort((np.nan_to_num(self.timestamps), pair_keys))
        is_last_of_pair = np.diff(pair_keys[order], append=-1) != 0
        return self.select_rows(order[is_last_of_pair])

    def select_rows(self, key: np.ndarray) -> RatingColumns:
        """Return a copy with the rows in `key`, which is a mask or an array of indexes."""
        return RatingColumns(*(column[key] for column in self))


class SourceIdIndexes(dict[str, int]):
    """Maps a cell to the index of its source id, numbering ids in order of first appearance.

    Each spelling is parsed only once, because it recurs on millions of rows. `entity_name` is
    "film" or "user", for error messages. After `is_frozen` is set, a new id is a `ValueError`.
    """

    def __init__(self, entity_name: str) -> None:
        self.entity_name = entity_name
        self.source_ids: list[str] = []
        self.is_frozen = False

    def __missing__(self, cell: str) -> int:
        source_id = dataset_cells.parse_source_id(cell, self.entity_name)
        if source_id not in self:
            if self.is_frozen:
                raise ValueError(
                    f"{self.entity_name} {source_id} is not in the list of {self.entity_name}s"
                )
            self[source_id] = len(self.source_ids)
            self.source_ids.append(source_id)
        return self.setdefault(cell, self[source_id])

    def retain_indexes(self, indexes: list[int]) -> None:
        """Forget every id but those at `indexes`, which are renumbered in that order."""
        self.source_ids = [self.source_ids[index] for index in indexes]
        self.clear()
        self.update((source_id, index) for index, source_id in enumerate(self.source_ids))

    def compute_ranks(self) -> np.ndarray:
        """Return the rank of each source id in sorted order."""
        return np.argsort(np.argsort(self.source_ids))


class DatasetContents:
    """The rows of a dataset's files. Each `add_` method raises `ValueError` for an invalid row."""

    def __init__(self) -> None:
        self.films: list[ListedFilm] = []
        self.film_indexes = SourceIdIndexes("film")
        self.rater_indexes = SourceIdIndexes("user")
        self.demographics: dict[int, Demographics] = {}  # by rater index
        self.omitted_imdb_ids: set[str] = set()  # of the films that `retain_sample` has dropped
        self._genres_by_flag_index = dict(enumerate(GENRE_FLAGS))
        # In the order of `RatingColumns`.
        self._rating_columns: tuple[array, ...] = (array("i"), array("i"), array("f"), array("d"))

    def add_film(self, film_id: str, title: str, genres: str, year: str = "") -> None:
        if not 0 < len(title.strip()) <= MAX_TITLE_LENGTH:
            raise ValueError(f"the title is empty or over {MAX_TITLE_LENGTH} characters")
        index = self.film_indexes[film_id]
        parsed_title = titles.parse_title(title)
        parsed_title = parsed_title._replace(year=parsed_title.year or cells.parse_year(year))
        source_id = self.film_indexes.source_ids[index]
        film = ListedFilm(source_id, parsed_title, cells.parse_genres(genres))
        if index == len(self.films):
            self.films.append(film)
        elif self.films[index] != film:
            raise ValueError(f"film {source_id} is listed twice, with different details")

    def add_genre_flag(self, name: str, index: str) -> None:
        flag_index = cells.parse_integer(index, "genre number", MAX_GENRE_INDEX) or 0
        self._genres_by_flag_index[flag_index] = name

    def add_film_with_genre_flags(self, film_id: str, title: str, *other_cells: str) -> None:
        _release_date, _video_date, _url, *flags = other_cells
        genres = [
            self._genres_by_flag_index[index]
            for index, flag in enumerate(flags)
            if flag.strip() == "1"
        ]
        self.add_film(film_id, title, "|".join(genres))

    def add_links(self, film_id: str, imdb_id: str, tmdb_id: str) -> None:
        if film := self._find_film(film_id):
            film.imdb_id = cells.parse_imdb_id(imdb_id)
            film.tmdb_id = cells.parse_tmdb_id(tmdb_id)

    def add_tag(self, _user_id: str, film_id: str, tag: str) -> None:
        if (film := self._find_film(film_id)) and (name := cells.truncate_name(tag.lower())):
            film.tag_counts[name] += 1

    def add_rater(self, user_id: str, gender: str, age: str, occupation: str) -> None:
        demographics = Demographics(
            dataset_cells.parse_gender(gender),
            dataset_cells.parse_age(age),
            dataset_cells.parse_occupation(occupation),
        )
        if self.demographics.setdefault(self.rater_indexes[user_id], demographics) != demographics:
            raise ValueError(f"user {user_id} is listed twice, with different details")

    def add_rater_age_first(self, user_id: str, age: str, gender: str, occupation: str) -> None:
        self.add_rater(user_id, gender, age, occupation)

    def add_rating(self, user_id: str, film_id: str, stars: str, timestamp: str) -> None:
        rater_column, film_column, stars_column, timestamp_column = self._rating_columns
        rater_column.append(self.rater_indexes[user_id])
        film_column.append(self.film_indexes[film_id])
        stars_column.append(cells.parse_stars(stars))
        timestamp_column.append(dataset_cells.parse_timestamp(timestamp))

    def add_rating_columns(
        self,
        user_ids: np.ndarray,
        film_ids: np.ndarray,
        stars: np.ndarray,
        timestamps: np.ndarray | None = None,
    ) -> None:
        """Add whole numeric columns. After a `ValueError`, none of the ratings has been added."""
        new_columns = (
            _parse_distinct_values(user_ids, self.rater_indexes.__getitem__),
            _parse_distinct_values(film_ids, self.film_indexes.__getitem__),
            _parse_distinct_values(stars, cells.parse_stars),
            np.full(len(stars), np.nan)
            if timestamps is None
            else dataset_cells.parse_timestamp_column(timestamps),
        )
        self._extend_ratings(RatingColumns(*new_columns))

    def pop_ratings(self) -> RatingColumns:
        """Remove and return the ratings that have been added, including repeated ones."""
        columns = self._rating_columns
        self._rating_columns = tuple(array(column.typecode) for column in columns)
        return RatingColumns(*map(np.asarray, columns))

    def retain_sample(self, sample: RatingColumns) -> None:
        """Add `sample`, chosen from the popped ratings, and drop every other film and rater."""
        film_indexes, new_films = np.unique(sample.films, return_inverse=True)
        rater_indexes, new_raters = np.unique(sample.raters, return_inverse=True)
        imdb_ids = {film.imdb_id for film in self.films}
        self.films = [self.films[index] for index in film_indexes]
        self.omitted_imdb_ids = imdb_ids - {film.imdb_id for film in self.films}
        self.demographics = {
            new_index: self.demographics[index]
            for new_index, index in enumerate(rater_indexes.tolist())
            if index in self.demographics
        }
        self.film_indexes.retain_indexes(film_indexes.tolist())
        self.rater_indexes.retain_indexes(rater_indexes.tolist())
        self._extend_ratings(sample._replace(raters=new_raters, films=new_films))

    @cached_property
    def ratings(self) -> RatingColumns:
        return RatingColumns(*map(np.asarray, self._rating_columns)).select_latest()

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the data, independent of the files' row order, encoding and compression.

        `Dataset.fingerprint` stores it to detect a repeated import, so its input must not change.
        """
        films = sorted(map(_serialize_for_fingerprint, self.films))
        raters = sorted(
            (source_id, self.demographics.get(index))
            for index, source_id in enumerate(self.rater_indexes.source_ids)
        )
        digest = hashlib.sha256(repr((films, raters)).encode())
        rater_ranks = self.rater_indexes.compute_ranks()[self.ratings.raters]
        film_ranks = self.film_indexes.compute_ranks()[self.ratings.films]
        order = np.argsort(rater_ranks * len(self.films) + film_ranks)
        for column in (rater_ranks, film_ranks, self.ratings.stars, self.ratings.timestamps):
            digest.update(column[order].tobytes())
        return digest.hexdigest()

    def _extend_ratings(self, ratings: RatingColumns) -> None:
        for column, new_values in zip(self._rating_columns, ratings, strict=True):
            column.frombytes(new_values.astype(column.typecode).tobytes())

    def _find_film(self, film_id: str) -> ListedFilm | None:
        """Return None for an unlisted `film_id`: a subset often keeps all the links and tags."""
        index = self.film_indexes.get(dataset_cells.parse_source_id(film_id, "film"))
        return None if index is None else self.films[index]


def _serialize_for_fingerprint(film: ListedFilm) -> str:
    """Return `film` in the fixed text format on which stored fingerprints depend."""
    main_title, other_titles, year = film.title
    return (
        f"ListedFilm(source_id={film.source_id!r}, "
        f"title=Title(main={main_title!r}, others={other_titles!r}, year={year!r}), "
        f"genres={film.genres!r}, imdb_id={film.imdb_id!r}, tmdb_id={film.tmdb_id!r}, "
        f"tag_votes={film.tag_counts!r})"
    )


def _parse_distinct_values(column: np.ndarray, parse_cell: Callable[[str], float]) -> np.ndarray:
    """Map `column` through `parse_cell`, calling it once for each distinct value, in row order."""
    values, first_rows, value_indexes = np.unique(column, return_index=True, return_inverse=True)
    parsed_values = np.empty(len(values))
    for index in np.argsort(first_rows):
        parsed_values[index] = parse_cell(str(values[index]))
    return parsed_values[value_indexes]
