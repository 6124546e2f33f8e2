import pytest

from catalog.films import search
from catalog.films.browsing import facets
from catalog.films.browsing.filters import FilmFilter
from catalog.models import Film, Person
from tests.support.datasets import create_film


@pytest.fixture(autouse=True)
def films(db):
    create_film("The Matrix", "Sci-Fi", year=1999, imdb_id="tt0133093", rating_count=250)
    create_film("The Matrix Reloaded", "Sci-Fi", year=2003, rating_count=80, bayesian_mean=3)
    create_film("Amélie", "Comedy", year=2001, other_titles=["Le Fabuleux Destin"], bayesian_mean=4)
    create_film("WALL·E", year=2008)
    create_film("Un Cœur en Hiver", year=1992)
    create_film("The Godfather", year=1972, rating_count=200)
    create_film("The Godfather: Part II", year=1974, rating_count=130)
    create_film("M", year=1931, rating_count=20)
    create_film("Heat", year=1995, rating_count=100)
    create_film("Heat", year=1972)
    create_film("千と千尋の神隠し")
    create_film("Twelve Monkeys", year=1995, runtime=129, language="English").tags.create(
        name="twist"
    )
    samurai = create_film(
        "Seven Samurai", year=1954, runtime=207, language="Japanese", rating_count=50
    )
    director = Person.objects.create(name="Akira Kurosawa")
    for film in (create_film("Dreams", year=1990), samurai):
        film.credits.create(person=director, role="director")
    create_film("Hidden Matrix", "Western", year=1911, status=Film.Status.HIDDEN)


def list_titles(**filters):
    return [str(film) for film in FilmFilter(filters).result.films]


@pytest.mark.parametrize(
    ("query", "expected_title"),
    [
        ("amelie", "Amélie (2001)"),
        ("fabuleux", "Amélie (2001)"),
        ("wall e", "WALL·E (2008)"),
        ("walle", "WALL·E (2008)"),
        ("matirx", "The Matrix (1999)"),
        ("coeur", "Un Cœur en Hiver (1992)"),
        ("godfater 2", "The Godfather: Part II (1974)"),
        ("godfather", "The Godfather (1972)"),
        ("Matrix, The", "The Matrix (1999)"),
        ("12 monkeys", "Twelve Monkeys (1995)"),
        ("godfather part two", "The Godfather: Part II (1974)"),
        ("kurosawa", "Seven Samurai (1954)"),
        ("kurosowa", "Seven Samurai (1954)"),
        ("kurasawa", "Seven Samurai (1954)"),
        ("matr", "The Matrix (1999)"),
        ("M", "M (1931)"),
        ("heat", "Heat (1995)"),
        ("Heat (1972)", "Heat (1972)"),
        ("千尋", "千と千尋の神隠し"),
        ("https://www.imdb.com/title/tt0133093/?ref_=x", "The Matrix (1999)"),
    ],
)
def test_search_ranks_expected_film_first(query, expected_title):
    assert list_titles(q=query)[0] == expected_title


@pytest.mark.parametrize("query", ["%", "_", "' OR 1=1 --", "\\"])
def test_search_does_not_treat_punctuation_as_pattern(query):
    assert list_titles(q=query) == []


@pytest.mark.parametrize(
    ("query", "expected_title"),
    [("godfater", "The Godfather"), ("heat 1972", "Heat"), ("Monkeys", None), ("Kurosawa", None)],
)
def test_title_lookup_requires_near_exact_match(query, expected_title):
    assert getattr(search.find_film_by_title(query), "title", None) == expected_title


def test_filters_and_sort_orders_combine():
    assert list_titles(genre="sci-fi", sort="newest") == [
        "The Matrix Reloaded (2003)",
        "The Matrix (1999)",
    ]
    assert list_titles(genre="Sci-Fi", decade="1990") == ["The Matrix (1999)"]
    assert list_titles(runtime=130) == list_titles(tag="Twist") == ["Twelve Monkeys (1995)"]
    assert list_titles(person="kurosawa, akira", language="japanese") == ["Seven Samurai (1954)"]
    assert list_titles(person="nobody") == list_titles(genre="none") == []
    assert list_titles(sort="rating")[0] == "Amélie (2001)"
    assert list_titles(decade="1970", sort="title")[-1] == "Heat (1972)"


def test_hidden_film_is_excluded_from_results_and_facets():
    assert "Hidden Matrix (1911)" not in list_titles(q="hidden matrix") + list_titles()
    assert facets.get_facets().genres == ["Comedy", "Sci-Fi"]
    assert 1910 not in facets.get_facets().decades


def test_search_result_reports_match_type():
    def get_flags(query):
        result = search.search_films(Film.objects.filter_published(), query)
        return result.is_ranked, result.is_fuzzy

    assert get_flags("matrix") == (True, False)
    assert get_flags("matirx") == (True, True)
    assert get_flags("tt0133093") == (False, False)
