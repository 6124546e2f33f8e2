"""Per-process caching of catalog data, invalidated by any change to the catalog.

A trigger on each catalog table changes the catalog version inside the writer's transaction. No
write can bypass invalidation, and no reader sees a change before the new version.
"""

from collections.abc import Callable, Hashable
from contextvars import ContextVar
from functools import cache, lru_cache, wraps
from typing import Any, cast

from django.http import HttpRequest, HttpResponse

from database.prepared import PreparedQuery

type RequestHandler = Callable[[HttpRequest], HttpResponse]

# Concurrent writers each insert their own token, so the version is the set of visible tokens.
_VERSION_QUERY = PreparedQuery(
    "SELECT string_agg(token::text, '' ORDER BY token) FROM catalog_version"
)


def _fetch_catalog_version() -> str:
    return _VERSION_QUERY()[0][0]


_version_getter = ContextVar("catalog_version_getter", default=_fetch_catalog_version)


def get_catalog_version() -> str:
    return _version_getter.get()()


def cache_per_catalog_version[Function: Callable[..., Any]](
    max_size: int = 1,
) -> Callable[[Function], Function]:
    """Cache up to `max_size` results of a function until the catalog changes.

    The function must depend only on its positional arguments and the catalog. All callers share
    each result.
    """

    def decorate_function(function: Function) -> Function:
        @lru_cache(maxsize=1)
        def get_cached_function(catalog_version: str) -> Callable[..., Any]:
            return lru_cache(max_size)(function)

        @wraps(function)
        def call_cached_function(*arguments: Hashable) -> Any:
            return get_cached_function(get_catalog_version())(*arguments)

        return cast(Function, call_cached_function)

    return decorate_function


def pin_catalog_version(get_response: RequestHandler) -> RequestHandler:
    """Middleware that fetches the catalog version at most once per GET or HEAD request."""

    def handle_request(request: HttpRequest) -> HttpResponse:
        is_read_only = request.method in {"GET", "HEAD"}
        getter = cache(_fetch_catalog_version) if is_read_only else _fetch_catalog_version
        reset_token = _version_getter.set(getter)
        try:
            return get_response(request)
        finally:
            _version_getter.reset(reset_token)

    return handle_request
