"""A version stored in another format is never loaded, and is replaced automatically."""

from dataclasses import is_dataclass
from hashlib import sha256
from typing import get_type_hints

import pytest

from jobs.models import Job
from recommender import tasks
from recommender.engine.methods import METHODS
from recommender.engine.model import RecommenderModel
from recommender.models import MODEL_FORMAT_VERSION, ModelVersion
from recommender.training.fingerprint import DataFingerprint, FullTrainingBaseline
from recommender.training.model_loader import get_live_model
from recommender.training.schedule import is_training_due
from tests.recommender.training.helpers import clear_model_cache, serve_version, train_version

pytestmark = [pytest.mark.usefixtures("trained_site"), pytest.mark.django_db]

# Add an entry for each new format. Never change an entry that has been released.
LAYOUT_DIGESTS = {3: "ef7c8722d76a"}


@pytest.fixture
def change_format(monkeypatch):
    def change_format(versions, format_version=MODEL_FORMAT_VERSION - 1):
        """Give `versions` arrays and JSON that the current code would fail to read."""
        versions.update(
            format_version=format_version,
            checksums={"unknown_array": "0"},
            data_fingerprint={"unknown_key": 0},
            full_training_baseline={"unknown_key": 0},
            is_warm_start=True,
            training_seconds=3600,  # would impose a long cooldown
        )
        clear_model_cache(monkeypatch)

    return change_format


def list_field_paths(value_type, prefix):
    if not is_dataclass(value_type):
        return [prefix]
    return [
        path
        for name, field_type in get_type_hints(value_type).items()
        for path in list_field_paths(field_type, f"{prefix}.{name}")
    ]


def test_stored_names_match_the_format_version():
    names = [
        *list_field_paths(RecommenderModel, "model"),
        *get_type_hints(DataFingerprint),
        *get_type_hints(FullTrainingBaseline),
    ]
    for key, method in METHODS.items():
        if method.scorer_class:
            names += list_field_paths(method.scorer_class, key)
    digest = sha256(" ".join(sorted(names)).encode()).hexdigest()[:12]
    assert LAYOUT_DIGESTS.get(MODEL_FORMAT_VERSION) == digest, (
        "Stored field names changed: increment MODEL_FORMAT_VERSION and add this digest."
    )


@pytest.mark.parametrize("format_version", [MODEL_FORMAT_VERSION - 1, MODEL_FORMAT_VERSION + 1])
def test_other_format_is_retrained_while_the_site_serves_rows(api, change_format, format_version):
    change_format(ModelVersion.objects.all(), format_version)
    assert get_live_model() is None
    assert api.get("/api/v1/me/home/").json()["rows"][0]["movies"]

    tasks.retrain_if_due()
    tasks.retrain_model(Job.objects.get(task=tasks.retrain_model.name).pk)
    new = ModelVersion.objects.get()  # the other may hold a deleted account
    assert get_live_model().version == new.pk
    assert not new.is_warm_start
    assert not is_training_due()


def test_other_format_is_retrained_after_a_rollback(change_format):
    previous = ModelVersion.objects.get()
    train_version()
    previous.make_live()
    assert not is_training_due()
    change_format(ModelVersion.objects.all())
    assert is_training_due()
    assert train_version().pk == get_live_model().version


def test_current_format_is_served_when_a_later_version_has_another(change_format):
    previous = ModelVersion.objects.get()
    change_format(ModelVersion.objects.filter(pk=train_version().pk))
    assert get_live_model().version == previous.pk
    assert is_training_due()
    assert not train_version().is_warm_start


def test_admin_cannot_roll_back_to_another_format(admin_client, change_format):
    previous = ModelVersion.objects.get()
    latest = train_version()
    change_format(ModelVersion.objects.filter(pk=previous.pk))
    page = serve_version(admin_client, previous.pk).text
    assert "cannot be served" in page
    assert "Other format" in page
    assert get_live_model().version == latest.pk
