import io

import pytest
from django.contrib.admin.models import LogEntry
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from catalog.films.credits import PersonReference
from catalog.films.writing.source_writes import write_source_records
from catalog.models import Film
from jobs.models import Job
from jobs.progress import ignore_progress
from matinee.services.film_merge import merge_duplicate_film
from tests.support.api_client import summarize_error
from tests.support.datasets import create_film
from tests.support.images import create_image_bytes


@pytest.fixture
def editor(api, member):
    member.is_staff = True
    member.save()
    return api


def get_admin_log_messages():
    return [entry.get_change_message() for entry in LogEntry.objects.order_by("id")]


def test_adding_editing_and_hiding_film_are_logged(editor, visitor):
    record = {
        "title": "Aftersun",
        "year": 2021,
        "genres": ["Drama"],
        "directors": ["Charlotte Wells"],
    }
    film_id = editor.post("catalogue/movies/", record | {"summary": "Wrong"}).json()["id"]
    assert visitor.get_titles("movies/", q="wells", genre="Drama") == ["Aftersun"]

    path = f"catalogue/movies/{film_id}/"
    editor.patch(path, {"year": 2022, "title": "Aftersun"})
    editor.patch(path, {"year": 2022})
    hidden_record = editor.patch(path, {"status": "hidden"}).json()

    assert hidden_record.items() >= (record | {"year": 2022}).items()
    assert visitor.get(f"movies/{film_id}/").status_code == 404
    assert editor.get_titles("catalogue/movies/", status="hidden", q="aftersun") == ["Aftersun"]
    assert get_admin_log_messages() == [
        "Added.",
        "Changed year from “2021” to “2022”.",
        "Changed status from “published” to “hidden”.",
    ]


def test_no_source_replaces_an_edited_or_cleared_field(editor):
    record = {"title": "Aftersun", "summary": "Wrong", "language": ""}
    film_id = editor.post("catalogue/movies/", record).json()["id"]
    path = f"catalogue/movies/{film_id}/"
    edits = {"summary": "", "score": 7.6, "votes": 0, "kind": "series", "writers": ["C. Wells"]}
    editor.patch(path, edits | {"release_date": "2022-05-21"})
    source_values = {"title": "B", "summary": "B", "score": 1, "votes": 1, "kind": "film"}
    source_values |= {"id": film_id, "writers": ["B"], "language": "English"}
    write_source_records("imdb", [source_values], may_create=False)
    expected = edits | {"title": "Aftersun", "release_date": "2022-05-21", "language": "English"}
    assert editor.get_json(path).items() >= expected.items()


@pytest.mark.parametrize(
    ("field", "value"), [("score", 11), ("score", "NaN"), ("votes", 2**31), ("sitelink_count", 999)]
)
def test_out_of_range_value_is_rejected(editor, field, value):
    response = editor.post("catalogue/movies/", {"title": "Aftersun", field: value})
    assert summarize_error(response) == (400, "invalid", field)


def test_editing_the_cast_keeps_a_namesake(editor):
    people = [PersonReference("Steve McQueen", imdb_id) for imdb_id in ("nm0000537", "nm2588606")]
    film_records = [{"title": person.imdb_id, "cast": [person]} for person in people]
    _, film_id = write_source_records("imdb", film_records, may_create=True).film_ids
    editor.patch(f"catalogue/movies/{film_id}/", {"cast": ["Steve McQueen", "Another"]})
    assert Film.objects.get(pk=film_id).credits.first().person.imdb_id == "nm2588606"


def test_imdb_id_must_be_unique(editor):
    record = {"title": "Heat", "imdb_id": "tt0113277"}
    film = create_film(**record)
    assert summarize_error(editor.post("catalogue/movies/", record)) == (400, "invalid", "imdb_id")
    assert editor.patch(f"catalogue/movies/{film.pk}/", record).status_code == 200


def test_poster_must_be_an_image_and_is_served_as_jpeg(editor, client):
    path = f"catalogue/movies/{create_film('Heat').pk}/poster/"

    def upload_poster(file_name, data):
        return editor.put(path, {"poster": SimpleUploadedFile(file_name, data)}, "multipart")

    assert summarize_error(upload_poster("a.png", b"<script>")) == (400, "invalid", "poster")

    poster_url = upload_poster("a.html", create_image_bytes("PNG", (2, 3))).json()["poster_url"]
    response = client.get(poster_url)
    assert response["Content-Type"] == "image/jpeg"
    assert Image.open(io.BytesIO(response.getvalue()), formats=["JPEG"]).size == (2, 3)

    assert editor.delete(path).json()["poster_url"] is None
    assert len(get_admin_log_messages()) == 2


def test_duplicates_are_listed_and_merged(editor):
    film = create_film("Heat", year=1995)
    duplicate = create_film("Heat", year=1995)
    [pair] = editor.get_all_results("catalogue/duplicates/")
    assert [movie["id"] for movie in pair["movies"]] == [film.pk, duplicate.pk]

    path = f"catalogue/movies/{film.pk}/merge/"
    assert summarize_error(editor.post(path, {"duplicates": [film.pk]})) == (409, "refused")
    [job] = editor.post(path, {"duplicates": [duplicate.pk]}).json()["results"]
    assert editor.get_json(f"catalogue/merges/{job['id']}/")["state"] == "queued"

    merge_duplicate_film(*Job.objects.get(pk=job["id"]).arguments, ignore_progress)

    assert editor.get(f"movies/{duplicate.pk}/")["Location"] == f"/api/v1/movies/{film.pk}/"
    assert get_admin_log_messages() == ["Merged Heat (1995) into it."]
