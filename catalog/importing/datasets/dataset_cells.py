"""Parses the cells of dataset files. Each `ValueError` states the expected format."""

import math
import re
import time
from datetime import UTC, datetime

import numpy as np

from accounts.models import Gender, Occupation
from catalog.importing.tables import cells

MAX_AGE = 130
MAX_FUTURE_SECONDS = 86400
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d")
_MIN_UNAMBIGUOUS_TIMESTAMP = 10**8  # a smaller number may be a date such as 20161017
_GENDERS = {"f": Gender.FEMALE, "m": Gender.MALE, "woman": Gender.FEMALE, "man": Gender.MALE}

# In the order of MovieLens 1M's codes, each with its names there and in MovieLens 100K.
_OCCUPATIONS = [
    (Occupation.OTHER, "other or not specified"),
    (Occupation.ACADEMIC, "academic/educator", "educator", "librarian"),
    (Occupation.ARTIST, "entertainment"),
    (Occupation.CLERICAL, "clerical/admin", "administrator"),
    (Occupation.STUDENT, "college/grad student"),
    (Occupation.SERVICE, "customer service"),
    (Occupation.HEALTH, "doctor/health care", "doctor", "healthcare"),
    (Occupation.MANAGER, "executive/managerial", "executive"),
    (Occupation.FARMER,),
    (Occupation.HOMEMAKER,),
    (Occupation.PUPIL, "k-12 student"),
    (Occupation.LAWYER,),
    (Occupation.PROGRAMMER,),
    (Occupation.RETIRED,),
    (Occupation.SALES, "sales/marketing", "marketing", "salesman"),
    (Occupation.SCIENTIST,),
    (Occupation.SELF_EMPLOYED,),
    (Occupation.ENGINEER, "technician/engineer", "technician"),
    (Occupation.TRADE, "tradesman/craftsman"),
    (Occupation.UNEMPLOYED,),
    (Occupation.WRITER,),
]
_OCCUPATIONS_BY_ALIAS = {
    str(alias): str(names[0]) for code, names in enumerate(_OCCUPATIONS) for alias in (code, *names)
}


def parse_source_id(cell: str, entity_name: str) -> str:
    """Return the canonical form of a dataset's own id. Errors call its owner `entity_name`."""
    text = cell.strip()
    if not 0 < len(text) <= cells.MAX_NAME_LENGTH:
        raise ValueError(
            f"the {entity_name} id is empty or over {cells.MAX_NAME_LENGTH} characters"
        )
    # A spreadsheet drops leading zeros and adds ".0", perhaps in only one of the files.
    integer_match = re.fullmatch(r"([0-9]+)(?:\.0+)?", cells.strip_digit_grouping(text))
    return str(int(integer_match[1])) if integer_match else text


def parse_timestamp(cell: str) -> float:
    """Return the Unix time in seconds that `cell` gives, or NaN if it is unknown."""
    seconds = cells.parse_number(cell if cell.isdecimal() else cells.strip_digit_grouping(cell))
    is_compact_date = seconds < _MIN_UNAMBIGUOUS_TIMESTAMP and _COMPACT_DATE.fullmatch(cell)
    if math.isnan(seconds) or is_compact_date:
        if cells.is_blank(cell):
            return math.nan
        seconds = _parse_iso_timestamp(cell.strip())
    if not 0 <= seconds <= time.time() + MAX_FUTURE_SECONDS:
        raise ValueError(
            f"the time {cells.quote_cell(cell)} is not a past moment, "
            "in seconds since 1970 or written like 2016-10-17T20:30:00"
        )
    return seconds or math.nan  # exports write 0 for an unknown time


def parse_timestamp_column(column: np.ndarray) -> np.ndarray:
    """Apply `parse_timestamp` to the integers of `column`, without a call for each large one."""
    parse_timestamp(str(column.max()))  # raises if any value is in the future
    timestamps = column.astype(float)
    is_ambiguous = column < _MIN_UNAMBIGUOUS_TIMESTAMP
    timestamps[is_ambiguous] = [
        parse_timestamp(str(value)) for value in column[is_ambiguous].tolist()
    ]
    return timestamps


def _parse_iso_timestamp(text: str) -> float:
    """Return the Unix time of the ISO 8601 `text`, UTC by default, or NaN if it is invalid."""
    try:
        parsed = datetime.fromisoformat(text)
    except ValueError:
        return math.nan
    return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()


def parse_age(cell: str) -> int | None:
    return cells.parse_integer(cell, "age", MAX_AGE) or None


def parse_gender(cell: str) -> str:
    text = cell.strip().lower()
    if cells.is_blank(cell) or text == "unknown":
        return ""
    return str(text if text in Gender.values else _GENDERS.get(text, Gender.OTHER))


def parse_occupation(cell: str) -> str:
    """Return the `Occupation` that `cell` names, or else its text, which still groups raters."""
    if cells.is_blank(cell):
        return ""
    text = cells.truncate_name(cell).lower()
    return _OCCUPATIONS_BY_ALIAS.get(text, text)
