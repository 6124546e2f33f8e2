"""The trained model: every fitted component that serving needs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from policy.film_standing import compute_popularity
from recommender.engine.data.array_operations import select_top_k
from recommender.engine.data.film_arrays import FilmArrays
from recommender.engine.data.sequels import Sequels
from recommender.engine.data.snapshot import Snapshot
from recommender.engine.data.themes import Themes
from recommender.engine.ensemble.rating_evidence import compute_rating_evidence
from recommender.engine.ensemble.shipped_weights import DEFAULT_WEIGHTS
from recommender.engine.ensemble.signal_weights import learn_signal_weights
from recommender.engine.ensemble.signals import WARM_START_SIGNALS, Signals
from recommender.engine.ensemble.spec import DEFAULT_SPEC, EnsembleSpec
from recommender.engine.ensemble.weighted_ensemble import Ensemble
from recommender.engine.rating_predictor import RatingPredictor
from recommender.engine.scorers.factorization.bayesian_mf import BayesianMF
from recommender.engine.scorers.heuristic.bayesian_average import BayesianAverage
from recommender.engine.scorers.heuristic.trending import Trending
from recommender.engine.search.index import SearchIndex
from recommender.engine.similarity.film_attributes import FilmAttributes
from recommender.engine.similarity.film_similarity import FilmSimilarity
from recommender.engine.similarity.reputation_prior import (
    cap_reputation_scores,
    compute_reputation_scores,
)

MAX_BLOCKBUSTERS = 200
MIN_BLOCKBUSTER_VOTES = 150_000

# Takes a stage's label and its steps, and reports progress while the steps are iterated.
type TrackProgress = Callable[[str, Sequence[Any]], Iterable[Any]]


class WarmStartState(NamedTuple):
    """The parts of an earlier model that a partial training reuses."""

    signal_weights: np.ndarray
    scorers: Mapping[str, Any] = {}  # by signal key
    film_attributes: FilmAttributes | None = None
    factorization: BayesianMF | None = None  # not reused unchanged, but trained further
    search_index: SearchIndex | None = None


@dataclass(frozen=True, eq=False)  # hashed by identity, so that it can be a cache key
class RecommenderModel:
    films: FilmArrays
    signals: Signals
    signal_weights: np.ndarray  # shape (segment, signal)
    rating_evidence: np.ndarray  # per film: see `compute_rating_evidence`
    rating_predictor: RatingPredictor
    bayesian_average: BayesianAverage
    trending: Trending
    themes: Themes
    sequels: Sequels
    film_attributes: FilmAttributes
    search_index: SearchIndex
    ensemble: Ensemble  # the methods that an admin selected in addition to or instead of the blend

    @classmethod
    def fit(
        cls,
        snapshot: Snapshot,
        held_out: Sequence[int] | np.ndarray = (),
        progress: TrackProgress = lambda _, steps: steps,
        spec: EnsembleSpec = DEFAULT_SPEC,
        warm_start: WarmStartState | None = None,
    ) -> Self:
        """Train the default signals and the methods of `spec` on `snapshot`.

        The ensemble and the personalized signals do not see the interactions whose indexes are in
        `held_out`. The weights and scorers in `warm_start` are reused without training.
        """
        training_snapshot = snapshot.drop_interactions(held_out)
        ensemble = Ensemble.fit(training_snapshot, spec)
        state = warm_start or WarmStartState(DEFAULT_WEIGHTS)
        signal_weights, pretrained_scorers = state.signal_weights, dict(state.scorers)
        if state.factorization:
            pretrained_scorers["stars"] = BayesianMF.fit(training_snapshot, state.factorization)
        if spec.blend_share and not warm_start:
            signal_weights = learn_signal_weights(snapshot, partial(progress, "Learning the blend"))
        signals = Signals.fit(snapshot, partial(progress, "Training"), held_out, pretrained_scorers)
        return cls(
            films=snapshot.films,
            signals=signals,
            signal_weights=signal_weights,
            rating_evidence=compute_rating_evidence(snapshot),
            rating_predictor=RatingPredictor.fit(training_snapshot, signals.stars),
            bayesian_average=BayesianAverage.fit(snapshot),
            trending=Trending.fit(snapshot),
            themes=Themes.fit(snapshot),
            sequels=Sequels.fit(snapshot),
            film_attributes=state.film_attributes or FilmAttributes.fit(snapshot),
            search_index=state.search_index or SearchIndex.fit(snapshot),
            ensemble=ensemble,
        )

    def get_warm_start_state(
        self, snapshot: Snapshot, *, is_catalog_unchanged: bool = True
    ) -> WarmStartState:
        """Return the parts that a training on `snapshot` can reuse.

        Scorers and attributes hold a vector per film, so they are included only if
        `is_catalog_unchanged` and `snapshot` has the same film ids.
        """
        if not (is_catalog_unchanged and np.array_equal(self.films.ids, snapshot.films.ids)):
            return WarmStartState(self.signal_weights)
        scorers = {name: getattr(self.signals, name) for name in WARM_START_SIGNALS}
        return WarmStartState(
            self.signal_weights,
            scorers,
            self.film_attributes,
            self.signals.stars,
            self.search_index,
        )

    @cached_property
    def similarity(self) -> FilmSimilarity:
        return FilmSimilarity(self.film_attributes, self.signals, self.bayesian_average)

    def get_similarity_scores(self, seed_index: int) -> np.ndarray:
        """Return every film's score in a list of films like `seed_index`."""
        prior = cap_reputation_scores(self.reputation_scores, seed_index)
        return self.similarity.get_scores(seed_index) + prior

    @cached_property
    def reputation_scores(self) -> np.ndarray:
        """Per film, a prior that keeps obscure and poor films out of lists of similar films."""
        return compute_reputation_scores(self.films, self.bayesian_average)

    @cached_property
    def popularity(self) -> np.ndarray:
        """Per film, sqrt(`compute_popularity` / its maximum), in [0, 1]."""
        popularity = compute_popularity(self.bayesian_average.rating_counts, self.films.votes)
        return np.sqrt(popularity / popularity.max(initial=1))

    @cached_property
    def release_recency(self) -> np.ndarray:
        """Per film, -log(1 + age in years)."""
        return -np.log1p(self.films.ages)

    @cached_property
    def blockbuster_indexes(self) -> np.ndarray:
        """The films that are the most rated here, or are widely known elsewhere."""
        most_rated = select_blockbusters(self.bayesian_average.rating_counts)
        return np.union1d(most_rated, np.flatnonzero(self.films.votes >= MIN_BLOCKBUSTER_VOTES))


def select_blockbusters(rating_counts: np.ndarray) -> np.ndarray:
    """Return the `MAX_BLOCKBUSTERS` most-rated films, but at most a tenth of the catalog."""
    count = min(MAX_BLOCKBUSTERS, len(rating_counts) // 10)
    return select_top_k(rating_counts, rating_counts > 0, count)
