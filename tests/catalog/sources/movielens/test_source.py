"""The `movielens` source, against a local server with a small file in the layout of ml-32m."""

import io
import zipfile

import pytest
from django.core.management import call_command
from django.urls import reverse
from pytest_httpserver import HTTPServer

from accounts.models import Dataset, Rater
from catalog.films.writing.deletions import record_deletions
from catalog.films.writing.source_writes import write_source_records
from catalog.importing.datasets import dataset_import
from catalog.models import Film, Rating, SourceState, Tag
from catalog.sources import http_client
from catalog.sources.http_client import ServiceError
from catalog.sources.updates import registry, runner
from jobs.progress import ignore_progress
from tests.support.datasets import write_dataset_files
from tests.support.file_hosts import CUT_OFF_OFFSET, FileHost

SOURCE = registry.get_source("movielens")
MOVIES = """movieId,title,genres
1,Heat (1995),Action|Crime
2,"Lighthouse, The (2019)",Drama|IMAX
3,Past Lives (2023),Romance
4,Obscure (1980),(no genres listed)
5,Past Lives (2023),Horror
"""
LINKS = """movieId,imdbId,tmdbId
1,0000011,101
2,0000012,102
3,10000013,103
4,0000014,
5,10000015,105
"""
USER_COUNT = 10  # each has rated films 1 to 3, and the most recently active also film 4
SAMPLE_SIZE = 19  # the ratings of six users


def build_zip(stars="4.0"):
    pairs = [(user_id, film_id) for user_id in range(USER_COUNT) for film_id in (1, 2, 3)]
    rows = [
        f"{user_id},{film_id},{stars},{1_690_000_000 + user_id}\r\n"
        for user_id, film_id in [*pairs, (USER_COUNT - 1, 4)]
    ]
    files = {
        "README.txt": " " * CUT_OFF_OFFSET,
        "movies.csv": MOVIES,
        "links.csv": LINKS,
        "tags.csv": "userId,movieId,tag,timestamp\n1,2,Isolation,1690000000\n",
        "ratings.csv": "userId,movieId,rating,timestamp\r\n" + "".join(rows),
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in files.items():
            archive.writestr(f"ml-32m/{name}", text)
    return buffer.getvalue()


@pytest.fixture(scope="module")
def server():
    with HTTPServer("127.0.0.1") as server:
        yield server


@pytest.fixture(autouse=True)
def host(db, server, settings, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(http_client, "INITIAL_BACKOFF_SECONDS", 0)
    settings.HOME = tmp_path
    settings.MOVIELENS_URL = server.url_for("/")
    server.clear()
    return FileHost(server, "/ml-32m.zip", build_zip())


def run_update(max_ratings=SAMPLE_SIZE):
    SourceState.objects.update_or_create(
        name=SOURCE.name, defaults={"options": {"max_ratings": max_ratings}}
    )
    return runner.update_source(SOURCE, ignore_progress)


def import_earlier_release(directory, links):
    files = {"movies_csv": "movieId,title\n1,Heat (1995)", "links_csv": f"movieId,imdbId\n{links}"}
    write_dataset_files(directory, ratings_csv="userId,movieId,rating\n1,1,5", **files)
    dataset_import.import_dataset(directory, "starter")


def write_imdb_film(**record):
    [film_id] = write_source_records("imdb", [record | {"votes": 5000}], may_create=True).film_ids
    return Film.objects.get(pk=film_id)


def list_titles():
    return sorted(Film.objects.values_list("title", flat=True))


def test_update_stores_a_sample_and_only_its_films():
    assert run_update() == "Imported ml-32m-sample: 3 films (3 new), 6 people, 18 ratings."
    assert set(Rater.objects.values_list("source_id", flat=True)) == set("456789")
    film = Film.objects.get(title="The Lighthouse")
    assert (film.year, film.imdb_id, film.tmdb_id, film.rating_count) == (2019, "tt0000012", 102, 6)
    assert (film.genres.get().name, film.tags.get().name) == ("Drama", "isolation")


def test_command_switches_the_source_on_and_states_its_terms(capsys):
    call_command("update_catalog", "--source=movielens")
    assert "needs permission from GroupLens" in capsys.readouterr().out
    assert Rating.objects.count() == 3 * USER_COUNT + 1


def test_sources_page_names_the_terms_without_a_request(admin_client, host):
    assert SOURCE.terms_url in admin_client.get(reverse("film_sources")).text
    assert host.list_statuses() == []


@pytest.mark.parametrize("is_zip_deleted", [False, True])
def test_unchanged_source_costs_one_conditional_request(host, is_zip_deleted):
    run_update()
    if is_zip_deleted:
        (SOURCE.download_directory / "ml-32m.zip").unlink()
    assert run_update() == "ml-32m.zip has not changed."
    assert host.list_statuses() == [200, 304]


def test_new_limit_replaces_the_sample_without_a_download(host):
    run_update(1000)
    run_update()
    assert (Dataset.objects.count(), Rater.objects.count(), Rating.objects.count()) == (1, 6, 18)
    assert list_titles() == ["Heat", "Past Lives", "The Lighthouse"]
    assert host.list_statuses() == [200, 304]


def test_changed_file_replaces_the_ratings(host):
    run_update()
    host.content, host.validators = build_zip(stars="2.5"), {"etag": "second"}
    run_update()
    assert list(Rating.objects.values_list("stars", flat=True)) == 18 * [2.5]


def test_update_restores_a_deleted_dataset():
    run_update()
    Dataset.objects.all().delete()
    assert run_update() == "Imported ml-32m-sample: 3 films (0 new), 6 people, 18 ratings."


def test_cut_off_download_resumes_in_the_next_update(host, monkeypatch):
    monkeypatch.setattr(http_client, "MAX_ATTEMPTS", 1)
    host.cut_off_count = 1
    with pytest.raises(ServiceError, match="cut off"):
        run_update()
    assert not Film.objects.exists()
    run_update()
    assert host.list_statuses() == [200, 206]
    assert Rating.objects.count() == 18


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"<html>", r"^ml-32m\.zip is neither"), (build_zip(stars="9"), r"^ratings\.csv, line 2")],
    ids=["web page", "invalid row"],
)
def test_damaged_file_keeps_the_sample_and_is_downloaded_again(host, content, message):
    run_update()
    host.content, host.validators = content, {"etag": "second"}
    with pytest.raises(ServiceError, match=message):
        run_update()
    assert Rating.objects.count() == 18
    host.content = build_zip(stars="2.5")
    run_update()
    assert Rating.objects.filter(stars=2.5).count() == 18


def test_update_resumes_after_a_failure_between_films_and_ratings(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(dataset_import, "_create_raters", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            run_update()
    assert not Dataset.objects.exists()
    assert run_update() == "Imported ml-32m-sample: 3 films (0 new), 6 people, 18 ratings."


@pytest.mark.parametrize("imdb_number", [11, 99], ids=["same id", "outdated id"])
def test_starter_film_gains_the_ratings_and_keeps_its_own(tmp_path, imdb_number):
    import_earlier_release(tmp_path / "starter", f"1,{imdb_number}")
    run_update()
    assert Rating.objects.filter(film=Film.objects.get(title="Heat")).count() == 7


@pytest.mark.parametrize("imdb_id", ["tt0000012", "tt0000099"], ids=["same id", "new id"])
@pytest.mark.parametrize("is_imdb_first", [True, False])
def test_film_that_imdb_also_lists_is_one_film_with_imdbs_values(imdb_id, is_imdb_first):
    if not is_imdb_first:
        run_update()
    write_imdb_film(title="The Lighthouse", year=2019, imdb_id=imdb_id, genres=["Horror"])
    run_update(1000)
    film = Film.objects.get(title="The Lighthouse")
    assert (film.imdb_id, film.genres.get().name) == (imdb_id, "Horror")
    assert Rating.objects.filter(film=film).count() == USER_COUNT


def test_namesake_that_the_dataset_also_links_to_stays_another_film():
    namesake = write_imdb_film(title="Past Lives", year=2023, imdb_id="tt10000015")
    run_update()
    assert Film.objects.filter(title="Past Lives").count() == 2
    assert not Rating.objects.filter(film=namesake).exists()


def test_film_that_an_admin_deleted_does_not_return():
    write_imdb_film(title="Heat", year=1995, imdb_id="tt0000011")
    record_deletions(Film.objects.all())
    Film.objects.all().delete()
    assert run_update() == "Imported ml-32m-sample: 2 films (2 new), 6 people, 12 ratings."
    assert list_titles() == ["Past Lives", "The Lighthouse"]


def test_removal_keeps_only_the_starter_and_what_members_use(tmp_path, member):
    import_earlier_release(tmp_path / "starter", "1,11")
    run_update()
    Rating.objects.create(rater=member.rater, film=Film.objects.get(title="Past Lives"), stars=5)
    runner.remove_source(SOURCE)
    assert Dataset.objects.get().name == "starter"
    assert list(Film.objects.order_by("title").values_list("title", "rating_count")) == [
        ("Heat", 0),
        ("Past Lives", 0),
    ]
    assert Rating.objects.count() == 2
    assert not Tag.objects.exists()
    assert not SOURCE.download_directory.exists()
