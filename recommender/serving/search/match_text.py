"""The member-facing text that says what matched in each search result."""

from collections.abc import Iterator, Sequence

import numpy as np

from catalog.films.cards import FilmCard, get_cards_by_id
from catalog.titles import build_match_key
from recommender.serving.context import RecommendationContext
from recommender.serving.reason_text import ReasonFormatter
from recommender.serving.search.database_search import extract_words
from recommender.serving.search.film_search import FilmSearch
from recommender.serving.search.text_query import TextQuery

MAX_QUOTED_WORDS = 4


def set_match_reasons(search: FilmSearch, cards: Sequence[FilmCard]) -> None:
    """Replace the reason of each of `cards`, which are results of `search`."""
    context, query, parsed = search.context, search.query, search.query.parsed
    film_ids = [card.id for card in cards]
    references = get_cards_by_id([film.pk for film in parsed.reference_films], None)
    formatter = ReasonFormatter(context, references | {card.id: card for card in cards})
    for card, words, is_relevant, is_title_match in zip(
        cards,
        _find_matched_words(context, query.description, film_ids),
        np.isin(film_ids, search.relevant_ids),
        np.isin(film_ids, query.title_match_ids),
        strict=True,
    ):
        parts = []
        if is_title_match and (card.id in query.leading_ids or not is_relevant):
            parts.append(_describe_title_match(query, card))
        elif words:
            parts.append("Matches " + ", ".join(f"“{word}”" for word in words[:MAX_QUOTED_WORDS]))
        elif is_relevant:
            parts.append("Close in meaning")
        if query.moods and context.has_model:
            parts.append(f"Mood: {', '.join(query.moods)}")
        if references:
            links = {
                other.title: formatter.list_links(card, other) for other in references.values()
            }
            title = max(links, key=lambda title: len(links[title]))
            parts += [f"Like {title}", *links[title][:1]]
        parts += _iterate_modifier_labels(query, card, parts)
        parts += [constraint.label for constraint in parsed.constraints]
        if parts:
            card.reason, card.reason_movie_id = " · ".join(parts), None


def _find_matched_words(
    context: RecommendationContext, text: str, film_ids: list[int]
) -> list[list[str]]:
    """Return the words of `text` that each of `film_ids` has."""
    if not (text and context.has_model):
        return [extract_words(text)] * len(film_ids)
    indexes = context.model.films.get_indexes(film_ids)
    words = iter(context.model.search_index.find_matched_words(text, indexes[indexes >= 0]))
    return [next(words) if index >= 0 else [] for index in indexes]


def _describe_title_match(query: TextQuery, card: FilmCard) -> str:
    words = build_match_key(query.text).split()

    def contains_words(name: str) -> bool:
        key = f" {build_match_key(name)}"
        return all(f" {word}" in key for word in words)

    if contains_words(f"{card.title} {card.year}"):
        return "Matches the title"
    credits = {"Directed by": card.directors, "With": card.leading_cast, "Written by": card.writers}
    for role_text, names in credits.items():
        if name := next(filter(contains_words, names), None):
            return f"{role_text} {name}"
    return "Close to a title or a name" if query.is_fuzzy else "Matches another title or a credit"


def _iterate_modifier_labels(query: TextQuery, card: FilmCard, parts: list[str]) -> Iterator[str]:
    """Yield each requested genre that `card` has, unless one of `parts` names it."""
    text = " ".join(parts)
    for modifier in query.parsed.modifiers:
        genre = modifier.genre
        if genre and modifier.sign > 0 and genre in card.genres and genre not in text:
            yield genre
