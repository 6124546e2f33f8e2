import re
import unicodedata

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from catalog import titles
from tests.support.strategies import edge_case_texts


@pytest.mark.parametrize(
    ("raw_title", "main", "alternatives", "year"),
    [
        ("Matrix, The (1999)", "The Matrix", [], 1999),
        ("Postman, The (Postino, Il) (1994)", "The Postman", ["Il Postino"], 1994),
        ("Seven (a.k.a. Se7en) (1995)", "Seven", ["Se7en"], 1995),
        ("Atalante, L' (1934)", "L'Atalante", [], 1934),
        ("Babies (Bébé(s)) (2010)", "Babies", ["Bébé(s)"], 2010),
        ("Road, The (Strada, La) (Weg, Der) (1954)", "The Road", ["La Strada", "Der Weg"], 1954),
        ("Naked Gun, The: From the Files (1988)", "The Naked Gun: From the Files", [], 1988),
        ("(500) Days of Summer (2009)", "(500) Days of Summer", [], 2009),
        ("You Can (Not) Redo (2012)", "You Can (Not) Redo", [], 2012),
        ("Good, the Bad and the Ugly, The (1966)", "The Good, the Bad and the Ugly", [], 1966),
        ("Die, Mommie, Die (2003)", "Die, Mommie, Die", [], 2003),
        ("Birdman: Or (The Virtue) (2014)", "Birdman: Or (The Virtue)", [], 2014),
        ("Vitelloni, I (a.k.a. The Young) (1953)", "I Vitelloni", ["The Young"], 1953),
        ("Paris, Texas (1984)", "Paris, Texas", [], 1984),
        ("I, Robot (2004) ", "I, Robot", [], 2004),
        ("Fawlty Towers (1975-1979)", "Fawlty Towers", [], 1975),
        ("1984 (1956)", "1984", [], 1956),
        ("Hyena Road", "Hyena Road", [], None),
    ],
)
def test_movielens_title_is_parsed(raw_title, main, alternatives, year):
    assert titles.parse_title(raw_title) == (main, alternatives, year)


@given(st.text("ab ,():The1994'", min_size=1, max_size=60).filter(str.strip))
def test_parsed_main_title_is_never_empty(raw_title):
    assert titles.parse_title(raw_title).main.strip()


@given(st.from_regex(r"[B-Z][a-z]+( [a-z]+){0,3}", fullmatch=True), st.integers(1880, 2100))
def test_formatted_title_round_trips(name, year):
    raw_title = f"{name}, The (a.k.a. Autre, L') ({year})"
    assert titles.parse_title(raw_title) == (f"The {name}", ["L'Autre"], year)


@given(edge_case_texts)
def test_match_key_is_normalized_and_idempotent(title):
    key = titles.build_match_key(title)
    assert re.fullmatch(r"([a-z0-9]+( [a-z0-9]+)*)?", key)
    assert titles.normalize_text(key) == key
    assert f"| {key} |" in titles.build_search_text([title])


@given(edge_case_texts)
@example("ガメラ Май")
def test_match_key_ignores_unicode_normalization_form(title):
    composed, decomposed = (unicodedata.normalize(form, title) for form in ("NFC", "NFD"))
    assert titles.build_match_key(composed) == titles.build_match_key(decomposed)


def test_number_of_alternative_titles_is_bounded():
    raw_title = "Up" + "".join(f" (b{index})" for index in range(50))
    assert len(titles.parse_title(raw_title).alternatives) == 12
