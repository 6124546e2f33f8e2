import re

import pytest
from django.http import QueryDict

from catalog.films.browsing.facets import get_facets
from catalog.films.browsing.filters import FilmFilter
from catalog.models import Film, Genre, Person
from tests.support.datasets import create_film


@pytest.fixture(autouse=True)
def films(db):
    for title, genre_names, fields in (
        ("Alien", "Horror Sci-Fi", {"year": 1979, "score": 8.4, "runtime": 117}),
        ("Host", "Horror Comedy", {"year": 2006, "score": 7.1, "rating_mean": 4.5}),
        ("Moon", "Sci-Fi", {"year": 2009, "rating_mean": 4.0, "runtime": 97}),
        ("Unknown", "", {"year": None}),
    ):
        genres = [Genre.objects.get_or_create(name=name)[0] for name in genre_names.split()]
        create_film(title, **fields).genres.set(genres)
    Film.objects.filter(title="Alien").update(countries=["United Kingdom", "United States"])
    Film.objects.filter(title="Host").update(countries=["South Korea"])
    Film.objects.filter(title="Moon").update(countries=["United Kingdom"])
    scott, weaver = (Person.objects.create(name=name) for name in ("Ridley Scott", "Susan Weaver"))
    for title, person, role in (
        ("Alien", scott, "director"),
        ("Alien", weaver, "cast"),
        ("Moon", scott, "writer"),
    ):
        Film.objects.get(title=title).credits.create(person=person, role=role)
    create_film("Hidden", year=1911, countries=["Peru"], score=9.9, status=Film.Status.HIDDEN)


def test_filters_select_the_same_films_in_pages_and_the_api(client):
    for query, expected_titles in {
        "genre=horror&genre=Sci-Fi": "Alien",
        "genre=Horror&genre=": "Alien Host",
        "genre=Horror&genre=none": "",
        "any_genre=Horror&any_genre=Sci-Fi&any_genre=none": "Alien Host Moon",
        "exclude_genre=Comedy&exclude_genre=none": "Alien Moon Unknown",
        "genre=Sci-Fi&exclude_genre=Horror": "Moon",
        "country=south korea&country=United States": "Alien Host",
        "country=Atlantis": "",
        "exclude_country=united states": "Host Moon Unknown",
        "person=ridley scott": "Alien Moon",
        "person=susan weaver&person=ridley scott": "Alien",
        "director=ridley scott": "Alien",
        "year_from=2006": "Host Moon",
        "year_from=1979&year_to=2006": "Alien Host",
        "year_from=2006&year_to=1979": "",
        "min_score=8": "Alien Moon",
        "min_score=8.4": "Alien",
        "min_score=0": "Alien Host Moon Unknown",
        "min_runtime=117": "Alien",
        "min_runtime=90&runtime=100": "Moon",
    }.items():
        movies = client.get(f"/api/v1/movies/?sort=title&{query}").json()["results"]
        assert [movie["title"] for movie in movies] == expected_titles.split(), query
        page = client.get(f"/films/?sort=title&{query}").context["page"]
        assert [card.title for card in page.items] == expected_titles.split(), query
        film_ids = FilmFilter(QueryDict(query)).film_ids
        assert film_ids.tolist() == sorted(movie["id"] for movie in movies), query


def test_invalid_filter_is_rejected_by_name(client):
    for query in (
        *("min_score=11", "min_score=nan", "year_from=soon", "year_to=99999", "country=%00"),
        *("genre=" + "x" * 201, "any_genre=x&" * 61),
    ):
        response = client.get(f"/films/?{query}")
        assert response.status_code == 400, query
        assert list(response.context["filter_errors"]) == [query.partition("=")[0]]
        assert client.get(f"/api/v1/movies/?{query}").status_code == 400, query


def test_facets_offer_only_values_of_published_films():
    facets = get_facets()
    assert facets.countries == ["South Korea", "United Kingdom", "United States"]
    assert facets.years == [2009, 2006, 1979]
    assert facets.min_scores == [6, 6.5, 7, 7.5, 8]


def test_each_chip_removes_only_its_filter(client):
    response = client.get("/films/?genre=Horror&genre=Sci-Fi&tag=&min_score=7.5&sort=title")
    assert response.context["filter_chips"] == [
        ("Horror", "/films/?genre=Sci-Fi&min_score=7.5&sort=title"),
        ("Sci-Fi", "/films/?genre=Horror&min_score=7.5&sort=title"),
        ("Score 7.5+", "/films/?genre=Horror&genre=Sci-Fi&sort=title"),
    ]
    assert response.context["clear_url"] == "/films/?sort=title"


def test_form_keeps_the_filters_that_have_no_control(client):
    query = "genre=Horror&country=Peru&country=Chile&exclude_genre=War&year_from=1990&q=alien"
    hidden_fields = re.findall(
        r'<input type="hidden" name="(\w+)" value="(\w+)">', client.get(f"/films/?{query}").text
    )
    assert hidden_fields == [("exclude_genre", "War"), ("country", "Chile"), ("q", "alien")]


def test_every_filter_has_a_chip(client):
    values = {"kind": "film", "min_score": 7}
    names = FilmFilter.declared_filters.keys() - {"q", "about", "sort"}
    response = client.get("/films/", {name: values.get(name, 2000) for name in names})
    assert len(response.context["filter_chips"]) == len(names)
