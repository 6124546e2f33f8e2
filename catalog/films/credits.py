"""Reads and writes the credits of film records, and decides which person each one names."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from django.db import connection
from django.db.models import Count

from catalog import titles
from catalog.models import Credit, Person
from catalog.models.films import PERSON_MATCH_KEY_SQL
from database import bulk

CREDIT_ROLES = {
    "directors": Credit.Role.DIRECTOR,
    "writers": Credit.Role.WRITER,
    "cast": Credit.Role.CAST,
}
_FIELDS_BY_ROLE = {role.value: field for field, role in CREDIT_ROLES.items()}
_ID_FIELDS = ("imdb_id", "wikidata_id")
_READ_CREDITS_SQL = """
    SELECT film_id, role, name, imdb_id, wikidata_id, person_id
    FROM catalog_credit AS credit JOIN catalog_person AS person ON person.id = person_id
    WHERE film_id = ANY(%s::bigint[]) ORDER BY billing, credit.id
"""
_SELECT_PEOPLE_SQL = "SELECT name, imdb_id, wikidata_id, id FROM catalog_person WHERE {}"
_ID_CONDITIONS = {  # the inequalities let PostgreSQL use the partial unique indexes
    "person_id": "id = ANY(%s)",
    "imdb_id": "imdb_id = ANY(%s) AND imdb_id <> ''",
    "wikidata_id": "wikidata_id = ANY(%s) AND wikidata_id <> ''",
}

type CreditKey = tuple[int, str]  # a film id and a key of `CREDIT_ROLES`


class PersonReference(NamedTuple):
    """A credit in a record. The ids distinguish people who share a name."""

    name: str
    imdb_id: str = ""
    wikidata_id: str = ""
    person_id: int | None = None  # set in records that were read from the database

    @property
    def has_external_id(self) -> bool:
        return bool(self.imdb_id or self.wikidata_id)

    def shares_external_id(self, other: PersonReference) -> bool:
        return bool(self.imdb_id and self.imdb_id == other.imdb_id) or bool(
            self.wikidata_id and self.wikidata_id == other.wikidata_id
        )


def to_person_reference(credit: str | Sequence[Any]) -> PersonReference:
    """Convert `credit`, which is a name, a reference, or a reference's JSON array."""
    if isinstance(credit, PersonReference):
        return credit
    return PersonReference(credit) if isinstance(credit, str) else PersonReference(*credit)


def read_credits(film_ids: list[int]) -> dict[CreditKey, list[PersonReference]]:
    """Return the credited people of `film_ids`, in billing order."""
    people = defaultdict(list)
    with connection.cursor() as cursor:
        cursor.execute(_READ_CREDITS_SQL, [film_ids])
        for film_id, role, *person in cursor.fetchall():
            people[film_id, _FIELDS_BY_ROLE[role]].append(PersonReference(*person))
    return people


def are_credits_equal(new_credits: Iterable[Any], stored_credits: Iterable[Any]) -> bool:
    """Return whether writing `new_credits` would leave `stored_credits` as they are."""
    new_people = list(map(to_person_reference, new_credits))
    stored_people = list(map(to_person_reference, stored_credits))
    if len(new_people) != len(stored_people):
        new_people = _remove_repeats(new_people)
    return len(new_people) == len(stored_people) and all(
        map(_is_same_person, new_people, stored_people, strict=True)
    )


def replace_credits(credits: Mapping[CreditKey, Iterable[Any]], source: str) -> None:
    """Replace the stored credits of each key. `source` owns the people whom this creates."""
    if not credits:
        return
    references = {key: list(map(to_person_reference, values)) for key, values in credits.items()}
    people = _PersonResolver(references, source).resolve_references()
    for field, role in CREDIT_ROLES.items():
        people_by_film = {
            key[0]: person_ids for key, person_ids in people.items() if key[1] == field
        }
        Credit.objects.filter(film__in=people_by_film, role=role).delete()
        _insert_credits(role, people_by_film)


def _insert_credits(role: str, people_by_film: Mapping[int, list[int]]) -> None:
    rows = [
        (film_id, person_id, billing)
        for film_id, person_ids in people_by_film.items()
        for billing, person_id in enumerate(dict.fromkeys(person_ids))
    ]
    if not rows:
        return
    film_ids, person_ids, billings = np.array(rows, np.int64).T
    columns = {
        "film_id": film_ids,
        "person_id": person_ids,
        "role": np.full(len(rows), role.encode()),
        "billing": billings.astype(np.int16),
    }
    bulk.copy_links_to_table(Credit, columns)


def find_renamed_people(
    new_credits: Iterable[PersonReference], stored_credits: Iterable[PersonReference]
) -> dict[int, str]:
    """Return the new name by person id, for each id that `new_credits` give another name."""
    return {
        stored.person_id: new.name
        for new, stored in zip(new_credits, stored_credits, strict=False)
        if new.name != stored.name and stored.person_id and new.shares_external_id(stored)
    }


def rename_people(names: Mapping[int, str], source: str) -> None:
    """Apply `names`, by person id, to the people whom `source` owns. Requires a transaction."""
    people = Person.objects.filter(pk__in=names, source=source).select_for_update(no_key=True)
    person_ids = people.values_list("id", flat=True)
    bulk.update_rows(Person, {pk: _build_name_columns(names[pk]) for pk in person_ids})


@dataclass(eq=False, slots=True)
class _Candidate:
    """A stored person, or one who is about to be created."""

    name: str
    imdb_id: str = ""
    wikidata_id: str = ""
    person_id: int | None = None

    def conflicts_with(self, reference: PersonReference) -> bool:
        return any(
            getattr(self, field) not in {"", getattr(reference, field)}
            for field in _ID_FIELDS
            if getattr(reference, field)
        )


class _PersonResolver:
    """Finds or creates the person of each of `references`. The first rule that applies wins.

    1. The person with one of its ids.
    2. A person with its name and no conflicting id, who is credited in its film already.
    3. For a reference with an id: a person with its name and no id, who takes the id.
       For a name alone: the most credited person with that name.
    """

    def __init__(self, references: Mapping[CreditKey, list[PersonReference]], source: str) -> None:
        self._references = references
        self._source = source
        self._people_by_id: dict[str | int, _Candidate] = {}  # by any of the three kinds of id
        self._people_by_name: dict[str, list[_Candidate]] = defaultdict(list)
        self._people_by_film: dict[tuple[int, str], list[_Candidate]] = defaultdict(list)
        self._credited_film_ids: set[int] = set()
        self._new_people: list[_Candidate] = []
        self._new_ids: dict[int, dict[str, str]] = defaultdict(dict)

    def resolve_references(self) -> dict[CreditKey, list[Any]]:
        """Return the person ids of each key, in the order of its references."""
        self._load_people()
        # All of rules 1 and 2 first, so that rule 3 gives no person to the wrong namesake.
        matches = {key: self._match_within_film(*key) for key in self._references}
        people = {
            key: [
                person or self._find_or_add_person(reference)
                for reference, person in zip(references, matches[key], strict=True)
            ]
            for key, references in self._references.items()
        }
        self._save_people()
        return {key: [person.person_id for person in values] for key, values in people.items()}

    def _load_people(self) -> None:
        references = set().union(*self._references.values())
        for field, condition in _ID_CONDITIONS.items():
            ids = {getattr(reference, field) for reference in references} - {None, ""}
            self._select_people(condition, ids)

        names = {reference.name for reference in references if not self._find_by_id(reference)}
        match_keys = set(map(titles.build_match_key, names))
        for person in self._select_people(f"{PERSON_MATCH_KEY_SQL} = ANY(%s)", match_keys):
            self._people_by_name[_normalize_name(person.name)].append(person)
        self._sort_namesakes()

        film_ids = list({film_id for film_id, _ in self._references})
        for (film_id, _), credited_people in read_credits(film_ids).items():
            self._credited_film_ids.add(film_id)
            for reference in credited_people:
                if credited_person := self._people_by_id.get(reference.person_id or 0):
                    key = film_id, _normalize_name(reference.name)
                    self._people_by_film[key].append(credited_person)

    def _select_people(self, condition: str, values: set[Any]) -> list[_Candidate]:
        """Return the people who satisfy `condition`."""
        if not values:
            return []
        with connection.cursor() as cursor:
            cursor.execute(_SELECT_PEOPLE_SQL.format(condition), [list(values)])
            rows = cursor.fetchall()
        people = [self._people_by_id.get(row[-1]) or _Candidate(*row) for row in rows]
        for person in people:
            self._index_ids(person)
        return people

    def _sort_namesakes(self) -> None:
        groups = [people for people in self._people_by_name.values() if len(people) > 1]
        person_ids = [person.person_id for people in groups for person in people]
        credits = Credit.objects.filter(person__in=person_ids).order_by()
        credit_counts = dict(credits.values_list("person").annotate(Count("id")))
        for people in groups:
            people.sort(
                key=lambda person: (-credit_counts.get(person.person_id, 0), person.person_id)
            )

    def _match_within_film(self, film_id: int, field: str) -> list[_Candidate | None]:
        references = self._references[film_id, field]
        people = list(map(self._find_by_id, references))
        has_credits = film_id in self._credited_film_ids
        for index, reference in enumerate(references):
            if has_credits and not people[index]:
                namesakes = self._people_by_film.get((film_id, _normalize_name(reference.name)), [])
                # A stable sort: a name that is listed twice finds two people, if the film has two.
                for person in sorted(namesakes, key=people.__contains__):
                    if not person.conflicts_with(reference):
                        people[index] = person
                        break
            if matched_person := people[index]:
                self._add_missing_ids(matched_person, reference)
        return people

    def _find_by_id(self, reference: PersonReference) -> _Candidate | None:
        return (
            self._people_by_id.get(reference.person_id or 0)
            or self._people_by_id.get(reference.imdb_id)
            or self._people_by_id.get(reference.wikidata_id)
        )

    def _find_or_add_person(self, reference: PersonReference) -> _Candidate:
        has_external_id = reference.has_external_id
        person = self._find_by_id(reference) if has_external_id else None
        if not person:
            all_namesakes = namesakes = self._people_by_name[_normalize_name(reference.name)]
            if has_external_id:
                namesakes = [
                    other for other in namesakes if not (other.imdb_id or other.wikidata_id)
                ]
            if namesakes:
                person = namesakes[0]
            else:
                person = _Candidate(reference.name)
                all_namesakes.append(person)
                self._new_people.append(person)
        if has_external_id:
            self._add_missing_ids(person, reference)
        return person

    def _add_missing_ids(self, person: _Candidate, reference: PersonReference) -> None:
        for field in _ID_FIELDS:
            new_id = getattr(reference, field)
            if new_id and not getattr(person, field) and new_id not in self._people_by_id:
                setattr(person, field, new_id)
                self._people_by_id[new_id] = person
                if person.person_id:
                    self._new_ids[person.person_id][field] = new_id

    def _index_ids(self, person: _Candidate) -> None:
        for any_id in filter(None, [person.person_id, person.imdb_id, person.wikidata_id]):
            self._people_by_id[any_id] = person

    def _save_people(self) -> None:
        bulk.update_rows(Person, self._new_ids)
        rows = [
            _build_name_columns(person.name)
            | {"imdb_id": person.imdb_id, "wikidata_id": person.wikidata_id, "source": self._source}
            for person in self._new_people
        ]
        for person, person_id in zip(self._new_people, bulk.insert_rows(Person, rows), strict=True):
            person.person_id = person_id


def _is_same_person(new: PersonReference, stored: PersonReference) -> bool:
    if new.person_id and stored.person_id:
        return new.person_id == stored.person_id
    if new.has_external_id:
        return new.shares_external_id(stored)
    return new.name == stored.name or _normalize_name(new.name) == _normalize_name(stored.name)


def _remove_repeats(people: Iterable[PersonReference]) -> list[PersonReference]:
    distinct_people: dict[Any, PersonReference] = {}
    for person in people:
        key = person.person_id or person.imdb_id or person.wikidata_id
        distinct_people.setdefault(key or _normalize_name(person.name), person)
    return list(distinct_people.values())


def _normalize_name(name: str) -> str:
    return name.casefold().replace("-", " ")


def _build_name_columns(name: str) -> dict[str, str]:
    return {"name": name, "search_text": titles.build_search_text([name])}
