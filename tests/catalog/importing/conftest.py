import pytest
from django.core.management import call_command

from tests.support import datasets, histories


@pytest.fixture
def import_dataset(db, tmp_path):
    """Return a function that writes `files` to a directory called `name` and imports it."""

    def write_and_import(name="set", *options, **files):
        directory = datasets.write_dataset_files(tmp_path / name, **files)
        return call_command("import_dataset", str(directory), *options)

    return write_and_import


@pytest.fixture
def films(db):
    return histories.create_sample_films()
