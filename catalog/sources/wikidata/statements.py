"""Converts Wikidata's statements about a film, which have many values each, to a film record."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import date
from statistics import median_low
from typing import NamedTuple

from catalog.films.credits import PersonReference
from catalog.films.records import FilmRecord
from catalog.importing.tables import cells
from catalog.models import Film
from catalog.sources.wikidata import sparql

MAX_VALUES_PER_FIELD = 12
# The fields whose values are item ids.
ENTITY_FIELDS = (
    *("director", "writer", "actor", "voice_actor"),
    *("class", "genre", "country", "language", "series"),
)
# Wikidata has hundreds of genres. These patterns map their labels to those of MovieLens.
GENRE_PATTERNS = {
    "Action": "(?<!live.)action|martial arts|superhero",
    "Adventure": "adventure|swashbuckler",
    "Animation": "animated|animation|anime",
    "Children": "children's|family film",
    "Comedy": "comedy|parody|satirical",
    "Crime": "crime|gangster|heist",
    "Documentary": "documentary",
    "Drama": "drama|melodrama",
    "Fantasy": "fantasy",
    "Film-Noir": "film noir",
    "Horror": "horror|slasher",
    "Musical": "musical",
    "Mystery": "mystery",
    "Romance": "romance|romantic",
    "Sci-Fi": "science fiction",
    "Thriller": "thriller",
    "War": "war",
    "Western": "western",
}
# P179 also links to critics' and studios' lists.
_FILM_SERIES_CLASSES = {"Q24856", "Q13593818", "Q56884562"}  # series, trilogy, animated series
_TELEVISION_SERIES_CLASSES = {"Q5398426", "Q1259759", "Q581714", "Q63952888", "Q117467246"}
# Wikidata classifies all of a studio's cartoons as one "animated film series".
_STUDIO_FILMOGRAPHY = re.compile(r"^list of |\bfeature films?$", re.IGNORECASE)
_SERIES_SUFFIX = re.compile(r" \(?(?:film series|trilogy)\)?$", re.IGNORECASE)
_PERSON_IMDB_ID = re.compile(r"nm[0-9]{7,10}")
_YEAR_PRECISION = 9
_DAY_PRECISION = 11
_MAX_POSTHUMOUS_YEARS = 3  # in a later film, an actor appears in archive footage


class Statement(NamedTuple):
    value: str  # a literal, or an item id
    detail: str = ""  # depends on the field: see `sparql`


type Statements = Mapping[str, list[Statement]]  # by the field names of `sparql`


class Entity(NamedTuple):
    """An item that a film refers to, such as a person or a genre."""

    item_id: str
    label: str
    sitelink_count: int
    imdb_id: str
    death_year: int | None


def build_entity(item_id: str, statements: Statements) -> Entity:
    imdb_ids = filter(_PERSON_IMDB_ID.fullmatch, get_values(statements, "imdb_id"))
    return Entity(
        item_id,
        label=_parse_first(statements, cells.truncate_name, "label", "default_label") or "",
        sitelink_count=_parse_first(statements, int, "sitelinks") or 0,
        imdb_id=min(imdb_ids, default=""),
        death_year=_parse_first(statements, _parse_year, "death_date"),
    )


def build_film_record(
    item_id: str, statements: Statements, entities: Mapping[str, Entity]
) -> FilmRecord:
    """Return the record that `statements` give, skipping invalid values.

    A field without a value is empty, which withdraws an earlier value. Only `title` may be absent.
    """

    def rank_entities(*fields: str) -> list[Entity]:
        # Wikidata has no billing order, so the number of sitelinks stands in for it.
        found = map(entities.get, dict.fromkeys(get_values(statements, *fields)))
        labeled = (entity for entity in found if entity and entity.label)
        return sorted(labeled, key=lambda entity: (-entity.sitelink_count, entity.label))

    titles = _list_titles(statements)
    year, release_date = _select_first_release(statements.get("date", []))
    runtimes = _parse_all(statements, _parse_runtime_minutes, "seconds")
    actors = rank_entities("actor", "voice_actor")
    actors.sort(key=lambda actor: _is_archive_footage(actor, year))
    countries = dict.fromkeys(country.label for country in rank_entities("country"))
    # "Animated film" is a class, not a genre.
    genre_labels = [genre.label.lower() for genre in rank_entities("genre", "class")]
    record: FilmRecord = {
        "wikidata_id": item_id,
        "other_titles": titles[1 : MAX_VALUES_PER_FIELD + 1],
        "year": year,
        "release_date": release_date,
        "kind": Film.Kind.SERIES if _is_television_series(statements) else Film.Kind.FILM,
        "imdb_id": _parse_first(statements, cells.parse_imdb_id, "imdb_id") or "",
        "tmdb_id": _parse_first(statements, cells.parse_tmdb_id, "tmdb_id"),
        "wikipedia_title": _parse_first(statements, str, "article") or "",
        "sitelink_count": _parse_first(statements, int, "sitelinks"),
        # Of two runtimes, the longer is usually a director's cut.
        "runtime": median_low(runtimes) if runtimes else None,
        "directors": _build_credits(rank_entities("director")),
        "writers": _build_credits(rank_entities("writer")),
        "cast": _build_credits(actors),
        "genres": _map_genres(genre_labels),
        "countries": list(countries)[:MAX_VALUES_PER_FIELD],
        "language": _select_language(rank_entities("language"), statements),
        "series": _select_series(rank_entities("series"), statements),
    }
    if titles:
        record["title"] = titles[0]
    return record


def get_values(statements: Statements, *fields: str) -> list[str]:
    return [statement.value for field in fields for statement in statements.get(field, [])]


def is_film(statements: Statements) -> bool:
    return not set(get_values(statements, "class")).isdisjoint(sparql.FILM_CLASSES)


def _is_television_series(statements: Statements) -> bool:
    classes = get_values(statements, "class")
    return not is_film(statements) and not _TELEVISION_SERIES_CLASSES.isdisjoint(classes)


def _is_archive_footage(actor: Entity, release_year: int | None) -> bool:
    if not (actor.death_year and release_year):
        return False
    return release_year - actor.death_year > _MAX_POSTHUMOUS_YEARS


def _list_titles(statements: Statements) -> list[str]:
    """Return the distinct titles, the English label first."""
    titles = _parse_all(statements, cells.clean_title, "label", "default_label", "original_title")
    aliases = _parse_all(statements, cells.clean_title, "alias")
    # An alias such as "Heat (1995 film)" is a page name, not a title.
    return list(dict.fromkeys(titles + [alias for alias in aliases if "(" not in alias]))


def _select_first_release(dates: Iterable[Statement]) -> tuple[int | None, date | None]:
    """Return the earliest year of `dates`, and the earliest exact date within that year."""
    years, exact_dates = [], []
    for value, precision in dates:
        with suppress(ValueError):
            if int(precision) >= _YEAR_PRECISION and (year := _parse_year(value)):
                years.append(year)
                if int(precision) >= _DAY_PRECISION:
                    exact_dates.append(date.fromisoformat(value.partition("T")[0]))
    first_year = min(years, default=None)
    return first_year, min((day for day in exact_dates if day.year == first_year), default=None)


def _select_language(languages: list[Entity], statements: Statements) -> str:
    """Return the label of the original title's language, or else of the first of `languages`."""
    title_codes = {title.detail for title in statements.get("original_title", [])}
    title_language_ids = {
        item_id for item_id, code in statements.get("language_code", []) if code in title_codes
    }
    preferred = [language for language in languages if language.item_id in title_language_ids]
    return next((language.label for language in preferred or languages), "")


def _select_series(candidates: list[Entity], statements: Statements) -> str:
    film_series_ids = {
        item_id
        for item_id, class_id in statements.get("series", [])
        if class_id in _FILM_SERIES_CLASSES
    }
    for series in candidates:
        if series.item_id in film_series_ids and not _STUDIO_FILMOGRAPHY.search(series.label):
            return _SERIES_SUFFIX.sub("", series.label)
    return ""


def _build_credits(people: list[Entity]) -> list[PersonReference]:
    return [
        PersonReference(person.label, person.imdb_id, person.item_id)
        for person in people[:MAX_VALUES_PER_FIELD]
    ]


def _parse_all[Value](
    statements: Statements, parse: Callable[[str], Value | None], *fields: str
) -> list[Value]:
    """Return the distinct non-empty results of `parse` for `fields`, skipping rejected values."""
    values = []
    for text in get_values(statements, *fields):
        with suppress(ValueError):
            values.append(parse(text))
    return [value for value in dict.fromkeys(values) if value]


def _parse_first[Value](
    statements: Statements, parse: Callable[[str], Value | None], *fields: str
) -> Value | None:
    return next(iter(_parse_all(statements, parse, *fields)), None)


def _parse_year(iso_datetime: str) -> int | None:
    return cells.parse_year(iso_datetime.partition("T")[0])


def _parse_runtime_minutes(seconds: str) -> int | None:
    minutes = float(seconds) / 60
    return max(1, round(minutes)) if 0 < minutes <= cells.MAX_RUNTIME_MINUTES else None


def _map_genres(labels: list[str]) -> list[str]:
    text = "|".join(labels)
    return [
        genre for genre, pattern in GENRE_PATTERNS.items() if re.search(rf"\b(?:{pattern})\b", text)
    ]
