"""Selects the film of the user's history that a reason cites."""

from collections.abc import Sequence

import numpy as np

from recommender.engine.ensemble.signals import PERSONALIZED_SIGNALS
from recommender.engine.ranking.blend import Blend

# A contribution to one of these means that two films share a person or a series.
LINK_SIGNALS = frozenset({"directors", "cast", "franchise"})
# Too many films share a country or an age for either to single one out.
TASTE_SIGNALS = frozenset(PERSONALIZED_SIGNALS) - LINK_SIGNALS - {"country", "age"}
LINK_WEIGHT = 4  # of a contribution to `LINK_SIGNALS`, relative to one to `TASTE_SIGNALS`
MIN_TERM_RATIO = 0.2  # a signal with a smaller term, relative to the largest, is not decomposed
UNRELATED_GENRE_WEIGHT = 0.1  # of a contribution from a film with no genre in common
MIN_TASTE_SHARE = 0.04  # of the history's positive contributions, to cite a film without a link
# Any recent like raises every new release, which is no recognizable link unless the genres agree.
MIN_NEW_RELEASE_GENRE_COSINE = 0.75
REPEAT_DISCOUNT = 0.6  # for each earlier citation of the same film in the row


def select_citations(
    blend: Blend,
    film_indexes: np.ndarray,
    min_history_ratios: np.ndarray,
    row_lengths: Sequence[int],
) -> tuple[list[int], np.ndarray]:
    """Return, per film, the index of the interaction to cite or -1, and whether it is personal.

    `film_indexes` is the concatenation of rows with `row_lengths`. A film is personal if the
    history contributes at least its element of `min_history_ratios` times its baseline score. An
    interaction is citable if it contributes to `LINK_SIGNALS`, or if the film is personal and the
    interaction has `MIN_TASTE_SHARE` after weighting by the genres in common.
    """
    history, genres = blend.query.history, blend.model.films.normalized_genres
    if not history or not film_indexes.size:
        return [-1] * len(film_indexes), np.zeros(len(film_indexes), bool)
    links = blend.compute_contributions(film_indexes, LINK_SIGNALS, include_components=False)
    tastes = blend.compute_contributions(film_indexes, TASTE_SIGNALS, min_ratio=MIN_TERM_RATIO)
    link_totals = links.sum(axis=1)
    totals = link_totals + tastes.sum(axis=1)
    min_totals = min_history_ratios * blend.compute_baseline_scores(film_indexes)
    is_personal = (totals > 0) & (totals >= min_totals)
    min_strengths = MIN_TASTE_SHARE * np.maximum(tastes, 0).sum(axis=1)
    min_strengths[~is_personal] = np.inf

    # Most interactions of a long history are too weak for every film, whatever their genres.
    is_linked = (links > 0) & (link_totals > 0)[:, None]
    is_candidate = (is_linked | (tastes > min_strengths[:, None])).any(axis=0)
    # A dislike can raise a dissimilar film, but is not cited.
    candidates = np.flatnonzero(is_candidate & (history.preference_weights > 0))
    if not candidates.size:
        return [-1] * len(film_indexes), is_personal
    links, tastes, is_linked = (array[:, candidates] for array in (links, tastes, is_linked))
    candidate_films = history.film_indexes[candidates]

    cosines = genres[film_indexes] @ genres[candidate_films].T
    strengths = tastes * np.maximum(cosines, UNRELATED_GENRE_WEIGHT)
    is_citable = strengths > min_strengths[:, None]
    is_new = blend.model.films.is_new_release(film_indexes, blend.query.now)
    is_citable[is_new] &= cosines[is_new] >= MIN_NEW_RELEASE_GENRE_COSINE
    is_citable |= is_linked & (links + tastes > 0)
    is_citable &= candidate_films != film_indexes[:, None]
    strengths = (strengths + LINK_WEIGHT * links) * is_citable
    return [
        candidates.item(column) if column >= 0 else -1
        for row_strengths in np.split(strengths, np.cumsum(row_lengths)[:-1])
        for column in _select_strongest_columns(row_strengths)
    ], is_personal


def _select_strongest_columns(strengths: np.ndarray) -> list[int]:
    """Return, per film, the column of its largest positive strength or -1, discounting repeats."""
    columns = []
    for film_strengths in strengths:
        column = int(film_strengths.argmax())
        if film_strengths[column] > 0:
            columns.append(column)
            strengths[:, column] *= REPEAT_DISCOUNT
        else:
            columns.append(-1)
    return columns
