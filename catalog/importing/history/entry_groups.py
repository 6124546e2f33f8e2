"""Groups the unmatched history entries that name the same film in different ways."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from django.contrib.postgres.aggregates import ArrayAgg
from django.db.models import Min, QuerySet

from catalog import titles
from catalog.films.matching.references import are_ids_conflicting
from catalog.models import HistoryEntry


@dataclass
class EntryGroup:
    """The entries that name one film. The most complete of them represents the group."""

    entry_id: int
    year: int | None
    imdb_id: str
    tmdb_id: int | None
    keys: set[str] = field(default_factory=set)
    rater_ids: set[int] = field(default_factory=set)


def group_entries_by_film(
    entries: QuerySet[HistoryEntry], max_year_difference: int
) -> list[EntryGroup]:
    """Group `entries`. One may name a film by id, and another by title and year, or title."""
    rows: Any = (
        entries.order_by()
        .values("key", "title", "year", "imdb_id", "tmdb_id")
        .annotate(entry_id=Min("id"), rater_ids=ArrayAgg("run__rater", distinct=True))
    )
    groups = []
    groups_by_id: dict[str | int, EntryGroup] = {}
    groups_by_title: dict[str, list[EntryGroup]] = defaultdict(list)
    for row in sorted(rows, key=_get_completeness, reverse=True):
        title_key = titles.build_match_key(row["title"]) or row["title"]
        external_ids = list(filter(None, (row["key"], row["tmdb_id"])))
        options = [groups_by_id[key] for key in external_ids if key in groups_by_id]
        if title_key:
            options += _select_by_year(groups_by_title[title_key], row["year"], max_year_difference)
        group = next((option for option in options if _has_compatible_ids(option, row)), None)
        if group is None:
            group = EntryGroup(row["entry_id"], row["year"], row["imdb_id"], row["tmdb_id"])
            groups.append(group)
        group.keys.add(row["key"])
        group.rater_ids.update(row["rater_ids"])
        groups_by_title[title_key].append(group)
        groups_by_id |= dict.fromkeys(external_ids, group)
    return groups


def _get_completeness(row: dict[str, Any]) -> tuple[int, ...]:
    has_values = (bool(row[name]) for name in ("title", "imdb_id", "tmdb_id", "year"))
    return *has_values, -row["entry_id"]


def _select_by_year(
    groups: list[EntryGroup], year: int | None, max_difference: int
) -> list[EntryGroup]:
    """Return the `groups` near `year`, nearest first. An unknown year differs by one."""

    def get_difference(group: EntryGroup) -> int:
        return abs(group.year - year) if group.year and year else 1

    near_groups = (group for group in groups if get_difference(group) <= max_difference)
    return sorted(near_groups, key=get_difference)


def _has_compatible_ids(group: EntryGroup, row: dict[str, Any]) -> bool:
    if group.imdb_id and row["imdb_id"]:
        return bool(group.imdb_id == row["imdb_id"])
    return not are_ids_conflicting(group.tmdb_id, row["tmdb_id"])
