"""Scores how well each film of the model fits a search text, before anyone's taste counts."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from catalog.films.cache import cache_per_catalog_version
from catalog.films.queries.results import Modifier
from catalog.models import Film
from recommender.embeddings.encoder import embed_query
from recommender.engine.data.array_operations import select_top_k
from recommender.engine.model import RecommenderModel
from recommender.engine.search.index import SearchMatches
from recommender.engine.search.terms import split_words
from recommender.serving.search.moods import Mood, extract_moods
from recommender.serving.search.text_query import TextQuery

TOP_FILM_COUNT = 120  # listed for a comparison or a mood, which every film fits to some degree
MAX_MOOD_RELEVANCE = 3  # in standard deviations, so that one rare word does not decide
MIN_MODIFIER_RELEVANCE = 2  # in standard deviations
MIN_STORY_FRACTION = 0.2  # of the catalog, for a partial match of the words to be evidence
# The weights are on the scale of `SearchMatches.scores`.
SIMILARITY_WEIGHT = 2.0
MOOD_WEIGHT = 1.5
GENRE_MODIFIER_WEIGHT = 10.0
MOOD_MODIFIER_WEIGHT = 1.5  # a multiple of `MOOD_WEIGHT`
TEXT_MODIFIER_WEIGHT = 2.0
PRIMARY_COUNTRY_WEIGHT = 5.0
GENRE_SYNONYMS = {"Children": "Family", "Family": "Children"}  # MovieLens's name and IMDb's


class TextFit(NamedTuple):
    scores: np.ndarray  # per film
    candidate_mask: np.ndarray  # the films that fit well enough to be listed
    relevant_mask: np.ndarray  # the films that are relevant to `TextQuery.description`


def compute_text_fit(
    model: RecommenderModel, query: TextQuery, allowed_mask: np.ndarray
) -> TextFit:
    """Return the fit of every film to `query`, with candidates only from `allowed_mask`."""
    parsed, films = query.parsed, model.films
    scores = np.zeros(len(films), np.float32)
    relevant_mask = np.zeros_like(allowed_mask)
    seed_indexes = films.get_known_indexes([film.pk for film in parsed.reference_films])
    for seed_index in seed_indexes.tolist():
        scores += SIMILARITY_WEIGHT / len(seed_indexes) * model.get_similarity_scores(seed_index)
    # Exactly one term favors well-known films: the similarity, the description or the reputation.
    if query.description:
        matches = _score_text(model, query.description, allowed_mask)
        scores += matches.relevance if seed_indexes.size else matches.scores
        relevant_mask = matches.relevant_mask
        if model.search_index.log_story_lengths.astype(bool).mean() < MIN_STORY_FRACTION:
            relevant_mask = _require_most_words(model, query.description, relevant_mask)
    elif query.moods and not seed_indexes.size:
        scores += model.reputation_scores
    for mood in query.moods.values():
        scores += _get_mood_scores(model, mood) / np.sqrt(len(query.moods))
    for modifier in parsed.modifiers:
        scores += modifier.sign * _score_modifier(model, modifier)
    if countries := parsed.filter_parameters.getlist("country"):
        scores += PRIMARY_COUNTRY_WEIGHT * films.build_mask(_get_domestic_film_ids(*countries))

    if seed_indexes.size or (query.moods and not relevant_mask.any()):
        candidate_mask = np.zeros_like(allowed_mask)
        candidate_mask[select_top_k(scores, allowed_mask, TOP_FILM_COUNT)] = True
    elif relevant_mask.any() or not (parsed.constraints or parsed.modifiers):
        candidate_mask = relevant_mask
    else:
        candidate_mask = allowed_mask
    return TextFit(scores, candidate_mask, relevant_mask)


def _score_text(
    model: RecommenderModel, text: str, allowed_mask: np.ndarray | None = None
) -> SearchMatches:
    index = model.search_index
    return index.score(text, embed_query(text, str(index.encoder_digest)), allowed_mask)


def _require_most_words(model: RecommenderModel, text: str, mask: np.ndarray) -> np.ndarray:
    """Return the films of `mask` that have more than half of the words of `text`.

    Without summaries, a single word in a title is a coincidence: "time loop" and "A Time to Kill".
    """
    indexes = np.flatnonzero(mask)
    word_counts = [len(words) for words in model.search_index.find_matched_words(text, indexes)]
    result = np.zeros_like(mask)
    result[indexes] = np.array(word_counts) > len(set(split_words(text))) / 2
    return result


def _score_modifier(model: RecommenderModel, modifier: Modifier) -> np.ndarray:
    """Return how far each film has the quality that `modifier` names."""
    if modifier.genre:
        genre_masks = model.films.genre_masks[np.isin(model.films.genre_names, modifier.genre)]
        return GENRE_MODIFIER_WEIGHT * genre_masks.any(axis=0)
    moods, other_text = extract_moods(modifier.text)
    if other_text or not moods:
        # Below the threshold, differences in relevance are noise.
        relevance = _score_text(model, modifier.text).relevance
        threshold = relevance.mean() + MIN_MODIFIER_RELEVANCE * relevance.std()
        return TEXT_MODIFIER_WEIGHT * (relevance - threshold).clip(0)
    scores = MOOD_MODIFIER_WEIGHT * sum(_get_mood_scores(model, mood) for mood in moods.values())
    # "Not gory" asks for no gore, not for its opposite.
    return np.clip(scores, None if modifier.sign > 0 else 0, None)


def _get_mood_scores(model: RecommenderModel, mood: Mood) -> np.ndarray:
    scores_by_mood = _get_mood_cache(model)
    if mood not in scores_by_mood:
        relevance = _score_text(model, mood.story).relevance
        standardized = (relevance - relevance.mean()) / (relevance.std() or 1)
        genre_scores = _weight_genres(model, mood.genre_weights)
        scores_by_mood[mood] = MOOD_WEIGHT * (
            standardized.clip(max=MAX_MOOD_RELEVANCE) + genre_scores
        )
    return scores_by_mood[mood]


@lru_cache(maxsize=1)
def _get_mood_cache(model: RecommenderModel) -> dict[Mood, np.ndarray]:
    """Return the shared, initially empty cache for `model`."""
    return {}


def _weight_genres(model: RecommenderModel, weights_by_genre: dict[str, float]) -> np.ndarray:
    """Return, per film, the sum of the weights of its genres."""
    weights = [
        weights_by_genre.get(name) or weights_by_genre.get(GENRE_SYNONYMS.get(name, name), 0)
        for name in model.films.genre_names.tolist()
    ]
    return model.films.genre_weights @ np.array(weights, np.float32)


@cache_per_catalog_version(50)
def _get_domestic_film_ids(*countries: str) -> np.ndarray:
    """Return the films whose first country is in `countries`, unlike a minor co-production's."""
    films = Film.objects.filter(countries__0__in=countries)
    return np.array(films.values_list("id", flat=True), np.int64)
