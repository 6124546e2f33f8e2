"""Reads and updates a member's recommendation preferences."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from django.db import transaction

from accounts.models import Rater
from catalog.films.cache import cache_per_catalog_version
from database.bulk import copy_query_to_arrays
from database.prepared import PreparedQuery
from recommender.models import Impression, Preferences

# The labels of the minimum and maximum settings, by field name.
DIAL_LABELS = {
    "adventure": ("Familiar", "Adventurous"),
    "obscurity": ("Popular", "Obscure"),
    "recency": ("Classic", "Recent"),
}
# The outer join returns the defaults for a member who has no Preferences row.
_REQUEST_PREFERENCES_QUERY = PreparedQuery("""
    SELECT array_remove(ARRAY[adventure, obscurity, recency], NULL),
        coalesce(learns_from_browsing, true), coalesce(starting_films, '{}'),
        ARRAY(
            SELECT genre_id FROM recommender_preferences_left_out_genres
            WHERE preferences_id = $1 ORDER BY 1
        ),
        EXISTS (SELECT FROM accounts_follow WHERE follower_id = $1)
    FROM (SELECT) AS single_row LEFT JOIN recommender_preferences ON rater_id = $1
""")
_BLOCKED_FILM_IDS_SQL = """
    SELECT id FROM catalog_film WHERE NOT status = 'published' OR kind = 'series'
    UNION ALL SELECT former_id FROM catalog_mergedfilm
    UNION ALL SELECT film_id FROM catalog_film_genres WHERE genre_id = ANY(%s::bigint[])
"""


class RequestPreferences(NamedTuple):
    """What a request needs besides the library. The defaults apply to anyone but a member."""

    dial_steps: Sequence[int] = ()  # in the order of the fields of `Dials`; empty if never set
    learns_from_browsing: bool = False
    onboarding_film_ids: Sequence[int] = ()
    excluded_genre_ids: Sequence[int] = ()
    follows_anyone: bool = False


def get_preferences(rater: Rater) -> Preferences:
    """Return the preferences of `rater`, or an unsaved instance with the defaults."""
    return Preferences.objects.filter(rater=rater).first() or Preferences(rater=rater)


@transaction.atomic
def update_preferences(rater: Rater, **field_values: Any) -> Preferences:
    """Save `field_values`. If `learns_from_browsing` is off, delete the rater's impressions."""
    excluded_genres = field_values.pop("left_out_genres", None)
    preferences, _ = Preferences.objects.update_or_create(field_values, rater=rater)
    if excluded_genres is not None:
        preferences.left_out_genres.set(excluded_genres)
    if not preferences.learns_from_browsing:
        Impression.objects.filter(rater=rater).delete()
    return preferences


def load_request_preferences(rater: Rater | None) -> RequestPreferences:
    """Return the preferences of `rater` with one prepared query, or with none for a non-member."""
    if not (rater and rater.member_id):
        return RequestPreferences()
    [row] = _REQUEST_PREFERENCES_QUERY(rater.pk)
    return RequestPreferences(*row)


@cache_per_catalog_version(100)
def get_blocked_film_ids(*excluded_genre_ids: int) -> np.ndarray:
    """Return the ids of series, and of films unpublished, merged or in `excluded_genre_ids`."""
    parameters = [list(excluded_genre_ids)]
    return copy_query_to_arrays(_BLOCKED_FILM_IDS_SQL, parameters, id=np.int64)["id"]
