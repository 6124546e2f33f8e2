"""The headings of the columns that identify a film, in histories and catalogue files."""

import re

from catalog import titles
from catalog.importing.tables import cells
from catalog.importing.tables.rows import normalize_heading
from catalog.importing.tables.table import HeadingsByField, Table

FILM_HEADINGS: HeadingsByField = {
    "title": (
        *("title", "film title", "movie title", "film name", "movie name", "primary title"),
        *("title name", "film", "movie", "name", "titel", "titre", "título", "titolo"),
    ),
    "year": (
        *("year", "release year", "year released", "year of release", "start year", "released"),
        *("jahr", "année", "año", "anno", "ano", "jaar", "release date"),
        *("movie year", "film year", "released on", "released at", "premiered"),
    ),
    "imdb_id": ("imdb id", "id imdb", "const", "tconst", "imdb link", "imdb url", "imdb"),
    "tmdb_id": ("tmdb id", "id tmdb", "themoviedb id", "tmdb"),
    "runtime": (
        *("runtime", "runtime (mins)", "runtime (min)", "runtime (minutes)", "running time"),
        *("minutes", "length"),
    ),
    "directors": ("directors", "director", "directed by", "regie", "réalisateur"),
}
MATCH_HINT_HEADINGS: HeadingsByField = {
    "original_title": ("original title",),
    "kind": (
        "title type",
        "media type",
        "item type",
        "content type",
        "type",
        "kind",
        "typ",
        "tipo",
    ),
}
_FIELD_LABELS = {"imdb_id": "IMDb id", "tmdb_id": "TMDB id", "kind": "Film or series"}
# For a heading with two meanings: whether its column holds scores when it means that field.
_EXPECTS_SCORES = {
    ("imdb", "imdb_id"): False,
    ("tmdb", "tmdb_id"): False,
    ("note", "review"): False,
    ("note", "rating"): True,
}
_SCORE = re.compile(r"(?:10|\d)(?:[.,]\d+)?(?: ?/ ?\d+)?|\d+ ?%|[★⭐*½☆]+")


def detect_columns(table: Table, headings_by_field: HeadingsByField) -> dict[str, int]:
    """Return each field's column index. The cells decide for a heading with two meanings."""
    column_indexes = {}
    for field, index in table.find_columns(headings_by_field).items():
        heading = normalize_heading(table.header.cells[index])
        expects_scores = _EXPECTS_SCORES.get((heading, field))
        if expects_scores is None or expects_scores == _is_score_column(table, index):
            column_indexes[field] = index
    return column_indexes


def get_field_label(field: str) -> str:
    return _FIELD_LABELS.get(field) or field.replace("_", " ").capitalize()


def parse_title_and_year(title_cell: str, year_cell: str) -> tuple[str, int | None]:
    """Return the title and year. "Matrix, The (1999)" gives both, unless `year_cell` differs."""
    title = cells.clean_title(title_cell)
    year = cells.parse_year(year_cell)
    if title.endswith(")"):
        parsed = titles.parse_title(title)
        if parsed.year and year in {None, parsed.year}:
            return parsed.main, parsed.year
    return title, year


def _is_score_column(table: Table, index: int) -> bool:
    """Return whether most non-blank cells of column `index` look like scores."""
    column = (record["cell"] for record in table.get_records({"cell": index}))
    values = [cell for cell in column if not cells.is_blank(cell)]
    score_count = sum(bool(_SCORE.fullmatch(value)) for value in values)
    return 2 * score_count > len(values)
