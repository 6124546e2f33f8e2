"""Lists, finds and reads films in Wikidata."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from itertools import batched
from typing import Any, NamedTuple

from django.conf import settings

from catalog.films.matching.references import FilmReference
from catalog.films.records import FilmRecord
from catalog.importing.text import clean_text
from catalog.sources import http_client
from catalog.sources.http_client import ExternalService, ServiceError
from catalog.sources.wikidata import sparql, statements
from catalog.sources.wikidata.statements import Entity, Statement, Statements

# With one name, the two endpoints share a lock and a rate limit.
QUERY_SERVICE, SEARCH_SERVICE = (
    ExternalService("Wikidata", f"Check this site's contact details, and {setting}.", setting)
    for setting in ("MATINEE_WIKIDATA_SPARQL_URL", "MATINEE_WIKIDATA_API_URL")
)
MISSING_CONTACT_MESSAGE = (
    "Wikidata asks every caller for contact details. "
    "Give an admin's account an e-mail address, or set MATINEE_CONTACT."
)
MAX_SEARCH_RESULTS = 12
ENTITIES_PER_QUERY = 1000
ITEM_ID_PATTERN = re.compile(r"Q[1-9][0-9]{0,10}\Z")
_ENTITY_URI_PREFIX = "http://www.wikidata.org/entity/"

type _ResultRow = dict[str, str]
type EntityCache = dict[str, Entity]  # by item id


class WikidataFilm(NamedTuple):
    item_id: str  # such as Q83495
    description: str
    record: FilmRecord
    is_film: bool  # false for an item of another class, such as a series or a novel


class ListedFilm(NamedTuple):
    sitelink_count: int
    revision: int  # changes with each edit of the item


class _LookupKey(NamedTuple):
    text: str  # an external id or a title
    year: str = ""  # only with a title


def list_films(min_sitelinks: int, released_since: date | None = None) -> dict[str, ListedFilm]:
    """Return by item id the films with `min_sitelinks`, and any release from `released_since`."""
    rows = _run_sparql(sparql.build_listing_query(min_sitelinks, released_since))
    with QUERY_SERVICE.translate_parse_errors():
        return {
            item_id: ListedFilm(int(row["sitelinks"]), int(revision))
            for row in rows
            for item_id, revision in re.findall(r"(Q[0-9]+):([0-9]+)", row.get("items", ""))
        }


def search_wikidata_films(query: str, year: int | None = None) -> list[WikidataFilm]:
    """Search by the IMDb id, IMDb URL or title words in `query`. The best result comes first."""
    if imdb_id := re.search(r"\btt[0-9]{7,10}\b", query.lower()):
        item_ids = _search_item_ids([f"haswbstatement:{sparql.IMDB_ID_PROPERTY}={imdb_id[0]}"])
    # Lower-case words only, because punctuation and capitals are search operators.
    elif words := re.findall(r"\w+(?:'\w+)*", query.lower()):
        # The index has the year only in descriptions, and some omit it or give another.
        item_ids = _search_item_ids([*words, str(year)]) if year else []
        item_ids = item_ids or _search_item_ids(words)
    else:
        return []
    films = {film.item_id: film for film in fetch_films(item_ids).values()}
    return [film for film in films.values() if "title" in film.record]


def find_item_ids(references: Mapping[int, FilmReference]) -> dict[int, set[str]]:
    """Return the ids of the items that match each of `references`, which are by film id.

    The IMDb id is tried first, then the TMDB id. Without an IMDb id, the title and year are last.
    """
    imdb_keys, tmdb_keys, title_keys = {}, {}, {}
    for film_id, reference in references.items():
        if reference.imdb_id:
            imdb_keys[film_id] = _LookupKey(reference.imdb_id)
        elif reference.year:
            title_keys[film_id] = _LookupKey(reference.title, str(reference.year))
        if reference.tmdb_id:
            tmdb_keys[film_id] = _LookupKey(str(reference.tmdb_id))
    matches: dict[int, set[str]] = {film_id: set() for film_id in references}
    for build_query, keys in (
        (sparql.build_imdb_id_query, imdb_keys),
        (sparql.build_tmdb_id_query, tmdb_keys),
        (sparql.build_title_query, title_keys),
    ):
        if unmatched := {film_id: key for film_id, key in keys.items() if not matches[film_id]}:
            item_ids = _look_up_keys(build_query(key.text for key in unmatched.values()))
            matches |= {film_id: item_ids[key] for film_id, key in unmatched.items()}
    return matches


def fetch_films(
    item_ids: Iterable[str], entity_cache: EntityCache | None = None
) -> dict[str, WikidataFilm]:
    """Return a film for each of `item_ids` that exists, in order, following merged items.

    People and other entities that `entity_cache` lacks are fetched and added to it.
    """
    item_ids = list(item_ids)
    statements_by_item = _fetch_statements(sparql.build_films_query, item_ids)
    redirects = {
        item_id: target_id
        for item_id, values in statements_by_item.items()
        for target_id in filter(ITEM_ID_PATTERN.match, statements.get_values(values, "redirect"))
    }
    statements_by_item |= _fetch_statements(sparql.build_films_query, list(redirects.values()))
    entities = {} if entity_cache is None else entity_cache
    _fetch_missing_entities(statements_by_item.values(), entities)
    films = {}
    for item_id in item_ids:
        current_id = redirects.get(item_id, item_id)
        if values := statements_by_item.get(current_id):
            description = next(iter(statements.get_values(values, "description")), "")
            record = statements.build_film_record(current_id, values, entities)
            films[item_id] = WikidataFilm(
                current_id, description, record, statements.is_film(values)
            )
    return films


def _look_up_keys(query: str) -> defaultdict[_LookupKey, set[str]]:
    item_ids = defaultdict(set)
    for row in _run_sparql(query):
        if ITEM_ID_PATTERN.match(row.get("item", "")):
            item_ids[_LookupKey(row.get("key", ""), row.get("year", ""))].add(row["item"])
    return item_ids


def _fetch_missing_entities(films: Iterable[Statements], entities: EntityCache) -> None:
    values = {
        value for film in films for value in statements.get_values(film, *statements.ENTITY_FIELDS)
    }
    # The pattern rejects the placeholder of an unknown value.
    missing_ids = sorted(filter(ITEM_ID_PATTERN.match, values.difference(entities)))
    for item_ids in batched(missing_ids, ENTITIES_PER_QUERY, strict=False):
        statements_by_item = _fetch_statements(sparql.build_entities_query, list(item_ids))
        for item_id in item_ids:
            entities[item_id] = statements.build_entity(
                item_id, statements_by_item.get(item_id, {})
            )


def _fetch_statements(
    build_query: Callable[[list[str]], str], item_ids: list[str]
) -> dict[str, Statements]:
    """Return the statements of those of `item_ids` that have any."""
    if not item_ids:
        return {}
    rows = _run_sparql(build_query(item_ids))
    statements_by_item: dict[str, dict[str, list[Statement]]] = defaultdict(dict)
    with QUERY_SERVICE.translate_parse_errors():
        # Sorted, because the order of rows is undefined and an unchanged film must cost no write.
        for row in sorted(rows, key=lambda row: row["value"]):
            statement = Statement(clean_text(row["value"]), row.get("detail", ""))
            statements_by_item[row["item"]].setdefault(row["field"], []).append(statement)
    return dict(statements_by_item)


def _search_item_ids(terms: list[str]) -> list[str]:
    """Return the films that match all of the CirrusSearch `terms`.

    This sends no `maxlag`, which is for unattended requests: a person waits for this one.
    """
    film_filter = "haswbstatement:" + "|".join(f"P31={item}" for item in sparql.FILM_CLASSES)
    params = {
        "action": "query",
        "list": "search",
        "format": "json",
        "srlimit": MAX_SEARCH_RESULTS,
        "srsearch": " ".join([*terms, film_filter]),
    }
    response = _fetch_json(SEARCH_SERVICE, settings.WIKIDATA_API_URL, params=params)
    with SEARCH_SERVICE.translate_parse_errors():
        page_titles = [hit["title"] for hit in response["query"]["search"]]
        return [title for title in page_titles if ITEM_ID_PATTERN.match(title)]


def _run_sparql(query: str) -> list[_ResultRow]:
    """Return the rows of `query`, with each item as a bare id."""
    response = _fetch_json(
        QUERY_SERVICE,
        settings.WIKIDATA_SPARQL_URL,
        data={"query": query},
        headers={"Accept": "application/sparql-results+json"},
    )
    with QUERY_SERVICE.translate_parse_errors():
        return [
            {name: term["value"].removeprefix(_ENTITY_URI_PREFIX) for name, term in row.items()}
            for row in response["results"]["bindings"]
        ]


def _fetch_json(service: ExternalService, url: str, **options: Any) -> Any:
    if not http_client.get_operator_contact():
        raise ServiceError(MISSING_CONTACT_MESSAGE)
    response = service.fetch_json(url, **options)
    if response is None:
        raise ServiceError(f"Wikidata answered 404.{service.move_hint}")
    return response
