"""The models under comparison. Ensembles that have a component in common share its fit."""

import time
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from recommender.engine.data.query import Query
from recommender.engine.data.snapshot import Snapshot
from recommender.engine.ensemble.spec import EnsembleComponent, EnsembleSpec
from recommender.engine.ensemble.weighted_ensemble import Ensemble
from recommender.engine.methods import BLEND
from recommender.engine.model import RecommenderModel
from recommender.engine.ranking.blend import Blend
from recommender.engine.scorers import RatingPredictor
from recommender.engine.serialization import flatten_to_arrays


class FittedComponent(NamedTuple):
    scorer: Any
    training_seconds: float
    size_bytes: int


type ComponentCache = dict[EnsembleComponent, FittedComponent]


@dataclass(frozen=True)
class BlendScorer:
    """An adapter that gives a complete `RecommenderModel` the scorer interface."""

    model: RecommenderModel

    @classmethod
    def fit(cls, snapshot: Snapshot) -> Self:
        return cls(RecommenderModel.fit(snapshot))

    def score(self, query: Query) -> np.ndarray:
        return Blend(self.model, query).scores

    def predict_stars(self, query: Query, film_indexes: np.ndarray) -> np.ndarray:
        return self.model.rating_predictor.predict(query.history, film_indexes)


class EvaluatedModel:
    def __init__(self, spec: EnsembleSpec, training: Snapshot, cache: ComponentCache) -> None:
        """Fit `spec`, reusing and extending `cache`, the components fitted on `training`."""
        for component in spec.shares:
            if component not in cache:
                cache[component] = _fit_component(component, training)
        self.shares = list(spec.shares.values())
        self.components = [cache[component] for component in spec.shares]
        self.training_seconds = sum(fitted.training_seconds for fitted in self.components)
        self.size_bytes = sum(fitted.size_bytes for fitted in self.components)

        ensemble = Ensemble.fit(training, spec, lambda component, _: cache[component].scorer)
        self.scorer: Ensemble | BlendScorer = ensemble
        if spec.blend_share:
            blend_model = cache[EnsembleComponent(BLEND)].scorer.model
            self.scorer = BlendScorer(replace(blend_model, ensemble=ensemble))

    def score(self, query: Query) -> np.ndarray:
        return self.scorer.score(query)

    def predict_stars(self, query: Query, film_indexes: np.ndarray) -> np.ndarray | None:
        """Return the components' weighted mean prediction, or None unless all of them predict."""
        if not all(isinstance(fitted.scorer, RatingPredictor) for fitted in self.components):
            return None
        weighted_predictions = [
            share * fitted.scorer.predict_stars(query, film_indexes)
            for share, fitted in zip(self.shares, self.components, strict=True)
        ]
        return np.sum(weighted_predictions, axis=0)


def _fit_component(component: EnsembleComponent, training: Snapshot) -> FittedComponent:
    is_blend = component.name == BLEND
    if not is_blend:
        # Fit on no interactions first, so that lazy imports are not timed.
        component.fit(training.select_interactions(np.zeros(len(training.interactions), bool)))
    started_at = time.perf_counter()
    scorer = BlendScorer.fit(training) if is_blend else component.fit(training)
    size_bytes = sum(array.nbytes for array in flatten_to_arrays(scorer).values())
    return FittedComponent(scorer, time.perf_counter() - started_at, size_bytes)
