"""Loads film cards and sets their `reason` and `predicted_rating`."""

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from catalog.films.cards import FilmCard, get_cards_by_id, set_library_state
from recommender.engine.ranking.reasons import Reason, build_reasons
from recommender.serving.context import RecommendationContext
from recommender.serving.reason_text import ReasonFormatter, format_friend_rating

MIN_RECOMMENDED_QUANTILE = 0.9  # in a plain list, a film scoring lower gets no personalized reason

type ReasonsByFilmId = Mapping[int, Reason | None]  # None stands for the film's mean rating


def get_annotated_cards_by_id(
    context: RecommendationContext, reasons: ReasonsByFilmId, unshelved_ids: Container[int] = ()
) -> dict[int, FilmCard]:
    """Return annotated cards for the keys of `reasons`, and plain cards for the films they cite.

    Unpublished films are omitted. `unshelved_ids` are known not to be in the member's library.
    """
    cited_ids = {reason.film_id for reason in reasons.values() if reason and reason.film_id}
    cards_by_id = get_cards_by_id(reasons.keys() | cited_ids, None)
    cards = [cards_by_id[film_id] for film_id in reasons if film_id in cards_by_id]
    set_library_state(
        {card.id: card for card in cards if card.id not in unshelved_ids}, context.rater
    )
    formatter = ReasonFormatter(context, cards_by_id)
    for card in cards:
        formatter.set_reason(card, reasons[card.id])
    _set_predicted_ratings(context, cards)
    return cards_by_id


def get_cards_with_reasons(
    context: RecommendationContext, reasons: ReasonsByFilmId
) -> list[FilmCard]:
    """Return annotated cards for the published films in `reasons`, in the order of its keys."""
    cards_by_id = get_annotated_cards_by_id(context, reasons)
    return [cards_by_id[film_id] for film_id in reasons if film_id in cards_by_id]


def get_annotated_cards(context: RecommendationContext, film_ids: Iterable[int]) -> list[FilmCard]:
    """Return cards for `film_ids`, with a personalized reason where the model scores one highly."""
    reasons: dict[int, Reason | None] = dict.fromkeys(film_ids)
    if reasons and context.rater and context.has_model:
        reasons |= _build_personalized_reasons(context, list(reasons))
    return get_cards_with_reasons(context, reasons)


def get_friend_rating_cards(
    context: RecommendationContext, ratings: Sequence[Any]
) -> list[FilmCard]:
    """Return one card per film in `ratings`, with that film's first rating as its reason."""
    cards = get_cards_with_reasons(context, dict.fromkeys(rating.film_id for rating in ratings))
    set_friend_rating_reasons(cards, ratings)
    return cards


def set_friend_rating_reasons(cards: Iterable[FilmCard], ratings: Iterable[Any]) -> None:
    """Set each card's reason to the first of `ratings` for its film.

    Each rating needs the attributes `film_id`, `name` and `stars`.
    """
    remaining_cards = {card.id: card for card in cards}
    for rating in ratings:
        if card := remaining_cards.pop(rating.film_id, None):
            card.reason = format_friend_rating(rating.name, rating.stars)
            card.reason_movie_id = None


def _build_personalized_reasons(
    context: RecommendationContext, film_ids: list[int]
) -> dict[int, Reason]:
    """Return reasons for the unwatched `film_ids` that reach `MIN_RECOMMENDED_QUANTILE`."""
    films = context.model.films
    unwatched_mask = films.build_mask(film_ids)
    unwatched_mask[context.library_query.watched_indexes] = False
    film_indexes = np.flatnonzero(unwatched_mask)
    if not film_indexes.size or not (context.query.history or context.friend_favorites):
        return {}
    scores = context.blend.scores
    threshold_rank = int(MIN_RECOMMENDED_QUANTILE * len(scores))
    threshold = np.partition(scores, threshold_rank)[threshold_rank]
    film_indexes = film_indexes[scores[film_indexes] >= threshold]
    reasons = build_reasons(context.blend, film_indexes)
    return dict(zip(films.ids[film_indexes].tolist(), reasons, strict=True))


def _set_predicted_ratings(context: RecommendationContext, cards: Sequence[FilmCard]) -> None:
    unrated_cards = [card for card in cards if card.my_rating is None]
    predictions = context.predict_ratings([card.id for card in unrated_cards])
    for card, stars in zip(unrated_cards, predictions, strict=True):
        card.predicted_rating = stars
