import numpy as np
import pytest

from recommender.engine.scorers.sequential import sequence_windows
from tests.support.snapshots import build_random_snapshot


@pytest.mark.parametrize("offsets", [-1 - np.arange(4), np.arange(4)])
def test_window_holds_decayed_values_of_the_same_raters_head_films(monkeypatch, offsets):
    monkeypatch.setattr(sequence_windows, "BLOCK_SIZE", 7)
    monkeypatch.setattr("recommender.engine.data.snapshot.MAX_HEAD_SIZE", 8)
    snapshot = build_random_snapshot(film_count=15, rater_count=10, ratings_per_rater=6)
    interactions = snapshot.interactions
    rater_indexes = snapshot.rater_indexes
    anchors = np.arange(60)
    expected = np.zeros((60, 15))
    for anchor in anchors:
        for step, index in enumerate(anchor + offsets):
            if index in anchors and rater_indexes[index] == rater_indexes[anchor]:
                film_index = interactions.film_indexes[index]
                expected[anchor, film_index] = interactions.stars[index] / 2**step

    windows = sequence_windows.build_windows(
        snapshot, anchors, offsets, interactions.stars, half_life=1
    )
    assert windows.toarray() == pytest.approx(expected[:, snapshot.head_indexes])
