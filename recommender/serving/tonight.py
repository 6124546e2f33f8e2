"""The Tonight feature: films for a group of members and guests that none of them has watched."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from django.core.exceptions import PermissionDenied

from accounts.follows import get_outgoing_follows, get_raters_granting
from accounts.models import Follow, Rater
from catalog.films.browsing.filters import get_filtered_film_ids
from catalog.films.cards import FilmCard
from catalog.films.merged_ids import get_merge_targets
from catalog.films.queries.results import ParsedQuery
from catalog.models import Film
from database.prepared import PreparedQuery
from recommender.engine.data.film_arrays import FilmArrays
from recommender.engine.data.history import History
from recommender.engine.data.query import Query
from recommender.engine.ranking.blend import Blend
from recommender.engine.ranking.group_recommender import GroupRecommender
from recommender.serving.card_annotations import get_annotated_cards
from recommender.serving.companion_queries import build_companion_query
from recommender.serving.context import RecommendationContext
from recommender.serving.search.film_search import FilmSearch
from recommender.serving.search.match_text import set_match_reasons
from recommender.serving.search.text_query import TextQuery

SUGGESTION_COUNT = 5
MAX_COMPANIONS = 11
MAX_GUESTS = 4
MAX_FAVORITES_PER_GUEST = 10
MAX_VETOES = 200
MAX_RUNTIME_MINUTES = 9999
FILTER_NAMES = ("about", "runtime", "genres", "vetoed", "dials", "seen")
TEXT_FIT_WEIGHT = 0.1  # converts `TextFit.scores` to the scale of a participant's fit
TITLE_MATCH_BONUS = 1.0
NO_CONSENT_MESSAGE = "Someone has not agreed to be counted in."


@dataclass(frozen=True)
class TonightRequest:
    companion_ids: Collection[int] = ()  # rater ids
    guest_favorites: Sequence[Sequence[Film]] = ()  # one sequence per guest
    max_runtime: int | None = None  # minutes
    genres: Sequence[str] = ()  # a film must have at least one, unless this is empty
    vetoed_ids: Sequence[int] = ()
    search_text: str = ""


class ParticipantFit(NamedTuple):
    name: str
    percent: int | None  # None if the host may not see the participant's ratings


@dataclass(frozen=True)
class Suggestion:
    movie: FilmCard
    fits: list[ParticipantFit]


class BlockingFilter(NamedTuple):
    name: str  # one of FILTER_NAMES
    film_count: int  # the number of films that fail only this filter


@dataclass(frozen=True)
class TonightResult:
    suggestions: list[Suggestion]
    parsed_query: ParsedQuery  # of `TonightRequest.search_text`
    # Set only if there are fewer than SUGGESTION_COUNT suggestions.
    blocking_filters: list[BlockingFilter] = field(default_factory=list)
    are_jointly_blocking: bool = False  # removing any single filter would add no film


@PreparedQuery
def get_available_companions(host_id: Any) -> Any:
    """Return (rater id, username) for each member who allows `host_id` to include them."""
    raters = get_raters_granting(host_id, "may_invite")
    return raters.order_by("member__username").values_list("id", "member__username")


def recommend_for_tonight(host: Rater, request: TonightRequest) -> TonightResult | None:
    """Return suggestions for `host` and the participants in `request`; None if no model is live.

    Raise PermissionDenied if a companion has not granted `host` the `may_invite` permission.
    """
    follows = _load_companion_follows(host, request.companion_ids)
    context = RecommendationContext(host)
    if not context.has_model:
        return None
    films = context.model.films
    companions = [RecommendationContext(follow.followed, context.live_model) for follow in follows]
    members = [context, *companions]
    guest_queries = [_build_guest_query(films, favorites) for favorites in request.guest_favorites]
    companion_queries = map(build_companion_query, companions, follows, strict=True)
    # Lazy, so that a large group does not hold every participant's signal scores in memory.
    other_blends = (Blend(context.model, query) for query in (*companion_queries, *guest_queries))
    group = GroupRecommender.from_queries(
        context.model,
        queries=[*(member.library_query for member in members), *guest_queries],
        blends=chain([context.blend], other_blends),
    )

    available_mask = films.build_mask(get_filtered_film_ids(("kind", Film.Kind.FILM)))
    available_mask &= ~films.build_unreleased_mask(context.now.timestamp())
    filter_masks = _build_filter_masks(request, members, group, available_mask)
    search, bonuses = None, np.zeros(len(films))
    if request.search_text:
        search = FilmSearch(context, TextQuery(request.search_text), films.ids[available_mask])
        filter_masks["about"], bonuses = _score_search_results(search)
    candidate_mask = reduce(np.logical_and, filter_masks.values(), available_mask)
    film_indexes = group.select_films(candidate_mask, SUGGESTION_COUNT, bonuses)

    names = [str(member.rater) for member in members]
    names += build_guest_names(len(request.guest_favorites))
    has_visible_fit = [True, *(follow.sees_ratings for follow in follows)]
    has_visible_fit += [True] * len(guest_queries)
    suggestions = _build_suggestions(context, group, film_indexes, names, has_visible_fit)
    if search:
        set_match_reasons(search, [suggestion.movie for suggestion in suggestions])
    parsed_query = search.query.parsed if search else ParsedQuery("")
    if len(film_indexes) < SUGGESTION_COUNT:
        blockers = _find_blocking_filters(filter_masks, available_mask)
        return TonightResult(suggestions, parsed_query, *blockers)
    return TonightResult(suggestions, parsed_query)


def build_guest_names(guest_count: int) -> list[str]:
    if guest_count == 1:
        return ["Guest"]
    return [f"Guest {number}" for number in range(1, guest_count + 1)]


def _load_companion_follows(host: Rater, rater_ids: Collection[int]) -> list[Follow]:
    if not rater_ids:
        return []
    follows = list(get_outgoing_follows(host).filter(may_invite=True, followed__in=rater_ids))
    if len(follows) < len(set(rater_ids)):
        raise PermissionDenied(NO_CONSENT_MESSAGE)
    return follows


def _build_guest_query(films: FilmArrays, favorites: Sequence[Film]) -> Query:
    """Return a query in which each of `favorites` is a five-star rating."""
    film_indexes = np.flatnonzero(films.build_mask([film.pk for film in favorites]))
    return Query(History.from_columns(film_indexes))


def _build_filter_masks(
    request: TonightRequest,
    members: list[RecommendationContext],
    group: GroupRecommender,
    available_mask: np.ndarray,
) -> dict[str, np.ndarray]:
    """Return the mask of the films that pass each active filter, by filter name."""
    films = group.model.films
    blocked_mask = np.any([member.blocked_mask for member in members], axis=0)
    # A request is stored in its URL, so it may veto a film that has since been merged.
    vetoed_ids = [*request.vetoed_ids, *get_merge_targets(request.vetoed_ids).values()]
    masks = {
        "seen": ~(group.is_watched_by_any | group.is_dismissed_by_any),
        "dials": ~(available_mask & blocked_mask),
        "vetoed": ~films.build_mask(vetoed_ids),
    }
    if request.max_runtime:
        masks["runtime"] = films.build_mask(get_filtered_film_ids(("runtime", request.max_runtime)))
    if request.genres:
        ids_by_genre = [get_filtered_film_ids(("genre", name)) for name in request.genres]
        masks["genres"] = films.build_mask(np.concatenate(ids_by_genre))
    return masks


def _score_search_results(search: FilmSearch) -> tuple[np.ndarray, np.ndarray]:
    """Return the mask of the results of `search`, and each film's bonus for `select_films`."""
    scores, candidate_mask, _ = search.fit
    leading_mask = search.context.model.films.build_mask(search.leading_ids)
    bonuses = TEXT_FIT_WEIGHT * scores
    bonuses[leading_mask] = bonuses.max() + TITLE_MATCH_BONUS
    return candidate_mask | leading_mask, bonuses


def _build_suggestions(
    context: RecommendationContext,
    group: GroupRecommender,
    film_indexes: np.ndarray,
    participant_names: list[str],
    has_visible_fit: list[bool],
) -> list[Suggestion]:
    film_ids = group.model.films.ids[film_indexes].tolist()
    cards_by_id = {card.id: card for card in get_annotated_cards(context, film_ids)}
    all_percents = (100 * group.fits[:, film_indexes].T).astype(int)
    percents_by_film = np.where(has_visible_fit, all_percents, np.array(None)).tolist()
    suggestions = []
    for film_id, percents in zip(film_ids, percents_by_film, strict=True):
        if film_id in cards_by_id:
            fits = list(map(ParticipantFit, participant_names, percents, strict=True))
            suggestions.append(Suggestion(cards_by_id[film_id], fits))
    return suggestions


def _find_blocking_filters(
    filter_masks: dict[str, np.ndarray], available_mask: np.ndarray
) -> tuple[list[BlockingFilter], bool]:
    """Return the filters to relax, and whether they block only in combination.

    Filters that are the sole reason for rejecting some film are listed by descending film count.
    If there is none, every filter that rejects any film is listed.
    """
    rejection_masks = {name: available_mask & ~mask for name, mask in filter_masks.items()}
    fails_one_filter = np.sum(list(rejection_masks.values()), axis=0) == 1
    sole_blockers = [
        BlockingFilter(name, film_count)
        for name, mask in rejection_masks.items()
        if (film_count := int((mask & fails_one_filter).sum()))
    ]
    if sole_blockers:
        return sorted(sole_blockers, key=lambda blocker: -blocker.film_count), False
    return [BlockingFilter(name, 0) for name, mask in rejection_masks.items() if mask.any()], True
