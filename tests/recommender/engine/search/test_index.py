from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest

from recommender.engine.data.array_operations import normalize_rows, select_top_k
from recommender.engine.data.film_details import FilmDetails
from recommender.engine.data.history import History
from recommender.engine.search.index import SearchIndex
from recommender.engine.serialization import flatten_to_arrays, restore_from_arrays
from tests.support.snapshots import build_films, build_snapshot

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

GENRES = ("Drama", "Horror", "Western")


class Entry(NamedTuple):
    title: str
    summary: str = ""
    genres: tuple[str, ...] = ("Drama",)
    tags: tuple[str, ...] = ()
    votes: int = 10_000


PLOTS = {
    "Ringside": "An ageing boxer trains for one last championship.",
    "Again": "A reporter is caught in a time loop.",
    "Once More": "A soldier escapes from a time loop.",
    "Crochet": "A widow loops wool to pass time.",
    "Undertow": "A shark hunts swimmers near a café.",
    "Vault": "Three thieves plan a casino robbery.",
}
CATALOG = [
    *(Entry(title, plot) for title, plot in PLOTS.items()),
    *(Entry(f"Filler{n}", f"A clerk{n} visits town{n} with cousin{n}.") for n in range(200)),
]


def fit_index(entries, embeddings=None):
    genre_flags = [[genre in entry.genres for genre in GENRES] for entry in entries]
    films = replace(build_films(genre_flags, GENRES), votes=np.array([e.votes for e in entries]))
    details = replace(
        FilmDetails.build_empty(len(entries)),
        titles=[entry.title for entry in entries],
        summaries=[entry.summary for entry in entries],
        tags=[entry.tags for entry in entries],
    )
    if embeddings is not None:
        details = replace(details, embeddings=embeddings)
    return SearchIndex.fit(build_snapshot(films, [], History.from_columns(), details=details))


def search_titles(entries, text, embeddings=None, **options):
    matches = fit_index(entries, embeddings).score(text, **options)
    top_indexes = select_top_k(matches.scores, matches.relevant_mask, len(entries))
    return [entries[index].title for index in top_indexes]


def build_embeddings(film_count):
    vectors = np.random.default_rng(0).normal(size=(film_count, 384))
    return normalize_rows(vectors).astype(np.float32)


@pytest.mark.parametrize(
    ("text", "expected_title"),
    [("BOXERS training", "Ringside"), ("the shark's cafe", "Undertow"), ("vault", "Vault")],
)
def test_words_match_in_any_form(text, expected_title):
    assert search_titles(CATALOG, text) == [expected_title]


def test_phrase_ranks_above_its_separate_words():
    assert search_titles(CATALOG, "time loop")[2] == "Crochet"


def test_fame_orders_equal_matches():
    entries = [*CATALOG, Entry("Obscure", PLOTS["Vault"], votes=3000)]
    assert search_titles(entries, "casino robbery") == ["Vault", "Obscure"]


def test_detailed_description_finds_an_obscure_film():
    plot = "A shark befriends a lonely lighthouse keeper during a hurricane."
    entries = [*CATALOG, Entry("Obscure", plot, votes=100)]
    assert search_titles(entries, "shark and lighthouse keeper in a hurricane")[0] == "Obscure"


@pytest.mark.parametrize("text", ["western", "gold rush", "canyon"])
def test_film_without_a_summary_is_found_by_its_genre_tag_or_title(text):
    entries = [*CATALOG, Entry("Dry Canyon", genres=("Western",), tags=("gold rush",))]
    assert search_titles(entries, text) == ["Dry Canyon"]


def test_genre_that_the_words_imply_ranks_higher():
    entries = [
        *CATALOG,
        *(Entry(f"Ghost{n}", "A demon haunts a family.", ("Horror",)) for n in range(20)),
        Entry("Attic Days"),
        Entry("Attic Nights", genres=("Horror",)),
    ]
    scores = fit_index(entries).score("a demon in the attic").scores
    assert scores[-1] > scores[-2] + 1


@pytest.mark.parametrize("repeat_count", [1, 5])
@pytest.mark.parametrize("field", ["summary", "tags"])
def test_film_stuffed_with_keywords_is_not_listed(field, repeat_count):
    keywords = " ".join(entry.summary for entry in CATALOG[:60]).split()
    keywords = [*keywords[:50] * repeat_count, *keywords]
    value = " ".join(keywords) if field == "summary" else tuple(keywords)
    tagged = [entry._replace(tags=("classic",)) for entry in CATALOG]
    entries = [*tagged, Entry("Stuffed", genres=GENRES)._replace(**{field: value})]
    for text in ("ageing boxer", "time loop", "shark hunts swimmers", "casino robbery"):
        titles = search_titles(entries, text)
        assert titles
        assert "Stuffed" not in titles


@pytest.mark.parametrize("text", ["", "the of and", "qwzx vbnk", "?!", "\ud800\x00", "x" * 5000])
def test_nonsense_has_no_results(text):
    embeddings = build_embeddings(len(CATALOG))
    query_embedding = normalize_rows(embeddings[:10].sum(axis=0, keepdims=True))[0]
    assert search_titles(CATALOG, text) == []
    assert search_titles(CATALOG, text, embeddings, query_embedding=query_embedding) == []


def test_embedding_finds_a_film_that_shares_no_word():
    embeddings = build_embeddings(len(CATALOG))
    embeddings[-1] = 0  # not embedded yet
    titles = search_titles(CATALOG, "prizefighter", embeddings, query_embedding=embeddings[0])
    assert titles == ["Ringside"]


def test_cutoff_is_relative_to_the_candidates():
    entries = [*CATALOG, Entry("Obscure", "A boxer retires.")]
    candidate_mask = np.arange(len(entries)) > 0
    assert search_titles(entries, PLOTS["Ringside"]) == ["Ringside"]
    assert search_titles(entries, PLOTS["Ringside"], candidate_mask=candidate_mask) == ["Obscure"]


def test_matched_words_are_those_of_the_query_in_order():
    text = "Training a shark, boxers and a boxer qwzx"
    matched_words = fit_index(CATALOG).find_matched_words(text, np.array([0, 4, 5]))
    assert matched_words == [["training", "boxers"], ["shark"], []]


def test_stored_index_gives_the_same_scores():
    embeddings = build_embeddings(len(CATALOG))
    index = fit_index(CATALOG, embeddings)
    restored = restore_from_arrays(SearchIndex, flatten_to_arrays(index))
    expected = index.score("time loop", embeddings[1])
    np.testing.assert_array_equal(restored.score("time loop", embeddings[1]), expected)


@pytest.mark.parametrize("entries", [[], [Entry("It", genres=())]])
def test_catalog_without_terms_has_no_results(entries):
    assert search_titles(entries, "time loop") == []
