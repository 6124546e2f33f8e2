"""Remembers the films that an admin deleted, so that no source creates them again."""

from collections import defaultdict

from django.db.models import F, QuerySet

from catalog import titles
from catalog.films.matching.references import are_ids_conflicting
from catalog.films.records import FilmRecord
from catalog.models import DeletedFilm, Film, MergedFilm

ID_FIELDS = ("imdb_id", "wikidata_id", "tmdb_id")


def record_deletions(films: QuerySet[Film]) -> None:
    """Remember `films`, with every id that resolves to them. Call it before deleting them."""
    merges = MergedFilm.objects.filter(film__in=films)
    stale_ids = films.exclude(former_imdb_id="").values_list("title", "year", "former_imdb_id")
    rows = [
        *films.values("title", "year", *ID_FIELDS),
        *merges.values(*ID_FIELDS, title=F("film__title"), year=F("film__year")),
        *({"title": title, "year": year, "imdb_id": imdb_id} for title, year, imdb_id in stale_ids),
    ]
    DeletedFilm.objects.bulk_create(DeletedFilm(**row) for row in rows)


def forget_deletions(record: FilmRecord) -> None:
    """Let sources create the film of `record` again, because an admin has asked for it."""
    DeletedFilm.objects.filter(pk__in=DeletedFilmIndex().find_deletion_ids(record)).delete()


class DeletedFilmIndex:
    """An in-memory index of the deleted films, by id and by title and year."""

    def __init__(self) -> None:
        self._rows_by_key: dict[object, list[FilmRecord]] = defaultdict(list)
        for row in DeletedFilm.objects.values():
            for key in _list_keys(dict(row)):
                self._rows_by_key[key].append(dict(row))

    def find_deletion_ids(self, record: FilmRecord) -> set[int]:
        """Return the ids of the `DeletedFilm` rows that describe the film of `record`."""
        if not self._rows_by_key:
            return set()
        return {
            row["id"]
            for key in _list_keys(record)
            for row in self._rows_by_key.get(key, [])
            if not _have_conflicting_ids(row, record)
        }


def _list_keys(record: FilmRecord) -> list[object]:
    title = record.get("title", "")
    title_key = titles.build_match_key(title) or title, record.get("year")
    return [*filter(None, map(record.get, ID_FIELDS)), title_key]


def _have_conflicting_ids(first: FilmRecord, second: FilmRecord) -> bool:
    """Compare the most reliable kind of id that both records have."""
    for field in ID_FIELDS:
        if first.get(field) and second.get(field):
            return are_ids_conflicting(first[field], second[field])
    return False
