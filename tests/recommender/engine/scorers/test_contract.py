"""The properties that every scorer must have."""

from typing import get_type_hints

import numpy as np
import pytest

from recommender.engine.data.history import History, InteractionType
from recommender.engine.data.query import DemographicProfile, Query
from recommender.engine.ensemble.signals import (
    NON_PERSONALIZED_SIGNALS,
    PERSONALIZED_SIGNALS,
    Signals,
)
from recommender.engine.methods import METHODS, Family
from recommender.engine.scorers import EmbeddingScorer, ExplainableScorer, RatingPredictor
from recommender.engine.serialization import flatten_to_arrays, restore_from_arrays
from tests.support.snapshots import build_random_snapshot, build_two_cluster_snapshot

SIGNAL_CLASSES = [
    get_type_hints(Signals)[name] for name in (*NON_PERSONALIZED_SIGNALS, *PERSONALIZED_SIGNALS)
]
METHODS_BY_CLASS = {
    method.scorer_class: method for method in METHODS.values() if method.scorer_class
}
NEURAL_CLASSES = [
    method.scorer_class for method in METHODS.values() if method.family is Family.NEURAL
]
SCORER_CLASSES = [
    pytest.param(scorer_class, marks=[pytest.mark.neural] if scorer_class in NEURAL_CLASSES else [])
    for scorer_class in dict.fromkeys([*SIGNAL_CLASSES, *METHODS_BY_CLASS])
]
SNAPSHOTS = {
    "empty": build_random_snapshot(0, 0, 0),
    "no ratings": build_random_snapshot(5, 0, 0),
    "one rating": build_random_snapshot(5, 1, 1),
    "undated": build_random_snapshot(30, 8, 10, timestamps=np.nan),
    "typical": build_random_snapshot(30, 40, 10),
}
CLUSTERED_SNAPSHOT = build_two_cluster_snapshot(film_count=30, ratings_per_rater=12)
RATED, LISTED = InteractionType.RATED, InteractionType.LISTED
HISTORY = History.from_columns(
    [0, 2, 3, 29], [5, 1, 0, 4], [1, 2, 3, 4], [RATED, RATED, LISTED, RATED]
)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("snapshot_name", SNAPSHOTS)
@pytest.mark.parametrize("scorer_class", SCORER_CLASSES)
def test_scores_are_finite_and_survive_serialization(scorer_class, snapshot_name):
    snapshot = SNAPSHOTS[snapshot_name]
    film_count = len(snapshot.films)
    scorer = scorer_class.fit(snapshot)
    arrays = {name: array.copy("K") for name, array in flatten_to_arrays(scorer).items()}
    for array in arrays.values():
        assert array.dtype != object
        array.flags.writeable = False  # like a memory-mapped array

    for history in (History.from_columns(), HISTORY[HISTORY.film_indexes < film_count]):
        query = Query(history, DemographicProfile(occupation="unknown"))
        scores = scorer.score(query)
        assert scores.shape == (film_count,)
        assert np.isfinite(scores).all()
        assert np.array_equal(restore_from_arrays(scorer_class, arrays).score(query), scores)
        if isinstance(scorer, RatingPredictor):
            stars = scorer.predict_stars(query, np.arange(film_count))
            assert ((stars >= 0.5) & (stars <= 5)).all()
    if isinstance(scorer, EmbeddingScorer):
        assert scorer.film_embeddings.shape[0] == film_count


@pytest.mark.parametrize("scorer_class", SCORER_CLASSES)
def test_fit_is_deterministic_and_history_has_the_declared_effect(scorer_class):
    scorer = scorer_class.fit(CLUSTERED_SNAPSHOT)
    query = Query(HISTORY)
    assert np.array_equal(scorer_class.fit(CLUSTERED_SNAPSHOT).score(query), scorer.score(query))

    history_term = scorer.score(query) - scorer.score(Query())
    method = METHODS_BY_CLASS.get(scorer_class)
    uses_history = method.uses_history if method else isinstance(scorer, ExplainableScorer)
    assert (history_term.std() > 0) == uses_history
    if isinstance(scorer, ExplainableScorer):
        contributions = scorer.compute_contributions(query, np.arange(30))
        tolerance = 1e-4 * float(abs(history_term).max())
        assert contributions.sum(axis=1) == pytest.approx(history_term, abs=tolerance)
