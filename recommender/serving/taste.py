"""The model's summary of a member's taste, which only that member may see."""

from dataclasses import dataclass

from accounts.models import Rater
from catalog.films.cards import FilmCard
from recommender.engine.ranking.affinities import (
    Affinity,
    compute_affinities,
    select_rating_outliers,
)
from recommender.engine.ranking.rows import ROW_LENGTH
from recommender.serving.card_annotations import get_annotated_cards_by_id
from recommender.serving.context import RecommendationContext

MAX_AFFINITY_COUNT = 6  # for likes and for dislikes
MIN_RATING_COUNT = 5  # with fewer ratings, the profile has only likes


@dataclass(frozen=True)
class TasteProfile:
    likes: list[Affinity]  # strongest first
    dislikes: list[Affinity]  # strongest first
    predicted_above_mean: list[FilmCard]
    predicted_below_mean: list[FilmCard]

    @property
    def max_magnitude(self) -> float:
        return max(affinity.magnitude for affinity in self.likes + self.dislikes)


def build_taste_profile(rater: Rater) -> TasteProfile | None:
    """Return the profile of `rater`; None if no model is live or no affinity is significant."""
    context = RecommendationContext(rater)
    affinities = compute_affinities(context.blend) if context.has_model else []
    if not affinities:
        return None
    likes = [affinity for affinity in affinities if affinity.strength > 0][:MAX_AFFINITY_COUNT]
    if context.query.history.is_rated.sum() < MIN_RATING_COUNT:
        return TasteProfile(likes, [], [], [])

    dislikes = [affinity for affinity in reversed(affinities) if affinity.strength < 0]
    above, below = select_rating_outliers(context.blend, context.blocked_mask, ROW_LENGTH)
    above_ids = context.model.films.ids[above].tolist()
    below_ids = context.model.films.ids[below].tolist()
    cards_by_id = get_annotated_cards_by_id(context, dict.fromkeys(above_ids + below_ids))
    return TasteProfile(
        likes=likes,
        dislikes=dislikes[:MAX_AFFINITY_COUNT],
        predicted_above_mean=[cards_by_id[pk] for pk in above_ids if pk in cards_by_id],
        predicted_below_mean=[cards_by_id[pk] for pk in below_ids if pk in cards_by_id],
    )
