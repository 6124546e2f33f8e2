"""Parsing of dates in any common format. The order of day and month is decided once per file."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone
from zoneinfo import ZoneInfo

from dateutil import parser
from django.core.exceptions import ValidationError

from accounts.time_zones import DATE_ONLY_TIME
from catalog.importing.questions import ImportQuestions
from catalog.importing.tables import cells
from catalog.library.validators import validate_viewing_date
from catalog.models import HistoryEntry

DATE_ORDERS = {"dmy": "Day, month, year", "mdy": "Month, day, year", "ymd": "Year, month, day"}
_NUMERIC_DATE = re.compile(
    r"(?P<first>\d\d?)(?P<separator>[-/. ]) ?(?P<second>\d\d?)(?P=separator) ?"
    r"(?P<third>\d{4}|\d\d)\b"
)
_SPREADSHEET_SERIAL = re.compile(r"[1-6]\d{4}(?:[.,]\d+)?")  # days since `_SPREADSHEET_EPOCH`
_SPREADSHEET_EPOCH = datetime.combine(date(1899, 12, 30), time())
_UNIX_SECONDS = re.compile(r"\d{9,10}")
_UNKNOWN_DATE = date(1970, 1, 1)  # Trakt's placeholder
# Both equal UTC. Their identity tells `set_viewing_time` what the cell omitted.
_NO_TIME = timezone(timedelta(), "no time")
_NO_ZONE = timezone(timedelta(), "no zone")
# dateutil reads "GMT-0800" as POSIX does, with the opposite sign to JavaScript's and people's.
_OFFSET_PREFIX = re.compile(r"(?:GMT|UTC)(?=[-+]\d)")
_MAX_UTC_OFFSET = timedelta(hours=15)


class PartialDateError(ValueError):
    """A date lacks its day or month, like "2019" or "March 2020"."""


class DateParser:
    """Parses one file's dates. Their order is that of `date_cells`, `default_order` or asked."""

    def __init__(
        self,
        date_cells: Iterable[str],
        questions: ImportQuestions,
        default_order: str | None = None,
    ) -> None:
        self._order = _determine_date_order(date_cells, questions, default_order)

    def parse_datetime(self, cell: str) -> datetime | None:
        """Return an aware datetime, or None if `cell` is blank or means "unknown".

        A date without a time gets noon UTC, and a time without a zone is UTC. Raise `ValueError`
        if `cell` is not a plausible viewing date.
        """
        if cells.is_blank(cell):
            return None
        try:
            value = self._parse_any_format(cell)
            validate_viewing_date(value.date())
            value = _make_aware(value)
            _check_utc_offset(value)
        except ValidationError as error:
            message = f"the date {cells.quote_cell(cell)} is in the future, or too old"
            raise ValueError(message) from error
        except PartialDateError:
            raise
        except (ValueError, ArithmeticError) as error:
            raise ValueError(f"{cells.quote_cell(cell)} is not a date like 2024-05-31") from error
        return None if value.date() == _UNKNOWN_DATE else value

    def parse_date(self, cell: str) -> date | None:
        """Return the date as written in `cell`, without converting its time zone."""
        value = self.parse_datetime(cell)
        return value.date() if value else None

    def _parse_any_format(self, cell: str) -> datetime:
        if match := _NUMERIC_DATE.match(cell):
            day = _build_numeric_date(match, self._order)
            return _add_time_of_day(day, cell[match.end() :])
        if _SPREADSHEET_SERIAL.fullmatch(cell):
            return _SPREADSHEET_EPOCH + timedelta(days=cells.parse_number(cell))
        if _UNIX_SECONDS.fullmatch(cell):
            return datetime.fromtimestamp(int(cell), UTC)
        try:
            return datetime.fromisoformat(cell)
        except ValueError:
            return _parse_free_form_date(cell)


def set_viewing_time(entry: HistoryEntry, value: datetime | None, *, is_utc: bool = False) -> None:
    """Set `entry.watched_on` as written, and `watched_at` if `value` is an instant.

    `value` is a result of `parse_datetime`. `is_utc` means that the file's times are in UTC even
    without a zone. Otherwise such a time is local, and midnight stands for an unknown time.
    """
    if value is None:
        return
    entry.watched_on = value.date()
    is_instant = is_utc if value.tzinfo is _NO_ZONE else value.time() != time()
    if is_instant and value.tzinfo is not _NO_TIME:
        entry.watched_at = value


def localize_viewings(entries: Iterable[HistoryEntry], time_zone: str) -> None:
    """Date the instants of `entries` in `time_zone`. If that is blank, they stay as written."""
    if not time_zone:
        return
    zone = ZoneInfo(time_zone)
    for entry in entries:
        if entry.watched_on and entry.watched_at:
            entry.watched_on = entry.watched_at.astimezone(zone).date()


def _make_aware(value: datetime) -> datetime:
    if value.tzinfo:
        return value
    if value.time() == time():
        return datetime.combine(value, DATE_ONLY_TIME, _NO_TIME)
    return value.replace(tzinfo=_NO_ZONE)


def _check_utc_offset(value: datetime) -> None:
    """Reject offsets that Python accepts, but that no country uses and PostgreSQL refuses."""
    offset = value.utcoffset() or timedelta()
    if abs(offset) > _MAX_UTC_OFFSET or offset.microseconds:
        raise ValueError(f"unsupported UTC offset {offset}")


def _build_numeric_date(match: re.Match[str], order: str) -> date:
    """Read the three numbers of `match` in `order`, a key of `DATE_ORDERS`."""
    parts = dict(zip(order, map(int, match.group("first", "second", "third")), strict=True))
    year = parts["y"]
    if year < 100:
        year += 2000 if 2000 + year <= datetime.now(UTC).year + 1 else 1900
    return date(year, parts["m"], parts["d"])


def _add_time_of_day(day: date, suffix: str) -> datetime:
    """Return `day` with the time in `suffix`, the rest of its cell. Other text is ignored."""
    if ":" in suffix:
        with suppress(ValueError, ArithmeticError):
            return datetime.combine(day, _parse_text(suffix, day).timetz())
    return datetime.combine(day, time())


def _parse_text(text: str, default_date: date) -> datetime:
    # `tzinfos` keeps a numeric offset or UTC, and ignores abbreviations, which are ambiguous.
    return parser.parse(
        _OFFSET_PREFIX.sub(" ", text[:100]),
        default=datetime.combine(default_date, time()),
        tzinfos=lambda name, offset_seconds: offset_seconds,
    )


def _parse_free_form_date(cell: str) -> datetime:
    # dateutil takes missing parts from its default, so two defaults reveal a partial date.
    first_result, second_result = (
        _parse_text(cell, default) for default in (date(2000, 1, 1), date(2004, 3, 3))
    )
    if first_result != second_result:
        raise PartialDateError(f"{cells.quote_cell(cell)} is not a whole date like 2024-05-31")
    return first_result


def _determine_date_order(
    date_cells: Iterable[str], questions: ImportQuestions, default_order: str | None
) -> str:
    """Return a key of `DATE_ORDERS`. The question has a default if `date_cells` show the order."""
    matches = [match for cell in date_cells if (match := _NUMERIC_DATE.match(cell))]
    order_dependent = [match for match in matches if int(match["first"]) != int(match["second"])]
    if not order_dependent:
        return "dmy"

    has_day_first = any(
        int(match["first"]) > 12 or match["separator"] == "." for match in order_dependent
    )
    has_month_first = any(int(match["second"]) > 12 for match in order_dependent)
    if has_day_first != has_month_first:
        default_order = "dmy" if has_day_first else "mdy"
    other_part = "month"
    # Most dates can also be read year first. That is likely only if it narrows their range.
    if default_order == "dmy" and _compute_span(matches, "ymd") < _compute_span(matches, "dmy"):
        default_order = None
        other_part = "year"

    example = order_dependent[0][0]
    text = f"In dates like {example}, does the day or the {other_part} come first?"
    return questions.get_answer("date_order", text, DATE_ORDERS, default_order)


def _compute_span(matches: list[re.Match[str]], order: str) -> timedelta:
    """Return the range of the dates of `matches` in `order`, or the maximum if one is invalid."""
    try:
        dates = [_build_numeric_date(match, order) for match in matches]
        validate_viewing_date(max(dates))
    except ValueError, ValidationError:
        return timedelta.max
    return max(dates) - min(dates)
