"""Matches a dataset's films to the catalogue one-to-one, and creates those that it lacks."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from accounts.models import Dataset
from catalog import titles
from catalog.films import records
from catalog.films.matching.assignment import OneToOneAssignment
from catalog.films.matching.matcher import FilmMatcher
from catalog.films.matching.references import CatalogFilm, are_ids_conflicting
from catalog.films.records import FilmRecord
from catalog.importing.datasets.contents import ListedFilm
from catalog.models import DatasetFilm, Genre, Tag

# Two datasets use the same source ids if this many of their common ids name the same film.
MIN_SHARED_ID_COUNT = 20
MIN_SHARED_ID_FRACTION = 0.9

type CandidateFinder = Callable[[ListedFilm], list[CatalogFilm]]


class StoredFilms(NamedTuple):
    film_ids: Sequence[int | None]  # for each listed film; None if the dataset must omit it
    created_count: int


def store_listed_films(listed_films: Sequence[ListedFilm]) -> StoredFilms:
    """Match each of `listed_films` to a catalogue film, creating one where none matches.

    Empty ids, genres and tags of existing films are filled in, and nothing is overwritten.
    """
    matcher = FilmMatcher()
    matched_films = _ListedFilmAssigner(matcher, listed_films).assign_films()
    film_ids = _write_films(matcher, listed_films, matched_films)
    links = list(zip(film_ids, listed_films, strict=True))
    records.fill_missing_labels(Genre, [(film_id, listed.genres) for film_id, listed in links])
    records.fill_missing_labels(Tag, [(film_id, listed.tags) for film_id, listed in links])
    return StoredFilms(film_ids, len(listed_films) - len(matched_films))


def link_dataset_films(
    dataset: Dataset, listed_films: Sequence[ListedFilm], film_ids: Sequence[int | None]
) -> None:
    dataset.films.all().delete()
    dataset_films = (
        DatasetFilm(
            dataset=dataset,
            source_id=listed.source_id,
            source_title=listed.source_title,
            film_id=film_id,
        )
        for film_id, listed in zip(film_ids, listed_films, strict=True)
        if film_id
    )
    DatasetFilm.objects.bulk_create(dataset_films, records.BATCH_SIZE)


def _write_films(
    matcher: FilmMatcher, listed_films: Sequence[ListedFilm], matched_films: dict[int, CatalogFilm]
) -> list[int]:
    """Create the unmatched films, fill in the others' ids, and return every film id in order."""
    used_imdb_ids = {film.imdb_id for film in matcher.films.values()}
    new_records: dict[int, FilmRecord] = {}  # by index in `listed_films`
    changes: dict[int, FilmRecord] = {}  # by film id
    for index, listed in enumerate(listed_films):
        if film := matched_films.get(index):
            record = changes.setdefault(film.id, {})
        else:
            title, other_titles, year = listed.title
            record = {"title": title, "other_titles": other_titles, "year": year}
            new_records[index] = record
        if listed.tmdb_id and not (film and film.tmdb_id):
            record.setdefault("tmdb_id", listed.tmdb_id)
        has_imdb_id = "imdb_id" in record or (film and film.imdb_id)
        if listed.imdb_id and not has_imdb_id and listed.imdb_id not in used_imdb_ids:
            record["imdb_id"] = listed.imdb_id
            used_imdb_ids.add(listed.imdb_id)

    new_film_ids = records.create_films(list(new_records.values()))
    records.update_films({film_id: record for film_id, record in changes.items() if record})
    film_ids = dict(zip(new_records, new_film_ids, strict=True))
    film_ids |= {index: film.id for index, film in matched_films.items()}
    return [film_ids[index] for index in range(len(listed_films))]


class _ListedFilmAssigner:
    """Assigns catalogue films to `listed_films`.

    A dataset has no preview, so it uses only the matcher's exact lookups, together with the source
    ids that earlier imports recorded.
    """

    def __init__(self, matcher: FilmMatcher, listed_films: Sequence[ListedFilm]) -> None:
        self._matcher = matcher
        self._listed_films = listed_films
        self._assignment = OneToOneAssignment()
        self._earlier_film_ids: dict[tuple[str, str], set[int]] = defaultdict(set)
        rows = DatasetFilm.objects.values_list("source_id", "source_title", "film")
        for source_id, source_title, film_id in rows:
            self._earlier_film_ids[source_id, source_title].add(film_id)

    def assign_films(self) -> dict[int, CatalogFilm]:
        """Return the matched films by index in `listed_films`. Stronger rules run first."""
        if self._matcher.films:
            self._claim_films(lambda listed: self._matcher.find_by_external_id(listed.imdb_id))
            self._claim_films(self._find_by_earlier_import)
            self._assign_merged_films()
            self._claim_films(self._find_by_main_title)
            self._claim_films(self._find_by_any_title)
            for dataset in Dataset.objects.order_by("id"):
                self._claim_by_shared_source_ids(dataset)
        return self._assignment.films_by_row_index

    def _list_unassigned(self) -> list[tuple[int, ListedFilm]]:
        return [
            (index, listed)
            for index, listed in enumerate(self._listed_films)
            if index not in self._assignment.films_by_row_index
        ]

    def _claim_films(self, find_candidates: CandidateFinder) -> None:
        for index, listed in self._list_unassigned():
            candidates = _exclude_imdb_id_conflicts(find_candidates(listed), listed)
            self._assignment.claim_film(index, candidates)

    def _find_by_earlier_import(self, listed: ListedFilm) -> list[CatalogFilm]:
        """Find the films imported under the same source id and title, even if edited since."""
        film_ids = self._earlier_film_ids.get((listed.source_id, listed.source_title), ())
        return [self._matcher.films[film_id] for film_id in film_ids]

    def _assign_merged_films(self) -> None:
        """Assign the results of merges, which several rows of one dataset may share."""
        for index, listed in self._list_unassigned():
            films = self._matcher.find_by_former_id(listed.imdb_id) or [
                film
                for film in _exclude_imdb_id_conflicts(self._find_by_earlier_import(listed), listed)
                if film.id in self._matcher.merge_target_ids
            ]
            if len(films) == 1:
                self._assignment.assign_merged_film(index, films[0])

    def _find_by_any_title(self, listed: ListedFilm) -> list[CatalogFilm]:
        films = self._matcher.find_by_titles(listed.all_titles)
        return [film for film in films if film.year == listed.title.year]

    def _find_by_main_title(self, listed: ListedFilm) -> list[CatalogFilm]:
        return [
            film
            for film in self._find_by_any_title(listed)
            if _normalize_title(film.title) == _normalize_title(listed.title.main)
        ]

    def _claim_by_shared_source_ids(self, dataset: Dataset) -> None:
        """Match by source id, if the films matched so far show that `dataset` uses the same ids.

        MovieLens keeps its ids between releases, but corrects titles and years.
        """
        film_ids = dict(dataset.films.values_list("source_id", "film"))
        agreements = [
            film_ids[source_id] == film.id
            for index, film in self._assignment.films_by_row_index.items()
            if (source_id := self._listed_films[index].source_id) in film_ids
        ]
        if sum(agreements) < max(MIN_SHARED_ID_COUNT, MIN_SHARED_ID_FRACTION * len(agreements)):
            return

        def find_by_source_id(listed: ListedFilm) -> list[CatalogFilm]:
            if listed.source_id not in film_ids:
                return []
            film = self._matcher.films[film_ids[listed.source_id]]
            return [film] if _is_plausible_correction(film, listed) else []

        self._claim_films(find_by_source_id)


def _exclude_imdb_id_conflicts(films: list[CatalogFilm], listed: ListedFilm) -> list[CatalogFilm]:
    return [film for film in films if not are_ids_conflicting(film.imdb_id, listed.imdb_id)]


def _is_plausible_correction(film: CatalogFilm, listed: ListedFilm) -> bool:
    """Return whether `film` and `listed` are at most a year apart and share a title word."""
    year_difference = abs((film.year or 0) - (listed.title.year or 0))
    shared_words = _collect_words(film.all_titles) & _collect_words(listed.all_titles)
    return year_difference <= 1 and bool(shared_words)


def _collect_words(film_titles: list[str]) -> set[str]:
    keys = [titles.build_match_key(title) or title for title in film_titles]
    return {word for key in keys for word in key.split()}


def _normalize_title(title: str) -> str:
    return titles.normalize_text(title) or title
