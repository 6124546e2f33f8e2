import io

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from catalog.library import actions
from catalog.models import Film, Rating
from tests.support.datasets import create_film
from tests.support.images import create_image_bytes


def test_hidden_film_page_and_rating_return_404(member_client):
    hidden_film = create_film("Heat", status=Film.Status.HIDDEN)
    assert member_client.get(hidden_film.get_absolute_url()).status_code == 404
    assert member_client.post(f"/films/{hidden_film.pk}/rating/", {"stars": 4}).status_code == 404


@pytest.mark.parametrize("query", ["q=%00", "decade=soon", "sort=x", "q=" + "x" * 201])
def test_invalid_filter_shows_error(client, db, query):
    assert "is not valid" in client.get(f"/films/?{query}").text


def test_admin_adds_film_with_poster_and_hides_it(admin_client, client):
    form_data = {
        "title": "Paris, Texas",
        "other_titles": "Motel Chronicles, The\r\n\r\nPT\r\n",
        "status": "published",
        "poster": SimpleUploadedFile("my poster.png", create_image_bytes()),
        "credits-TOTAL_FORMS": 0,
        "credits-INITIAL_FORMS": 0,
    }
    admin_client.post("/admin/catalog/film/add/", form_data)
    film = Film.objects.get()
    assert film.other_titles == ["Motel Chronicles, The", "PT"]
    assert film.poster.url in client.get("/films/?q=motel").text
    assert Image.open(io.BytesIO(client.get(film.poster.url).getvalue())).format == "JPEG"

    action_data = {"action": "hide_films", "_selected_action": film.pk}
    admin_client.post("/admin/catalog/film/?q=paris", action_data)
    assert client.get(film.get_absolute_url()).status_code == 404


def test_admin_film_deletion_never_deletes_member_rating(admin_client, member):
    film = create_film("Heat")
    actions.rate_film(member.rater, film, 4)
    admin_client.post(f"/admin/catalog/film/{film.pk}/delete/", {"post": "yes"})
    assert Rating.objects.exists()
