"""Fit the rating predictor's catalog coefficients on real histories.

./run shell -v0 -c "from benchmarks import rating_weights; rating_weights.main('histories.csv')"

The file and the site are as for `catalog_weights`.
"""

from pathlib import Path

import numpy as np

from benchmarks.catalog_weights import read_histories
from recommender.engine.data.history import History
from recommender.engine.rating_predictor import build_catalog_features
from recommender.training import model_loader
from recommender.training.snapshot_loader import load_snapshot

PENALTY = 1.0


def fit_coefficients(features: dict[str, np.ndarray], histories: list[History]) -> dict[str, float]:
    """Regress ratings on `features` within each person, weighted by 1 / sqrt(history length)."""
    matrix = np.transpose([*features.values()])
    gram, moments = PENALTY * np.eye(len(features)), np.zeros(len(features))
    for history in histories:
        design = matrix[history.film_indexes]
        design -= design.mean(axis=0)
        gram += design.T @ design / np.sqrt(len(history))
        moments += design.T @ history.stars / np.sqrt(len(history))
    slopes = np.linalg.solve(gram, moments)
    biases = [np.mean(item.stars - matrix[item.film_indexes] @ slopes) for item in histories]
    return dict(zip(features, slopes.tolist(), strict=True)) | {"intercept": float(np.mean(biases))}


def main(path: str) -> None:
    live_model = model_loader.get_live_model()
    assert live_model, "Run train first."
    histories = read_histories(Path(path), live_model.model)
    for name, value in fit_coefficients(build_catalog_features(load_snapshot()), histories).items():
        print(f'    "{name}": {value:.3f},')
