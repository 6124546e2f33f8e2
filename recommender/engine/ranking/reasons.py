"""Structured reasons for recommendations. The serving layer formats them as text."""

from collections.abc import Sequence
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple

import numpy as np

from policy.rating_statistics import MIN_LIKED_STARS
from recommender.engine.data.features import CONSTANT_FEATURE, get_profile_features
from recommender.engine.data.history import InteractionType
from recommender.engine.model import RecommenderModel
from recommender.engine.ranking.blend import Blend
from recommender.engine.ranking.citations import select_citations

MIN_HISTORY_RATIO = 0.4  # of the history's contribution to the baseline score
MIN_FRIEND_ADJUSTMENT = 0.5


class ReasonType(Enum):
    LIKED = auto()
    WATCHED = auto()
    LISTED = auto()
    PICKED = auto()
    OPENED = auto()
    FRIEND_FAVORITE = auto()
    SIMILAR_TO_FRIEND_FAVORITES = auto()
    SIMILAR = auto()
    WHOLE_HISTORY = auto()
    PROFILE = auto()
    LIKE_COUNT = auto()
    TRENDING = auto()
    MEAN_RATING = auto()
    PUBLIC_SCORE = auto()
    NEW_RELEASE = auto()
    NEW = auto()
    UNRATED = auto()


_REASON_TYPES_BY_INTERACTION = {
    InteractionType.LISTED: ReasonType.LISTED,
    InteractionType.PICKED: ReasonType.PICKED,
    InteractionType.CLICKED: ReasonType.OPENED,
    InteractionType.OPENED: ReasonType.OPENED,
}


class Reason(NamedTuple):
    type: ReasonType
    film_id: int | None = None  # a film from the user's history, or the seed of a row
    genre: str = ""  # shared with `film_id` or, in the serendipity row, unusual for the user
    rater_count: int = 0
    mean_stars: float = 0


def build_reasons(blend: Blend, film_indexes: np.ndarray) -> list[Reason]:
    """Return a reason for each of `film_indexes`."""
    return build_reason_lists(blend, [film_indexes], [MIN_HISTORY_RATIO])[0]


def build_reason_lists(
    blend: Blend, index_lists: Sequence[np.ndarray], min_history_ratios: Sequence[float]
) -> list[list[Reason]]:
    """Return a reason for each film of each of `index_lists`.

    It cites an interaction if `select_citations` finds one, given the list's element of
    `min_history_ratios`. The fallbacks, in order, are friends, a recent release, the history as a
    whole, the demographic profile, the like count, the mean rating and the score elsewhere.
    """
    if not index_lists:
        return []
    film_indexes = np.concatenate(index_lists)
    lengths = [len(indexes) for indexes in index_lists]
    interaction_indexes, is_personal = select_citations(
        blend, film_indexes, np.repeat(min_history_ratios, lengths), lengths
    )
    matches_profile = _find_profile_matches(blend, film_indexes)
    reasons = (
        _build_interaction_reason(blend, interaction_index)
        if interaction_index >= 0
        else _build_fallback_reason(blend, film_index, *matches)
        for film_index, interaction_index, *matches in zip(
            film_indexes.tolist(), interaction_indexes, is_personal, matches_profile, strict=True
        )
    )
    return [list(islice(reasons, length)) for length in lengths]


def build_mean_rating_reason(model: RecommenderModel, film_index: int) -> Reason:
    average = model.bayesian_average
    if rating_count := int(average.rating_counts.item(film_index)):
        mean_stars = average.rating_sums.item(film_index) / rating_count
        return Reason(ReasonType.MEAN_RATING, rater_count=rating_count, mean_stars=mean_stars)
    return Reason(ReasonType.PUBLIC_SCORE if model.films.scores[film_index] else ReasonType.UNRATED)


def _build_interaction_reason(blend: Blend, interaction_index: int) -> Reason:
    history = blend.query.history
    interaction_type = history.interaction_types.item(interaction_index)
    is_rating = interaction_type == InteractionType.RATED
    if is_rating and history.stars.item(interaction_index) >= MIN_LIKED_STARS:
        reason_type = ReasonType.LIKED
    else:
        reason_type = _REASON_TYPES_BY_INTERACTION.get(interaction_type, ReasonType.WATCHED)
    return Reason(reason_type, blend.model.films.ids.item(history.film_indexes[interaction_index]))


def _build_fallback_reason(
    blend: Blend, film_index: int, matches_history: bool, matches_profile: bool
) -> Reason:
    friend_adjustment = blend.adjustments.get("friends")
    if friend_adjustment is not None and friend_adjustment[film_index] > MIN_FRIEND_ADJUSTMENT:
        if film_index in blend.query.friend_preferences.film_indexes:
            return Reason(ReasonType.FRIEND_FAVORITE)
        return Reason(ReasonType.SIMILAR_TO_FRIEND_FAVORITES)
    if blend.signal_share and blend.model.films.is_new_release(film_index, blend.query.now):
        return Reason(ReasonType.NEW_RELEASE)
    if matches_history or blend.is_unexplainable:
        return Reason(ReasonType.WHOLE_HISTORY)
    if matches_profile:
        return Reason(ReasonType.PROFILE)
    if like_count := int(blend.model.bayesian_average.like_counts[film_index]):
        return Reason(ReasonType.LIKE_COUNT, rater_count=like_count)
    return build_mean_rating_reason(blend.model, film_index)


def _find_profile_matches(blend: Blend, film_indexes: np.ndarray) -> np.ndarray:
    """Return whether the profile raises each of `film_indexes`, for a user with no history."""
    features = get_profile_features(blend.query.profile)
    features.remove(CONSTANT_FEATURE)
    if not features or not blend.signal_share or blend.query.history:
        return np.zeros(len(film_indexes), bool)
    return blend.model.signals.taste.score_user_features(features)[film_indexes] > 0
