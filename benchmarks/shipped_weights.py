"""Fit the blend's shipped weights on several sites. Run this on each, with the same directory:

./run shell -v0 -c "from benchmarks import shipped_weights; shipped_weights.main('/tmp/sites', 'a')"

Each run saves that site's examples in the directory, and prints the weights for all saved sites.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from recommender.engine.data.query import UserSegment
from recommender.engine.ensemble import signal_weights
from recommender.engine.ensemble.signals import SIGNAL_NAMES, Signals
from recommender.training import snapshot_loader

SHRINKAGE = 10  # the minimum that keeps the weight of a signal that no site has data for


def fit_pooled_weights(
    site_examples: Sequence[signal_weights.TrainingExamples], segment: UserSegment
) -> np.ndarray:
    """Fit the weights of `segment`, giving every site equal weight regardless of its size."""
    pooled_values = np.concatenate([values for values, _ in site_examples])
    pooled_hits = np.concatenate([hits * 1000 / hits.sum() for _, hits in site_examples])
    return signal_weights.fit_segment_weights((pooled_values, pooled_hits), segment, SHRINKAGE)


def main(output_directory: str, site_name: str) -> None:
    directory = Path(output_directory)
    directory.mkdir(exist_ok=True)
    snapshot = snapshot_loader.load_snapshot()
    training_snapshot, cases_by_segment = signal_weights.build_replay(snapshot)
    signals = Signals.fit(training_snapshot)
    segment_weights = []
    for segment in UserSegment:
        cases = cases_by_segment[segment]
        values, hits = signal_weights.build_training_examples(signals, cases, segment)
        if len(values):
            np.savez(directory / f"{segment.name}-{site_name}", values=values, hits=hits)
        archives = map(np.load, sorted(directory.glob(f"{segment.name}-*.npz")))
        site_examples = [(archive["values"], archive["hits"]) for archive in archives]
        segment_weights.append(fit_pooled_weights(site_examples, segment))
    for signal_name, weights in zip(SIGNAL_NAMES, np.transpose(segment_weights), strict=True):
        formatted_weights = ", ".join(f"{weight:.2f}" for weight in weights)
        print(f'    "{signal_name}": ({formatted_weights}),')
