"""Cursor pagination that neither repeats nor skips rows while a list changes.

Cursors are signed and held by the client. Changing a salt or a payload invalidates the cursors
that clients already hold.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

from django.core.exceptions import BadRequest
from django.core.signing import BadSignature, Signer
from django.db.models import F, Q, QuerySet

MAX_RANKING_DEPTH = 1200  # a cursor that lists more films would not fit in a URL
_RANKING_SALT = "paging ranks"
# Without votes, each pair of keys has equal values. One salt keeps issued cursors valid.
_SALT_KEYS = {"-popularity": "-rating_count", "-quality": "-bayesian_mean"}


@dataclass(frozen=True)
class CursorPage[Item]:
    items: list[Item]
    next_cursor: str | None = None
    is_truncated: bool = False  # the ranking continues beyond MAX_RANKING_DEPTH


def paginate_by_keyset[Row](
    rows: QuerySet[Any, Row],
    cursor: str | None,
    page_size: int,
    modified_at_field: str | None = None,
) -> CursorPage[Row]:
    """Return the `page_size` rows that follow `cursor`.

    The ordering of `rows` must be total and contain no nulls. Its field names are part of the
    cursor's salt, so renaming one invalidates cursors. If `modified_at_field` names a timestamp,
    rows modified after the first page was read are omitted, because they may have moved.
    """
    ordering = [str(key) for key in rows.query.order_by]
    signer = Signer(salt=f"paging {[_SALT_KEYS.get(key, key) for key in ordering]}")
    snapshot_time = ""
    if cursor:
        snapshot_time, *last_values = decode_cursor(signer, cursor)
        rows = rows.filter(_build_keyset_filter(ordering, last_values))
        if snapshot_time and modified_at_field:
            rows = rows.filter(**{f"{modified_at_field}__lte": snapshot_time})

    fetched_rows = list(rows[: page_size + 1])
    if len(fetched_rows) <= page_size:
        return CursorPage(fetched_rows)

    if modified_at_field and not snapshot_time:
        # The current time would give an unchanged list a new cursor and ETag on each request.
        snapshot_time = _fetch_latest_timestamp(rows, modified_at_field)
    items = fetched_rows[:page_size]
    payload = [snapshot_time, *_get_ordering_values(items[-1], ordering)]
    return CursorPage(items, signer.sign_object(payload, compress=True))


def paginate_ranking(
    rank_films: Callable[[Sequence[int], int], list[int]], cursor: str | None, page_size: int
) -> CursorPage[int]:
    """Return a page of film ids from a ranking that may change between requests.

    The cursor lists the films already shown. `rank_films(shown_ids, count)` must return the ids
    of the `count` best other films.
    """
    shown_ids = decode_shown_ids(cursor)
    return build_ranking_page(shown_ids, rank_films(shown_ids, page_size + 1), page_size)


def decode_shown_ids(cursor: str | None) -> list[int]:
    """Return the film ids that a ranking `cursor` lists as already shown."""
    if not cursor:
        return []
    return list(accumulate(decode_cursor(Signer(salt=_RANKING_SALT), cursor)))


def build_ranking_page(
    shown_ids: list[int], ranked_ids: list[int], page_size: int
) -> CursorPage[int]:
    """Build a page from `ranked_ids`, which holds `page_size` + 1 ids unless the ranking ends."""
    page_ids = ranked_ids[:page_size]
    has_more = len(ranked_ids) > page_size
    if not has_more or len(shown_ids) + page_size >= MAX_RANKING_DEPTH:
        return CursorPage(page_ids, is_truncated=has_more)

    # Delta encoding keeps the cursor short.
    sorted_ids = sorted(shown_ids + page_ids)
    deltas = [current - previous for previous, current in pairwise([0, *sorted_ids])]
    return CursorPage(page_ids, Signer(salt=_RANKING_SALT).sign_object(deltas, compress=True))


def decode_cursor(signer: Signer, cursor: str) -> list[Any]:
    """Return the payload of `cursor`. Raise BadRequest unless `signer` signed it."""
    try:
        return list(signer.unsign_object(cursor))
    except BadSignature as error:
        raise BadRequest("That cursor is not one of this list's.") from error


def _build_keyset_filter(ordering: list[str], last_values: list[Any]) -> Q:
    """Match the rows that sort after `last_values` under `ordering`."""
    first_key, *other_keys = ordering
    first_value, *other_values = last_values
    field_name = first_key.removeprefix("-")
    lookup = "lt" if first_key.startswith("-") else "gt"
    sorts_later = Q(**{f"{field_name}__{lookup}": first_value})
    if not other_keys:
        return sorts_later
    is_tied = Q(**{field_name: first_value})
    return sorts_later | (is_tied & _build_keyset_filter(other_keys, other_values))


def _get_ordering_values(row: object, ordering: list[str]) -> list[int | float | str]:
    """Return the values of `row` for the keys of `ordering`, in a form that JSON can encode."""
    values = [getattr(row, key.removeprefix("-")) for key in ordering]
    return [value if isinstance(value, int | float) else str(value) for value in values]


def _fetch_latest_timestamp(rows: QuerySet[Any, Any], field_name: str) -> str:
    latest_first = rows.order_by(f"-{field_name}")
    return str(latest_first.values_list(F(field_name), flat=True).first())
