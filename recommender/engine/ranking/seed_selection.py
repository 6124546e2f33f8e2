"""Selects the seed films of the "Because you watched" rows."""

import numpy as np

from recommender.engine.data.history import History
from recommender.engine.model import RecommenderModel

MIN_SEED_STARS = 3.5
MAX_SEED_CANDIDATES = 50
SEED_HALF_LIFE = 10  # later candidates
DUPLICATE_SIMILARITY = 7.0  # typical of the films at the start of a seed's row


def select_seed_films(
    model: RecommenderModel, history: History, excluded_mask: np.ndarray, count: int
) -> list[int]:
    """Greedily select up to `count` recent, well-liked and diverse films from `history`.

    A candidate's priority starts at its preference weight * 2^(-recency rank / SEED_HALF_LIFE).
    Each selection multiplies it by 1.05 - overlap, where overlap is the larger of the genre
    cosine and the similarity / DUPLICATE_SIMILARITY to the selected film. Films in
    `excluded_mask` are skipped.
    """
    is_candidate = (
        (history.is_watched | history.is_picked)
        & (history.stars >= MIN_SEED_STARS)
        & ~excluded_mask[history.film_indexes]
    )
    candidates = history[is_candidate][::-1][:MAX_SEED_CANDIDATES]
    decay = 0.5 ** (np.arange(len(candidates)) / SEED_HALF_LIFE)
    priorities = candidates.preference_weights * decay
    genres = model.films.normalized_genres[candidates.film_indexes]
    selected = []
    for _ in range(min(count, len(candidates))):
        seed = priorities.argmax()
        selected.append(seed)
        # The seed's row needs the same scores, which are cached.
        scores = model.similarity.get_scores(int(candidates.film_indexes[seed]))
        similarities = scores[candidates.film_indexes] / DUPLICATE_SIMILARITY
        priorities *= 1.05 - np.maximum(similarities, genres @ genres[seed]).clip(0, 1)
        priorities[selected] = -1
    return candidates.film_indexes[selected].tolist()
