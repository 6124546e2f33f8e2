"""The member-facing text of reasons. It must not claim more than the data show."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from django.template.defaultfilters import pluralize

from catalog.films.attribution import format_score_source
from catalog.films.cards import FilmCard
from catalog.library.friends import FriendFavorite
from policy.rating_statistics import BAYESIAN_PRIOR_COUNT
from recommender.engine.ranking.reasons import Reason, ReasonType
from recommender.serving.context import RecommendationContext

# A card avoids a text that `MAX_REPEATS` of the previous `REPEAT_WINDOW` cards have.
MAX_REPEATS = 2
REPEAT_WINDOW = 8
COMMON_COUNTRY = "United States"  # too many films share it for it to be a link

_CITATION_TEMPLATES = {
    ReasonType.LIKED: "Because you liked {}",
    ReasonType.WATCHED: "Because you watched {}",
    ReasonType.LISTED: "Because {} is on your watchlist",
    ReasonType.PICKED: "Because you chose {}",
    ReasonType.OPENED: "Because you looked at {}",
    ReasonType.SIMILAR: "Close to {}",
}
_FIXED_TEXTS = {
    ReasonType.SIMILAR_TO_FRIEND_FAVORITES: "Close to what your friends love",
    ReasonType.NEW: "Just added",
    ReasonType.NEW_RELEASE: "New release",
    ReasonType.WHOLE_HISTORY: "Fits your taste as a whole",
    ReasonType.PROFILE: "Suits people with your profile",
}
_SERIES = "In the same series"
_COUNTRY_WITH_ARTICLE = re.compile(r"\b(United|Union|Republic|Netherlands|Philippines)\b")


class ReasonFormatter:
    """Formats the reasons of one page. Call it in display order, because it avoids repeats."""

    def __init__(self, context: RecommendationContext, cards_by_id: Mapping[int, FilmCard]) -> None:
        """A cited film that is not in `cards_by_id` is hidden, and is not named."""
        self._context = context
        self._cards_by_id = cards_by_id
        self._recent_texts: deque[str] = deque(maxlen=REPEAT_WINDOW)

    def set_reason(self, card: FilmCard, reason: Reason | None) -> None:
        """Set `reason` and `reason_movie_id` on `card`. None stands for the film's ratings."""
        text, cited = "", None
        if reason:
            cited = self._cards_by_id.get(reason.film_id or 0)
            text = self._format_fact(card, reason) or self._select_text(card, reason, cited)
        card.reason = text or format_ratings(card)
        card.reason_movie_id = cited.id if cited and text else None
        self._recent_texts.append(card.reason)

    def list_links(self, card: FilmCard, other: FilmCard) -> list[str]:
        """Return everything that a reason may name as common to `card` and `other`."""
        links = list(self._iterate_credit_links(card, other))
        if country := _find_shared_country(card, other):
            links.append(f"From {country}")
        if genres := _list_shared(card.genres, other.genres):
            links.append(", ".join(genres))
        return links

    @cached_property
    def _series_by_id(self) -> dict[int, int]:
        """Lazy, because a list that cites no film must not load the model."""
        if not self._context.has_model:
            return {}
        films = self._context.model.films
        indexes = films.get_known_indexes(list(self._cards_by_id))
        film_ids, series = films.ids[indexes].tolist(), films.series_indexes[indexes].tolist()
        return dict(zip(film_ids, series, strict=True))

    def _format_fact(self, card: FilmCard, reason: Reason) -> str:
        """Return the text of a `reason` that is a fact about `card`, and so may repeat; else ""."""
        match reason.type:
            case ReasonType.FRIEND_FAVORITE:
                return format_friend_favorite(self._context.friend_favorites[card.id])
            case ReasonType.NEW_RELEASE if card.score:
                return f"New release, {_format_score(card)}"
            case ReasonType.TRENDING:
                return format_recent_likes(reason.rater_count)
            case ReasonType.LIKE_COUNT if not _is_ranked_by_score(card):
                return format_like_count(reason.rater_count)
            case ReasonType.MEAN_RATING if not _is_ranked_by_score(card):
                return format_mean_rating(reason.mean_stars, reason.rater_count)
        return ""

    def _select_text(self, card: FilmCard, reason: Reason, cited: FilmCard | None) -> str:
        """Return the best text for `reason` that is not overused; "" to use the ratings."""
        texts: Iterable[str] = [_FIXED_TEXTS.get(reason.type, "")]
        if cited:
            texts = self._iterate_citations(card, reason, cited)
        overused_texts = []
        for text in texts:
            if self._recent_texts.count(text) < MAX_REPEATS:
                return text
            overused_texts.append(text)
        return "" if card.score or card.rating_mean else overused_texts[0]

    def _iterate_citations(self, card: FilmCard, reason: Reason, cited: FilmCard) -> Iterator[str]:
        for link in self._iterate_credit_links(card, cited):
            yield f"{link} as {cited.title}" if link == _SERIES else f"{link}, like {cited.title}"
        genres = _list_shared(card.genres, cited.genres)
        genres.sort(key=lambda genre: genre != reason.genre)
        if country := _find_shared_country(card, cited):
            subject = f"{genres[0]} from" if genres else "From"
            yield f"{subject} {country}, like {cited.title}"
        if reason.genre and reason.genre not in genres:
            yield f"{reason.genre}, by way of {cited.title}"
        elif not genres or not (reason.genre or reason.type is ReasonType.SIMILAR):
            yield _CITATION_TEMPLATES[reason.type].format(cited.title)
        if len(genres) > 1:
            yield f"{genres[0]} and {genres[1].lower()}, like {cited.title}"
        for genre in genres:
            yield f"{genre}, like {cited.title}"

    def _iterate_credit_links(self, card: FilmCard, other: FilmCard) -> Iterator[str]:
        is_same_series = self._series_by_id.get(card.id, -1) == self._series_by_id.get(other.id)
        if is_same_series and card.title != other.title:  # namesakes may be unrelated
            yield _SERIES
        if directors := _list_shared(card.directors, other.directors):
            yield f"Directed by {' and '.join(directors[:2])}"
        for actor in _list_shared(card.leading_cast, other.leading_cast):
            yield f"With {actor}"
        for writer in _list_shared(card.writers, other.writers):
            if writer not in directors:
                yield f"Written by {writer}"


def format_ratings(card: FilmCard) -> str:
    """Return the figure that ranks `card`: the site's mean rating, or the score elsewhere."""
    if card.rating_mean and not _is_ranked_by_score(card):
        return format_mean_rating(card.rating_mean, card.rating_count)
    return format_score_with_votes(card) if card.score else "Too few ratings here so far"


def format_score_with_votes(card: FilmCard) -> str:
    """Return the score of `card`, which must have one, with its source and vote count."""
    text = _format_score(card)
    return f"{text}, from {card.votes:,} vote{pluralize(card.votes)}" if card.votes else text


def format_mean_rating(mean_stars: float, rating_count: int) -> str:
    return f"Rated {mean_stars:.1f} by {rating_count:,} people"


def format_like_count(like_count: int) -> str:
    return f"Liked by {like_count:,} people"


def format_recent_likes(like_count: int) -> str:
    return f"{like_count:,} likes in the latest ratings"


def format_friend_favorite(favorite: FriendFavorite) -> str:
    if favorite.friend_count == 1:
        return format_friend_rating(favorite.top_username, favorite.top_stars)
    return f"Loved by {favorite.top_username} and {favorite.friend_count - 1} more"


def format_friend_rating(username: str, stars: float) -> str:
    return f"{username} gave it {stars:g} star{pluralize(stars)}"


def _format_score(card: FilmCard) -> str:
    return f"{card.score:.1f}/10 {format_score_source(card.score_source)}"


def _is_ranked_by_score(card: FilmCard) -> bool:
    """Return whether the score outweighs the site's ratings in `compute_quality`."""
    return bool(card.score) and card.rating_count < BAYESIAN_PRIOR_COUNT


def _list_shared(names: tuple[str, ...], other_names: tuple[str, ...]) -> list[str]:
    return [name for name in names if name in other_names]


def _find_shared_country(card: FilmCard, other: FilmCard) -> str:
    """Return the sole country of both films, with its article; "" if there is none to name.

    A co-production is not named, because it is seldom known as a film of that country.
    """
    countries = card.countries
    if len(countries) != 1 or countries != other.countries or COMMON_COUNTRY in countries:
        return ""
    return f"the {countries[0]}" if _COUNTRY_WITH_ARTICLE.search(countries[0]) else countries[0]
