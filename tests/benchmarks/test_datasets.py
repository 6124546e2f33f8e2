import numpy as np
import pytest

from benchmarks import baselines, datasets
from catalog.importing.datasets.dataset_import import import_dataset
from catalog.models import Rating


def test_generated_dataset_is_deterministic_and_long_tailed(tmp_path):
    for name in "ab":
        datasets.generate_dataset(tmp_path / name, 20_000, 500, 2000)
    for file in (tmp_path / "a").iterdir():
        assert file.read_bytes() == (tmp_path / "b" / file.name).read_bytes()
    ids = np.loadtxt(tmp_path / "a/ratings.csv", int, delimiter=",", skiprows=1, usecols=(0, 1))
    for counts in map(np.bincount, ids.T):
        assert counts.max() > 5 * np.median(counts)


def test_rating_count_above_the_density_limit_is_rejected(tmp_path):
    with pytest.raises(ValueError, match="a tenth"):
        datasets.generate_dataset(tmp_path, 100, 5, 5)


def test_generated_dataset_imports_completely_and_baselines_do_not_change_it(db, tmp_path):
    datasets.generate_dataset(tmp_path, 1000, 40, 300)
    assert import_dataset(tmp_path, "generated").endswith("(300 new), 40 people, 1,000 ratings.")
    ratings_before = list(Rating.objects.order_by("id").values())
    assert (
        min(baselines.time_bare_copy(), baselines.time_bare_copy(), baselines.time_stock_lightfm())
        > 0
    )
    assert list(Rating.objects.order_by("id").values()) == ratings_before
