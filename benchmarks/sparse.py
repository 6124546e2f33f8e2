"""Measure CPU time and peak memory on sparse ratings: `python -m benchmarks.sparse METHOD`."""

import resource
import sys
import time

import numpy as np
from scipy.sparse import csr_matrix

from recommender.engine.data.credits import Credits
from recommender.engine.data.film_arrays import FilmArrays
from recommender.engine.data.film_details import FilmDetails
from recommender.engine.data.history import History
from recommender.engine.data.query import DemographicProfile, Query
from recommender.engine.data.snapshot import Snapshot
from recommender.engine.ensemble.spec import EnsembleSpec
from recommender.engine.ensemble.weighted_ensemble import Ensemble

RATING_COUNT = 993_490
USER_COUNT = 714_791
FILM_COUNT = 105_984


def generate_sparse_snapshot() -> Snapshot:
    """Give every user and every film one rating, and draw the rest from long-tailed ranges."""
    rng = np.random.default_rng(0)
    film_ids = np.arange(FILM_COUNT)

    def draw_indexes(upper_bound: int, count: int) -> np.ndarray:
        return (upper_bound * rng.random(count) ** 4).astype(int)

    # A pair is encoded as user_index * FILM_COUNT + film_index.
    first_films = np.r_[film_ids, draw_indexes(FILM_COUNT, USER_COUNT - FILM_COUNT)]
    first_pairs = np.arange(USER_COUNT) * FILM_COUNT + rng.permutation(first_films)
    extra_users = draw_indexes(USER_COUNT, RATING_COUNT)
    extra_films = draw_indexes(FILM_COUNT, RATING_COUNT)
    extra_pairs = np.setdiff1d(extra_users * FILM_COUNT + extra_films, first_pairs)
    extra_pairs = rng.permutation(extra_pairs)[: RATING_COUNT - USER_COUNT]
    user_indexes, film_indexes = np.divmod(np.sort(np.r_[first_pairs, extra_pairs]), FILM_COUNT)

    zeros = np.zeros(FILM_COUNT, int)
    films = FilmArrays(
        ids=film_ids,
        years=zeros,
        genres=np.ones((FILM_COUNT, 1), bool),
        genre_names=np.array(["Any"]),
        series_indexes=film_ids,
        is_sequel_candidate=np.zeros(FILM_COUNT, bool),
        added_at=zeros,
        released_at=zeros,
        votes=zeros,
        scores=zeros,
        credits=Credits.build_empty(FILM_COUNT),
    )
    return Snapshot(
        films=films,
        details=FilmDetails.build_empty(FILM_COUNT),
        tags=csr_matrix((FILM_COUNT, 0)),
        profiles=[DemographicProfile()] * USER_COUNT,
        dataset_ids=np.zeros(USER_COUNT),
        interactions=History.from_columns(film_indexes, rng.integers(1, 6, RATING_COUNT)),
        rater_indexes=user_indexes,
    )


def main(method: str) -> None:
    snapshot = generate_sparse_snapshot()
    start_time = time.process_time()
    ensemble = Ensemble.fit(snapshot, EnsembleSpec.parse_trainable(method))
    ensemble.score(Query(History.from_columns([0, 1, 2])))
    seconds = time.process_time() - start_time
    peak_megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{method}: {seconds:.0f} s, {peak_megabytes:,.0f} MB")


if __name__ == "__main__":
    main(sys.argv[1])
