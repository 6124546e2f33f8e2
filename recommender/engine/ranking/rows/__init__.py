"""The rows of recommendations: their types here, and their selection in the submodules."""

from dataclasses import dataclass, field
from enum import StrEnum, auto

from recommender.engine.ranking.reasons import Reason

ROW_LENGTH = 15
TARGET_ROW_COUNT = 9


class RowKind(StrEnum):
    PICKS = auto()
    BECAUSE_YOU_WATCHED = auto()
    SERENDIPITY = auto()
    CURATED = auto()  # built by the serving layer, not by the engine
    FRIENDS = auto()
    NEW = auto()
    TRENDING = auto()
    TOP_RATED = auto()
    GENRE = auto()
    NEW_RELEASES = auto()
    DIRECTOR = auto()


@dataclass(frozen=True)
class Row:
    kind: RowKind
    film_ids: list[int]
    reasons: list[Reason] = field(default_factory=list)  # parallel to `film_ids`
    seed_id: int | None = None
    genre: str = ""
    person_id: int | None = None
    method_title: str = ""  # set if non-personalized methods selected by an admin made the row
