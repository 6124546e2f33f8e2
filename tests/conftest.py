import shutil
from importlib.util import find_spec

import pytest
from django.conf import settings
from django.db import connections, transaction
from django.db.models import F
from hypothesis import settings as hypothesis_settings
from rest_framework.test import APIClient

from accounts.models import Device, Member
from catalog.importing.datasets.dataset_import import import_dataset
from catalog.models import Film
from matinee.operations.embedded_postgres.server import EmbeddedPostgres
from recommender.training import pipeline
from tests.support import datasets
from tests.support.processes import create_traversable_directory

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail where a program is missing")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Run each directory's tests in order in one process, because they share sites and models."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(item.path.parent.name))


def pytest_runtest_setup(item):
    if item.get_closest_marker("neural") and not find_spec("torch"):
        (pytest.fail if item.config.option.no_skips else pytest.skip)("needs PyTorch")


def pytest_unconfigure():
    shutil.rmtree(settings.HOME)


@pytest.fixture(scope="session")
def program(pytestconfig):
    """A function that returns the path of the first installed program, or skips the test."""

    def find_program(*names):
        if path := next(filter(None, map(shutil.which, names)), None):
            return path
        (pytest.fail if pytestconfig.option.no_skips else pytest.skip)(f"needs {names[0]}")

    return find_program


@pytest.fixture(scope="session")
def django_db_modify_db_settings():
    """Start PostgreSQL. pytest-django requests this fixture before it creates the database."""
    with EmbeddedPostgres(settings.HOME).keep_running():
        yield
        connections.close_all()


@pytest.fixture
def scratch():
    """Unlike `tmp_path`, a directory that PostgreSQL can traverse when the tests run as root."""
    with create_traversable_directory() as directory:
        yield directory


@pytest.fixture
def member(db):
    return Member.objects.create_user("viewer", password="a long passphrase")


@pytest.fixture
def member_client(client, member):
    client.force_login(member)
    return client


@pytest.fixture
def api(member):
    _, token = Device.objects.create(member)
    return APIClient(HTTP_AUTHORIZATION=f"Bearer {token}")


@pytest.fixture(scope="module")
def trained_site(django_db_setup, django_db_blocker, tmp_path_factory):
    """A site trained on the clustered dataset, shared by a module's tests and then rolled back.

    Its value is the path of a copy of the stored model files.
    """
    with django_db_blocker.unblock(), transaction.atomic():
        datasets.reset_id_sequences()
        dataset_path = datasets.write_clustered_dataset(tmp_path_factory.mktemp("dataset"))
        import_dataset(dataset_path, "clustered")
        # Otherwise "Horror 2" would count as a sequel to "Horror 1".
        Film.objects.update(series=F("title"))
        pipeline.train_model()
        yield shutil.copytree(settings.HOME / "models", tmp_path_factory.mktemp("site") / "models")
        transaction.set_rollback(True)


@pytest.fixture(autouse=True)
def _restore_trained_site_files(request):
    """Undo an earlier test's deletion of model files. Its rollback restored only their row."""
    if "trained_site" in request.fixturenames:
        for directory in request.getfixturevalue("trained_site").iterdir():
            if not (destination := settings.HOME / "models" / directory.name).exists():
                shutil.copytree(directory, destination)
