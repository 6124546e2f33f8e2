import pytest
from pytest_httpserver import HTTPServer

from tests.catalog.sources.metadata import mocks


@pytest.fixture(scope="package")
def wikidata_server():
    with HTTPServer("127.0.0.1", threaded=True) as server:
        yield server


@pytest.fixture
def wikidata(wikidata_server, client_settings, settings):
    wikidata_server.clear()
    mock = mocks.MockWikidata(wikidata_server)
    settings.WIKIDATA_API_URL = f"{mock.url}/w/api.php"
    settings.WIKIDATA_SPARQL_URL = f"{mock.url}/sparql"
    return mock


@pytest.fixture
def heat_item(wikidata):
    """The Wikidata item id of a film that has several values for most properties."""
    add_entity = wikidata.add_entity
    director = add_entity("Michael Mann", language="mul", statements='wdt:P345 "nm0000520"')
    return wikidata.add_film(
        "Heat",
        1995,
        "tt0113277",
        runtimes=[170, 188],
        sitelinks=50,
        dates=["1996-02-29", "1995-12-15"],
        article="Heat (1995 film)",
        P4947=['"949"'],
        P57=[director],
        P58=[director],
        P161=[
            add_entity("Jon Voight", 60),
            add_entity("Al Pacino", 120, statements='rdfs:label "A. Pacino"@mul'),
        ],
        P136=[add_entity("crime thriller film"), add_entity("award bait")],
        P495=[add_entity("United States", statements='rdfs:label "Vereinigte Staaten"@de')],
        P364=[add_entity("Spanish", 250), add_entity("English", 300)],
        P179=[
            add_entity("Best 100 Films", 50, statements="wdt:P31 wd:Q13406463"),
            add_entity("Heat film series", 2, statements="wdt:P31 wd:Q24856"),
        ],
    )
