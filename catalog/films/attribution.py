"""The names and acknowledgements that must accompany an outside source's data."""

from catalog.films.cache import cache_per_catalog_version
from database.prepared import PreparedQuery

# IMDb's terms prescribe this wording.
IMDB_ACKNOWLEDGEMENT = "Information courtesy of IMDb (https://www.imdb.com). Used with permission."
HAS_IMDB_DATA_SQL = """field_sources @? '$.* ? (@ == "imdb")'"""

_SCORE_SOURCE_TITLES = {"imdb": "IMDb"}
_HAS_IMDB_DATA_QUERY = PreparedQuery(
    f"SELECT EXISTS (SELECT FROM catalog_film WHERE {HAS_IMDB_DATA_SQL})"
)


@cache_per_catalog_version()
def has_imdb_data() -> bool:
    """Return whether IMDb is the source of any field of any film."""
    return _HAS_IMDB_DATA_QUERY()[0][0]


def format_score_source(source: str | None) -> str:
    """Return "on IMDb", or "elsewhere" if `source` is an admin's spreadsheet or unknown."""
    title = _SCORE_SOURCE_TITLES.get(source or "")
    return f"on {title}" if title else "elsewhere"
