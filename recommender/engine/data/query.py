"""The per-request data about a user. The model itself stores nothing about any individual."""

from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from recommender.engine.data.history import SECONDS_PER_HOUR, History, InteractionType

FIRST_FILMS_LIMIT = 5  # fewer watched films say little about what a user watches next
NEW_USER_FILM_LIMIT = 10  # a user with fewer watched films is a new user
RECENT_HISTORY_LENGTH = 1000  # interactions; older ones add time but little about current taste
SESSION_TIMEOUT_SECONDS = SECONDS_PER_HOUR


def _create_empty_array() -> np.ndarray:
    return np.empty(0, np.int64)


class UserSegment(IntEnum):
    """Selects a row of the signal weights, since the segments respond to different signals."""

    NO_HISTORY = 0
    FIRST_FILMS = 1
    NEW_USER = 2
    IN_SESSION = 3  # rated or watched a film within `SESSION_TIMEOUT_SECONDS`
    RETURNING = 4


@dataclass(frozen=True)
class DemographicProfile:
    age: int | None = None
    gender: str = ""
    occupation: str = ""


@dataclass(frozen=True)
class Dials:
    """The user's ranking controls, each in [-1, 1]."""

    adventure: float = 0
    obscurity: float = 0
    recency: float = 0


@dataclass(frozen=True)
class ImpressionHistory:
    """The films that the site has shown to the user."""

    film_indexes: np.ndarray = field(default_factory=_create_empty_array)
    # Per element of `film_indexes`: the decayed number of days shown without being opened.
    days_shown: np.ndarray = field(default_factory=_create_empty_array)
    serendipity_indexes: np.ndarray = field(default_factory=_create_empty_array)


@dataclass(frozen=True)
class FriendPreferences:
    """The favorite films of the user's friends, most recently rated first."""

    film_indexes: np.ndarray = field(default_factory=_create_empty_array)
    weights: np.ndarray = field(default_factory=_create_empty_array)  # summed over the friends


@dataclass(frozen=True)
class Query:
    history: History = field(default_factory=History.from_columns)
    profile: DemographicProfile = DemographicProfile()
    now: float = np.nan  # Unix time
    dials: Dials = Dials()
    impressions: ImpressionHistory = field(default_factory=ImpressionHistory)
    friend_preferences: FriendPreferences = field(default_factory=FriendPreferences)
    # Films that count as watched, but that the user has excluded from `history`.
    ignored_indexes: np.ndarray = field(default_factory=_create_empty_array)
    seed: int = 0  # differs between users, so that randomized rows do too

    @property
    def watched_indexes(self) -> np.ndarray:
        return np.append(self.history.film_indexes[self.history.is_watched], self.ignored_indexes)

    @property
    def excluded_indexes(self) -> np.ndarray:
        """The films not to recommend: watched, listed, picked, dismissed or ignored."""
        is_explicit = self.history.interaction_types < InteractionType.CLICKED
        return np.append(self.history.film_indexes[is_explicit], self.ignored_indexes)

    def limit_history(self) -> Query:
        """Return this query with only its latest `RECENT_HISTORY_LENGTH` interactions."""
        # Caching `self` would create a reference cycle.
        return self if len(self.history) <= RECENT_HISTORY_LENGTH else self._limited_query

    @cached_property
    def _limited_query(self) -> Query:
        return replace(self, history=self.history[-RECENT_HISTORY_LENGTH:])

    @cached_property
    def is_from_serendipity_row(self) -> np.ndarray:
        """Per interaction, whether the serendipity row has shown its film."""
        return np.isin(
            self.history.film_indexes, self.impressions.serendipity_indexes, kind="table"
        )

    @cached_property
    def segment(self) -> UserSegment:
        timestamps = self.history.timestamps[self.history.is_watched]
        if len(timestamps) < FIRST_FILMS_LIMIT:
            return UserSegment.FIRST_FILMS if self.history else UserSegment.NO_HISTORY
        if len(timestamps) < NEW_USER_FILM_LIMIT:
            return UserSegment.NEW_USER
        if self.now - timestamps[-1] < SESSION_TIMEOUT_SECONDS:
            return UserSegment.IN_SESSION
        return UserSegment.RETURNING
