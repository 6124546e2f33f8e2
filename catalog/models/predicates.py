"""The two predicates on a rater and a film, in the forms that their callers need.

- Watched: the rater has a viewing or a rating of the film.
- Interacted: the film is watched or dismissed. The `unseen` filter of a list omits these.

Recommendation rows omit more: see `RecommendationContext.excluded_film_ids`.

A filter on `rater_id` outside each SQL relation is pushed down to the tables' indexes.
"""

from collections.abc import Collection

import numpy as np

from accounts.models import Rater
from database.bulk import PreparedArrayQuery

WATCHED_SHELVES = ("seen", "ratings")

# One row for each rater and watched film. `stars` is 0 if the film is not rated.
WATCHED_FILMS_SQL = """
    SELECT rater_id, film_id, stars, rated_at AS watched_at FROM catalog_rating
    UNION ALL
    SELECT rater_id, film_id, 0, max(coalesce(watched_on, updated_at))
    FROM catalog_viewing AS viewing
    WHERE NOT EXISTS (
        SELECT FROM catalog_rating WHERE rater_id = viewing.rater_id AND film_id = viewing.film_id
    )
    GROUP BY rater_id, film_id
"""


def is_watched(shelves: Collection[str]) -> bool:
    """Return whether a film that has rows on `shelves` is watched."""
    return any(shelf in shelves for shelf in WATCHED_SHELVES)


def build_interacted_films_sql(rater_placeholder: str) -> str:
    """Return a query for the ids of the films that one rater has watched or dismissed.

    `rater_placeholder` is the SQL parameter for the rater's id. An id may occur more than once.
    """
    return f"""
        SELECT film_id FROM (
            SELECT rater_id, film_id FROM catalog_rating
            UNION ALL SELECT rater_id, film_id FROM catalog_viewing
            UNION ALL SELECT rater_id, film_id FROM catalog_dismissal
        ) AS interacted_film WHERE rater_id = {rater_placeholder}
    """


_INTERACTED_FILMS_QUERY = PreparedArrayQuery(build_interacted_films_sql("$1"), id=np.int64)


def get_interacted_film_ids(rater: Rater | None) -> np.ndarray:
    """Return the ids of the films that `rater` has watched or dismissed; none for a visitor."""
    if rater is None:
        return np.empty(0, np.int64)
    return _INTERACTED_FILMS_QUERY(rater.pk)["id"]
