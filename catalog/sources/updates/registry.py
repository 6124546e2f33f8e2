"""Every source, in the order of an update: the quick ones first, and each after those it needs."""

from catalog.sources.base import Source
from catalog.sources.imdb.source import ImdbSource
from catalog.sources.movielens.source import MovieLensSource
from catalog.sources.tmdb.source import TmdbSource
from catalog.sources.wikidata.source import WikidataSource
from catalog.sources.wikipedia.posters import WikipediaPosterSource
from catalog.sources.wikipedia.summaries import WikipediaSummarySource

SOURCES: tuple[Source, ...] = (
    ImdbSource(),
    MovieLensSource(),
    WikidataSource(),
    WikipediaSummarySource(),
    TmdbSource(),
    WikipediaPosterSource(),
)


def get_source(name: str) -> Source:
    """Return the source `name`, or raise `KeyError`."""
    return {source.name: source for source in SOURCES}[name]


def list_default_sources() -> list[Source]:
    """Return the sources that "Get today's films" offers."""
    return [source for source in SOURCES if source.is_default]
