"""Bulk transfers to and from PostgreSQL, without a model instance per row."""

import gc
import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from django.db import IntegrityError, connection, transaction
from django.db.models import Model

from database.prepared import PreparedQuery

_COPY_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_COPY_TRAILER = b"\xff\xff"
_COPY_BUFFER_BYTES = 1 << 20
_SEND_FUNCTIONS: dict[type, str] = {
    np.bool_: "boolsend",
    np.int32: "int4send",
    np.int64: "int8send",
    np.float64: "float8send",
}
_POSTGRES_EPOCH = np.datetime64("2000-01-01", "us")
_CLEAN_GIN_INDEXES_SQL = """
    SELECT gin_clean_pending_list(indexrelid)
    FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid JOIN pg_am ON pg_am.oid = relam
    WHERE indrelid = %s::regclass AND amname = 'gin' AND pg_has_role(relowner, 'USAGE')
"""
_SET_REPLICATION_ROLE_SQL = """
    SELECT set_config('session_replication_role', %s, true)
    WHERE current_setting('is_superuser')::bool
"""


def insert_rows(model: type[Model], rows: Sequence[Mapping[str, Any]]) -> list[int]:
    """Insert `rows`, which map column names to values, and return their ids in the same order.

    An omitted column takes its value from a new instance of `model`. One JSON parameter is many
    times faster than the SQL that `bulk_create` compiles.
    """
    if not rows:
        return []
    instance = model()
    defaults = {
        field.attname: field.get_prep_value(field.pre_save(instance, add=True))
        for field in model._meta.concrete_fields
        if not field.primary_key and not field.generated
    }
    table, columns = model._meta.db_table, _join_column_names(defaults)
    with connection.cursor() as cursor:
        cursor.execute(
            f"""
            INSERT INTO {table} ({columns}) SELECT {columns} FROM json_populate_recordset(
                (SELECT json_populate_record(NULL::{table}, %s)), %s
            ) RETURNING id
            """,
            [_dump_json(defaults), _dump_json(rows)],
        )
        return sorted(row_id for (row_id,) in cursor.fetchall())


def update_rows(model: type[Model], changes: Mapping[int, Mapping[str, Any]]) -> None:
    """Set the columns that `changes` gives for each row id. The other columns keep their values."""
    if not changes:
        return
    columns = _join_column_names(sorted(set().union(*changes.values())))
    with connection.cursor() as cursor:
        cursor.execute(
            f"""
            UPDATE {model._meta.db_table} AS stored
            SET ({columns}) = (SELECT {columns} FROM json_populate_record(stored, change.value))
            FROM json_each(%s) AS change WHERE stored.id = change.key::bigint
            """,
            [_dump_json(changes)],
        )


def copy_arrays_to_table(table: str, columns: Mapping[str, np.ndarray]) -> None:
    """Append rows to `table` from `columns`, which maps column names to arrays of equal length.

    Each dtype must match its column exactly, in size too. Nulls are unsupported.
    """
    arrays = {
        name: (array - _POSTGRES_EPOCH).astype(np.int64) if array.dtype.kind == "M" else array
        for name, array in columns.items()
    }
    row_count = len(next(iter(arrays.values())))
    row_dtype = _build_row_dtype({name: array.dtype for name, array in arrays.items()})
    rows = np.empty(row_count, row_dtype)
    rows["field count"] = len(arrays)
    for name, array in arrays.items():
        rows[f"{name} size"] = array.itemsize
        rows[name] = array
    with connection.cursor() as cursor, connection.wrap_database_errors:
        cursor.copy_expert(
            f"COPY {table} ({', '.join(arrays)}) FROM STDIN (FORMAT binary)",
            io.BytesIO(_COPY_HEADER + rows.tobytes() + _COPY_TRAILER),
            size=_COPY_BUFFER_BYTES,
        )


def copy_links_to_table(model: type[Model], columns: Mapping[str, np.ndarray]) -> None:
    """Like `copy_arrays_to_table`, but check each foreign key in one query, not once a row."""
    keys = {
        field: np.unique(columns[field.attname]).tolist()
        for field in model._meta.concrete_fields
        if field.is_relation
    }
    with skip_foreign_key_checks():
        for field, ids in keys.items():
            lock_referenced_rows(field.related_model, ids)
        copy_arrays_to_table(model._meta.db_table, columns)


def lock_referenced_rows(model: Any, ids: list[int]) -> None:
    """Lock the rows with the distinct `ids` against deletion, as a foreign key check does."""
    table = model._meta.db_table
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT FROM {table} WHERE id = ANY(%s::bigint[]) FOR KEY SHARE", [ids])
        if cursor.rowcount < len(ids):
            raise IntegrityError(f"{len(ids) - cursor.rowcount} rows of {table} no longer exist.")


def copy_query_to_arrays(
    query: str, params: Sequence[Any], **dtypes: type
) -> dict[str, np.ndarray]:
    """Run `query` with `params`, and return one array per column.

    `dtypes` gives each column's name and dtype, in the query's order. Nulls are unsupported.
    """
    buffer = io.BytesIO()
    with connection.cursor() as cursor, connection.wrap_database_errors:
        statement = cursor.mogrify(f"COPY ({query}) TO STDOUT (FORMAT binary)", params)
        cursor.copy_expert(statement, buffer)
    payload = buffer.getbuffer()[len(_COPY_HEADER) : -len(_COPY_TRAILER)]
    rows = np.frombuffer(payload, _build_row_dtype(dtypes))
    return {name: rows[name].astype(dtype) for name, dtype in dtypes.items()}


class PreparedArrayQuery:
    """The prepared counterpart of `copy_query_to_arrays`. `query` uses $1, $2 and so on.

    COPY cannot be prepared, so each column is aggregated into one binary string instead.
    """

    def __init__(self, query: str, **dtypes: type) -> None:
        aggregates = ", ".join(
            f"""string_agg({_SEND_FUNCTIONS[dtype]}("{name}"), '')"""
            for name, dtype in dtypes.items()
        )
        aliases = ", ".join(f'"{name}"' for name in dtypes)
        self._fetch_rows = PreparedQuery(f"SELECT {aggregates} FROM ({query}) AS found ({aliases})")
        self._dtypes = dtypes

    def __call__(self, *arguments: Any) -> dict[str, np.ndarray]:
        [payloads] = self._fetch_rows(*arguments)  # each is NULL if no row matched
        return {
            name: np.frombuffer(payload or b"", np.dtype(dtype).newbyteorder(">")).astype(dtype)
            for (name, dtype), payload in zip(self._dtypes.items(), payloads, strict=True)
        }


@contextmanager
def skip_foreign_key_checks() -> Iterator[None]:
    """Check the rows written so far, then skip the foreign keys of rows written in the block.

    These checks take two thirds of the time of a COPY. Only a superuser may skip them, so they
    still run for other roles.
    """
    with transaction.atomic(), connection.cursor() as cursor:
        connection.check_constraints()
        cursor.execute(_SET_REPLICATION_ROLE_SQL, ["replica"])
        yield
        # After an exception, the rollback resets the role.
        cursor.execute(_SET_REPLICATION_ROLE_SQL, ["origin"])


@contextmanager
def pause_garbage_collection() -> Iterator[None]:
    """Pause the cycle collector, which would rescan millions of live rows in the block."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def analyze_tables(*models: type[Model]) -> None:
    """Update the planner's statistics for the tables of `models`. Call it after a bulk load.

    It also merges the pending entries of their GIN indexes, which every search would scan.
    """
    with connection.cursor() as cursor:
        for model in models:
            cursor.execute(f"ANALYZE {model._meta.db_table}")
            cursor.execute(_CLEAN_GIN_INDEXES_SQL, [model._meta.db_table])


def _join_column_names(names: Iterable[str]) -> str:
    return ", ".join(map(connection.ops.quote_name, names))


def _dump_json(value: Any) -> str:
    # `str` keeps the microseconds of a datetime, which `DjangoJSONEncoder` truncates.
    return json.dumps(value, ensure_ascii=False, default=str)


def _build_row_dtype(dtypes: Mapping[str, Any]) -> np.dtype:
    """Return the structured dtype of one row in binary COPY format."""
    fields: list[tuple[str, Any]] = [("field count", ">i2")]
    for name, dtype in dtypes.items():
        fields += _describe_field(name, dtype)
    return np.dtype(fields)


def _describe_field(name: str, dtype: Any) -> list[tuple[str, Any]]:
    """Return the dtype fields of one binary value: its length, then its big-endian content."""
    return [(f"{name} size", ">i4"), (name, np.dtype(dtype).newbyteorder(">"))]
