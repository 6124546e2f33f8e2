"""The fitted scorers of an ensemble specification, other than the blend."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from recommender.engine.data.query import Query
from recommender.engine.data.snapshot import Snapshot
from recommender.engine.ensemble.spec import EnsembleComponent, EnsembleSpec
from recommender.engine.scorers import Scorer
from recommender.engine.scorers.heuristic.most_popular import MostPopular

TIE_BREAK_WEIGHT = 1e-4


class ComponentScores(NamedTuple):
    component: EnsembleComponent
    scorer: Scorer
    scale: float  # the factor that was applied to the raw scores
    scores: np.ndarray  # centered and scaled


@dataclass(frozen=True)
class Ensemble:
    """A weighted sum of standardized scores, with popularity as the tie-breaker.

        score(i) = sum_c share_c * (s_c(i) - mean_c) / std_c + TIE_BREAK_WEIGHT * popularity(i)

    The mean and standard deviation of component c are taken over the reference films.
    """

    spec_text: np.ndarray
    reference_indexes: np.ndarray
    popularity: np.ndarray
    scorers: list[Scorer]  # one for each of `spec.non_blend_components`

    @classmethod
    def fit(
        cls,
        snapshot: Snapshot,
        spec: EnsembleSpec,
        fit_component: Callable[[EnsembleComponent, Snapshot], Any] = EnsembleComponent.fit,
    ) -> Self:
        """Fit the components of `spec` on `snapshot`.

        Args:
            snapshot: The training data.
            spec: The components and their weights.
            fit_component: Returns a component's scorer. Override it to reuse fitted scorers.
        """
        popularity = MostPopular.fit(snapshot).scores
        scorers = [fit_component(component, snapshot) for component in spec.non_blend_components]
        return cls(np.array(spec.text), snapshot.reference_indexes, popularity, scorers)

    @staticmethod
    def get_item_types(spec_text: np.ndarray, **_: Any) -> list[type]:
        """Return the classes of `scorers`, for `restore_from_arrays`."""
        components = EnsembleSpec.parse_text(spec_text.item()).non_blend_components
        return [component.method.scorer_class for component in components]

    @cached_property
    def spec(self) -> EnsembleSpec:
        return EnsembleSpec.parse_text(self.spec_text.item())

    def score_components(self, query: Query, target_std: float = 1) -> list[ComponentScores]:
        """Return each component's scores, scaled to its share of `target_std`.

        A component that gives all films the same score is omitted.
        """
        results = []
        for component, scorer in zip(self.spec.non_blend_components, self.scorers, strict=True):
            scores = np.asarray(scorer.score(query), float)
            if scores.size and np.ptp(scores) > 1e-9:
                reference_scores = scores[self.reference_indexes]
                std = reference_scores.std() + 1e-3 * scores.std()
                scale = target_std * self.spec.shares[component] / std
                scaled_scores = (scores - reference_scores.mean()) * scale
                results.append(ComponentScores(component, scorer, scale, scaled_scores))
        return results

    def combine_scores(self, component_scores: list[ComponentScores]) -> np.ndarray:
        tie_breaker = TIE_BREAK_WEIGHT * self.popularity
        return sum((result.scores for result in component_scores), tie_breaker)

    def score(self, query: Query) -> np.ndarray:
        return self.combine_scores(self.score_components(query))
