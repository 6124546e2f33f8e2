"""Detects a user's strong preferences for or against a theme: a genre, or old films."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from recommender.engine.data.history import MAX_DISLIKED_STARS, History, cache_per_history
from recommender.engine.data.query import Query, UserSegment
from recommender.engine.data.snapshot import Snapshot

OLD_FILM_SHARE = 0.1  # the old films account for this fraction of all interactions
RECENT_WINDOW = 10  # interactions
MIN_LOG_LIKELIHOOD_RATIO = 2.0
MIN_DISLIKE_COUNT = 3
SHORT_HISTORY_LENGTH = 15  # watched films
STREAK_LENGTH = 5  # watched films
STREAK_MARGIN = 3.5
IN_SESSION_MARGIN = 0.5


class CalibrationTargets(NamedTuple):
    """Per theme, the target share of a row, and the score that may be given up to reach it.

    While a theme is below its share, its best film takes the next slot if that film scores
    within the theme's margin of the best film overall.
    """

    shares: np.ndarray
    score_margins: np.ndarray


@dataclass(frozen=True)
class Themes:
    membership: np.ndarray  # boolean, shape (film, theme)
    base_rates: np.ndarray  # per theme, its share of all positive interactions

    @classmethod
    def fit(cls, snapshot: Snapshot) -> Self:
        films, interactions = snapshot.films, snapshot.interactions
        watched_ages = np.append(films.ages[interactions.film_indexes], films.ages.max(initial=0))
        is_old = films.ages > np.quantile(watched_ages, 1 - OLD_FILM_SHARE)
        membership = np.c_[films.genres, is_old]
        # With additive smoothing, a site with few ratings uses the shares of its catalog.
        like_counts = snapshot.sum_per_film(interactions.is_positive) + 0.01
        base_rates = (like_counts @ membership) / like_counts.sum().clip(1e-9)
        return cls(membership, base_rates.clip(0.001, 0.999))

    def compute_calibration_targets(self, query: Query) -> CalibrationTargets:
        """Derive targets from the last `RECENT_WINDOW` positive or listed films of `query`.

        An overrepresented theme with k of those n films has the share (k - 1) / (n + 1), reduced
        by a positive adventure dial. Other themes have the share 0.
        """
        history = query.history
        membership = self._get_history_membership(history)
        is_positive = history.is_positive | history.is_listed
        is_recent = is_positive[::-1].cumsum()[::-1] <= RECENT_WINDOW
        weights = is_positive * history.average_over_ties(is_recent)
        shares = (weights @ membership - 1) / (weights.sum() + 1)
        shares = shares * self._find_overrepresented(history, weights)

        # A preference is enforced most in a short history, or when it has just been expressed.
        margin = (SHORT_HISTORY_LENGTH / max(history.is_watched.sum(), 1)) ** 2
        margin += IN_SESSION_MARGIN * (query.segment is UserSegment.IN_SESSION)
        latest = np.flatnonzero(history.is_watched)[-STREAK_LENGTH:]
        is_streak = (membership[latest] * is_positive[latest, None]).all(axis=0)
        return CalibrationTargets(
            shares * min(1 - query.dials.adventure, 1), margin + STREAK_MARGIN * is_streak
        )

    def find_disliked(self, history: History) -> np.ndarray:
        """Return a mask of the themes overrepresented among low ratings and seldom liked."""
        is_low = (history.is_rated & (history.stars <= MAX_DISLIKED_STARS)).astype(np.float32)
        if is_low.sum() < MIN_DISLIKE_COUNT:
            return np.zeros(len(self.base_rates), bool)
        membership = self._get_history_membership(history)
        like_counts, dislike_counts = history.is_positive @ membership, is_low @ membership
        is_mostly_disliked = dislike_counts >= np.maximum(MIN_DISLIKE_COUNT, 2 * like_counts)
        return is_mostly_disliked & self._find_overrepresented(history, is_low)

    def build_film_mask(self, theme_mask: np.ndarray) -> np.ndarray:
        """Return a mask of the films that have any theme in `theme_mask`."""
        return self.film_masks[theme_mask].any(axis=0)

    @cached_property
    def film_masks(self) -> np.ndarray:
        """`membership` transposed to shape (theme, film)."""
        return np.ascontiguousarray(self.membership.T)

    @cache_per_history
    def _get_history_membership(self, history: History) -> np.ndarray:
        """Return `membership` for the films of `history`, as floats."""
        return self.membership.take(history.film_indexes, axis=0).astype(np.float32)

    def _find_overrepresented(self, history: History, weights: np.ndarray) -> np.ndarray:
        """Return a mask of the themes that are significantly more frequent than their base rate.

        With a theme's share p of `weights`, its base rate q and n = sum(`weights`), this requires
        p > min(2q, 0.75) and a binomial log-likelihood ratio n * KL(p || q) above a threshold.
        """
        totals = weights @ self._get_history_membership(history)
        shares = (totals / max(weights.sum(), 1e-9)).clip(1e-6, 1 - 1e-6)
        base_rates = self.base_rates
        present_term = shares * np.log(shares / base_rates)
        absent_term = (1 - shares) * np.log((1 - shares) / (1 - base_rates))
        log_likelihood_ratios = weights.sum() * (present_term + absent_term)
        # A long history contains random runs, so the threshold grows with its length.
        threshold = max(MIN_LOG_LIKELIHOOD_RATIO, np.log(len(history) or 1))
        return (shares > np.minimum(2 * base_rates, 0.75)) & (log_likelihood_ratios > threshold)
