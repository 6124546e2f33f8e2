"""An import's rows, counted in groups and paginated for a page."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from django.core.paginator import Page, Paginator
from django.db.models import Count, Q, QuerySet

ROWS_PER_PAGE = 100


class RowGroup(NamedTuple):
    name: str
    label: str
    size: int


class ImportReport(NamedTuple):
    groups: list[RowGroup]  # only those that have rows
    shown: str  # the name of the group that `page` is from
    page: Page

    @property
    def sizes(self) -> Counter[str]:
        return Counter({group.name: group.size for group in self.groups})

    @property
    def total(self) -> int:
        return self.sizes.total()


def build_import_report(
    rows: QuerySet[Any],
    group_definitions: Mapping[str, tuple[str, Q]],
    query_params: Mapping[str, Any],
) -> ImportReport:
    """Count `rows` by group, and fetch a page of one group.

    `group_definitions` maps a group's name to its label and filter. In `query_params`, "show"
    selects the group, by default the first that has rows, and "page" selects the page.
    """
    sizes = rows.aggregate(
        **{
            name: Count("id", filter=condition)
            for name, (_, condition) in group_definitions.items()
        }
    )
    groups = [
        RowGroup(name, label, sizes[name])
        for name, (label, _) in group_definitions.items()
        if sizes[name]
    ]
    shown_name = query_params.get("show", "")
    if not sizes.get(shown_name):
        shown_name = groups[0].name if groups else next(iter(group_definitions))
    _, condition = group_definitions[shown_name]
    paginator = Paginator(rows.filter(condition).select_related("film"), ROWS_PER_PAGE)
    return ImportReport(groups, shown_name, paginator.get_page(query_params.get("page")))
