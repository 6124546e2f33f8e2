import pytest
from django.contrib.admin.models import LogEntry
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from catalog.models import Film, FilmRequest, Genre, Person
from tests.support.histories import import_history_file, run_catalog_jobs, summarize_library

IMPORTS_URL = "/admin/catalog/catalogimport/"
REQUESTS_URL = "/admin/catalog/filmrequest/"
pytestmark = pytest.mark.usefixtures("films")


def upload_file(client, content):
    response = client.post(
        f"{IMPORTS_URL}add/", {"file": SimpleUploadedFile("a.csv", content.encode())}
    )
    run_catalog_jobs()
    return response


def submit_step(client, url, step, **fields):
    client.post(url, {"step": step, **fields})
    run_catalog_jobs()
    return client.get(url).text


def test_file_is_mapped_previewed_imported_and_undone(admin_client):
    content = "Werk,Year,Runtime\n<i>New,2020,\nHeat,1995,170\nUp,2009,x\n"
    url = upload_file(admin_client, content).url
    assert "No column is named Title" in admin_client.get(url).text
    page = submit_step(admin_client, url, "answer", column_werk="title")
    assert "would add 1 film and change 1" in page
    assert "&lt;i&gt;New" in page
    assert "The runtime &#x27;x&#x27;" in admin_client.get(url, {"show": "invalid"}).text
    assert not Film.objects.filter(runtime=170).exists()
    assert "It added 1 film and changed 1" in submit_step(admin_client, url, "confirm")
    assert Film.objects.get(runtime=170).title == "Heat"
    assert "Undone" in submit_step(admin_client, url, "undo")
    assert not Film.objects.filter(year=2020).exists()


def test_export_covers_all_films_or_a_selection(admin_client, films):
    exported = admin_client.get("/admin/catalog/film/export/").getvalue().decode("utf-8-sig")
    assert len(exported.splitlines()) == len(films) + 1
    form_data = {"action": "export_films", "_selected_action": films["Amélie (2001)"].pk}
    _, line = admin_client.post("/admin/catalog/film/", form_data).getvalue().decode().splitlines()
    assert line.startswith("Amélie,2001,tt0211915,194")


def test_request_hides_its_member_and_can_be_granted(admin_client, member):
    import_history_file(member.rater, "Title,Year,Rating,Review\nAftersun,2022,5,Wept")
    request = FilmRequest.objects.get()
    for path in (REQUESTS_URL, f"{REQUESTS_URL}{request.pk}/change/"):
        page = admin_client.get(path).text
        assert "Aftersun" in page
        assert not any(secret in page for secret in ("Wept", "export.csv", ">viewer<"))
    assert admin_client.get(REQUESTS_URL, {"stars": 5}).status_code == 400
    admin_client.post(REQUESTS_URL, {"action": "grant_requests", "_selected_action": request.pk})
    assert summarize_library(member.rater)["ratings"] == ["Aftersun 5.0"]


def test_manually_added_film_resolves_pending_entries(admin_client, member):
    import_history_file(member.rater, "Title,Year,Rating\nAftersun,2022,5")
    no_credits = {"credits-TOTAL_FORMS": 0, "credits-INITIAL_FORMS": 0}
    form_data = {"title": "Aftersun", "year": 2022, "status": "published", **no_credits}
    admin_client.post("/admin/catalog/film/add/", form_data)
    run_catalog_jobs()
    assert summarize_library(member.rater) == {"ratings": ["Aftersun 5.0"]}


def test_query_count_is_independent_of_row_count(admin_client, member):
    def count_queries(row_count):
        rows = "".join(f"Film {row_count} {number},2000\n" for number in range(row_count))
        import_history_file(member.rater, f"Title,Year\n{rows.replace('Film', 'Requested')}")
        url = upload_file(admin_client, f"Title,Year\n{rows}").url
        submit_step(admin_client, url, "confirm")
        with CaptureQueriesContext(connection) as queries:
            for path in (url, IMPORTS_URL, REQUESTS_URL):
                assert admin_client.get(path).status_code == 200
        return len(queries)

    assert count_queries(1) == count_queries(5)


@pytest.mark.parametrize(
    ("action", "message"), [("grant_requests", "Granted."), ("decline_requests", "Declined.")]
)
def test_request_decision_is_logged(admin_client, member, action, message):
    import_history_file(member.rater, "Title,Year,Rating\nAftersun,2022,5")
    admin_client.post(
        REQUESTS_URL, {"action": action, "_selected_action": FilmRequest.objects.get().pk}
    )
    assert LogEntry.objects.values_list("object_repr", "change_message").get() == (
        "Aftersun",
        message,
    )


def test_genre_spelling_variant_is_rejected(admin_client):
    Genre.objects.create(name="Drama")
    response = admin_client.post("/admin/catalog/genre/add/", {"name": "drama"})
    assert "“Drama” already" in response.text


def test_merge_requires_at_least_two_films(admin_client, films):
    form_data = {"action": "merge_films", "_selected_action": films["Up (2009)"].pk}
    assert (
        "Select 2 to 10" in admin_client.post("/admin/catalog/film/", form_data, follow=True).text
    )


def test_film_form_accepts_an_imdb_url(admin_client):
    fields = {
        "title": "New",
        "status": "published",
        "credits-TOTAL_FORMS": 0,
        "credits-INITIAL_FORMS": 0,
    }
    link = "https://www.imdb.com/title/tt0133093/?ref_=fn_1"
    admin_client.post("/admin/catalog/film/add/", {**fields, "imdb_id": link})
    assert Film.objects.get(title="New").imdb_id == "tt0133093"


def test_delete_page_counts_the_affected_films(admin_client, films):
    genre, person = Genre.objects.create(name="Drama"), Person.objects.create(name="Someone")
    for film in films.values():
        film.genres.add(genre)
        film.credits.create(person=person, role="cast")
    for path in (f"genre/{genre.pk}", f"person/{person.pk}"):
        page = admin_client.get(f"/admin/catalog/{path}/delete/").text
        assert f"Films that lose it: {len(films)}." in page
