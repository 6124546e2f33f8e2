"""Typos, partial titles and other scripts in title search, and the index behind it."""

import random

import pytest

from benchmarks import title_typos
from catalog.films.search import find_film_by_title, is_title_or_person, search_films, title_index
from catalog.models import Film, Person

FILMS = [
    ("Aladdin", 1992, 480_000),
    ("Aladdin", 2019, 300_000),
    ("Aladin", 2009, 5_000),
    ("The Godfather", 1972, 2_000_000),
    ("The Godfather Part II", 1974, 1_400_000),
    ("Alien", 1979, 1_000_000),
    ("Alena", 2015, 1_000),
    ("Heat", 1995, 750_000),
    ("Heat", 1972, 2_000),
    ("Rocky", 1976, 650_000),
    ("Dune", 1984, 180_000),
    ("L'Avventura", 1960, 30_000),
    ("Wonder Woman 1984", 2020, 300_000),
    ("Harry Potter and the Sorcerer's Stone", 2001, 900_000),
    ("E.T. the Extra-Terrestrial", 1982, 450_000),
    ("The Lord of the Rings", 1978, 37_000),
    ("The Lord of the Rings: The Fellowship of the Ring", 2001, 2_100_000),
    ("Blow", 2001, 280_000),
    ("Slow West", 2015, 50_000),
]
OTHER_TITLES = {
    "Spirited Away": "千と千尋の神隠し",
    "Ran": "乱",
    "Raise the Red Lantern": "大红灯笼高高挂",
    "Anatomy of a Fall": "Anatomie d'une chute",
    "Xun": "Qian",  # the transliterations of 尋 and 千
}


@pytest.fixture(autouse=True)
def films(db):
    for title, year, votes in FILMS:
        Film.objects.create(title=title, year=year, votes=votes)
    for title, other_title in OTHER_TITLES.items():
        Film.objects.create(title=title, other_titles=[other_title])


def list_results(text):
    return [str(film) for film in search_films(Film.objects.filter_published(), text).films]


def test_misspelled_title_ranks_first():
    expected_films = {
        "alladin 1992": "Aladdin (1992)",
        "alladin (2019)": "Aladdin (2019)",
        "alladin": "Aladdin (1992)",
        "aladin": "Aladin (2009)",
        "godfahter 1972": "The Godfather (1972)",
        "teh godfather": "The Godfather (1972)",
        "the godfather prat ii": "The Godfather Part II (1974)",
        "alein": "Alien (1979)",
        "alen": "Alien (1979)",
        "haet": "Heat (1995)",
        "haet 1972": "Heat (1972)",
        "heat 1996": "Heat (1995)",
        "rcoky": "Rocky (1976)",
        "wonder wmoan 1984": "Wonder Woman 1984 (2020)",
        "wonderwoman 1984": "Wonder Woman 1984 (2020)",
        "sorcerors stone": "Harry Potter and the Sorcerer's Stone (2001)",
    }
    assert {text: list_results(text)[0] for text in expected_films} == expected_films


def test_common_word_is_not_treated_as_a_typo():
    assert "Blow (2001)" not in list_results("slow")


def test_cjk_text_matches_characters_and_not_homophones():
    assert list_results("千") == list_results("尋") == list_results("神隠し") == ["Spirited Away"]
    assert list_results("乱") == ["Ran"]
    assert list_results("灯") == ["Raise the Red Lantern"]
    assert list_results("前") == []  # also "qian"


def test_elided_word_is_separate():
    assert list_results("dune") == ["Dune (1984)"]
    assert list_results("d'une") == list_results("d\u2019une chute") == ["Anatomy of a Fall"]
    for text in ("l'avventura", "lavventura", "avventura", "lavv"):
        assert list_results(text) == ["L'Avventura (1960)"]


def test_lookup_accepts_the_start_of_a_title():
    expected_years = {
        "Harry Potter": 2001,
        "harry poter": 2001,
        "E.T.": 1982,
        "ET": 1982,
        "Lord of the Rings": 2001,
        "The Lord of the Rings (1978)": 1978,
        "Fellowship of the Ring": 2001,
        "Stone": None,
        "Barbie": None,
    }
    years = {text: getattr(find_film_by_title(text), "year", None) for text in expected_years}
    assert years == expected_years


def test_lookup_prefers_a_much_rated_series_without_votes():
    Film.objects.update(votes=None)
    assert find_film_by_title("Lord of the Rings").year == 1978
    Film.objects.filter(title__contains="Fellowship").update(rating_count=200)
    assert find_film_by_title("Lord of the Rings").year == 2001


def test_titles_and_names_are_distinguished_from_descriptions():
    director = Person.objects.create(name="Francis Coppola")
    for film in Film.objects.filter(votes__gte=1_000_000):
        film.credits.create(person=director, role="director")
    names = ["heat", "haet", "harry poter", "fellowship", "coppola", "francis copola", "千"]
    descriptions = ["slow", "time loop", "a boxer gets a shot at the title", "%"]
    assert [text for text in names + descriptions if is_title_or_person(text)] == names


def test_small_change_is_searchable_without_rebuilding_the_index(monkeypatch):
    monkeypatch.setattr(title_index, "MAX_CHANGED_FRACTION", 0)
    base_segment = title_index.get_title_index().base_segment
    monkeypatch.setattr(title_index, "MAX_CHANGED_FRACTION", 0.5)
    film = Film.objects.get(title="Rocky")
    film.title = "Creed"
    film.save()
    Film.objects.create(title="Vertigo")
    Film.objects.filter(title="L'Avventura").delete()
    Film.objects.filter(title="Heat", year=1995).update(status=Film.Status.HIDDEN)

    assert list_results("rocky") == list_results("avventura") == []
    assert list_results("cered") == ["Creed (1976)"]
    assert list_results("vertgio") == ["Vertigo"]
    assert list_results("haet") == ["Heat (1972)"]
    assert title_index.get_title_index().base_segment is base_segment


@pytest.mark.parametrize("edit_type", title_typos.EDIT_TYPES)
def test_seeded_typos_find_the_famous_films(edit_type):
    rng = random.Random(0)
    for film in Film.objects.filter(votes__gte=600_000):
        typo = title_typos.add_typo(film.title, edit_type, rng)
        assert typo != film.title
        assert list_results(typo)[0] == str(film)
