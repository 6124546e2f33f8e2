"""Fit the blend's catalog weights on real histories, and print what each signal is worth.

./run shell -v0 -c "from benchmarks import catalog_weights; catalog_weights.main('histories.csv')"

The file has the columns person, imdb_id, rating and date. The site must have a trained model and a
present-day catalog, and must not hold these people.
"""

import csv
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import numpy as np

from benchmarks.ablation import compute_ndcgs
from catalog.models import Film
from recommender.engine.data.array_operations import select_top_k
from recommender.engine.data.history import History
from recommender.engine.data.query import Query
from recommender.engine.ensemble.shipped_weights import CATALOG_WEIGHTS, MIN_CATALOG_WEIGHTS
from recommender.engine.ensemble.signal_weights import ReplayCase, fit_softmax_weights
from recommender.engine.ensemble.signals import SIGNAL_NAMES
from recommender.engine.model import RecommenderModel
from recommender.training import model_loader

EARLIEST_CASE_TIME = datetime.fromisoformat("2016-01-01T00:00Z").timestamp()
MIN_HISTORY_LENGTH = 20
HORIZON = 30  # the later ratings that a case predicts
CASE_SPACING = 15  # in ratings
MAX_CASES_PER_PERSON = 20
CANDIDATE_COUNT = 5000
FOLD_COUNT = 4
SHRINKAGE = 3


def read_histories(path: Path, model: RecommenderModel) -> list[History]:
    film_ids = dict(Film.objects.values_list("imdb_id", "id"))
    rows_by_person = defaultdict(list)
    for row in csv.DictReader(path.read_text().splitlines()):
        if film_id := film_ids.get(row["imdb_id"]):
            timestamp = datetime.fromisoformat(f"{row['date']}T12:00Z").timestamp()
            rows_by_person[row["person"]].append((timestamp, film_id, float(row["rating"])))
    rng = np.random.default_rng(0)
    histories = []
    for rows in rows_by_person.values():
        shuffled_rows = rng.permutation(rows)  # the order within a day means nothing
        timestamps, ids, stars = shuffled_rows[np.argsort(shuffled_rows[:, 0], kind="stable")].T
        histories.append(History.from_columns(model.films.get_indexes(ids), stars, timestamps))
    return histories


def iterate_cases(history: History) -> Iterator[ReplayCase]:
    starts = np.flatnonzero(np.diff(history.timestamps)) + 1
    starts = starts[starts >= MIN_HISTORY_LENGTH]
    starts = starts[history.timestamps[starts] > EARLIEST_CASE_TIME]
    starts = starts[np.unique(starts // CASE_SPACING, return_index=True)[1]]
    for start in starts[:: len(starts) // MAX_CASES_PER_PERSON + 1]:
        horizon = history[start : start + HORIZON]
        query = Query(history[:start], now=history.timestamps[start])
        yield ReplayCase(query, horizon.film_indexes[horizon.is_positive])


def build_examples(
    model: RecommenderModel, histories: list[History]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the candidates' signal scores and relevance, and the person of each case."""
    values, hits, people = [], [], []
    for person, history in enumerate(histories):
        cases = list(iterate_cases(history))
        for query, relevant_indexes in cases:
            scores, _ = model.signals.compute_scores(query)
            candidate_mask = ~model.films.build_unreleased_mask(query.now)
            candidate_mask[query.history.film_indexes] = False
            candidates = select_top_k(CATALOG_WEIGHTS @ scores, candidate_mask, CANDIDATE_COUNT)
            is_relevant = np.isin(candidates, relevant_indexes)
            if is_relevant.any():
                values.append(scores[:, candidates].T)
                hits.append(is_relevant / np.sqrt(is_relevant.sum() * len(cases)))
                people.append(person)
    return np.array(values), np.array(hits, np.float32), np.array(people)


def fit_weights(values: np.ndarray, hits: np.ndarray) -> np.ndarray:
    prior_weights = np.zeros(len(SIGNAL_NAMES))
    return fit_softmax_weights((values, hits), prior_weights, MIN_CATALOG_WEIGHTS, SHRINKAGE)


def cross_validate_ndcg(values: np.ndarray, hits: np.ndarray, people: np.ndarray) -> float:
    """Return nDCG among the candidates, as a mean over people whom the fit did not see."""
    ndcgs = np.zeros(len(people))
    for fold in range(FOLD_COUNT):
        is_test = people % FOLD_COUNT == fold
        weights = fit_weights(values[~is_test], hits[~is_test])
        ndcgs[is_test] = compute_ndcgs(values[is_test] @ weights.astype(np.float32), hits[is_test])
    return float(np.mean([ndcgs[people == person].mean() for person in np.unique(people)]))


def main(path: str, *, ablate: bool = True) -> None:
    live_model = model_loader.get_live_model()
    assert live_model, "Run train first."
    model = live_model.model
    values, hits, people = build_examples(model, read_histories(Path(path), model))
    full_ndcg = cross_validate_ndcg(values, hits, people)
    print(f"{len(people)} cases of {len(set(people))} people: nDCG@10 {full_ndcg:.4f}")
    for index, weight in enumerate(fit_weights(values, hits)):
        line = f'    "{SIGNAL_NAMES[index]}": {weight:.2f},'
        if ablate and weight:
            signal_mask = np.arange(len(SIGNAL_NAMES)) != index
            change = cross_validate_ndcg(values * signal_mask, hits, people) / full_ndcg - 1
            line += f"  # without it: {change:+.1%}"
        print(line, flush=True)
