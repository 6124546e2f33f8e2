"""How often a user likes films of each origin and age. Matinee's own heuristics."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np

from recommender.engine.data.array_operations import compute_log_scales
from recommender.engine.data.film_arrays import convert_to_years
from recommender.engine.data.history import History, cache_per_history
from recommender.engine.data.origins import compute_audience_ratios, compute_origin_indexes
from recommender.engine.data.query import Query
from recommender.engine.data.snapshot import Snapshot
from recommender.engine.scorers.content.release_recency import find_final_year

MIN_COUNTRY_SHARE = 0.002  # bounds the lift that one film from a rare country gives
AGE_BAND_STARTS = (2, 5, 10, 20, 35, 55)  # in calendar years since release
AGE_BAND_SHARES = (0.24, 0.12, 0.15, 0.20, 0.15, 0.08, 0.06)  # of what film lovers rate
_BANDS_BY_AGE = np.digitize(np.arange(AGE_BAND_STARTS[-1] + 1), AGE_BAND_STARTS)


@dataclass(frozen=True)
class CategoryLift(ABC):
    """The log lift of a film's category c, with a Dirichlet prior at the base rates.

        score(i) = log((n_c / base_rate_c + PRIOR_LIKE_COUNT) / (n + PRIOR_LIKE_COUNT))

    n counts the user's recency-weighted likes. Unlike a linear model, this keeps lowering a
    category that a growing history lacks. Category 0 stands for an unknown one, and scores 0.
    """

    base_rates: np.ndarray  # per category

    PRIOR_LIKE_COUNT = 10
    RECENCY_HALF_LIFE = 60  # in ratings

    @abstractmethod
    def categorize_films(self, now: float) -> np.ndarray:
        """Return the category of every film at the Unix time `now`."""

    @abstractmethod
    def categorize_entries(self, history: History) -> np.ndarray:
        """Return the category of each entry of `history`."""

    def score(self, query: Query) -> np.ndarray:
        _, _, excess_lifts = self._count_likes(query.history)
        return np.log1p(excess_lifts).astype(np.float32).take(self.categorize_films(query.now))

    def compute_contributions(self, query: Query, film_indexes: np.ndarray) -> np.ndarray:
        entry_categories, entry_weights, excess_lifts = self._count_likes(query.history)
        categories = self.categorize_films(query.now)[film_indexes, None]
        parts = entry_weights * ((entry_categories == categories) / self.base_rates[categories] - 1)
        return parts * compute_log_scales(excess_lifts)[categories] * (categories > 0)

    @cache_per_history
    def _count_likes(self, history: History) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each entry's category and weight, and each category's lift minus 1."""
        categories = self.categorize_entries(history)
        weights = history.preference_weights.clip(0) * (categories > 0)
        weights *= history.compute_recency_weights(self.RECENCY_HALF_LIFE)
        weights /= weights.sum() + self.PRIOR_LIKE_COUNT
        shares = np.bincount(categories, weights, len(self.base_rates))
        excess_lifts = shares / self.base_rates - weights.sum()
        excess_lifts[0] = 0
        return categories, weights, excess_lifts


@dataclass(frozen=True)
class CountryLift(CategoryLift):
    """The category is the film's country of origin."""

    origin_indexes: np.ndarray

    PRIOR_LIKE_COUNT = 30
    RECENCY_HALF_LIFE = 150

    @classmethod
    def fit(cls, snapshot: Snapshot) -> Self:
        """Estimate each country's share of what the site's audience watches."""
        origin_indexes = compute_origin_indexes(snapshot)
        shares = np.bincount(origin_indexes, snapshot.attention_shares, minlength=1)
        shares = shares * compute_audience_ratios(snapshot, origin_indexes)
        return cls(shares / (shares[1:].sum() or 1) + MIN_COUNTRY_SHARE, origin_indexes)

    def categorize_films(self, now: float) -> np.ndarray:
        return self.origin_indexes

    def categorize_entries(self, history: History) -> np.ndarray:
        return self.origin_indexes[history.film_indexes]


@dataclass(frozen=True)
class AgeLift(CategoryLift):
    """The category is the film's age when it is watched, so new releases always form one."""

    years: np.ndarray  # 0 if unknown
    final_year: np.ndarray

    @classmethod
    def fit(cls, snapshot: Snapshot) -> Self:
        """Store the release years in `snapshot`. Nothing is learned."""
        films = snapshot.films
        return cls(np.array([1, *AGE_BAND_SHARES]), films.years, find_final_year(films))

    def categorize_films(self, now: float) -> np.ndarray:
        return self._categorize_years(np.arange(self.years.max(initial=0) + 1), now).take(
            self.years
        )

    def categorize_entries(self, history: History) -> np.ndarray:
        return self._categorize_years(self.years[history.film_indexes], history.timestamps)

    def _categorize_years(self, years: np.ndarray, unix_times: np.ndarray | float) -> np.ndarray:
        ages = np.fmin(convert_to_years(unix_times), self.final_year).astype(int) - years
        return (_BANDS_BY_AGE + 1).take(ages, mode="clip") * (years > 0)
