"""Conversion of the catalog to the engine's arrays."""

from datetime import UTC, date, datetime, time
from typing import Any

import numpy as np
from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import Exists, OuterRef, Q, QuerySet
from scipy.sparse import csr_matrix

from catalog.films.series import infer_series
from catalog.models import CatalogRow, Credit, DatasetFilm, Film, Genre, Tag
from database.bulk import copy_query_to_arrays
from recommender.engine.data.credits import Credits
from recommender.engine.data.film_arrays import FilmArrays
from recommender.engine.data.film_details import FilmDetails
from recommender.models import EmbeddingState, FilmEmbedding

_FILM_COLUMNS = (
    "id", "title", "year", "release_date", "series", "estimated_votes", "score", "added_at",
    "is_bulk_imported",
)  # fmt: skip
_CREDITS_SQL = """
    SELECT film_id, person_id, row_number() OVER (PARTITION BY film_id ORDER BY billing, id)
    FROM catalog_credit WHERE role = %s
"""


def load_film_arrays() -> FilmArrays:
    is_from_dataset = Exists(DatasetFilm.objects.filter(film=OuterRef("pk")))
    is_backfilled = Exists(CatalogRow.objects.filter_backfilled().filter(film=OuterRef("pk")))
    is_from_source = ~Q(listed_by=[])
    films = Film.objects.annotate(is_bulk_imported=is_from_dataset | is_backfilled | is_from_source)
    rows = list(films.order_by("id").values_list(*_FILM_COLUMNS, named=True))
    film_ids = np.array([row.id for row in rows], np.int64)
    genres, genre_names = load_label_matrix(Genre, film_ids)
    memberships = infer_series([(row.title, row.series) for row in rows])
    series_names = np.array([membership.series for membership in memberships], object)
    _, series_indexes = np.unique(series_names, return_inverse=True)
    return FilmArrays(
        ids=film_ids,
        years=np.array([row.year or 0 for row in rows], np.int32),
        genres=genres.toarray() > 0,
        genre_names=genre_names,
        series_indexes=series_indexes,
        is_sequel_candidate=np.array(
            [membership.may_be_sequel for membership in memberships], bool
        ),
        added_at=np.array(
            [0 if row.is_bulk_imported else row.added_at.timestamp() for row in rows]
        ),
        released_at=np.array([_convert_to_unix_time(row.release_date) for row in rows]),
        votes=np.array([row.estimated_votes for row in rows], np.float32),
        scores=np.array([row.score or 0 for row in rows], np.float32),
        credits=_load_credits(film_ids),
    )


def load_film_details() -> FilmDetails:
    columns = "title", "summary", "tag_labels", "countries", "runtime", "embedding__vector"
    rows = annotate_label_names(Film.objects.order_by("id")).values_list(*columns, named=True)
    return FilmDetails(
        titles=[row.title for row in rows],
        tags=[row.tag_labels for row in rows],
        summaries=[row.summary for row in rows],
        countries=[row.countries for row in rows],
        runtimes=np.array([row.runtime or 0 for row in rows]),
        embeddings=_stack_vectors([row.embedding__vector for row in rows]),
        encoder_digest=EmbeddingState.get_encoder_digest(),
    )


def annotate_label_names(films: QuerySet[Film]) -> QuerySet[Any]:
    """Annotate `films` with the lists `genre_labels` and `tag_labels`."""
    return films.annotate(
        genre_labels=ArraySubquery(Genre.objects.filter(film=OuterRef("pk")).values("name")),
        tag_labels=ArraySubquery(Tag.objects.filter(film=OuterRef("pk")).values("name")),
    )


def load_label_matrix(
    label_model: type[Genre | Tag], film_ids: np.ndarray
) -> tuple[csr_matrix, np.ndarray]:
    """Return the binary (film, label) matrix for the sorted `film_ids`, and the labels' names."""
    names_by_id = dict(label_model.objects.order_by("id").values_list("id", "name"))
    model_name = label_model._meta.model_name
    pairs = copy_query_to_arrays(
        f"SELECT film_id, {model_name}_id FROM catalog_film_{model_name}s",
        [],
        film=np.int64,
        label=np.int64,
    )
    rows = np.searchsorted(film_ids, pairs["film"])
    columns = np.searchsorted(list(names_by_id), pairs["label"])
    shape = (len(film_ids), len(names_by_id))
    matrix = csr_matrix((np.ones(len(rows), np.float32), (rows, columns)), shape)
    return matrix, np.array(list(names_by_id.values()), str)


def _load_credits(film_ids: np.ndarray) -> Credits:
    tables = [
        copy_query_to_arrays(_CREDITS_SQL, [role], film=np.int64, person=np.int64, billing=np.int64)
        for role in (Credit.Role.DIRECTOR, Credit.Role.WRITER, Credit.Role.CAST)
    ]
    person_ids = np.unique(np.concatenate([table["person"] for table in tables]))

    def build_matrix(table: dict[str, np.ndarray]) -> csr_matrix:
        rows = np.searchsorted(film_ids, table["film"])
        columns = np.searchsorted(person_ids, table["person"])
        shape = len(film_ids), len(person_ids)
        return csr_matrix((table["billing"], (rows, columns)), shape, np.int16)

    return Credits(person_ids, *map(build_matrix, tables))


def _stack_vectors(vectors: list[memoryview | None]) -> np.ndarray:
    """Return a matrix of the stored `vectors`, with a row of zeros for each None."""
    dtype = np.dtype(FilmEmbedding.VECTOR_DTYPE)
    zeros = bytes(max((len(vector) for vector in vectors if vector), default=0))
    values = np.frombuffer(b"".join(vector or zeros for vector in vectors), dtype)
    return values.reshape(len(vectors), len(zeros) // dtype.itemsize).astype(np.float32)


def _convert_to_unix_time(day: date | None) -> float:
    return datetime.combine(day, time(), UTC).timestamp() if day else 0
