"""Assigns a source's records to films one-to-one: by id, and otherwise by title and year."""

from collections import defaultdict
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import F, Q

from catalog import titles
from catalog.films import merged_ids
from catalog.films.matching.matcher import FilmMatcher
from catalog.films.matching.references import CatalogFilm, FilmReference, are_ids_conflicting
from catalog.films.matching.single_film import build_single_film_matcher
from catalog.films.matching.stale_ids import HAS_UNCONFIRMED_IMDB_ID
from catalog.films.records import FilmRecord
from catalog.films.writing.deletions import ID_FIELDS
from catalog.models import Film, MergedFilm

# Only IMDb can show that an IMDb id is stale, by listing the film under another id.
_IMDB_AUTHORITY = "imdb"


class SourceMatch(NamedTuple):
    film_id: int
    # False if the record describes a merged duplicate, or another record has claimed the film.
    is_writable: bool = True
    stale_imdb_id: str = ""  # the film's stored id, which the record's replaces


class SourceMatcher:
    """Matches the records of one write by `source`. A film is writable only for its first match."""

    def __init__(self, source: str) -> None:
        self._source = source
        self.claimed_film_ids: set[int] = set()

    def match_by_ids(self, records: dict[int, FilmRecord]) -> dict[int, SourceMatch]:
        """Return the matches of those of `records` that have a known id, under the same keys."""
        film_ids = merged_ids.resolve_film_ids(
            filter(None, (r.get("id") for r in records.values()))
        )
        films_by_id = _load_films_by_external_id(
            [record for record in records.values() if "id" not in record]
        )
        matches = {}
        for index, record in records.items():
            if "id" not in record:
                match = _find_by_external_ids(record, films_by_id)
            elif film_id := film_ids.get(record["id"]):
                match = SourceMatch(film_id, is_writable=film_id == record["id"])
            else:
                match = None
            if match:
                matches[index] = self._claim_film(match)
        return matches

    def find_title_candidates(self, record: FilmRecord) -> list[tuple[int, CatalogFilm]]:
        """Return the films that `record` may be, each with a rank: the lower, the more certain."""
        record_titles = [record["title"], *record.get("other_titles", [])]
        if record.get("imdb_id"):
            matcher = self._adoptable_film_matcher
        else:
            matcher = build_single_film_matcher(FilmReference(record["title"]))
        return [
            (rank, film)
            for film in matcher.find_by_titles(record_titles)
            if (rank := self._rank_candidate(record, film)) is not None
        ]

    def match_by_titles(self, records: dict[int, FilmRecord]) -> dict[int, SourceMatch]:
        """Match `records` to unclaimed films. Call it after every `match_by_ids`.

        Of equally good records, the best-known takes the film.
        """
        pairs = [
            (rank, -(record.get("votes") or record.get("sitelink_count") or 0), index, film)
            for index, record in records.items()
            for rank, film in self.find_title_candidates(record)
        ]
        # Read again, because the id matches or another process may have changed the films.
        films = Film.objects.filter(pk__in=[film.id for *_, film in pairs])
        ids_by_film = {row["id"]: row for row in films.values("id", *ID_FIELDS)}
        unconfirmed_ids = set(films.filter(HAS_UNCONFIRMED_IMDB_ID).values_list("id", flat=True))
        matches: dict[int, SourceMatch] = {}
        for *_, index, film in sorted(pairs, key=lambda pair: pair[:3]):
            record, stored = records[index], ids_by_film.get(film.id)
            if index in matches or not stored or stored["imdb_id"] != film.imdb_id:
                continue
            if are_ids_conflicting(stored["wikidata_id"], record.get("wikidata_id")):
                continue
            is_available = film.id not in self.claimed_film_ids
            is_stale = are_ids_conflicting(film.imdb_id, record.get("imdb_id"))
            if is_stale:
                # A retired id may still be listed, but then without votes.
                is_available = film.id in unconfirmed_ids and (
                    is_available or bool(record.get("votes"))
                )
            if is_available:
                del ids_by_film[film.id]
                self.claimed_film_ids.add(film.id)
                matches[index] = SourceMatch(
                    film.id, stale_imdb_id=film.imdb_id if is_stale else ""
                )
        return matches

    @cached_property
    def _adoptable_film_matcher(self) -> FilmMatcher:
        return FilmMatcher(Q(imdb_id="") | HAS_UNCONFIRMED_IMDB_ID)

    def _rank_candidate(self, record: FilmRecord, film: CatalogFilm) -> int | None:
        """Return the rank of `film`, which shares a title with `record`, or None to reject it."""
        has_same_tmdb_id = bool(film.tmdb_id) and film.tmdb_id == record.get("tmdb_id")
        has_other_imdb_id = are_ids_conflicting(film.imdb_id, record.get("imdb_id"))
        if are_ids_conflicting(film.tmdb_id, record.get("tmdb_id")):
            return None
        spellings = map(titles.normalize_text, film.all_titles)
        has_main_title = titles.normalize_text(record["title"]) in spellings
        may_be_stale = has_same_tmdb_id or (has_main_title and self._source == _IMDB_AUTHORITY)
        if has_other_imdb_id and not may_be_stale:
            return None
        year = record.get("year")
        if film.year == year or has_same_tmdb_id:
            return 0 if has_main_title else 1
        if not has_main_title:
            return None  # the year or the spelling may differ, but not both
        if film.year is None:
            return None if has_other_imdb_id else 3
        return 2 if year and abs(film.year - year) == 1 else None

    def _claim_film(self, match: SourceMatch) -> SourceMatch:
        if match.film_id in self.claimed_film_ids:
            return match._replace(is_writable=False)
        if match.is_writable:
            self.claimed_film_ids.add(match.film_id)
        return match


type _FilmsById = dict[Any, list[tuple[str, SourceMatch]]]  # each film's IMDb id, and its match


def _load_films_by_external_id(records: list[FilmRecord]) -> _FilmsById:
    """Return the films that have or had an id of `records`. Current ids are listed first."""
    films: _FilmsById = defaultdict(list)
    for field in ID_FIELDS:
        ids = [record[field] for record in records if record.get(field)]
        # The exclusion lets PostgreSQL use the partial index of IMDb ids.
        has_id = Q(**{f"{field}__in": ids}) & (~Q(imdb_id="") if field == "imdb_id" else Q())
        current_rows = (
            Film.objects.filter(has_id).order_by("id").values_list(field, "imdb_id", "id")
        )
        former_rows = list(MergedFilm.objects.filter(has_id).values_list(field, "imdb_id", "film"))
        if field == "imdb_id":
            corrected_films = Film.objects.filter(former_imdb_id__in=ids)
            former_rows += corrected_films.values_list("former_imdb_id", F("former_imdb_id"), "id")
        for rows, is_writable in ((current_rows, True), (former_rows, False)):
            for external_id, imdb_id, film_id in rows:
                films[external_id].append((imdb_id, SourceMatch(film_id, is_writable)))
    return films


def _find_by_external_ids(record: FilmRecord, films_by_id: _FilmsById) -> SourceMatch | None:
    for field in ID_FIELDS:
        for imdb_id, match in films_by_id.get(record.get(field), []):
            # Datasets repeat TMDB ids, and TMDB numbers series and films separately.
            if field != "tmdb_id" or not are_ids_conflicting(imdb_id, record.get("imdb_id")):
                return match
    return None
