"""Scores every film for one query, and decomposes any score into its terms."""

from collections.abc import Container
from functools import cached_property
from itertools import compress

import numpy as np

from recommender.engine.data.query import Query, UserSegment
from recommender.engine.ensemble.shipped_weights import CATALOG_WEIGHTS
from recommender.engine.ensemble.signals import PERSONALIZED_SIGNALS, SIGNAL_NAMES
from recommender.engine.ensemble.spec import EnsembleComponent
from recommender.engine.ensemble.weighted_ensemble import ComponentScores
from recommender.engine.model import RecommenderModel
from recommender.engine.ranking.adjustments import build_dislike_masks, compute_adjustments
from recommender.engine.scorers import ExplainableScorer


class Blend:
    """The scores of all films for `query`:

        scores = signal_share * sum(weights * signal_scores) + ensemble scores + adjustments

    A film's weights lie between `CATALOG_WEIGHTS` and the site's own, by its rating evidence.
    `signal_share` is 1 unless an admin has selected other methods. The adjustments are rules that
    are not learned: "dials", "friends", "disliked" and "fatigue".
    """

    def __init__(self, model: RecommenderModel, query: Query) -> None:
        self.model = model
        self.query = query
        self.calibration_targets = model.themes.compute_calibration_targets(query)
        self.signal_weights = self._select_signal_weights()
        self.signal_scores, self.personalized_scales = model.signals.compute_scores(
            query, self._find_unweighted_signals()
        )

        model_scores = self._combine_signals()
        self.component_scores = self._score_components(model_scores)
        # If no selected method can rank films for this query, the signals are the fallback.
        self.signal_share = 1.0
        if self.component_scores:
            self.signal_share = model.ensemble.spec.blend_share
            ensemble_scores = model.ensemble.combine_scores(self.component_scores)
            model_scores = self.signal_share * model_scores + ensemble_scores

        self.disliked_mask, self.disliked_niche_mask = build_dislike_masks(model, query)
        self.adjustments = compute_adjustments(
            model, query, self.disliked_mask, self.disliked_niche_mask
        )
        self.total_adjustment = sum(self.adjustments.values(), np.zeros_like(model_scores))
        self.scores = model_scores + self.total_adjustment

    def score_similar_films(self, seed_index: int) -> np.ndarray:
        """Return each film's similarity to `seed_index`, slightly biased toward the user."""
        return self.model.get_similarity_scores(seed_index) + self._similarity_bias

    def decompose_score(self, film_index: int) -> dict[str | EnsembleComponent, float]:
        """Return the term of each signal, ensemble component and adjustment for `film_index`.

        The terms of signals and components are relative to the mean of the reference films.
        """
        [signal_terms] = self._compute_signal_terms(np.array([film_index]))
        terms: dict[str | EnsembleComponent, float] = dict(
            zip(SIGNAL_NAMES, signal_terms, strict=True)
        )
        for result in self.component_scores:
            terms[result.component] = result.scores[film_index]
        for name, adjustment in self.adjustments.items():
            terms[name] = adjustment[film_index]
        return {key: float(term) for key, term in terms.items()}

    def compute_contributions(
        self,
        film_indexes: np.ndarray,
        signal_names: Container[str] = PERSONALIZED_SIGNALS,
        *,
        min_ratio: float = 0,
        include_components: bool = True,
    ) -> np.ndarray:
        """Return each interaction's contribution to the scores of `film_indexes`.

        The shape is (film, interaction). By default, a row sums to the part of the score due to the
        history. Only `signal_names` count, and for each film only those whose term exceeds
        `min_ratio` times the largest of them.
        """
        query, signal_count = self.query, len(PERSONALIZED_SIGNALS)
        weights = self._get_film_weights(film_indexes).T[-signal_count:]
        magnitudes = abs(weights * self.signal_scores[-signal_count:, film_indexes])
        magnitudes[[name not in signal_names for name in PERSONALIZED_SIGNALS]] = 0
        is_included = magnitudes > min_ratio * magnitudes.max(axis=0)
        factors = (weights * self.personalized_scales[:, None]).astype(np.float32)
        total = np.zeros((len(film_indexes), len(query.history)), np.float32)
        for signal_index, name in enumerate(PERSONALIZED_SIGNALS):
            if (rows := np.flatnonzero(is_included[signal_index])).size:
                contributions = self.model.signals.compute_contributions(
                    name, query, film_indexes[rows]
                )
                contributions *= factors[signal_index, rows, None]
                total[rows, len(query.history) - contributions.shape[1] :] += contributions
        for result in self.component_scores if include_components else ():
            if isinstance(result.scorer, ExplainableScorer):
                total += result.scale * result.scorer.compute_contributions(query, film_indexes)
        return total

    def compute_baseline_scores(self, film_indexes: np.ndarray) -> np.ndarray:
        """Return the sum of the signal and component terms that do not depend on the history."""
        signal_terms = self._compute_signal_terms(film_indexes)[:, : -len(PERSONALIZED_SIGNALS)]
        component_terms = (
            result.scores[film_indexes]
            for result in self.component_scores
            if not result.component.method.uses_history
        )
        return sum(component_terms, signal_terms.sum(axis=1))

    @property
    def is_non_personalized(self) -> bool:
        """Whether the selected methods replace the signals and none of them uses the history."""
        return not self.signal_share and not any(
            result.component.method.uses_history for result in self.component_scores
        )

    @property
    def is_unexplainable(self) -> bool:
        """Whether a method used the history but cannot attribute its scores to interactions."""
        return bool(self.query.history) and any(
            result.component.method.uses_history
            and not isinstance(result.scorer, ExplainableScorer)
            for result in self.component_scores
        )

    @cached_property
    def _similarity_bias(self) -> np.ndarray:
        """A tenth of the model's scores, plus the adjustments in full."""
        return 0.1 * self.scores + 0.9 * self.total_adjustment

    @cached_property
    def _reference_means(self) -> np.ndarray:
        reference_scores = self.signal_scores.take(self.model.signals.reference_indexes, axis=1)
        return reference_scores.sum(axis=1) / max(reference_scores.shape[1], 1)

    def _select_signal_weights(self) -> np.ndarray:
        """Return the weights of the query's segment.

        Most new users rate whatever is popular. For one with a strong theme preference, the
        weights are interpolated toward IN_SESSION by the largest calibration share. The share is
        squared, because a small one often arises by chance among so few films.
        """
        weights, segment = self.model.signal_weights, self.query.segment
        fraction = 0.0
        if segment in (UserSegment.FIRST_FILMS, UserSegment.NEW_USER):
            fraction = float(self.calibration_targets.shares.max(initial=0)) ** 2
        return weights[segment] + fraction * (weights[UserSegment.IN_SESSION] - weights[segment])

    def _find_unweighted_signals(self) -> set[str]:
        """Return the names of the signals whose weight is 0 for every film."""
        site_weights = self.signal_weights * self.model.rating_evidence.any()
        is_unweighted = (CATALOG_WEIGHTS == 0) & (site_weights == 0)
        return set(compress(SIGNAL_NAMES, is_unweighted))

    def _combine_signals(self) -> np.ndarray:
        """Return each film's weighted sum of the signals, relative to the reference films."""
        weights = np.array([CATALOG_WEIGHTS, self.signal_weights - CATALOG_WEIGHTS], np.float32)
        sums = weights @ self.signal_scores - (weights @ self._reference_means)[:, None]
        catalog_scores, site_corrections = sums
        return catalog_scores + self.model.rating_evidence * site_corrections

    def _score_components(self, combined_signals: np.ndarray) -> list[ComponentScores]:
        """Score the selected methods, scaled to the standard deviation of `combined_signals`."""
        if not (self.model.ensemble.scorers and len(combined_signals)):
            return []
        std = combined_signals[self.model.signals.reference_indexes].std() or 1
        return self.model.ensemble.score_components(self.query, std)

    def _compute_signal_terms(self, film_indexes: np.ndarray) -> np.ndarray:
        """Return weight * (score - reference mean), with shape (film, signal)."""
        centered_scores = self.signal_scores[:, film_indexes].T - self._reference_means
        return self._get_film_weights(film_indexes) * centered_scores

    def _get_film_weights(self, film_indexes: np.ndarray) -> np.ndarray:
        """Return the effective signal weights of `film_indexes`, with shape (film, signal)."""
        evidence = self.model.rating_evidence[film_indexes, None]
        weights = CATALOG_WEIGHTS + evidence * (self.signal_weights - CATALOG_WEIGHTS)
        return self.signal_share * weights
