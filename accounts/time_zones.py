"""Time zone names, and the conversion of instants to dates."""

from datetime import UTC, date, datetime, time, tzinfo
from functools import cache
from zoneinfo import available_timezones

from django.core.exceptions import ValidationError

# The stored time of an event of which only the date is known.
DATE_ONLY_TIME = time(12, tzinfo=UTC)
_PLACEHOLDER_TIMES = (DATE_ONLY_TIME, time(0, tzinfo=UTC))  # other services use midnight


@cache
def get_time_zone_labels() -> dict[str, str]:
    """Return a label for each IANA name, including aliases: Chrome reports Asia/Calcutta."""
    regional_names = sorted(name for name in available_timezones() if "/" in name)
    return {name: name.replace("_", " ") for name in ("UTC", *regional_names)}


def validate_time_zone(name: str) -> None:
    # Migration 0003 imports this function by name.
    if name not in get_time_zone_labels():
        raise ValidationError("Give a time zone such as Europe/Paris.", "invalid_choice")


def convert_to_date(instant: datetime, zone: tzinfo) -> date:
    """Return the date of the stored `instant` in `zone`. A placeholder time keeps its date."""
    is_placeholder = instant.timetz() in _PLACEHOLDER_TIMES
    return (instant if is_placeholder else instant.astimezone(zone)).date()
