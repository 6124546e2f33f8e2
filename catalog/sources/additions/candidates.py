"""Searches the enabled sources for a film that a member could not find in the catalogue."""

import hashlib
import logging
import re
from datetime import timedelta
from typing import NamedTuple

from django.core import signing
from django.core.cache import cache
from django.core.exceptions import ValidationError

from accounts.models import Rater, get_current_year
from catalog.films.matching.references import FilmReference, MatchTier
from catalog.films.matching.single_film import build_single_film_matcher
from catalog.films.records import FilmRecord
from catalog.models import Film, SourceState
from catalog.sources.additions.rate_limits import RateLimit, RateLimitError
from catalog.sources.http_client import ServiceError
from catalog.sources.imdb import title_index
from catalog.sources.wikidata import film_creation

logger = logging.getLogger(__name__)

MIN_YEAR = 1874
MAX_YEARS_AHEAD = 5
CACHE_TIMEOUT_SECONDS = 600
SEARCH_LIMIT = RateLimit(
    "film-search",
    20,
    timedelta(minutes=5),
    "You have searched Wikidata {max_count} times in five minutes. Wait, or type the film.",
)
_TOKEN_SALT = "film-candidate"


class Candidate(NamedTuple):
    """A film as a source describes it, or as a member has typed it."""

    title: str
    year: int | None = None
    imdb_id: str = ""
    wikidata_id: str = ""
    tmdb_id: int | None = None
    runtime: int | None = None
    directors: tuple[str, ...] = ()

    @property
    def reference(self) -> FilmReference:
        return FilmReference(self.title, self.year, self.imdb_id, self.tmdb_id)

    @property
    def token(self) -> str:
        """Signed, so that a request can name the candidate without a second search."""
        return signing.Signer(salt=_TOKEN_SALT).sign_object(self)


class CandidateResult(NamedTuple):
    candidate: Candidate
    film: Film | None  # the published film that the catalogue has for it


class CandidateSearch(NamedTuple):
    results: list[CandidateResult]
    source_names: list[str]  # the enabled sources
    warning: str = ""  # for the member, if a source was not searched


def search_candidates(rater: Rater, query: str) -> CandidateSearch:
    """Search for `query`: a title with an optional year, or an IMDb id or URL."""
    source_names = get_enabled_source_names()
    typed = parse_query(query)
    records: list[FilmRecord] = []
    warning = ""
    if query and "imdb" in source_names:
        # A trailing number may be a part of the title, as in "Wonder Woman 1984".
        records += title_index.search_titles(typed.imdb_id or query)
        if typed.year:
            records += title_index.search_titles(typed.title, typed.year)
    if query and "wikidata" in source_names:
        try:
            records += _search_wikidata(rater, typed.imdb_id or query)
        except RateLimitError as error:
            warning = str(error)
        except ServiceError as error:
            logger.warning("A member's search of Wikidata failed: %s", error)
            warning = "Wikidata is not answering just now. You can still type the film."

    records_by_id: dict[str, FilmRecord] = {}
    for record in records:
        external_id = record.get("imdb_id") or record["wikidata_id"]
        earlier_values = records_by_id.get(external_id, {})
        records_by_id[external_id] = {key: value for key, value in record.items() if value}
        records_by_id[external_id] |= earlier_values
    results = []
    for candidate in map(build_candidate, records_by_id.values()):
        films = find_catalog_films(candidate)
        if all(film.status == Film.Status.PUBLISHED for film in films):
            results.append(CandidateResult(candidate, films[0] if films else None))
    return CandidateSearch(results, source_names, warning)


def get_enabled_source_names() -> list[str]:
    states = SourceState.objects.filter(name__in=["imdb", "wikidata"], is_enabled=True)
    return sorted(states.values_list("name", flat=True))


def find_catalog_films(candidate: Candidate) -> list[Film]:
    """Return the films, hidden ones too, with an id or the title and year of `candidate`."""
    if candidate.wikidata_id and (films := Film.objects.filter(wikidata_id=candidate.wikidata_id)):
        return list(films)
    reference = candidate.reference
    match = build_single_film_matcher(reference).match_reference(reference)
    if match.tier > MatchTier.NEAR_YEAR or (match.tier == MatchTier.TITLE and not candidate.year):
        return []
    return list(Film.objects.filter(pk__in=[film.id for film in match.candidates]).order_by("id"))


def parse_query(query: str) -> Candidate:
    """Return the IMDb id in `query`, or else its title and trailing year."""
    if imdb_id := find_imdb_id(query):
        return Candidate("", imdb_id=imdb_id)
    match = re.fullmatch(r"(.*[^\s,]),? \(?([0-9]{4})\)?", query)
    if match and MIN_YEAR <= int(match[2]) <= get_current_year() + MAX_YEARS_AHEAD:
        return Candidate(match[1], int(match[2]))
    return Candidate(query)


def find_imdb_id(text: str) -> str:
    match = re.search(r"\btt([0-9]{7,10})\b", text.lower())
    return f"tt{int(match[1]):07}" if match else ""


def parse_token(token: str) -> Candidate:
    try:
        candidate = Candidate(*signing.Signer(salt=_TOKEN_SALT).unsign_object(token))
    except signing.BadSignature:
        raise ValidationError("Search again, and choose one of the films.", "invalid") from None
    return candidate._replace(directors=tuple(candidate.directors))


def build_candidate(record: FilmRecord) -> Candidate:
    values = {field: record[field] for field in Candidate._fields if record.get(field)}
    values["directors"] = tuple(person.name for person in record.get("directors", []))
    return Candidate(**values)


def _search_wikidata(rater: Rater, query: str) -> list[FilmRecord]:
    cache_key = f"film-candidates:{hashlib.sha256(query.casefold().encode()).hexdigest()}"
    records: list[FilmRecord] | None = cache.get(cache_key)
    if records is None:
        SEARCH_LIMIT.consume_request(rater)
        records = [result.wikidata_film.record for result in film_creation.search_candidates(query)]
        cache.set(cache_key, records, CACHE_TIMEOUT_SECONDS)
    return records
