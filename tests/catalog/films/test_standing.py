"""Votes and scores elsewhere, in the orders of films and on their pages."""

from datetime import date

import pytest

from catalog.films.attribution import IMDB_ACKNOWLEDGEMENT
from catalog.films.browsing.filters import FilmFilter
from catalog.films.search import search_people
from catalog.library.actions import rate_film
from catalog.models import Film, Person
from tests.support.datasets import create_film, get_film_by_title

pytestmark = pytest.mark.django_db
FROM_IMDB = {"field_sources": {"score": "imdb", "votes": "imdb"}}


@pytest.fixture
def films():
    create_film("Grizzly II", year=2020, votes=1800, score=2.7)
    create_film("Fan Film", year=2022, votes=100_000, score=8.8)
    create_film("Dune", year=1984, votes=190_000, score=6.3, rating_count=30, rating_mean=3)
    create_film("Dune: Part One", year=2021, votes=1_000_000, score=8, **FROM_IMDB)
    create_film("Dune: Part Two", year=2024, votes=780_000, score=8.4, **FROM_IMDB)
    create_film("Chernobyl", year=2019, votes=900_000, score=9.3, kind=Film.Kind.SERIES)


def list_titles(**filters):
    return [film.title for film in FilmFilter(filters).result.films]


def test_top_rated_weighs_each_score_by_its_votes(films):
    expected = ["Dune: Part Two", "Dune: Part One", "Fan Film", "Grizzly II"]
    assert list_titles(sort="rating", decade=2020) == expected


def test_popularity_combines_ratings_with_votes_or_sitelinks():
    create_film("Unknown")
    create_film("Voted", votes=50_000)
    create_film("Linked", sitelink_count=70)
    create_film("Rated", rating_count=60)
    assert list_titles() == ["Linked", "Rated", "Voted", "Unknown"]


def test_quality_moves_from_the_score_to_the_sites_mean():
    qualities = [
        create_film("A", votes=10**6, score=8, rating_count=count, rating_mean=2).quality
        for count in (0, 3, 20, 2000)
    ]
    assert qualities == pytest.approx([3.93, 3.68, 2.97, 2.02], abs=0.02)


def test_film_without_votes_keeps_the_sites_own_figures():
    film = create_film("A", rating_count=7, rating_mean=4.5, bayesian_mean=3.8)
    assert (film.popularity, film.quality) == (7, 3.8)


def test_search_prefers_a_much_better_known_film_with_the_same_main_title(films):
    assert list_titles(q="dune")[0] == "Dune: Part One"
    assert list_titles(q="dune 1984") == ["Dune"]
    Film.objects.filter(title="Dune").update(votes=900_000)
    assert list_titles(q="dune")[0] == "Dune"


def test_people_are_ranked_by_the_votes_of_their_films(films):
    for name, title in [("Ann Lee", "Fan Film"), ("Bo Lee", "Dune: Part Two")]:
        person = Person.objects.create(name=name)
        get_film_by_title(title).credits.create(person=person, role="writer")
    assert [person.name for person in search_people("lee", 5)] == ["Bo Lee", "Ann Lee"]


def test_series_is_labelled_found_and_rated_but_in_no_chart(films, client, member):
    series = get_film_by_title("Chernobyl")
    top_films = client.get("/api/v1/movies/top/").json()["results"]
    assert top_films[0]["title"] == "Dune: Part Two"
    assert series.pk not in [film["id"] for film in top_films]
    assert FilmFilter({"sort": "rating"}).film_count == len(list_titles(sort="rating")) == 5
    assert list_titles(q="chernobyl", sort="rating") == list_titles(kind="series") == ["Chernobyl"]
    assert "Series · 2019" in client.get("/films/", {"q": "chernobyl"}).text
    assert "<span>Series</span>" in client.get(series.get_absolute_url()).text
    rate_film(member.rater, series, 5)
    assert series.rating_set.get().stars == 5


def test_page_and_api_show_the_score_with_its_source(films, client):
    film = get_film_by_title("Dune: Part Two")
    Film.objects.filter(pk=film.pk).update(release_date=date(2024, 2, 6))
    writer = Person.objects.create(name="Jon Spaihts")
    film.credits.create(person=writer, role="writer")

    page = client.get(film.get_absolute_url()).text
    for text in ("on IMDb", "780,000 votes", "Jon Spaihts", "6 February 2024"):
        assert text in page
    expected = {
        "kind": "film",
        "score": 8.4,
        "votes": 780_000,
        "score_source": "imdb",
        "attribution": IMDB_ACKNOWLEDGEMENT,
        "reason": "8.4/10 on IMDb, from 780,000 votes",
        "writers": ["Jon Spaihts"],
        "release_date": "2024-02-06",
    }
    assert client.get(f"/api/v1/movies/{film.pk}/").json().items() >= expected.items()
    person_page = client.get(writer.get_absolute_url()).text
    assert ">Writer<" in person_page
    assert "<dt>Average on IMDb</dt><dd>8.4/10" in person_page


def test_imdb_is_credited_only_for_its_own_data(client):
    film = create_film("A", score=7, field_sources={"score": "admin"})
    body = client.get(f"/api/v1/movies/{film.pk}/").json()
    assert (body["reason"], body["attribution"]) == ("7.0/10 elsewhere", None)
    assert IMDB_ACKNOWLEDGEMENT not in client.get("/films/").text
    create_film("B", field_sources={"runtime": "imdb"})
    assert IMDB_ACKNOWLEDGEMENT in client.get("/films/").text
