from dataclasses import replace

import numpy as np
import pytest

from accounts.models import Dataset
from recommender.engine.evaluation import validation
from recommender.engine.evaluation.validation import get_rejection_reason
from recommender.engine.model import RecommenderModel
from recommender.models import ModelVersion
from recommender.training.model_loader import get_live_model
from recommender.training.pipeline import ModelRejectedError, train_model
from recommender.training.schedule import is_training_due
from recommender.training.snapshot_loader import load_snapshot
from tests.recommender.training.helpers import serve_version, train_version
from tests.support.datasets import create_film

pytestmark = [pytest.mark.usefixtures("trained_site"), pytest.mark.django_db]


@pytest.fixture
def inverted_ranking(monkeypatch):
    """Make every training produce a model that ranks the worst films first."""
    fit_model = RecommenderModel.fit

    def fit_inverted_model(*args, **kwargs):
        model = fit_model(*args, **kwargs)
        full_evidence = np.ones_like(model.rating_evidence)  # disables the catalog weights
        return replace(model, signal_weights=-model.signal_weights, rating_evidence=full_evidence)

    monkeypatch.setattr(RecommenderModel, "fit", fit_inverted_model)


def test_worse_model_is_rejected_with_a_reason_but_can_be_served(inverted_ranking, admin_client):
    previous_id = get_live_model().version
    with pytest.raises(ModelRejectedError, match="recent likes that were held out"):
        train_model()
    assert get_live_model().version == previous_id
    assert "held out" in admin_client.get("/admin/recommender/modelversion/").text
    rejected = ModelVersion.objects.get(status=ModelVersion.Status.REJECTED)
    serve_version(admin_client, rejected.pk)
    assert get_live_model().version == rejected.pk


def test_model_that_regresses_only_for_new_users_is_rejected():
    live_model = get_live_model().model
    live_model = replace(live_model, rating_evidence=np.ones(len(live_model.films)))
    candidate = replace(
        live_model, signal_weights=live_model.signal_weights * [[1], [-1], [-1], [1], [1]]
    )
    snapshot = load_snapshot()
    assert "last five films" in get_rejection_reason(candidate, live_model, snapshot)


@pytest.mark.parametrize(("loss_interval", "is_rejected"), [(1000, False), (3, True)])
def test_only_a_passing_model_skips_cases(monkeypatch, loss_interval, is_rejected):
    def is_model_hit(model, snapshot, entry_index, history_length):
        scored_indexes.add(entry_index)
        return entry_index % 2 and (model is live_model or entry_index % loss_interval != 0)

    live_model = get_live_model().model
    scored_indexes = set()
    entry_indexes = np.arange(validation.MAX_CASE_COUNT)
    monkeypatch.setattr(validation, "select_validation_entries", lambda _: entry_indexes)
    monkeypatch.setattr(validation, "_is_model_hit", is_model_hit)
    assert bool(get_rejection_reason(replace(live_model), live_model, None)) == is_rejected
    assert len(scored_indexes) == (len(entry_indexes) if is_rejected else 40)


def test_model_trained_on_a_removed_dataset_is_always_replaced(inverted_ranking):
    Dataset.objects.update(fingerprint="another")
    assert train_model().startswith("Published")


def test_admin_can_roll_back_and_forward(admin_client):
    previous_id = get_live_model().version
    latest_id = train_version().pk
    assert latest_id > previous_id
    serve_version(admin_client, previous_id)
    assert get_live_model().version == previous_id
    create_film("Heat")
    ModelVersion.objects.update(training_seconds=0)
    assert not is_training_due()
    serve_version(admin_client, latest_id)
    assert get_live_model().version == latest_id
