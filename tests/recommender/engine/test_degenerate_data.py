"""Every method trains and ranks on data that has no variance in some dimension."""

from dataclasses import replace

import numpy as np
import pytest

from recommender.engine.data.history import History, InteractionType
from recommender.engine.data.query import Query
from recommender.engine.ensemble.spec import EnsembleSpec
from recommender.engine.ensemble.weighted_ensemble import Ensemble
from recommender.engine.evaluation.validation import get_rejection_reason
from recommender.engine.methods import METHODS, Family
from recommender.engine.model import RecommenderModel
from recommender.engine.ranking.blend import Blend
from recommender.engine.ranking.rows.builder import RowBuilder
from recommender.engine.ranking.rows.home_layout import build_home_rows
from recommender.engine.rating_predictor import RatingPredictor
from recommender.engine.scorers.factorization.bayesian_mf import (
    NOISE_VARIANCE_FRACTION,
    BayesianMF,
)
from tests.support.snapshots import build_films, build_random_snapshot

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ORDINARY_SNAPSHOT = build_random_snapshot(40, 30, 12)
QUERIES = [Query(), Query(History.from_columns([0, 1, 2], [5, 0.5, 4], [1, 2, 3]))]
METHOD_KEYS = [
    pytest.param(key, marks=[pytest.mark.neural] if method.family is Family.NEURAL else [])
    for key, method in METHODS.items()
    if method.scorer_class
]


def replace_columns(snapshot, **columns):
    interactions = History.from_columns(**vars(snapshot.interactions) | columns)
    return replace(snapshot, interactions=interactions)


ONE_GENRE_SNAPSHOT = replace(ORDINARY_SNAPSHOT, films=build_films([[1]] * 40, ["A"]))
SNAPSHOTS = {
    "constant ratings": replace_columns(ORDINARY_SNAPSHOT, stars=4),
    "only likes": replace_columns(
        ORDINARY_SNAPSHOT, stars=ORDINARY_SNAPSHOT.interactions.stars.clip(min=4)
    ),
    "only dislikes": replace_columns(
        ORDINARY_SNAPSHOT, stars=ORDINARY_SNAPSHOT.interactions.stars.clip(max=2)
    ),
    "only viewings": replace_columns(ORDINARY_SNAPSHOT, interaction_types=InteractionType.WATCHED),
    "one timestamp": replace_columns(ORDINARY_SNAPSHOT, timestamps=1e9),
    "no dates": replace_columns(ORDINARY_SNAPSHOT, timestamps=np.nan),
    "one genre": ONE_GENRE_SNAPSHOT,
    "all constant": replace_columns(ONE_GENRE_SNAPSHOT, stars=0.5, timestamps=1e9),
}


@pytest.mark.parametrize("snapshot_name", SNAPSHOTS)
def test_blend_passes_validation_and_builds_rows(snapshot_name):
    snapshot = SNAPSHOTS[snapshot_name]
    model = RecommenderModel.fit(snapshot)
    assert get_rejection_reason(model, None, snapshot) == ""
    for query in QUERIES:
        blend = Blend(model, query)
        assert np.isfinite(blend.scores).all()
        assert build_home_rows(RowBuilder(blend, np.zeros(len(snapshot.films), bool)))


@pytest.mark.parametrize("snapshot_name", SNAPSHOTS)
@pytest.mark.parametrize("method_key", METHOD_KEYS)
def test_method_has_finite_scores(method_key, snapshot_name):
    ensemble = Ensemble.fit(SNAPSHOTS[snapshot_name], EnsembleSpec.parse_text(method_key))
    for query in QUERIES:
        assert np.isfinite(ensemble.scorers[0].score(query)).all()
        assert np.isfinite(ensemble.score(query)).all()


@pytest.mark.parametrize("stars", [0.5, 4])
def test_many_constant_ratings_predict_that_rating(stars):
    # Without `MIN_NOISE_VARIANCE`, only a large snapshot with short histories diverges.
    snapshot = replace_columns(build_random_snapshot(50, 10_000, 5), stars=stars)
    history = History.from_columns([0, 1, 2], stars)
    predictor = RatingPredictor.fit(snapshot, BayesianMF.fit(snapshot))
    predictions = predictor.predict(history, np.arange(50))
    assert predictions == pytest.approx(stars, abs=0.01)


@pytest.mark.parametrize("snapshot_name", SNAPSHOTS)
def test_warm_started_factorization_is_finite(snapshot_name):
    snapshot = SNAPSHOTS[snapshot_name]
    factorization = BayesianMF.fit(snapshot, warm_start=BayesianMF.fit(snapshot))
    assert all(np.isfinite(array).all() for array in vars(factorization).values())


def test_minimum_noise_variance_does_not_apply_to_ordinary_ratings():
    expected = NOISE_VARIANCE_FRACTION * ORDINARY_SNAPSHOT.interactions.stars.var()
    assert BayesianMF.fit(ORDINARY_SNAPSHOT).noise_variance == pytest.approx(expected, rel=0.01)
