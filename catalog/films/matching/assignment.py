"""The one-to-one assignment policy, for files in which each row is a different film."""

from collections.abc import Iterable

from catalog.films.matching.references import CatalogFilm


class OneToOneAssignment:
    """Assigns each film to at most one row of a file.

    The first row to claim a film keeps it, so make the claims with the strongest evidence first.
    """

    def __init__(self) -> None:
        self.films_by_row_index: dict[int, CatalogFilm] = {}
        self._row_indexes_by_film_id: dict[int, int] = {}

    def claim_film(self, row_index: int, candidates: Iterable[CatalogFilm]) -> CatalogFilm | None:
        """Assign the only unclaimed film of `candidates` to `row_index`, and return it.

        Return None, and assign nothing, if no candidate or several are unclaimed.
        """
        unclaimed = [film for film in candidates if film.id not in self._row_indexes_by_film_id]
        if len(unclaimed) != 1:
            return None
        [film] = unclaimed
        self.films_by_row_index[row_index] = film
        self._row_indexes_by_film_id[film.id] = row_index
        return film

    def assign_merged_film(self, row_index: int, film: CatalogFilm) -> None:
        """Assign `film` to a row whose own film was merged into it, leaving `film` unclaimed."""
        self.films_by_row_index[row_index] = film

    def get_claiming_row_index(self, film: CatalogFilm) -> int | None:
        return self._row_indexes_by_film_id.get(film.id)
