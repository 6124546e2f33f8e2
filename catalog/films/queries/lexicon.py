"""The genres, countries and languages that a query can name in the current catalog."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.utils import timezone

from catalog.films.browsing.facets import get_facets
from catalog.films.browsing.filter_labels import format_filter_label
from catalog.films.cache import cache_per_catalog_version
from catalog.films.queries.phrases import Criterion, Role
from catalog.films.queries.tokens import TermTable
from catalog.films.queries.vocabulary import TABLES, split_terms
from catalog.films.records import normalize_name
from catalog.models import Film

_GENRE_ROLES = {
    "genre_nouns": Role.NOUN,
    "genre_adjectives": Role.ADJECTIVE,
    "genre_topics": Role.TOPIC,
}

type Entry = tuple[Role, Criterion]


@dataclass(frozen=True)
class Lexicon:
    terms: TermTable[Entry]
    country_names: TermTable[Criterion]
    latest_year: int
    has_runtimes: bool
    has_scores: bool
    has_people: bool


@cache_per_catalog_version()
def get_lexicon() -> Lexicon:
    facets = get_facets()
    films = Film.objects.filter_published()
    has_series = films.filter(kind=Film.Kind.SERIES).exists()
    current_year = timezone.now().year
    series = Criterion((("kind", Film.Kind.SERIES),) if has_series else (), "Series")
    entries = [
        *_build_genre_entries(facets.genres),
        *_build_nationality_entries(facets.countries),
        *_build_language_entries(facets.languages),
        *((term, (Role.NOUN, series)) for term in split_terms(TABLES["words"]["series"])),
    ]
    criteria = {term.lower(): criterion for term, (_, criterion) in reversed(entries)}
    for term, (genre, nationality) in TABLES["national_genres"].items():
        parameters = criteria[genre].parameters + criteria[nationality].parameters
        entries.append((term, (Role.NOUN, Criterion(parameters, term.capitalize()))))
    return Lexicon(
        terms=TermTable(entries),
        country_names=TermTable(_build_country_name_entries(facets.countries)),
        latest_year=min(max(facets.years, default=current_year), current_year),
        has_runtimes=films.filter(runtime__isnull=False).exists(),
        has_scores=bool(facets.min_scores),
        has_people=facets.has_people,
    )


def _build_genre_entries(catalog_genres: list[str]) -> Iterator[tuple[str, Entry]]:
    genres_by_key = {normalize_name(genre): genre for genre in catalog_genres}

    def find_genre(alternatives: str) -> str | None:
        keys = map(normalize_name, alternatives.split("|"))
        return next((genres_by_key[key] for key in keys if key in genres_by_key), None)

    for table_name, role in _GENRE_ROLES.items():
        for expression, terms in TABLES[table_name].items():
            parts = expression.split("+")
            genres = [genre for part in parts if (genre := find_genre(part))]
            parameters = tuple(("genre", genre) for genre in genres if len(genres) == len(parts))
            label = " and ".join(find_genre(part) or part.split("|")[0] for part in parts)
            yield from ((term, (role, Criterion(parameters, label))) for term in split_terms(terms))
    for genre in catalog_genres:
        yield genre, (Role.TOPIC, Criterion((("genre", genre),), genre))


def _build_nationality_entries(catalog_countries: list[str]) -> Iterator[tuple[str, Entry]]:
    names_by_adjective = {
        split_terms(adjectives)[0]: names for adjectives, names in TABLES["nationalities"].items()
    }
    names_by_region = {
        adjectives: ",".join(names_by_adjective[member] for member in split_terms(members))
        for adjectives, members in TABLES["regions"].items()
    }
    for adjectives, names in (TABLES["nationalities"] | names_by_region).items():
        terms = split_terms(adjectives)
        criterion = _build_country_criterion(split_terms(names), terms[0], catalog_countries)
        yield from ((term, (Role.ADJECTIVE, criterion)) for term in terms)


def _build_country_name_entries(catalog_countries: list[str]) -> Iterator[tuple[str, Criterion]]:
    name_lists = [split_terms(names) for names in TABLES["nationalities"].values()]
    name_lists += [[country] for country in catalog_countries]
    criteria = [
        _build_country_criterion(names, names[0], catalog_countries) for names in name_lists
    ]
    # Main names come first, so that "Hong Kong" does not denote all of China.
    yield from ((criterion.label, criterion) for criterion in criteria)
    for names, criterion in zip(name_lists, criteria, strict=True):
        yield from ((name, criterion) for name in names)


def _build_country_criterion(
    names: list[str], label: str, catalog_countries: list[str]
) -> Criterion:
    keys = {name.casefold() for name in names}
    countries = [country for country in catalog_countries if country.casefold() in keys]
    return Criterion(tuple(("country", country) for country in countries), label)


def _build_language_entries(catalog_languages: list[str]) -> Iterator[tuple[str, Entry]]:
    for language in [*catalog_languages, *split_terms(TABLES["languages"]["names"])]:
        parameters = (("language", language),) if language in catalog_languages else ()
        criterion = Criterion(parameters, format_filter_label("language", language))
        yield f"in {language}", (Role.NOUN_COMPLEMENT, criterion)
        yield f"{language} language", (Role.ADJECTIVE, criterion)
