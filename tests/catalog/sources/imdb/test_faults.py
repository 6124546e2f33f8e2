import gzip

import pytest
from django.core.cache import cache
from werkzeug import Response

from catalog.films.records import read_film_records
from catalog.models import Film
from catalog.sources.http_client import ServiceError
from catalog.sources.imdb.extracts import FILES, NAMES
from catalog.sources.imdb.source import ImdbSource

FILE_NAMES = [file.name for file in FILES]


def cut_off_body(content):
    return Response([content[:-20]], headers={"Content-Length": str(len(content))})


def rename_column(content):
    return Response(gzip.compress(gzip.decompress(content).replace(b"nconst", b"person", 1)))


def keep_only_header(content):
    return Response(gzip.compress(gzip.decompress(content).splitlines(keepends=True)[0]))


def read_catalog():
    return read_film_records(Film.objects.all())


@pytest.mark.parametrize(
    ("name", "responder", "expected_message"),
    [
        ("title.principals", cut_off_body, "was cut off"),
        ("title.principals", rename_column, r"principals\.tsv\.gz has changed.* no column nconst"),
        ("title.akas", lambda content: Response(content[:-20]), "akas.* not a complete gzip"),
        ("title.crew", lambda content: Response(content[:-8] + bytes(8)), "CRC check failed"),
        ("title.ratings", lambda content: Response("<html>"), "ratings.* not a complete gzip"),
        ("name.basics", lambda content: Response(b""), r"name\.basics\.tsv\.gz is empty"),
        ("name.basics", lambda content: Response(status=404), "no file name.* MATINEE_IMDB_URL"),
        ("name.basics", lambda content: Response("", 429, {"Retry-After": "1000"}), "a pause"),
        ("title.basics", keep_only_header, "basics.* lists no films"),
        ("title.ratings", keep_only_header, "ratings.* lists no films"),
    ],
)
def test_a_fault_changes_nothing_and_the_next_update_resumes(
    host, run_update, name, responder, expected_message
):
    run_update()
    expected_catalog = read_catalog()
    host.add_title("tt2000001", "New", 2005, 5000)
    host.responders[name] = responder

    with pytest.raises(ServiceError, match=expected_message):
        run_update()

    assert read_catalog() == expected_catalog
    host.responders.clear()
    host.pop_requests()
    cache.clear()  # ends the pause after a 429
    assert run_update() == "1 film added, 0 updated, 0 removed."
    assert [request for request in host.pop_requests() if not request.endswith("304")] == [
        f"{remaining_name}.tsv.gz 200" for remaining_name in FILE_NAMES[FILE_NAMES.index(name) :]
    ]


@pytest.mark.parametrize("fatal_label", ["Reading title.crew.tsv.gz", "Indexing", "Saving"])
def test_a_killed_update_downloads_no_file_twice(host, run_update, fatal_label):
    def exit_at_label(label, steps):
        yield from steps
        if label.startswith(fatal_label):
            raise SystemExit

    with pytest.raises(SystemExit):
        run_update(exit_at_label)
    run_update()

    assert Film.objects.count() == 3
    assert [request for request in host.pop_requests() if not request.endswith("304")] == [
        f"{name}.tsv.gz 200" for name in FILE_NAMES
    ]


@pytest.mark.parametrize("name", ["title.ratings", "title.basics"])
def test_a_file_that_lost_most_rows_removes_nothing(host, run_update, name):
    run_update()
    expected_catalog = read_catalog()
    first_lines = "\n".join(host.texts[name].strip().splitlines()[:2])

    for _ in range(2):  # the first short file must not become the baseline
        host.publish_text(name, first_lines)
        assert f"None were removed, because {name}.tsv.gz has 1 usable" in run_update()

    assert read_catalog() == expected_catalog


@pytest.mark.parametrize("name", ["title.principals", "name.basics"])
def test_a_file_of_people_without_rows_erases_no_credits(host, run_update, name):
    run_update()
    expected_catalog = read_catalog()
    host.publish_text(name, host.texts[name].strip().splitlines()[0])

    assert f"{name}.tsv.gz has 0 usable rows" in run_update()
    assert read_catalog() == expected_catalog


def test_a_damaged_extract_is_downloaded_again(run_update):
    run_update()
    NAMES.get_extract_path(ImdbSource().download_directory / "current").write_bytes(b"damaged")

    with pytest.raises(ServiceError, match="download IMDb's files again"):
        run_update(min_votes=500)

    assert run_update(min_votes=500).startswith("1 film added")
