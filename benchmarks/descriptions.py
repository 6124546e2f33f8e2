"""Measure how often the live model finds a film from its description.

./run shell -v0 -c "from benchmarks import descriptions; descriptions.main('FILE')"

FILE is a CSV with the columns words and imdb_id, such as benchmarks/short_descriptions.csv. This
measures the ranking alone, without the query parser and title search.
"""

import csv
import time
from pathlib import Path

import numpy as np

from catalog.models import Film
from recommender.embeddings.encoder import embed_query
from recommender.engine.data.array_operations import select_top_k
from recommender.engine.search.index import SearchIndex
from recommender.training.model_loader import get_live_model

TOP_K = 10


def print_hit_rates(
    index: SearchIndex, cases: list[tuple[str, int]], *, encoder_digest: str = ""
) -> None:
    """Rank the films for `cases`, each a description and the index of its film."""
    hits, durations = [], []
    for text, film_index in cases:
        start = time.process_time()
        matches = index.score(text, embed_query(text, encoder_digest))
        top_indexes = select_top_k(matches.scores, matches.relevant_mask, TOP_K)
        durations.append(time.process_time() - start)
        hits.append([film_index in top_indexes[:1], film_index in top_indexes])
    first_rate, top_rate = np.mean(hits, axis=0)
    print(
        f"{'with' if encoder_digest else 'without'} embeddings: {first_rate:.1%} first, "
        f"{top_rate:.1%} in the first {TOP_K}, median {np.median(durations) * 1000:.1f} ms of CPU"
    )


def main(path: str) -> None:
    live = get_live_model()
    if live is None:
        raise SystemExit("The site has no model. Run ./run train first.")
    film_ids = dict(Film.objects.values_list("imdb_id", "id"))
    with Path(path).open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["imdb_id"] in film_ids]
    if not rows:
        raise SystemExit(f"No imdb_id of {path} is in the catalogue.")
    film_indexes = live.model.films.get_indexes([film_ids[row["imdb_id"]] for row in rows])
    cases = list(zip([row["words"] for row in rows], film_indexes.tolist(), strict=True))
    print(f"{len(cases):,} descriptions of films in the catalogue")
    index = live.model.search_index
    print_hit_rates(index, cases)
    if encoder_digest := str(index.encoder_digest):
        print_hit_rates(index, cases, encoder_digest=encoder_digest)
