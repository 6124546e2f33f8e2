"""Builds the queries for Wikidata, in standard SPARQL 1.1 for both QLever and Blazegraph.

The Action API can neither filter by sitelinks nor return selected properties: it would send every
statement and reference of each film and each actor.
"""

from collections.abc import Iterable, Mapping
from datetime import date

FILM_CLASSES = (
    *("Q11424", "Q24869", "Q24862", "Q506240"),  # film; feature, short and television film
    *("Q202866", "Q29168811", "Q17517379", "Q20650540"),  # animated: any, feature, short, anime
    *("Q93204", "Q226730", "Q229390"),  # documentary, silent, 3D
)
IMDB_ID_PROPERTY = "P345"
TMDB_ID_PROPERTY = "P4947"
LANGUAGES = ("en", "mul")  # a name that is the same in all languages may have only a "mul" label

_ADULT_GENRES = ("Q185529", "Q16254232")  # pornographic film, and its parody
_PREFIXES = """
PREFIX wd: <http://www.wikidata.org/entity/>
PREFIX wdt: <http://www.wikidata.org/prop/direct/>
PREFIX p: <http://www.wikidata.org/prop/>
PREFIX psv: <http://www.wikidata.org/prop/statement/value/>
PREFIX psn: <http://www.wikidata.org/prop/statement/value-normalized/>
PREFIX wikibase: <http://wikiba.se/ontology#>
PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>
PREFIX owl: <http://www.w3.org/2002/07/owl#>
PREFIX skos: <http://www.w3.org/2004/02/skos/core#>
PREFIX schema: <http://schema.org/>
PREFIX xsd: <http://www.w3.org/2001/XMLSchema#>
"""
# QLever has an index for a language filter only on a plain triple: use no property path with one.
_COMMON_PATTERNS = {
    "label": '?item rdfs:label ?value. FILTER(LANG(?value) = "en")',
    "default_label": '?item rdfs:label ?value. FILTER(LANG(?value) = "mul")',
    "sitelinks": "?item wikibase:sitelinks ?value.",
    "imdb_id": f"?item wdt:{IMDB_ID_PROPERTY} ?value.",
}
_FILM_PATTERNS = _COMMON_PATTERNS | {
    "redirect": "?item owl:sameAs ?value.",
    "description": '?item schema:description ?value. FILTER(LANG(?value) = "en")',
    "alias": '?item skos:altLabel ?value. FILTER(LANG(?value) = "en")',
    "original_title": "?item wdt:P1476 ?value. BIND(LANG(?value) AS ?detail)",
    "article": """?article schema:about ?item; schema:isPartOf <https://en.wikipedia.org/>;
        schema:name ?value.""",
    "tmdb_id": f"?item wdt:{TMDB_ID_PROPERTY} ?value.",
    # With its precision, because a bare year is stored as 1 January.
    "date": """?item p:P577 ?statement. ?statement a wikibase:BestRank; psv:P577 ?node.
        ?node wikibase:timeValue ?value; wikibase:timePrecision ?detail.""",
    # Normalised, because a duration may be stated in hours, minutes or seconds.
    "seconds": """?item p:P2047 ?statement. ?statement a wikibase:BestRank; psn:P2047 ?node.
        ?node wikibase:quantityAmount ?value.""",
    "class": "?item wdt:P31 ?value.",
    "genre": "?item wdt:P136 ?value.",
    "director": "?item wdt:P57 ?value.",
    "writer": "?item wdt:P58 ?value.",
    "actor": "?item wdt:P161 ?value.",
    "voice_actor": "?item wdt:P725 ?value.",
    "country": "?item wdt:P495 ?value.",
    "language": "?item wdt:P364 ?value.",
    "language_code": "?item wdt:P364 ?value. ?value wdt:P424 ?detail.",
    "series": "?item wdt:P179 ?value. ?value wdt:P31 ?detail.",
}
_ENTITY_PATTERNS = _COMMON_PATTERNS | {"death_date": "?item wdt:P570 ?value."}
_LITERAL_ESCAPES = str.maketrans({"\\": " ", '"': r"\"", "\n": " ", "\r": " "})


def build_films_query(item_ids: Iterable[str]) -> str:
    return _build_statements_query(item_ids, _FILM_PATTERNS)


def build_entities_query(item_ids: Iterable[str]) -> str:
    """Select what a film record needs of the people, genres and other items that it refers to."""
    return _build_statements_query(item_ids, _ENTITY_PATTERNS)


def build_listing_query(min_sitelinks: int, released_since: date | None) -> str:
    """Select the films with at least `min_sitelinks`, in one row for each sitelink count.

    `?items` is a text like "Q1:55 Q2:70" of item ids and revisions. That is a tenth of the size
    of a row for each film, so the listing needs no paging, during which it could change.
    """
    date_pattern = ""
    if released_since:
        start = f'"{released_since.isoformat()}T00:00:00Z"^^xsd:dateTime'
        date_pattern = f"?item wdt:P577 ?date. FILTER(?date >= {start})"
    entry = 'CONCAT(STRAFTER(STR(?item), "/entity/"), ":", STR(?revision))'
    return _build_select(
        f"?sitelinks (GROUP_CONCAT(DISTINCT {entry}) AS ?items)",
        f"""{_format_values("class", FILM_CLASSES)}
        ?item wdt:P31 ?class; wikibase:sitelinks ?sitelinks; schema:version ?revision.
        FILTER(?sitelinks >= {min_sitelinks:d}) {date_pattern}
        MINUS {{ {_format_values("genre", _ADULT_GENRES)} ?item wdt:P136 ?genre. }}""",
        "GROUP BY ?sitelinks",
    )


def build_imdb_id_query(imdb_ids: Iterable[str]) -> str:
    return _build_id_query(IMDB_ID_PROPERTY, imdb_ids)


def build_tmdb_id_query(tmdb_ids: Iterable[str]) -> str:
    return _build_id_query(TMDB_ID_PROPERTY, tmdb_ids)


def build_title_query(titles: Iterable[str]) -> str:
    """Select the films whose label is one of `titles`, each with its first year of release."""
    labels = " ".join(
        f"{_format_literal(title)}@{language}" for title in titles for language in LANGUAGES
    )
    return _build_select(
        "?key ?item (MIN(YEAR(?date)) AS ?year)",
        f"""VALUES ?key {{ {labels} }}
        ?item rdfs:label ?key; wdt:P31 ?class; wdt:P577 ?date.
        FILTER(?class IN ({", ".join(_format_entities(FILM_CLASSES))}) && isLiteral(?date))""",
        "GROUP BY ?key ?item",
    )


def _build_id_query(property_id: str, external_ids: Iterable[str]) -> str:
    keys = " ".join(map(_format_literal, external_ids))
    return _build_select("?key ?item", f"VALUES ?key {{ {keys} }} ?item wdt:{property_id} ?key.")


def _build_statements_query(item_ids: Iterable[str], patterns: Mapping[str, str]) -> str:
    """Select one row for each match of `patterns`, which are by field name, for `item_ids`.

    With a column for each field, the result would be the cross product of an item's values.
    """
    # Repeated in each branch, or a server may scan the property for all items before it joins.
    items = _format_values("item", item_ids)
    branches = (
        f'{{ {items} {pattern} BIND("{field}" AS ?field) }}' for field, pattern in patterns.items()
    )
    return _build_select("?item ?field ?value ?detail", "\nUNION ".join(branches))


def _build_select(columns: str, pattern: str, modifiers: str = "") -> str:
    return f"{_PREFIXES}SELECT {columns} WHERE {{\n{pattern}\n}} {modifiers}"


def _format_values(variable: str, item_ids: Iterable[str]) -> str:
    return f"VALUES ?{variable} {{ {' '.join(_format_entities(item_ids))} }}"


def _format_entities(item_ids: Iterable[str]) -> list[str]:
    # `int` rejects any text that could alter the query.
    return [f"wd:Q{int(item_id.removeprefix('Q'))}" for item_id in item_ids]


def _format_literal(text: str) -> str:
    """Quote `text`. Backslashes become spaces, as servers expand Unicode escapes differently."""
    return f'"{text.translate(_LITERAL_ESCAPES)}"'
