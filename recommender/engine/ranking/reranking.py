"""Greedy reranking of a row, with theme calibration and franchise constraints."""

from collections import defaultdict
from functools import partial
from typing import NamedTuple

import numpy as np

from recommender.engine.data.array_operations import select_top_k
from recommender.engine.data.themes import CalibrationTargets
from recommender.engine.model import RecommenderModel

MAX_FILMS_PER_SERIES = 2
CANDIDATES_PER_SLOT = 3


def rerank_films(
    model: RecommenderModel,
    scores: np.ndarray,
    eligible_mask: np.ndarray,
    pending_mask: np.ndarray,
    length: int,
    targets: CalibrationTargets | None = None,
) -> np.ndarray:
    """Return the indexes of up to `length` films from `eligible_mask`, in display order.

    Each slot takes the film with the highest of `scores` that the franchise constraints allow,
    unless a theme is below its share in `targets`. `pending_mask` holds the films that are
    neither watched nor already shown, and so must precede their sequels.
    """
    compute_paired_scores = partial(
        model.sequels.compute_paired_scores, scores=scores, pending_mask=pending_mask
    )

    def build_stack(candidate_mask: np.ndarray) -> list[int]:
        """Return the top candidates by paired score, with the best one last."""
        stack_size = CANDIDATES_PER_SLOT * length
        # Pairing only lowers scores, so a small surplus of candidates is sufficient.
        candidates = select_top_k(scores, candidate_mask, 2 * stack_size)
        order = np.argsort(-compute_paired_scores(candidates), kind="stable")
        return candidates[order[:stack_size]].tolist()[::-1]

    stack = build_stack(eligible_mask)
    unconstrained_ranking = stack[::-1]
    row = _RowSelection(model, eligible_mask, pending_mask, set(unconstrained_ranking[:length]))
    quotas = []
    if targets:
        rarest_first = np.argsort(model.themes.base_rates, kind="stable")
        for theme in rarest_first[targets.shares[rarest_first] > 0].tolist():
            film_mask = model.themes.film_masks[theme]
            theme_stack = build_stack(eligible_mask & film_mask)
            share, margin = targets.shares[theme], targets.score_margins[theme]
            quotas.append(_ThemeQuota(film_mask, theme_stack, share, margin))

    while len(row.film_indexes) < length and (film := row.find_next_film(stack)) is not None:
        quota = next((quota for quota in quotas if quota.is_below_quota(row.film_indexes)), None)
        if quota and (theme_film := row.find_next_film(quota.stack)) is not None:
            theme_score, best_score = compute_paired_scores(np.array([theme_film, film]))
            if theme_score + quota.score_margin > best_score:
                film = theme_film
        row.add_film(film)

    # A full row takes priority over the constraints.
    padded_row = list(dict.fromkeys(row.film_indexes + unconstrained_ranking))
    return np.array(padded_row[:length], np.int64)


def draft_first_ranking(
    first_ranking: np.ndarray, second_ranking: np.ndarray, round_count: int
) -> list[int]:
    """Return the films that `first_ranking` gets in an alternating draft of `round_count` rounds.

    In each round, `first_ranking` and then `second_ranking` take their best remaining film.
    """
    first_films, second_films = iter(first_ranking.tolist()), iter(second_ranking.tolist())
    drafted: set[int] = set()
    drafted_by_first = []
    for films in [first_films, second_films] * round_count:
        film = next((film for film in films if film not in drafted), None)
        if film is not None:
            drafted.add(film)
            if films is first_films:
                drafted_by_first.append(film)
    return drafted_by_first


class _ThemeQuota(NamedTuple):
    film_mask: np.ndarray
    stack: list[int]  # the theme's candidates, with the best one last
    target_share: float
    score_margin: float

    def is_below_quota(self, selected_indexes: list[int]) -> bool:
        """Return whether the next slot must hold this theme to reach `target_share`."""
        expected_count = self.target_share * (len(selected_indexes) + 1)
        # For a list this short, `item` is faster than fancy indexing.
        return expected_count - sum(map(self.film_mask.item, selected_indexes)) > 0.5


class _RowSelection:
    """The films selected so far, and the franchise constraints on the next one."""

    def __init__(
        self,
        model: RecommenderModel,
        eligible_mask: np.ndarray,
        pending_mask: np.ndarray,
        top_indexes: set[int],
    ) -> None:
        """`top_indexes` holds the films that the row would contain without constraints."""
        self.film_indexes: list[int] = []
        self._get_series = model.films.series_indexes.item
        self._get_predecessor = model.sequels.predecessor_indexes.item
        self._requires_predecessor = model.sequels.requires_predecessor
        self._eligible_mask = eligible_mask
        self._pending_mask = pending_mask
        self._top_indexes = top_indexes
        self._blocked_indexes: set[int] = set()
        self._counts_by_series: defaultdict[int, int] = defaultdict(int)

    def find_next_film(self, stack: list[int]) -> int | None:
        """Return the top of `stack`, or a predecessor that must come first; None if exhausted.

        Candidates that can no longer be added are popped from `stack`.
        """
        while stack:
            film = self._resolve_prerequisites(stack[-1])
            if film is not None and self._can_add(film) and self._can_add(stack[-1]):
                return film
            stack.pop()
        return None

    def add_film(self, film_index: int) -> None:
        self.film_indexes.append(film_index)
        self._counts_by_series[self._get_series(film_index)] += 1
        # Block the predecessors too, so that no film appears after its sequel.
        while film_index >= 0:
            self._blocked_indexes.add(film_index)
            film_index = self._get_predecessor(film_index)

    def _can_add(self, film_index: int) -> bool:
        return (
            film_index not in self._blocked_indexes
            and self._counts_by_series[self._get_series(film_index)] < MAX_FILMS_PER_SERIES
        )

    def _resolve_prerequisites(self, film_index: int) -> int | None:
        """Return the earliest prerequisite of `film_index`, or `film_index` if it has none.

        Return None if a prerequisite is not eligible for this row.
        """
        while (prerequisite := self._find_prerequisite(film_index)) is not None:
            if not self._eligible_mask[prerequisite]:
                return None
            film_index = prerequisite
        return film_index

    def _find_prerequisite(self, film_index: int) -> int | None:
        """Return the predecessor of `film_index` if it must be added first."""
        predecessor = self._get_predecessor(film_index)
        if predecessor < 0 or not self._pending_mask[predecessor]:
            return None
        if predecessor in self.film_indexes:
            return None
        is_required = self._requires_predecessor[film_index] or predecessor in self._top_indexes
        return predecessor if is_required else None
