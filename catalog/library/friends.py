"""Aggregates the ratings that friends share with a member: favorites and taste matches."""

from dataclasses import dataclass
from typing import NamedTuple

from accounts.models import Rater
from database.prepared import PreparedQuery

FAVORITE_MIN_STARS = 4
MAX_FAVORITES_PER_FRIEND = 100
MAX_FAVORITES = 600

MIN_COMMON_FILMS = 3
ZERO_MATCH_DIFFERENCE = 2  # the mean difference in stars at which similarity reaches 0
PRIOR_FILM_COUNT = 3  # pseudo-observations at 50%, which shrink a match based on few films

# The SQL form of `get_raters_granting($1, "sees_ratings")`. The redundant `member_id IS NOT NULL`
# tells the planner that dataset raters are irrelevant.
_SHARING_FRIENDS_SQL = """
    accounts_follow AS follow
    JOIN accounts_rater AS friend ON friend.id = followed_id
        AND follower_id = $1 AND sees_ratings AND member_id IS NOT NULL
    JOIN accounts_member AS member ON member.id = member_id AND is_active
"""
_FAVORITES_QUERY = PreparedQuery(f"""
    SELECT film_id, count(*), sum(stars - {FAVORITE_MIN_STARS} + 0.5),
        (array_agg(username ORDER BY stars DESC, username))[1], max(stars)
    FROM {_SHARING_FRIENDS_SQL}, LATERAL (
        SELECT film_id, stars, coalesce(rated_at, updated_at) AS rating_time FROM catalog_rating
        WHERE rater_id = friend.id AND stars >= {FAVORITE_MIN_STARS}
        ORDER BY rating_time DESC, film_id LIMIT {MAX_FAVORITES_PER_FRIEND}
    ) AS favorite
    GROUP BY film_id ORDER BY max(rating_time) DESC, film_id LIMIT {MAX_FAVORITES}
""")
_RATING_DIFFERENCES_QUERY = PreparedQuery(f"""
    SELECT friend.id, count(*), avg(abs(friend_rating.stars - own_rating.stars))
    FROM {_SHARING_FRIENDS_SQL}
    JOIN catalog_rating AS friend_rating ON friend_rating.rater_id = friend.id
    JOIN catalog_rating AS own_rating
        ON own_rating.rater_id = $1 AND own_rating.film_id = friend_rating.film_id
    WHERE friend.id = ANY($2::bigint[])
    GROUP BY friend.id HAVING count(*) >= {MIN_COMMON_FILMS}
""")


class FriendFavorite(NamedTuple):
    film_id: int
    friend_count: int
    weight: float  # summed over friends: 0.5 at `FAVORITE_MIN_STARS`, plus 1 for each further star
    top_username: str  # the friend who rated it highest
    top_stars: float


@dataclass(frozen=True)
class TasteMatch:
    in_common: int  # the number of films that both have rated
    mean_difference: float  # in stars

    @property
    def percent(self) -> int:
        similarity = max(1 - self.mean_difference / ZERO_MATCH_DIFFERENCE, 0)
        total_similarity = self.in_common * similarity + PRIOR_FILM_COUNT / 2
        return round(100 * total_similarity / (self.in_common + PRIOR_FILM_COUNT))


def get_friend_favorites(rater: Rater) -> list[FriendFavorite]:
    """Return the films that the friends of `rater` rated highly, latest first."""
    return [FriendFavorite._make(row) for row in _FAVORITES_QUERY(rater.pk)]


def get_taste_matches(rater: Rater, friend_ids: list[int]) -> dict[int, TasteMatch]:
    """Return a match for each of `friend_ids` who shares enough common ratings with `rater`."""
    rows = _RATING_DIFFERENCES_QUERY(rater.pk, friend_ids)
    return {friend_id: TasteMatch(count, difference) for friend_id, count, difference in rows}
