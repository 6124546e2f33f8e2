"""The poster rules that both sources share, and those of Wikipedia alone."""

import io

import pytest
from django.core.files.storage import default_storage
from django.core.management import call_command
from PIL import Image
from werkzeug import Response

from catalog import tasks
from catalog.films import poster_images
from catalog.models import Film, SourceState
from catalog.sources.http_client import ServiceError
from catalog.sources.lookups.schedule import NOTHING_DUE_SUMMARY
from catalog.sources.updates.registry import get_source
from matinee.operations.backups import archive
from matinee.operations.backups.automatic import (
    BackupKind,
    create_automatic_backup,
    list_backup_paths,
)
from tests.catalog.sources.lookups.helpers import (
    UPLOAD_WIDTH,
    advance_days,
    build_poster_upload,
    list_stored_files,
    list_titles_with_poster,
    update_source,
)
from tests.matinee.operations.backups.test_restore import restore_file
from tests.support.datasets import create_film

POSTER_SIZE = (250, 370)


@pytest.fixture(params=["wikipedia-posters", "tmdb"])
def source_name(request):
    return request.param


@pytest.fixture
def add_film(wikipedia, tmdb):
    """Return a function that creates a film for which both sources have a poster."""

    def create_known_film(title, image_size=POSTER_SIZE, **fields):
        tmdb_id = len(tmdb.movies) + 1
        tmdb.add_movie(tmdb_id)
        tmdb.movies[tmdb_id]["backdrop_path"] = None
        wikipedia.add_article(title, image_size=image_size)
        return create_film(title, wikipedia_title=title, tmdb_id=tmdb_id, **fields)

    return create_known_film


def test_poster_is_reencoded_and_served_by_the_site(source_name, add_film, client, image_host):
    film = add_film("Heat")
    call_command("update_catalog", "--source", source_name)
    assert SourceState.objects.get().last_summary == "Films looked up: 1. Posters fetched: 1."
    film.refresh_from_db()
    assert film.poster.url in client.get(film.get_absolute_url()).text
    assert Image.open(io.BytesIO(client.get(film.poster.url).getvalue())).format == "JPEG"
    assert len(image_host.requests) == 1


def test_update_sends_no_request_if_no_film_is_due(source_name, add_film, wikipedia, tmdb):
    add_film("Heat")
    update_source(source_name)
    wikipedia.requests, tmdb.requests = [], []
    assert update_source(source_name) == NOTHING_DUE_SUMMARY
    assert wikipedia.requests + tmdb.requests == []


def test_unchanged_poster_is_not_downloaded_again(source_name, add_film, image_host):
    add_film("Heat")
    update_source(source_name)
    advance_days(100)
    assert update_source(source_name) == "Films looked up: 1. Posters fetched: 0."
    assert (len(image_host.requests), list_titles_with_poster()) == (1, {"Heat"})


def test_uploaded_or_cleared_poster_stays_so(source_name, add_film, edit_film):
    uploaded_film, cleared_film = add_film("Uploaded"), add_film("Cleared")
    update_source(source_name)
    edit_film(uploaded_film, poster=build_poster_upload())
    edit_film(cleared_film, **{"poster-clear": "on"})
    advance_days(200)
    update_source(source_name)
    assert list_titles_with_poster() == {"Uploaded"}
    get_source(source_name).remove_data()
    uploaded_film.refresh_from_db()
    assert list_stored_files() == {uploaded_film.poster.name}
    assert uploaded_film.poster.width == UPLOAD_WIDTH


@pytest.mark.parametrize("action", ["upload", "delete"])
def test_edit_during_a_download_wins(source_name, add_film, edit_film, monkeypatch, action):
    film = add_film("Heat")
    reencode_poster = poster_images.reencode_poster

    def edit_then_reencode(*arguments):
        monkeypatch.setattr(poster_images, "reencode_poster", reencode_poster)
        if action == "upload":
            edit_film(film, poster=build_poster_upload())
        else:
            film.delete()
        return reencode_poster(*arguments)

    monkeypatch.setattr(poster_images, "reencode_poster", edit_then_reencode)
    update_source(source_name)
    advance_days(1)
    tasks.expire_posters()
    films = Film.objects.all()
    assert list_stored_files() == {film.poster.name for film in films}
    assert [film.poster.width for film in films] == ([UPLOAD_WIDTH] if action == "upload" else [])


def test_poster_is_withdrawn_when_the_film_loses_its_identifiers(source_name, add_film):
    add_film("Heat")
    update_source(source_name)
    Film.objects.update(wikipedia_title="", tmdb_id=None)
    update_source(source_name)
    assert list_titles_with_poster() == set()


def test_source_keeps_the_posters_of_the_other_and_replaces_removed_ones(source_name, add_film):
    [other_name] = {"wikipedia-posters", "tmdb"} - {source_name}
    add_film("Heat")
    update_source(other_name)
    update_source(source_name)
    assert Film.objects.get().poster.name.startswith(f"posters/{other_name}-")
    get_source(other_name).remove_data()
    assert (list_stored_files(), list_titles_with_poster()) == (set(), set())
    update_source(source_name)
    assert Film.objects.get().poster.name.startswith(f"posters/{source_name}-")


def test_failing_image_does_not_block_other_films(source_name, add_film, image_host):
    for votes, title in enumerate(["Last", "Failing", "First"]):
        add_film(title, votes=votes)
    image_host.queued_responses = [None, Response(status=403), None, Response(status=403)]
    for expected_titles in [{"First"}, {"First", "Last"}]:
        with pytest.raises(ServiceError):
            update_source(source_name)
        assert list_titles_with_poster() == expected_titles
    update_source(source_name)
    assert list_titles_with_poster() == {"First", "Last", "Failing"}


def test_daily_backup_omits_fetched_posters_and_a_restore_refetches_them(
    transactional_db, add_film, edit_film, settings, tmp_path_factory
):
    settings.HOME = tmp_path_factory.mktemp("home")
    add_film("Fetched")
    edit_film(add_film("Uploaded"), poster=build_poster_upload())
    call_command("update_catalog", "--source", "wikipedia-posters")
    create_automatic_backup(BackupKind.DAILY)
    [path] = list_backup_paths(BackupKind.DAILY)
    with archive.open_backup(path) as (_, manifest):
        assert manifest.uploads == [Film.objects.get(title="Uploaded").poster.name]

    default_storage.delete(Film.objects.get(title="Fetched").poster.name)  # as on a new machine
    restore_file(path)
    assert list_titles_with_poster() == {"Uploaded"}
    assert SourceState.objects.filter_due().get().name == "wikipedia-posters"
    update_source("wikipedia-posters")
    assert list_titles_with_poster() == {"Uploaded", "Fetched"}


def test_wikipedia_image_is_skipped_unless_it_is_a_valid_poster(add_film, image_host):
    sizes = {"Still": (500, 281), "Square": (300, 300), "Strip": (150, 500), "Icon": (40, 60)}
    sizes |= {"None": None} | dict.fromkeys(["Poster", "Missing", "Invalid"], POSTER_SIZE)
    for title, size in sizes.items():
        add_film(title, size)
    del image_host.images["/wikipedia/en/Missing.png"]
    image_host.images["/wikipedia/en/Invalid.png"] = b"<svg></svg>"
    update_source("wikipedia-posters")
    assert (list_titles_with_poster(), len(image_host.requests)) == ({"Poster"}, 3)
    assert update_source("wikipedia-posters") == NOTHING_DUE_SUMMARY


def test_wikipedia_image_is_fetched_only_from_a_listed_host(add_film, image_host, settings):
    add_film("Heat")
    settings.WIKIPEDIA_IMAGE_URLS = []
    assert "MATINEE_WIKIPEDIA_IMAGE_URLS: 1" in update_source("wikipedia-posters")
    assert image_host.requests == []
    settings.WIKIPEDIA_IMAGE_URLS = [image_host.url]
    update_source("wikipedia-posters")
    assert list_titles_with_poster() == {"Heat"}


def test_image_redirect_is_not_followed(add_film, image_host, tmdb):
    add_film("Heat")
    image_host.queued_responses = [Response(status=302, headers={"Location": f"{tmdb.url}/a.png"})]
    with pytest.raises(ServiceError, match="302"):
        update_source("wikipedia-posters")
    assert tmdb.requests == []


def test_wikipedia_poster_does_not_expire_or_need_the_tmdb_notice(add_film, client, settings):
    settings.TMDB_TOKEN = ""
    film = add_film("Heat")
    update_source("wikipedia-posters")
    advance_days(400)
    tasks.expire_posters()
    assert list_titles_with_poster() == {"Heat"}
    assert "tmdb/logo.svg" not in client.get(film.get_absolute_url()).text
