"""List responses of the form {"results", "next"}, using the cursors of `catalog.pagination`."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any

from django.core.exceptions import BadRequest
from django.db.models import QuerySet
from drf_spectacular.drainage import get_override
from rest_framework import serializers
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from accounts.public_urls import build_public_url
from catalog.pagination import CursorPage, paginate_by_keyset
from matinee.api.common.validation import validate_query

DEFAULT_PAGE_SIZE = 30
MAX_PAGE_SIZE = 200

type SerializerClass = type[serializers.Serializer]


class PaginationQuerySerializer(serializers.Serializer):
    cursor = serializers.CharField(
        required=False, allow_blank=True, help_text="The cursor from the previous page's `next`."
    )
    limit = serializers.IntegerField(
        default=DEFAULT_PAGE_SIZE,
        min_value=1,
        help_text=f"The page size. Larger values are reduced to {MAX_PAGE_SIZE}.",
    )


class PageSerializer(serializers.Serializer):
    next = serializers.URLField(allow_null=True)


@cache
def build_page_serializer(item_serializer: SerializerClass) -> SerializerClass:
    """Return a serializer for a page of `item_serializer`, named "<component>Page" in OpenAPI."""
    item_name = get_override(item_serializer, "component_name") or item_serializer.__name__
    page_name = f"{item_name.removesuffix('Serializer')}Page"
    fields = {"results": item_serializer(many=True)}
    return type(f"{page_name}Serializer", (PageSerializer,), fields)


def fetch_requested_page[Result](
    request: Request,
    fetch_page: Callable[[str | None, int], Result],
    query_serializer: SerializerClass = PaginationQuerySerializer,
) -> Result:
    """Call `fetch_page(cursor, page_size)` with the query parameters of `request`."""
    query = validate_query(query_serializer, request)
    try:
        return fetch_page(query.get("cursor"), min(query["limit"], MAX_PAGE_SIZE))
    except BadRequest as error:
        raise ValidationError({"cursor": [str(error)]}, "invalid") from error


def build_next_url(request: Request, page: CursorPage[Any]) -> str | None:
    if not page.next_cursor:
        return None
    current_url = build_public_url(request, request.get_full_path())
    return replace_query_param(current_url, "cursor", page.next_cursor)


def build_paginated_response(
    request: Request,
    item_serializer: SerializerClass,
    rows: QuerySet[Any],
    prepare_rows: Callable[[list[Any]], list[Any]] = list,
) -> Response:
    """Serialize the requested page of `rows`.

    `prepare_rows` receives the whole page, so that it can load related data in bulk.
    """
    page = fetch_requested_page(request, partial(paginate_by_keyset, rows))
    results = item_serializer(prepare_rows(page.items), many=True).data
    return Response({"results": results, "next": build_next_url(request, page)})


def build_list_response(item_serializer: SerializerClass, items: Iterable[Any]) -> Response:
    """Serialize all of `items` as a single page. Use it only for lists of bounded length."""
    return Response({"results": item_serializer(items, many=True).data, "next": None})
