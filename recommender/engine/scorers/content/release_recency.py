"""How new a film is at the moment of the query. Matinee's own heuristic."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from recommender.engine.data.film_arrays import FilmArrays, convert_to_years
from recommender.engine.data.query import Query
from recommender.engine.data.snapshot import Snapshot

# Newness by years since release. It peaks once a film has reached most people's screens.
NEWNESS_AGES = (-1.5, -0.5, 0.5, 1.7)
NEWNESS_VALUES = (0, 0.5, 1, 0)
CURRENT_FILM_COUNT = 10  # fewer films of later years may be typing errors or announcements


@dataclass(frozen=True)
class ReleaseRecency:
    """score(i) = the newness of the film at `Query.now`, from 0 to 1."""

    release_years: np.ndarray  # with a fraction; 0 if unknown
    final_year: np.ndarray

    @classmethod
    def fit(cls, snapshot: Snapshot) -> Self:
        """Store the release times in `snapshot`. Nothing is learned."""
        return cls(snapshot.films.release_years, find_final_year(snapshot.films))

    def score(self, query: Query) -> np.ndarray:
        return self.compute_newness(query.now)

    def compute_newness(self, now: float) -> np.ndarray:
        """Return each film's newness at the Unix time `now`. NaN stands for `final_year`."""
        year = np.fmin(convert_to_years(now), self.final_year).astype(np.float32)
        ages = year - self.release_years
        newness = np.zeros(len(ages), np.float32)
        is_recent = ages < NEWNESS_AGES[-1]
        newness[is_recent] = np.interp(ages[is_recent], NEWNESS_AGES, NEWNESS_VALUES)
        return newness


def find_final_year(films: FilmArrays) -> np.ndarray:
    """Return the year at which time stops, so that an old catalog still has newest films."""
    latest_years = np.sort(films.years[films.years > 0])[-CURRENT_FILM_COUNT:]
    return np.array(latest_years[0] + 1 if latest_years.size else 0, np.float32)
