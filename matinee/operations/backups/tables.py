"""Dump and load the site's tables with COPY.

pg_dump is unsuitable: an older server rejects its output, and a restore would have to trust the
SQL in it. Here the migrations create the tables, and a backup contains only rows.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import IO, Any

from django.db import connection
from psycopg2.sql import SQL, Composable, Identifier

from matinee.operations.runtime.upgrade import get_applied_migrations

COPY_BUFFER_BYTES = 1 << 20
_EXCLUDED_TABLES = {"matinee_cache", "django_migrations"}
_CORE_TABLES = {"accounts_member", "catalog_film"}
_TRIGGER_FUNCTIONS_SQL = """
    SELECT proname FROM pg_proc
    WHERE prorettype = 'trigger'::regtype AND pg_function_is_visible(oid)
"""
# COPY rejects generated columns, and a restore computes them again.
_STORED_COLUMNS_SQL = """
    SELECT attname FROM pg_attribute
    WHERE attrelid = quote_ident(%s)::regclass AND attnum > 0 AND NOT attisdropped
        AND attgenerated = ''
    ORDER BY attnum
"""


@dataclass(frozen=True)
class TableManifest:
    """One table of a backup. The field names are part of the file format."""

    name: str
    columns: list[str]
    # The last value of each column's sequence. The highest id in the table is not enough, because
    # the id of a merged film must never be reused.
    last_ids: dict[str, int]


def list_table_names() -> list[str]:
    """Return the sorted names of the tables that a backup contains."""
    return _filter_site_names(set(connection.introspection.table_names()) - _EXCLUDED_TABLES)


def has_site_data() -> bool:
    """Return whether the database has a member, a film or an unrecognised set of site tables."""
    table_names = set(list_table_names())
    if not table_names.issuperset(_CORE_TABLES):
        return bool(table_names)
    return any(_execute_sql("SELECT FROM {} LIMIT 1", [name]) for name in _CORE_TABLES)


def list_poster_names() -> list[str]:
    """Return the storage names of the films' posters. The schema may be another release's."""
    if "catalog_film" not in list_table_names():
        return []
    return [name for (name,) in _execute_sql("SELECT poster FROM catalog_film WHERE poster <> ''")]


def describe_table(table_name: str) -> TableManifest:
    with connection.cursor() as cursor:
        cursor.execute(_STORED_COLUMNS_SQL, [table_name])
        columns = [name for (name,) in cursor.fetchall()]
        sequences = connection.introspection.get_sequences(cursor, table_name)
    last_ids = {}
    for sequence in sequences:
        if rows := _execute_sql("SELECT last_value FROM {} WHERE is_called", [sequence["name"]]):
            last_ids[sequence["column"]] = rows[0][0]
    return TableManifest(table_name, columns, last_ids)


def dump_table(table: TableManifest, file: IO[bytes]) -> None:
    _execute_copy("COPY {} ({}) TO STDOUT", table, file)


def load_table(table: TableManifest, file: IO[bytes]) -> None:
    """Insert the rows in `file` into `table`, and restore its sequences."""
    _execute_copy("COPY {} ({}) FROM STDIN", table, file)
    with connection.cursor() as cursor:
        for column, last_id in table.last_ids.items():
            cursor.execute(
                "SELECT setval(pg_get_serial_sequence(%s, %s), %s)", [table.name, column, last_id]
            )


def drop_schema_objects() -> None:
    """Drop all of the site's tables and trigger functions."""
    function_names = _filter_site_names(name for (name,) in _execute_sql(_TRIGGER_FUNCTIONS_SQL))
    _execute_sql("DROP TABLE IF EXISTS {} CASCADE", [*list_table_names(), *_EXCLUDED_TABLES])
    if function_names:
        _execute_sql("DROP FUNCTION {}", function_names)


def truncate_all_tables() -> None:
    _execute_sql("TRUNCATE {}", list_table_names())


def analyze_all_tables() -> None:
    _execute_sql("ANALYZE {}", list_table_names())


def _filter_site_names(names: Iterable[str]) -> list[str]:
    """Return those of `names` that start with an app label, sorted.

    The labels come from the applied migrations, because the database may be another release's.
    """
    prefixes = ("django_", *{f"{app_label}_" for app_label, _ in get_applied_migrations()})
    return sorted(name for name in names if name.startswith(prefixes))


def _execute_copy(template: str, table: TableManifest, file: IO[bytes]) -> None:
    statement = SQL(template).format(Identifier(table.name), _join_identifiers(table.columns))
    with connection.cursor() as cursor, connection.wrap_database_errors:
        cursor.copy_expert(statement.as_string(connection.connection), file, COPY_BUFFER_BYTES)


def _execute_sql(template: str, identifiers: Iterable[str] = ()) -> list[Any]:
    """Execute `template` with the quoted `identifiers` in place of {}, and return any rows."""
    statement = SQL(template).format(_join_identifiers(identifiers))
    with connection.cursor() as cursor:
        cursor.execute(statement.as_string(connection.connection))
        return cursor.fetchall() if cursor.description is not None else []


def _join_identifiers(identifiers: Iterable[str]) -> Composable:
    return SQL(", ").join(map(Identifier, identifiers))
