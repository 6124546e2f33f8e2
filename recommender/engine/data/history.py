"""A user's interactions with films, and the weights derived from them."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, wraps
from typing import Any, Self

import numpy as np

from policy.rating_statistics import MIN_LIKED_STARS

MAX_DISLIKED_STARS = 2.0
SECONDS_PER_HOUR = 3600
SECONDS_PER_DAY = 86400
MAX_HALF_LIVES = 40  # bounds the decay, because arithmetic on subnormal floats is very slow


class InteractionType(IntEnum):
    """Ordered by precedence: of two interactions with a film, the lower value is used."""

    RATED = 0
    WATCHED = 1
    LISTED = 2  # on the watchlist
    DISMISSED = 3
    PICKED = 4  # in a group of films selected during onboarding
    CLICKED = 5  # opened from a row
    OPENED = 6  # opened by any other route


# Both are indexed by InteractionType. Confidence follows the effort that the interaction takes.
_IMPLIED_STARS = np.array([np.nan, 4, 4, 1.5, 4.5, 4, 4])
_CONFIDENCE_WEIGHTS = np.array([1, 0.7, 0.4, 0.3, 0.5, 0.15, 0.07], np.float32)


@dataclass(frozen=True)
class History:
    """Parallel arrays with one interaction per film, oldest first."""

    film_indexes: np.ndarray
    stars: np.ndarray  # the rating, or the rating implied by the interaction type
    timestamps: np.ndarray  # Unix time; NaN if unknown
    interaction_types: np.ndarray

    @classmethod
    def from_columns(
        cls,
        film_indexes: Any = (),
        stars: Any = 5,
        timestamps: Any = np.nan,
        interaction_types: Any = InteractionType.RATED,
    ) -> Self:
        """Build a history. Each argument but `film_indexes` may be a scalar, which is broadcast.

        `stars` applies only to ratings; other interactions get their implied rating.
        """
        film_indexes = np.asarray(film_indexes, np.int64)
        types = np.full(film_indexes.shape, interaction_types, np.int8)
        stars = np.where(types == InteractionType.RATED, stars, _IMPLIED_STARS[types])
        timestamps = np.full(film_indexes.shape, timestamps, np.float64)
        return cls(film_indexes, stars.astype(np.float32), timestamps, types)

    def __len__(self) -> int:
        return len(self.film_indexes)

    def __getitem__(self, key: np.ndarray | slice) -> History:
        return History(
            self.film_indexes[key],
            self.stars[key],
            self.timestamps[key],
            self.interaction_types[key],
        )

    def merge_with(self, other: History) -> History:
        """Return the union with `other`, in time order.

        Of two interactions with a film, the type with precedence is retained. For equal types,
        the one that comes last in `self` followed by `other` is retained.
        """
        combined = History(
            np.append(self.film_indexes, other.film_indexes),
            np.append(self.stars, other.stars),
            np.append(self.timestamps, other.timestamps),
            np.append(self.interaction_types, other.interaction_types),
        )
        # An interaction's priority is its type's precedence, then its position.
        priorities = np.arange(len(combined)) - len(combined) * combined.interaction_types.astype(
            int
        )
        film_offsets = combined.film_indexes - combined.film_indexes.min(initial=0)
        top_priorities = np.full(film_offsets.max(initial=0) + 1, priorities.min(initial=0))
        np.maximum.at(top_priorities, film_offsets, priorities)
        retained = np.flatnonzero(priorities == top_priorities[film_offsets])
        time_order = np.argsort(np.nan_to_num(combined.timestamps[retained]), kind="stable")
        return combined[retained[time_order]]

    @property
    def is_rated(self) -> np.ndarray:
        return self.interaction_types == InteractionType.RATED

    @property
    def is_watched(self) -> np.ndarray:
        """Rated, or watched without a rating."""
        return self.interaction_types <= InteractionType.WATCHED

    @property
    def is_listed(self) -> np.ndarray:
        """On the watchlist, or picked during onboarding."""
        return (self.interaction_types == InteractionType.LISTED) | self.is_picked

    @property
    def is_picked(self) -> np.ndarray:
        return self.interaction_types == InteractionType.PICKED

    @property
    def is_liked(self) -> np.ndarray:
        """Rated at least `MIN_LIKED_STARS`."""
        return self.is_rated & (self.stars >= MIN_LIKED_STARS)

    @property
    def is_positive(self) -> np.ndarray:
        """Liked, or watched without a rating."""
        return self.is_watched & (self.stars >= MIN_LIKED_STARS)

    @cached_property
    def confidence_weights(self) -> np.ndarray:
        """Per interaction, the weight of its type; 1 for a rating."""
        return _CONFIDENCE_WEIGHTS[self.interaction_types]

    @cached_property
    def preference_weights(self) -> np.ndarray:
        """Signed evidence of preference: confidence * clip((stars - 2.5) / 1.5, -1, 4/3)."""
        return self.confidence_weights * np.clip((self.stars - 2.5) / 1.5, -1, 4 / 3)

    @cached_property
    def engagement_weights(self) -> np.ndarray:
        """Evidence of what the user is watching: confidence * clip((stars - 1) / 2, 0, 1)."""
        return self.confidence_weights * np.clip((self.stars - 1) / 2, 0, 1)

    def compute_recency_weights(self, half_life: float) -> np.ndarray:
        """Return 2^(-c / `half_life`), where c is the total confidence of later interactions."""
        half_lives = np.minimum(self._later_confidence / half_life, MAX_HALF_LIVES)
        return self.average_over_ties(np.exp2(-half_lives))

    def average_over_ties(self, values: np.ndarray) -> np.ndarray:
        """Replace `values` by their mean within each timestamp, since ties have no real order.

        All undated interactions form one tie.
        """
        tie_groups, group_sizes = self._timestamp_ties
        if len(group_sizes) == len(self):
            return values.astype(np.float32)
        return (np.bincount(tie_groups, values) / group_sizes)[tie_groups].astype(np.float32)

    @cached_property
    def _timestamp_ties(self) -> tuple[np.ndarray, np.ndarray]:
        _, tie_groups, group_sizes = np.unique(
            np.nan_to_num(self.timestamps), return_inverse=True, return_counts=True
        )
        return tie_groups, group_sizes

    @cached_property
    def _later_confidence(self) -> np.ndarray:
        return (self.confidence_weights.sum() - self.confidence_weights.cumsum()).clip(0)

    @cached_property
    def _method_cache(self) -> dict[tuple, tuple]:
        return {}


def cache_per_history[T](method: Callable[[Any, History], T]) -> Callable[[Any, History], T]:
    """Memoize `method` on its `History` argument, so that the result is freed with the request."""

    @wraps(method)
    def call_cached(instance: Any, history: History) -> T:
        cache, key = history._method_cache, (method, id(instance))
        if key not in cache:
            # Holding a reference to `instance` prevents its id from being reused.
            cache[key] = method(instance, history), instance
        return cache[key][0]

    return call_cached
