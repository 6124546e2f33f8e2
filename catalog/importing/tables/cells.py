"""Parsers for cell values as people type them.

A parser raises `ValueError` with a message for the file's owner that says what was expected.
"""

import math
import re
import unicodedata
from functools import cache, lru_cache

from catalog import titles
from catalog.models.films import MAX_TITLE_LENGTH
from catalog.models.library import HALF_STARS

MAX_NAME_LENGTH = 100
MAX_PERSON_NAME_LENGTH = 200
MAX_RUNTIME_MINUTES = 30_000
_MAX_IMDB_NUMBER = 10**10 - 1
_MAX_INTEGER = 2**31 - 1
_MIN_YEAR = 1800
_MAX_YEAR = 2999
_MAX_QUOTED_LENGTH = 40

_BLANK_VALUES = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?", r"\n"}
_NON_GENRES = {"(no genres listed)", "unknown", "imax"}
_GENRE_ALIASES = {"children's": "Children"}
_DATE_WITH_YEAR = re.compile(
    r"(\d{4})[-/.年]\d\d?(?!\d).*|(?:(?:\d\d?|[^\W\d]{3,10})[-/., ]{1,2}){1,2}(\d{4})\b.*"
)
# A placeholder, or a date whose century a spreadsheet has dropped.
_UNKNOWN_YEAR = re.compile(r"\d{0,3}\?+|tb[ad]|unknown|\d\d?[-/.]\w+[-/.]\d\d", re.IGNORECASE)
_RUNTIME_WITH_UNITS = re.compile(
    r"(?:pt)?(?:(?P<hours>\d+(?:[.,]\d+)?) ?h[a-z]*\.?,? ?)?"
    r"(?:(?P<minutes>\d+) ?(?:m[a-z]*\.?|')?)?"
)
_CLOCK_DURATION = re.compile(r"(\d{1,9}):([0-5]\d)(?::([0-5]\d))?")
# IMDb exports title types in the account's language: English, French, German, Hindi, Italian,
# Portuguese or Spanish.
_NON_FILM_TITLE_TYPE = re.compile(
    r"seri(?!ous)|episod|folge|\b(?:tv)?show|season|podcast|musi[ck] ?video|video musi|clip"
    r"|game|jeu|spiel$|gioco|jogo|juego|सीरीज|एपिसोड|गेम|पॉडकास्ट"
)
# These must be the whole cell, because "TV movie" and "Comic book film" are films.
_OTHER_MEDIA_TYPE = re.compile(
    r"(?:tv|television|anime|ova|ona|(?:audio ?|e ?|comic ?)?book|(?:light |graphic |visual )?novel"
    r"|manga|manhwa|manhua|comic|album|song|person|buch|livre|libro|livro)s?"
)
_CONJUNCTION = re.compile(r" (?:&|and) | ?/ ?")
_RATING_WITH_SCALE = re.compile(r"(.+?) ?(?:(?:/|out of) ?(5|10|100)|%)")
_STAR_SYMBOLS = re.compile(r"(?=.)[★⭐*]*½?☆*")
_GROUPED_DIGITS = re.compile(r"\s*[1-9]\d{0,2}([,.\s]\d{3})+\s*")


def is_blank(cell: str) -> bool:
    """Return whether `cell` is empty or a null marker such as "N/A"."""
    return cell.strip().lower() in _BLANK_VALUES


def quote_cell(cell: str) -> str:
    """Return the start of `cell` in quotes, for an error message."""
    return repr(cell[:_MAX_QUOTED_LENGTH])


def parse_single_line(cell: str, label: str, max_length: int) -> str:
    """Collapse the whitespace of `cell`. `label` names it in the error for over `max_length`."""
    text = " ".join(cell.split())
    if len(text) > max_length:
        raise ValueError(f"the {label} is over {max_length} characters long")
    return text


def clean_title(cell: str) -> str:
    return parse_single_line(cell, "title", MAX_TITLE_LENGTH)


def truncate_name(cell: str) -> str:
    """Collapse the whitespace of `cell` and cut it to `MAX_NAME_LENGTH`."""
    return " ".join(cell.split())[:MAX_NAME_LENGTH].strip()


def split_values(cell: str, label: str, max_length: int, separators: str = "|;\n,") -> list[str]:
    """Return the distinct non-blank values of `cell`, split at the first of `separators` in it.

    A separator does not split after a backslash, or before "Jr" or "Sr".
    """
    separator = next(filter(cell.__contains__, separators), "|")
    parts = [part.replace(r"\|", "|") for part in _compile_separator(separator).split(cell)]
    values = [parse_single_line(part, label, max_length) for part in parts]
    return [value for value in dict.fromkeys(values) if value.lower() not in _BLANK_VALUES]


@cache
def _compile_separator(separator: str) -> re.Pattern[str]:
    # The lookbehind comes second, so that the search can skip to the next separator.
    return re.compile(rf"{re.escape(separator)}(?<!\\[\s\S])(?! [JS]r\b)")


def join_values(values: list[str]) -> str:
    """Return a cell that `split_values` and `parse_people` read back as `values`."""
    text = "|".join(value.replace("|", r"\|") for value in values)
    if len(values) == 1 and (re.search("[,;]", text) or _CONJUNCTION.search(text)):
        return f"{text}|"  # with a "|" in the cell, no other separator applies
    return text


def parse_people(cell: str) -> list[str]:
    """Return the names in `cell`. Without a "|", they may also be joined by "&", "and" or "/"."""
    names = split_values(cell, "name", MAX_PERSON_NAME_LENGTH)
    if "|" in cell:
        return names
    return [full_name for name in names for full_name in _split_at_conjunctions(name)]


def _split_at_conjunctions(name: str) -> list[str]:
    """Split `name` only if each part is a full name, so that "Simon & Garfunkel" stays whole."""
    parts = _CONJUNCTION.split(name.removeprefix("and "))
    return parts if all(" " in part for part in parts) else [name]


def parse_genres(cell: str) -> list[str]:
    names = split_values(cell.replace("\u2019", "'"), "genre", MAX_NAME_LENGTH)
    if "|" not in cell:
        names = [
            part for name in names for part in split_values(name, "genre", MAX_NAME_LENGTH, "/")
        ]
    genres = (
        _GENRE_ALIASES.get(name.lower(), name) for name in names if name.lower() not in _NON_GENRES
    )
    return list(dict.fromkeys(genres))


def get_non_film_reason(title_type: str) -> str:
    """Return the reason to skip a row of `title_type`, or "" if that type is a film."""
    if not title_type:
        return ""
    normalized_type = titles.normalize_text(title_type)
    if _OTHER_MEDIA_TYPE.fullmatch(normalized_type) or any(
        _NON_FILM_TITLE_TYPE.search(spelling) for spelling in (title_type, normalized_type)
    ):
        return format_non_film_reason(title_type)
    return ""


def format_non_film_reason(title_type: str) -> str:
    return f"it is not a film ({title_type[:_MAX_QUOTED_LENGTH]})"


@lru_cache(maxsize=100)
def parse_stars(cell: str, scale: int = 5) -> float:
    """Return the stars for a rating out of `scale`, or out of its own, as in "8/10" or "★★★½"."""
    if fraction := _RATING_WITH_SCALE.fullmatch(cell):
        value, scale = parse_number(fraction[1]), int(fraction[2] or 100)
    elif _STAR_SYMBOLS.fullmatch(cell):
        value, scale = len(cell.rstrip("☆")) - cell.count("½") / 2, 5
    else:
        value = parse_number(cell)

    if scale == 5:
        if value not in HALF_STARS:
            raise ValueError(f"the rating {quote_cell(cell)} is not from 0.5 to 5 in steps of 0.5")
        return value
    if not 0 < value <= scale:
        raise ValueError(f"the rating {quote_cell(cell)} is not above 0 and at most {scale}")
    half_star_count = math.floor(value * 10 / scale + 0.5)
    return max(half_star_count, 1) / 2


def parse_imdb_id(cell: str) -> str:
    """Return an id like "tt0133093" from an id, its number or a URL, or "" for a blank `cell`."""
    text = cell.strip().lower()
    match = re.search(r"\btt(\d+)\b", text)
    number = parse_integer(match[1] if match else text, "IMDb id", _MAX_IMDB_NUMBER)
    return f"tt{number:07}" if number else ""


def parse_tmdb_id(cell: str) -> int | None:
    return parse_integer(cell, "TMDB id", _MAX_INTEGER) or None


def parse_votes(cell: str) -> int | None:
    return parse_integer(cell, "number of votes", _MAX_INTEGER)


def parse_score(cell: str) -> float:
    """Return a score out of 10 from a cell like "7.5", "7.5/10", "3.5/5" or "75%"."""
    if fraction := _RATING_WITH_SCALE.fullmatch(cell):
        score = parse_number(fraction[1]) * 10 / int(fraction[2] or 100)
    else:
        score = parse_number(cell)
    if not 0 <= score <= 10:
        raise ValueError(f"the score {quote_cell(cell)} is not from 0 to 10")
    return score


def parse_year(cell: str) -> int | None:
    """Return the year in `cell`, which may be a whole date, or None for one like "????"."""
    if _UNKNOWN_YEAR.fullmatch(cell):
        return None
    if date_match := _DATE_WITH_YEAR.fullmatch(cell):
        cell = date_match[1] or date_match[2]
    year = parse_integer(cell, "year", _MAX_YEAR)
    if year and year < _MIN_YEAR:
        raise ValueError(f"the year {year} needs all four digits")
    return year or None


def parse_runtime(cell: str) -> int | None:
    """Return the minutes of a runtime like "164", "164 min", "2h 44m" or "2:44"."""
    if is_blank(cell):
        return None
    text = " ".join(cell.lower().split())
    if match := _RUNTIME_WITH_UNITS.fullmatch(text):
        minutes = 60 * parse_number(match["hours"] or "0") + parse_number(match["minutes"] or "0")
    elif _CLOCK_DURATION.fullmatch(text):
        minutes = parse_duration_seconds(text) / 60
    else:
        minutes = parse_number(strip_digit_grouping(text))
    if not 0 <= minutes <= MAX_RUNTIME_MINUTES:
        raise ValueError(f"the runtime {quote_cell(cell)} is not written like 164, 2h 44m or 2:44")
    return round(minutes) or None


def parse_duration_seconds(cell: str) -> int:
    match = _CLOCK_DURATION.fullmatch(cell)
    if not match:
        raise ValueError(f"the duration {quote_cell(cell)} is not written like 01:55:00")
    hours, minutes, seconds = map(int, match.groups("0"))
    return 3600 * hours + 60 * minutes + seconds


def parse_integer(cell: str, label: str, max_value: int) -> int | None:
    """Return an integer from 0 to `max_value`, or None if blank. `label` names it in the error."""
    if is_blank(cell):
        return None
    value = parse_number(strip_digit_grouping(cell))
    if not (0 <= value <= max_value and value.is_integer()):
        raise ValueError(f"the {label} {quote_cell(cell)} is not a whole number up to {max_value}")
    return int(value)


def parse_number(cell: str) -> float:
    """Return the number in `cell`, which may have a decimal comma, or NaN if it is no number."""
    try:
        return float(unicodedata.normalize("NFKC", cell).replace(",", "."))
    except ValueError:
        return math.nan


def strip_digit_grouping(cell: str) -> str:
    """Turn "1,000" and "1.000" into "1000", for a `cell` that can only hold an integer."""
    return re.sub(r"\D", "", cell) if _GROUPED_DIGITS.fullmatch(cell) else cell
