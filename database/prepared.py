"""Server-side prepared statements for the queries that run on most requests.

Building and planning such a query costs several times more than executing it. A `PreparedQuery`
is compiled once per process and planned once per connection.
"""

import json
from collections.abc import Callable, Iterator
from functools import cached_property
from inspect import signature
from itertools import count
from typing import Any
from weakref import WeakKeyDictionary

from django.db import connection
from django.db.models import JSONField, Model, QuerySet
from django.db.models.expressions import RawSQL

_statement_numbers = count()
_prepared_names_by_connection: WeakKeyDictionary[Any, set[str]] = WeakKeyDictionary()


class PreparedQuery:
    """A callable that executes a prepared statement and returns its rows as tuples.

    `source` is SQL with the placeholders $1, $2 and so on, or a function that builds a queryset
    from its positional parameters. Django's field converters are not applied, so JSON is
    returned as text.
    """

    def __init__(self, source: str | Callable[..., QuerySet[Any, Any]]) -> None:
        self._source = source
        self._name = f"prepared_{next(_statement_numbers)}"

    def __call__(self, *arguments: Any) -> list[Any]:
        with connection.cursor() as cursor:
            prepared_names = _prepared_names_by_connection.setdefault(connection.connection, set())
            if self._name not in prepared_names:  # a prepared statement survives a rollback
                sql, constants = self._sql_with_constants
                cursor.execute(f"PREPARE {self._name} AS {sql}", constants)
                prepared_names.add(self._name)
            placeholders = f"({', '.join(['%s'] * len(arguments))})" if arguments else ""
            cursor.execute(f"EXECUTE {self._name}{placeholders}", arguments)
            return cursor.fetchall() if cursor.description else []

    @cached_property
    def _sql_with_constants(self) -> tuple[str, tuple[Any, ...] | None]:
        """The statement, and the constants that the driver interpolates into it client-side."""
        if isinstance(self._source, str):
            return self._source, None
        parameter_count = len(signature(self._source).parameters)
        placeholders = [RawSQL(f"${index + 1}", []) for index in range(parameter_count)]
        return self._source(*placeholders).query.sql_with_params()


def get_column_names(model: type[Model], prefix: str = "") -> list[str]:
    """Return the `values_list` arguments that select the values for `build_model_instance`.

    `prefix` is the lookup path of a relation to `model`, such as "rater__".
    """
    return [prefix + field.attname for field in model._meta.concrete_fields]


def build_model_instance[M: Model](model: type[M], values: Iterator[Any]) -> M:
    """Build an instance of `model`, consuming one item of `values` for each of its columns."""
    row = [
        json.loads(value) if isinstance(field, JSONField) and value is not None else value
        for field, value in zip(model._meta.concrete_fields, values, strict=False)
    ]
    return model.from_db(connection.alias, get_column_names(model), row)
