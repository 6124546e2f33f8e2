from datetime import date

import pytest
from werkzeug import Response

from catalog.films.matching.references import FilmReference
from catalog.sources.http_client import ServiceError, call_with_retries
from catalog.sources.wikidata import wikidata_client
from tests.catalog.sources.metadata.mocks import BOOK_CLASS


def fetch_record(item_id):
    return wikidata_client.fetch_films([item_id])[item_id].record


def get_names(people):
    return [person.name for person in people]


def search_item_ids(query, year=None):
    return [film.item_id for film in wikidata_client.search_wikidata_films(query, year)]


def test_record_has_one_value_for_each_field(wikidata, heat_item):
    wikidata.add_article(f"wd:{heat_item}", "Heat (Film)", "de")
    wikidata.edit_item(heat_item, "skos:altLabel", '"Heat (1995)"@en, "L.A. Heat"@en, "Hitze"@de')
    record = fetch_record(heat_item)
    [director] = record.pop("directors")
    assert (director.name, director.imdb_id) == ("Michael Mann", "nm0000520")
    assert director.wikidata_id.startswith("Q")
    assert get_names(record.pop("cast")) == ["Al Pacino", "Jon Voight"]
    assert record == {
        "wikidata_id": heat_item,
        "title": "Heat",
        "other_titles": ["L.A. Heat"],
        "year": 1995,
        "release_date": date(1995, 12, 15),
        "kind": "film",
        "imdb_id": "tt0113277",
        "tmdb_id": 949,
        "wikipedia_title": "Heat (1995 film)",
        "sitelink_count": 50,
        "runtime": 170,
        "writers": [director],
        "genres": ["Crime", "Thriller"],
        "countries": ["United States"],
        "language": "English",
        "series": "Heat",
    }


@pytest.mark.parametrize(
    ("dates", "expected_date"),
    [(["2001"], None), (["2001", "2002-03-04"], None), (["2001-01-01"], date(2001, 1, 1))],
)
def test_bare_year_is_not_a_release_date(wikidata, dates, expected_date):
    record = fetch_record(wikidata.add_film("Film", dates=dates))
    assert (record["year"], record["release_date"]) == (2001, expected_date)


def test_language_of_the_original_title_is_preferred(wikidata):
    korean = wikidata.add_entity("Korean", 150, statements='wdt:P424 "ko"')
    english = wikidata.add_entity("English", 300, statements='wdt:P424 "en"')
    record = fetch_record(
        wikidata.add_film("Parasite", P364=[english, korean], P1476=['"기생충"@ko'])
    )
    assert (record["language"], record["other_titles"]) == ("Korean", ["기생충"])


def test_archive_footage_is_billed_last(wikidata):
    def add_actor(name, sitelinks, death_year):
        death_date = f'wdt:P570 "{death_year}-06-01T00:00:00Z"^^xsd:dateTime'
        return wikidata.add_entity(name, sitelinks, statements=death_date)

    actors = [add_actor("President", 200, 1963), add_actor("Star", 90, 1993)]
    item_id = wikidata.add_film("Film", 1994, P161=actors, P725=[wikidata.add_entity("Voice")])
    assert get_names(fetch_record(item_id)["cast"]) == ["Star", "Voice", "President"]


def test_miniseries_is_a_series(wikidata):
    item_id = wikidata.add_film("Band of Brothers", instance_of="wd:Q1259759")
    assert fetch_record(item_id)["kind"] == "series"


def test_invalid_value_does_not_affect_the_others(wikidata):
    unknown_value = "<http://www.wikidata.org/.well-known/genid/a1>"
    item_id = wikidata.add_film(
        "Logistics",
        runtimes=[51_420],
        P577=[unknown_value],
        P4947=['"99999999999"'],
        P57=[
            unknown_value,
            wikidata.add_entity("Nameless", language="sv"),
            wikidata.add_entity("Eri\0ka" * 99, statements='wdt:P345 "co0000001"'),
        ],
    )
    deprecated_runtime = "p:P2047 [psn:P2047 [wikibase:quantityAmount 60.0]]"
    wikidata.load_turtle(f"wd:{item_id} {deprecated_runtime} .")
    record = fetch_record(item_id)
    assert (record["runtime"], record["year"], record["tmdb_id"]) == (None, None, None)
    assert [person[:2] for person in record["directors"]] == [("Erika" * 20, "")]


def test_studio_filmography_is_not_a_series_and_live_action_is_not_action(wikidata):
    series = [
        wikidata.add_entity(name, sitelinks, statements="wdt:P31 wd:Q56884562")
        for name, sitelinks in (("Acme feature film", 30), ("list of Acme films", 20), ("Hop", 2))
    ]
    genre = wikidata.add_entity("live-action/animated film")
    record = fetch_record(wikidata.add_film("Hop", P179=series, P136=[genre]))
    assert (record["series"], record["genres"]) == ("Hop", ["Animation"])


def test_titles_are_escaped_in_queries(wikidata):
    titles = ['Say "when" } #', '"@en } ?item ?p ?key } #', "Back\\", "\\u0022 }", "A\nB", "'''"]
    item_id = wikidata.add_film(titles[0], 2001)
    references = {index: FilmReference(title, 2001) for index, title in enumerate(titles)}
    assert list(wikidata_client.find_item_ids(references).values()) == [{item_id}, *[set()] * 5]


def test_search_uses_the_year_unless_no_film_has_it(wikidata, heat_item):
    older_item = wikidata.add_film("Heat", 1986)
    wikidata.add_film("Heat", 1986, instance_of=BOOK_CLASS)
    assert search_item_ids("Heat", 1986) == [older_item]
    assert len(wikidata.requests) == 3  # the search, the films, and the items that they refer to
    assert search_item_ids("Heat", 1987) == [heat_item, older_item]


@pytest.mark.parametrize(
    "response",
    [
        Response(status=301, headers={"Location": "/elsewhere"}),
        Response(status=403),
        Response(status=404),
        Response(status=410),
        Response("<!DOCTYPE html><title>Closed</title>", content_type="text/html"),
    ],
)
@pytest.mark.parametrize(
    ("request_index", "setting"),
    [(0, "MATINEE_WIKIDATA_API_URL"), (1, "MATINEE_WIKIDATA_SPARQL_URL")],
)
def test_moved_endpoint_names_its_setting(wikidata, heat_item, response, request_index, setting):
    wikidata.queued_responses = [*[None] * request_index, response]
    with pytest.raises(ServiceError, match=setting):
        call_with_retries(search_item_ids, "heat")
    assert len(wikidata.requests) == request_index + 1
