"""The scorers of the default blend, and their scores on a common scale."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, get_type_hints

import numpy as np

from recommender.engine.data.features import get_profile_features
from recommender.engine.data.query import Query
from recommender.engine.data.snapshot import Snapshot
from recommender.engine.scorers import ExplainableScorer
from recommender.engine.scorers.content.category_lift import AgeLift, CountryLift
from recommender.engine.scorers.content.content_profile import ContentProfile
from recommender.engine.scorers.content.feature_lift import FeatureLift
from recommender.engine.scorers.content.franchise import FranchiseAffinity
from recommender.engine.scorers.content.people import CastAffinity, DirectorAffinity
from recommender.engine.scorers.content.release_recency import ReleaseRecency
from recommender.engine.scorers.factorization.bayesian_mf import BayesianMF
from recommender.engine.scorers.factorization.ease import EASE
from recommender.engine.scorers.factorization.lightfm_hybrid import LightFMScorer
from recommender.engine.scorers.heuristic.non_personalized import (
    CurrentActivity,
    DecayedPopularity,
    EarlyLikes,
    RatingResidual,
)
from recommender.engine.scorers.heuristic.reputation import (
    MakerAcclaim,
    MemberLikes,
    OriginReach,
    PublicScore,
    PublicVotes,
)
from recommender.engine.scorers.sequential.cooccurrence import Cooccurrence
from recommender.engine.scorers.sequential.next_item_ridge import NextItemRidge
from recommender.engine.scorers.sequential.sequential_softmax import SequentialSoftmax

# From the site's own ratings, and so shrunk while it has few raters.
POPULATION_SIGNALS = ("popular", "current", "first_loves", "quality")
STATIC_SIGNALS = (*POPULATION_SIGNALS, "members", "votes", "reach", "score", "makers")
NON_PERSONALIZED_SIGNALS = (*STATIC_SIGNALS, "recent")
PERSONALIZED_SIGNALS = (
    "content", "directors", "cast", "country", "age", "traits", "franchise",
    "taste", "stars", "ease", "next_up", "together", "path",
)  # fmt: skip
SIGNAL_NAMES = (*NON_PERSONALIZED_SIGNALS, "profile", *PERSONALIZED_SIGNALS)
PROFILE_SIGNAL_INDEX = SIGNAL_NAMES.index("profile")
# Scaled to unit standard deviation. The others have a fixed scale, on which weak evidence
# gives a small score.
STANDARDIZED_SIGNALS = ("popular", "current", "first_loves", "quality", "taste", "stars", "next_up")
# These read the whole history, because any liked film may share its makers with another.
WHOLE_HISTORY_SIGNALS = ("directors", "cast")
# These take most of the training time, and change little when a few ratings are added.
WARM_START_SIGNALS = ("content", "taste", "path")
POPULATION_SHRINKAGE = 20  # the rater count at which `POPULATION_SIGNALS` count half

# Wraps a sequence of steps to report progress while they are iterated.
type TrackSteps = Callable[[Sequence[Any]], Iterable[Any]]


@dataclass(frozen=True)
class Signals:
    """The trained scorers, each in the field named by its signal key.

    The `profile` signal has no field: it comes from the LightFM model in `taste`.
    """

    reference_indexes: np.ndarray
    population_confidence: np.ndarray  # n / (n + POPULATION_SHRINKAGE), with n = raters + 1
    popular: DecayedPopularity
    current: CurrentActivity
    first_loves: EarlyLikes
    quality: RatingResidual
    members: MemberLikes
    votes: PublicVotes
    reach: OriginReach
    score: PublicScore
    makers: MakerAcclaim
    recent: ReleaseRecency
    content: ContentProfile
    directors: DirectorAffinity
    cast: CastAffinity
    country: CountryLift
    age: AgeLift
    taste: LightFMScorer
    traits: FeatureLift
    franchise: FranchiseAffinity
    stars: BayesianMF
    ease: EASE
    next_up: NextItemRidge
    together: Cooccurrence
    path: SequentialSoftmax

    @classmethod
    def fit(
        cls,
        snapshot: Snapshot,
        track_steps: TrackSteps = iter,
        held_out: Sequence[int] | np.ndarray = (),
        pretrained_scorers: Mapping[str, Any] | None = None,
    ) -> Self:
        """Train on `snapshot` every scorer that `pretrained_scorers` does not supply.

        The personalized scorers do not see the interactions whose indexes are in `held_out`.
        """
        scorer_classes = get_type_hints(cls)
        scorers = dict(pretrained_scorers or {})
        for name in NON_PERSONALIZED_SIGNALS:
            scorers[name] = scorer_classes[name].fit(snapshot)
        training_snapshot = snapshot.drop_interactions(held_out)
        for name in track_steps([name for name in PERSONALIZED_SIGNALS if name not in scorers]):
            scorers[name] = scorer_classes[name].fit(training_snapshot)
        population = np.count_nonzero(np.bincount(snapshot.rater_indexes)) + 1
        confidence = np.array(population / (population + POPULATION_SHRINKAGE), np.float32)
        return cls(snapshot.reference_indexes, confidence, **scorers)

    def compute_scores(
        self, query: Query, skipped_signals: Container[str] = ()
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the scaled (signal, film) scores, and the scale of each personalized signal.

        The personalized signals in `skipped_signals` are not evaluated, and score 0.
        """
        scores = np.empty((len(SIGNAL_NAMES), self.static_scores.shape[1]), np.float32)
        scores[: len(STATIC_SIGNALS)] = self.static_scores
        scores[len(STATIC_SIGNALS)] = self.recent.score(query)
        profile_features = get_profile_features(query.profile)
        scores[PROFILE_SIGNAL_INDEX] = self.taste.score_user_features(profile_features)
        personalized_scores = scores[PROFILE_SIGNAL_INDEX + 1 :]  # a view, written in place
        for row, name in zip(personalized_scores, PERSONALIZED_SIGNALS, strict=True):
            is_scored = query.history and name not in skipped_signals
            row[:] = getattr(self, name).score(_select_query(query, name)) if is_scored else 0
        # Standardization must not inflate a few clicks to the strength of one rating.
        confidence = min(query.history.confidence_weights.sum(), 1)
        scales = self._compute_scales(personalized_scores, PERSONALIZED_SIGNALS) * confidence
        personalized_scores *= scales[:, None]
        return scores, scales

    def compute_contributions(
        self, name: str, query: Query, film_indexes: np.ndarray
    ) -> np.ndarray:
        """Return the unscaled contributions to the signal `name` of the latest entries it reads."""
        scorer: ExplainableScorer = getattr(self, name)
        return scorer.compute_contributions(_select_query(query, name), film_indexes)

    def compute_weighted_sum(self, query: Query, weights: Mapping[str, float]) -> np.ndarray:
        """Return the sum of weight * score / standard deviation over the signals in `weights`.

        The other signals are not evaluated.
        """
        scores = np.array([getattr(self, name).score(query) for name in weights], np.float32)
        factors = np.array([*weights.values()], np.float32) * self._compute_inverse_stds(scores)
        return factors @ scores

    @cached_property
    def static_scores(self) -> np.ndarray:
        """The scores of `STATIC_SIGNALS`, centered and scaled, with shape (signal, film)."""
        scores = np.array([getattr(self, name).scores for name in STATIC_SIGNALS])
        reference_count = max(len(self.reference_indexes), 1)
        means = scores[:, self.reference_indexes].sum(axis=1) / reference_count
        scales = self._compute_scales(scores, STATIC_SIGNALS)
        scales[: len(POPULATION_SIGNALS)] *= self.population_confidence
        return (scores - means[:, None]) * scales[:, None]

    def _compute_scales(self, scores: np.ndarray, signal_names: Sequence[str]) -> np.ndarray:
        rows = [row for row, name in enumerate(signal_names) if name in STANDARDIZED_SIGNALS]
        scales = np.ones(len(scores), np.float32)
        scales[rows] = self._compute_inverse_stds(scores[rows])
        return scales

    def _compute_inverse_stds(self, scores: np.ndarray) -> np.ndarray:
        """Return 1 / std of each row of `scores` over the reference films; 0 if it is constant."""
        inverses = np.zeros(len(scores), np.float32)
        if not len(self.reference_indexes):
            return inverses
        stds = scores.take(self.reference_indexes, axis=1).std(axis=1)
        return np.divide(1, stds, out=inverses, where=stds > 1e-6)


def _select_query(query: Query, signal_name: str) -> Query:
    return query if signal_name in WHOLE_HISTORY_SIGNALS else query.limit_history()
