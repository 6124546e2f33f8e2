"""The contents of "Why this?": one film's score, decomposed by signal and by history film."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from catalog.films.cards import FilmCard, get_cards_by_id
from catalog.models import Film
from policy.trending_window import is_stale
from recommender.engine.data.history import InteractionType
from recommender.engine.ranking.blend import Blend
from recommender.engine.ranking.reasons import build_reasons
from recommender.serving import reason_text
from recommender.serving.context import RecommendationContext
from recommender.serving.explanation_text import describe_term

MAX_LISTED_FILMS = 8
MIN_CONTRIBUTION = 0.005  # absolute value; a smaller one would be displayed as 0.00

_FILM_HEADINGS = {
    InteractionType.RATED: "Films that you have seen",
    InteractionType.WATCHED: "Films that you have seen",
    InteractionType.LISTED: "On your watchlist",
    InteractionType.DISMISSED: "Films that do not interest you",
    InteractionType.PICKED: "From the groups that you chose",
    InteractionType.CLICKED: "Films that you looked at",
    InteractionType.OPENED: "Films that you looked at",
}


@dataclass(frozen=True)
class Contribution:
    label: str
    value: float
    group: str  # the heading that it is listed under
    movie: FilmCard | None = None
    note: str = ""


@dataclass(frozen=True)
class Explanation:
    """`signals` and `films` are each in descending order of value."""

    signals: list[Contribution]
    films: list[Contribution]
    has_excluded_genre: bool = False
    facts: tuple[str, ...] = ()  # every figure that a card may give as the film's reason
    cited_movie: FilmCard | None = None
    cited_links: str = ""  # what `cited_movie` has in common with the film

    @property
    def max_magnitude(self) -> float:
        return max([MIN_CONTRIBUTION, *(abs(item.value) for item in self.signals + self.films)])

    @property
    def film_groups(self) -> list[tuple[str, list[Contribution]]]:
        return _group_by_heading(self.films)

    @property
    def signal_groups(self) -> list[tuple[str, list[Contribution]]]:
        return _group_by_heading(self.signals)


def build_explanation(
    context: RecommendationContext, blend: Blend, film_index: int, cited_id: int | None
) -> Explanation:
    """Decompose the score of `film_index` in `blend`.

    `cited_id` is the film that the card named, which need not be in the history. It defaults to
    the film that a card on its own would name. Unpublished films are omitted.
    """
    films, history = blend.model.films, blend.query.history
    film_id, film_indexes = films.ids.item(film_index), np.array([film_index])
    if cited_id in (None, film_id):
        cited_id = build_reasons(blend, film_indexes)[0].film_id
    [values] = blend.compute_contributions(film_indexes)
    history_ids = films.ids[history.film_indexes]
    magnitudes = np.where(history_ids == cited_id, np.inf, abs(values))
    entry_indexes = np.argsort(-magnitudes)[:MAX_LISTED_FILMS]
    entry_indexes = entry_indexes[magnitudes[entry_indexes] > MIN_CONTRIBUTION]
    film_ids = {film_id, cited_id or film_id, *history_ids[entry_indexes].tolist()}
    cards_by_id = get_cards_by_id(film_ids, context.rater)
    card, cited_card = cards_by_id[film_id], cards_by_id.get(cited_id or 0)
    formatter = reason_text.ReasonFormatter(context, cards_by_id)

    film_contributions = []
    for index in entry_indexes.tolist():
        if other := cards_by_id.get(history_ids.item(index)):
            value = values.item(index)
            note = _explain_reversal(
                history.preference_weights.item(index), history.engagement_weights[index], value
            ) or " · ".join(formatter.list_links(card, other))
            heading = _FILM_HEADINGS[history.interaction_types.item(index)]
            film_contributions.append(Contribution(other.title, value, heading, other, note))
    signal_contributions = []
    for key, value in blend.decompose_score(film_index).items():
        if abs(value) > MIN_CONTRIBUTION:
            heading, label = describe_term(key)
            signal_contributions.append(Contribution(label, value, heading))
    return Explanation(
        signals=_sort_by_value(signal_contributions),
        films=_sort_by_value(film_contributions),
        has_excluded_genre=bool(context.blocked_mask[film_index]) and card.kind == Film.Kind.FILM,
        facts=tuple(_iterate_facts(context, card, film_index)),
        cited_movie=cited_card,
        cited_links=" · ".join(formatter.list_links(card, cited_card)) if cited_card else "",
    )


def _explain_reversal(preference: float, engagement: float, value: float) -> str:
    """Return why a contribution `value` is against the member's `preference`; "" if it is not."""
    if preference <= 0 < value:
        if engagement:
            return "Counts in favour because you chose to watch it, or because the two differ"
        return "Counts in favour because the two appeal to opposite tastes"
    if value < 0 < preference:
        return "Counts against because the two appeal to different tastes"
    return ""


def _iterate_facts(context: RecommendationContext, card: FilmCard, index: int) -> Iterator[str]:
    model = context.model
    if model.films.is_new_release(index, context.now.timestamp()):
        yield "New release"
    if card.score:
        yield reason_text.format_score_with_votes(card)
    if card.rating_mean:
        yield reason_text.format_mean_rating(card.rating_mean, card.rating_count)
    if like_count := int(model.bayesian_average.like_counts[index]):
        yield reason_text.format_like_count(like_count)
    recent_likes = int(model.trending.recent_likes[index])
    if recent_likes and not is_stale(model.trending.latest_timestamp, context.now.timestamp()):
        yield reason_text.format_recent_likes(recent_likes)
    if favorite := context.friend_favorites.get(card.id):
        yield reason_text.format_friend_favorite(favorite)


def _sort_by_value(contributions: Iterable[Contribution]) -> list[Contribution]:
    return sorted(contributions, key=lambda item: -item.value)


def _group_by_heading(contributions: list[Contribution]) -> list[tuple[str, list[Contribution]]]:
    """Return (heading, contributions) for each group, in descending order of their sums."""
    groups: dict[str, list[Contribution]] = {}
    for contribution in contributions:
        groups.setdefault(contribution.group, []).append(contribution)
    return sorted(groups.items(), key=lambda group: -sum(item.value for item in group[1]))
