import pytest

from tests.journeys.faults.harness import AdminClient, InstrumentedSite
from tests.support import datasets
from tests.support.processes import create_traversable_directory, wait_until


@pytest.fixture(scope="package")
def shared_admin():
    """All tests share one site, because starting one takes longer than most tests."""
    with create_traversable_directory() as directory:
        with InstrumentedSite(directory / "a home").run_server() as site:
            admin = AdminClient(site, "viewer")
            dataset = datasets.write_clustered_dataset(directory / "dataset", raters_per_cluster=4)
            site.run_command("import_dataset", dataset, check=True)
            wait_until(admin.get_model_version)  # the scheduler enqueues the first training
            yield admin
        assert (site.process.returncode, site.find_processes()) == (0, [])


@pytest.fixture
def admin(shared_admin):
    """Assert after each test that the site is ready and has every acknowledged rating."""
    assert shared_admin.rate_next_film()
    yield shared_admin
    print(*shared_admin.site.read_log().splitlines()[-100:], sep="\n")
    wait_until(shared_admin.site.is_ready)
    assert shared_admin.find_lost_ratings() == []


@pytest.fixture
def site(admin):
    return admin.site
