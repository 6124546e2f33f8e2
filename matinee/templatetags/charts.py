"""Template tags for column and bar charts."""

from collections.abc import Sequence
from typing import Any

from django import template

from catalog.films.statistics import ChartBar

register = template.Library()


@register.inclusion_tag("includes/charts/column_chart.html", name="column_chart")
def build_column_chart(bars: Sequence[ChartBar], unit: str = "film") -> dict[str, Any]:
    """Chart `bars` vertically. `unit` is the singular noun for what they count."""
    return {"bars": bars, "unit": unit, "max_value": _get_max_value(bars)}


@register.inclusion_tag("includes/charts/bar_chart.html", name="bar_chart")
def build_bar_chart(bars: Sequence[ChartBar], unit: str = "film") -> dict[str, Any]:
    """Chart `bars` horizontally, with a column of mean ratings if any bar has one."""
    has_means = any(bar.mean for bar in bars)
    return {"bars": bars, "unit": unit, "max_value": _get_max_value(bars), "has_means": has_means}


@register.filter
def abbreviate_count(count: int) -> str:
    """Format `count` to fit above a column, like "1.2k". Zero becomes an empty string."""
    if count < 1000:
        return str(count or "")
    if count < 9950:
        return f"{count / 1000:.1f}k"
    if count < 999_500:
        return f"{count / 1000:.0f}k"
    return f"{count / 1e6:.1f}M"


def _get_max_value(bars: Sequence[ChartBar]) -> int:
    """Return the divisor that scales `bars`, which is at least 1."""
    return max([1, *(bar.value for bar in bars)])
