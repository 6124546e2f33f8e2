"""Mocks of Wikidata and TMDB on local ports. The Wikidata mock executes each SPARQL query."""

import json
import re
import time
from itertools import count
from urllib.parse import quote

from pyoxigraph import NamedNode, QueryResultsFormat, RdfFormat, Store
from werkzeug import Response

TURTLE_PREFIXES = """
@prefix wd: <http://www.wikidata.org/entity/> .
@prefix wdt: <http://www.wikidata.org/prop/direct/> .
@prefix p: <http://www.wikidata.org/prop/> .
@prefix psv: <http://www.wikidata.org/prop/statement/value/> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix psn: <http://www.wikidata.org/prop/statement/value-normalized/> .
@prefix wikibase: <http://wikiba.se/ontology#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix schema: <http://schema.org/> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
"""
FILM_CLASS = "wd:Q11424"
BOOK_CLASS = "wd:Q7725634"


def build_json_response(value, status=200):
    return Response(json.dumps(value), status, content_type="application/json")


def build_rate_limit_response(retry_after):
    return Response("Too Many Requests", 429, {"Retry-After": retry_after})


def respond_slowly():
    time.sleep(0.3)
    return Response("")


def format_literal(value, language=""):
    return json.dumps(value, ensure_ascii=False) + (language and f"@{language}")


class MockService:
    def __init__(self, server):
        self.requests = []
        # One for each of the next requests: a response, a function that returns one, or None for
        # the normal response.
        self.queued_responses = []
        server.expect_request(re.compile(".*")).respond_with_handler(self.handle_request)
        self.url = server.url_for("").rstrip("/")

    def handle_request(self, request):
        self.requests.append(request)
        response = self.queued_responses.pop(0) if self.queued_responses else None
        if response is None:
            return self.build_response(request)
        return response if isinstance(response, Response) else response()


def format_release_date(iso_date):
    """Return the statements for a release on `iso_date`, which may be a bare year."""
    is_bare_year = len(iso_date) == 4
    value = f'"{iso_date}{"-01-01" * is_bare_year}T00:00:00Z"^^xsd:dateTime'
    node = f"[wikibase:timeValue {value}; wikibase:timePrecision {9 if is_bare_year else 11}]"
    return f"wdt:P577 {value}; p:P577 [a wikibase:BestRank; psv:P577 {node}]"


class MockWikidata(MockService):
    """The query service, over data in Wikibase's RDF format, and the Action API's search."""

    def __init__(self, server):
        super().__init__(server)
        self.store = Store()
        self.search_index = {}  # the searchable text and the indexed statements of each item id
        self.item_numbers = count(10**9)
        self.revisions = count(1)

    def load_turtle(self, turtle):
        self.store.load(TURTLE_PREFIXES + turtle, RdfFormat.TURTLE)

    def add_entity(self, label, sitelinks=1, language="en", statements=""):
        """Add an entity with further Turtle `statements`, and return its prefixed name."""
        entity = f"wd:Q{next(self.item_numbers)}"
        self.load_turtle(
            f"{entity} rdfs:label {format_literal(label, language)};"
            f"wikibase:sitelinks {sitelinks}; schema:version {next(self.revisions)}; {statements} ."
        )
        return entity

    def add_film(
        self,
        title,
        year=None,
        imdb_id=None,
        runtimes=(),
        instance_of=FILM_CLASS,
        sitelinks=1,
        dates=(),
        article=None,
        **properties,
    ):
        """Add a film, and return its item id.

        `runtimes` are in minutes. Each of `properties`, such as P57, is a list of Turtle values.
        """
        statements = [f"wdt:P31 {instance_of}"]
        statements += [f"wdt:{name} {', '.join(values)}" for name, values in properties.items()]
        statements += map(format_release_date, [str(year), *dates] if year else dates)
        if imdb_id:
            statements.append(f"wdt:P345 {format_literal(imdb_id)}")
        statements += [
            f"p:P2047 [a wikibase:BestRank; psn:P2047 [wikibase:quantityAmount {minutes * 60}.0]]"
            for minutes in runtimes
        ]
        entity = self.add_entity(title, sitelinks, statements="; ".join(statements))
        if article:
            self.add_article(entity, article)
        item_id = entity.removeprefix("wd:")
        indexed_statements = {f"P31={instance_of.removeprefix('wd:')}", f"P345={imdb_id}"}
        self.search_index[item_id] = f"{title} {year}".lower(), indexed_statements
        return item_id

    def add_article(self, entity, title, language="en"):
        site = f"https://{language}.wikipedia.org/"
        self.load_turtle(
            f"<{site}wiki/{quote(title.replace(' ', '_'))}> schema:about {entity};"
            f"schema:isPartOf <{site}>; schema:name {format_literal(title, language)} ."
        )

    def edit_item(self, item_id, predicate, value=None):
        """Replace the values of `predicate` with the Turtle `value`, in a new revision."""
        prefixes = re.sub(r"@prefix (.*) \.", r"PREFIX \1", TURTLE_PREFIXES)
        for name, new_value in ((predicate, value), ("schema:version", next(self.revisions))):
            self.store.update(f"{prefixes} DELETE WHERE {{ wd:{item_id} {name} ?value }}")
            if new_value is not None:
                self.load_turtle(f"wd:{item_id} {name} {new_value} .")

    def merge_item(self, item_id, target_id):
        subject = NamedNode(f"http://www.wikidata.org/entity/{item_id}")
        for quad in list(self.store.quads_for_pattern(subject, None, None)):
            self.store.remove(quad)
        self.load_turtle(f"wd:{item_id} owl:sameAs wd:{target_id} .")

    def build_response(self, request):
        if not re.match(r"Matinee \(.*[@/].*\)", request.user_agent.string):
            return Response("Please set a user-agent and respect our robot policy", 403)
        if request.path == "/w/api.php":
            return self.search(request.args["srsearch"], int(request.args["srlimit"]))
        assert request.headers["Accept"] == "application/sparql-results+json"
        rows = self.store.query(request.form["query"])
        body = rows.serialize(format=QueryResultsFormat.JSON)
        return Response(body, content_type="application/sparql-results+json")

    def search(self, query, limit):
        """Match all words, and one alternative of each `haswbstatement` keyword."""
        keyword = re.compile(r"haswbstatement:(\S+)")
        words = set(re.findall(r"\w+", keyword.sub("", query)))
        hits = [
            {"ns": 0, "title": item_id}
            for item_id, (text, statements) in self.search_index.items()
            if words <= set(re.findall(r"\w+", text))
            and all(statements & set(value.split("|")) for value in keyword.findall(query))
        ]
        return build_json_response({"batchcomplete": "", "query": {"search": hits[:limit]}})
