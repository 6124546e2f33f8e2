"""Converts the values that a workbook stores to the text that a person typed."""

import re
from datetime import date, datetime, time, timedelta
from enum import Enum, auto


class FormatKind(Enum):
    DATETIME = auto()
    DURATION = auto()


# By `numFmtId`. The ids 27 to 36 and 50 to 58 are East Asian date formats.
BUILTIN_FORMAT_KINDS: dict[str, FormatKind | None] = {
    str(format_id): FormatKind.DURATION if format_id == 46 else FormatKind.DATETIME
    for format_id in (*range(14, 23), *range(27, 37), *range(45, 48), *range(50, 59))
}
_EPOCH_1900 = datetime.combine(date(1899, 12, 30), time())
_EPOCH_1904 = datetime.combine(date(1904, 1, 1), time())
_MAX_FORMAT_LENGTH = 255
_FORMAT_LITERAL = re.compile(r'"[^"]*"|[\\_*].')
_ELAPSED_TIME_TOKEN = re.compile(r"\[(?:h+|m+|s+)\]")
_FORMAT_MODIFIER = re.compile(r"\[[^\[\]]*\]")  # a colour, condition or locale
_ESCAPED_CHARACTER = re.compile(r"_x(00[0-9A-Fa-f]{2})_")


def classify_format(format_code: str) -> FormatKind | None:
    """Return the kind of a number format such as "dd/mm/yy", or None if it shows a number."""
    tokens = _FORMAT_LITERAL.sub("", format_code[:_MAX_FORMAT_LENGTH].lower()).partition(";")[0]
    if _ELAPSED_TIME_TOKEN.search(tokens):
        return FormatKind.DURATION
    has_date_token = re.search("[dmyhs]", _FORMAT_MODIFIER.sub("", tokens))
    return FormatKind.DATETIME if has_date_token else None


def format_number(stored_text: str, kind: FormatKind | None, uses_1904_epoch: bool) -> str:
    """Return a numeric cell as text. With a `kind`, the number is a count of days."""
    try:
        number = float(stored_text)
        if kind:
            return _format_day_count(number, kind, _EPOCH_1904 if uses_1904_epoch else _EPOCH_1900)
    except ValueError, OverflowError:
        return stored_text
    return str(int(number) if number.is_integer() else number)


def unescape_text(stored_text: str) -> str:
    """Decode the escapes for characters that XML forbids, such as "_x000D_"."""
    return _ESCAPED_CHARACTER.sub(lambda match: chr(int(match[1], 16)), stored_text)


def _format_day_count(day_count: float, kind: FormatKind, epoch: datetime) -> str:
    elapsed = timedelta(seconds=round(day_count * 86400))
    if kind == FormatKind.DURATION:
        return str(elapsed)
    value = epoch + elapsed
    if not elapsed.days:
        return str(value.time())
    return str(value if elapsed.seconds else value.date())
