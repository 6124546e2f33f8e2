"""The director row on the home page and in the API."""

import pytest

from catalog.models import Credit, Film, Person
from recommender.models import Impression
from recommender.training.pipeline import train_model
from tests.recommender.serving.raters import rate_films

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("trained_site")]


def test_director_row_names_its_person_and_links_to_all_unseen_films(api, member, member_client):
    person = Person.objects.create(name="Agnès <b>")
    films = list(Film.objects.filter(title__startswith="Western").order_by("id")[:45])
    Credit.objects.bulk_create(Credit(film=film, person=person, role="director") for film in films)
    train_model()
    rate_films(member.rater, 5, films[0].title)

    def get_director_rows():
        rows = api.get("/api/v1/me/home/").json()["rows"]
        return [row for row in rows if row["kind"] == "director"]

    [row] = get_director_rows()
    assert row["title"] == "More from Agnès <b>"
    assert row["person"] == {"id": person.pk, "name": person.name}
    assert Impression.objects.filter(first_row="director").exists()
    page = api.get(row["all"], {"limit": 100}).json()
    assert {movie["id"] for movie in page["results"]} == {film.pk for film in films[1:]}
    for path in ("/", f"/rows/director/{person.pk}/"):
        assert "More from Agnès &lt;b&gt;" in member_client.get(path).text

    person.name = "Agnès"
    person.save()
    assert get_director_rows()[0]["title"] == "More from Agnès"
    person.delete()
    assert get_director_rows() == []
