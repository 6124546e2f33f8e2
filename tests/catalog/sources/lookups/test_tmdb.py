import io
import logging
import traceback

import pytest
from django.core.management import call_command
from PIL import Image

from catalog import tasks
from catalog.models import FetchedImage, Film, SourceLookup, SourceState, TmdbDetails
from catalog.sources.http_client import ServiceError
from catalog.sources.lookups.schedule import NOTHING_DUE_SUMMARY
from catalog.sources.updates.registry import get_source
from tests.catalog.sources.lookups.helpers import (
    advance_days,
    list_stored_files,
    list_titles_with_poster,
    update_source,
)
from tests.catalog.sources.lookups.mocks import TMDB_TOKEN
from tests.support.datasets import create_film

TMDB_ATTRIBUTION = "not endorsed, certified, or otherwise approved by TMDB"
DISPLAY_FIELDS = ("poster_url", "backdrop_url", "trailer_url", "where_to_watch")
TRAILER_URL = "https://www.youtube.com/watch?v=official"
WATCH_URL = "https://www.themoviedb.org/movie/949-heat/watch?locale=FR"
VIDEOS = [
    {"site": "YouTube", "type": "Clip", "official": True, "key": "clip"},
    {"site": "YouTube", "type": "Trailer", "official": False, "key": "unofficial"},
    {"site": "YouTube", "type": "Trailer", "official": True, "key": "malformed&key"},
    {"site": "YouTube", "type": "Trailer", "official": True, "key": "official"},
]
OFFERS_BY_REGION = {
    "FR": {
        "link": WATCH_URL,
        "rent": [{"provider_name": "Vidéo <Club>", "display_priority": 1}],
        "flatrate": [
            {"provider_name": "Second", "display_priority": 9},
            {"provider_name": "First", "display_priority": 2},
        ],
    },
    "DE": {"link": "javascript:void(0)", "buy": [{"provider_name": "Laden"}]},
}


@pytest.fixture
def film(tmdb):
    """A film with everything that TMDB gives."""
    tmdb.add_movie(949, "tt0113277", VIDEOS, OFFERS_BY_REGION)
    create_film("Heat", imdb_id="tt0113277")
    update_source("tmdb", region="FR")
    return Film.objects.get()


def test_page_shows_the_details_with_both_credits(film, client):
    response = client.get(film.get_absolute_url())
    backdrop_url = response.context["tmdb"].backdrop_url
    for text in [
        *(f'src="{backdrop_url}"', TRAILER_URL, WATCH_URL, "France", "JustWatch"),
        *("<dt>Stream</dt><dd>First, Second</dd>", "Vidéo &lt;Club&gt;"),
        *(TMDB_ATTRIBUTION, "tmdb/logo.svg"),
    ]:
        assert text in response.text
    backdrop = Image.open(io.BytesIO(client.get(backdrop_url).getvalue()))
    assert (backdrop.format, backdrop.width) == ("JPEG", 780)


def test_api_gives_the_details(film, api):
    movie = api.get_json(f"movies/{film.pk}/")
    assert movie["backdrop_url"].startswith("/uploads/backdrops/")
    assert movie["trailer_url"] == TRAILER_URL
    del movie["where_to_watch"]["checked_at"]
    assert movie["where_to_watch"] == {
        "region": "FR",
        "offers": [
            {"offer_type": "subscription", "providers": ["First", "Second"]},
            {"offer_type": "rent", "providers": ["Vidéo <Club>"]},
        ],
        "url": WATCH_URL,
        "credit": "JustWatch",
    }


def test_offers_follow_the_region_and_link_only_to_tmdb(film, api):
    update_source("tmdb", region="DE")
    where_to_watch = api.get_json(f"movies/{film.pk}/")["where_to_watch"]
    assert (where_to_watch["offers"][0]["providers"], where_to_watch["url"]) == (["Laden"], None)
    update_source("tmdb", region="")
    assert api.get_json(f"movies/{film.pk}/")["where_to_watch"] is None


def test_options_form_accepts_only_a_country_code():
    form_class = get_source("tmdb").options_form_class
    forms = [form_class({"region": region, "backdrop_count": 1}) for region in ("GB", "", "UK")]
    assert [form.is_valid() for form in forms] == [True, True, False]


def test_without_a_token_there_is_no_attribution_and_the_setting_is_named(tmdb, settings, client):
    settings.TMDB_TOKEN = ""
    assert TMDB_ATTRIBUTION not in client.get(create_film("Heat").get_absolute_url()).text
    assert "MATINEE_TMDB_TOKEN" in get_source("tmdb").get_configuration_error()


def test_only_the_poster_field_of_the_film_changes(tmdb):
    tmdb.add_movie(949, "tt0113277")
    create_film("Heat", tmdb_id=949)
    before = Film.objects.values().get()
    update_source("tmdb")
    after = Film.objects.values().get()
    assert [field for field in after if after[field] != before[field]] == ["poster"]


@pytest.mark.parametrize(
    ("stored_tmdb_id", "expected_paths"),
    [
        (949, ["movie/949"]),
        (1, ["movie/1", "find/tt0113277", "movie/949"]),
        (2, ["movie/2", "find/tt0113277", "movie/949"]),
    ],
    ids=["correct", "of another film", "merged"],
)
def test_imdb_id_overrides_a_wrong_tmdb_id(tmdb, image_host, stored_tmdb_id, expected_paths):
    tmdb.add_movie(949, "tt0113277")
    tmdb.add_movie(1, "tt0000001")
    create_film("Heat", imdb_id="tt0113277", tmdb_id=stored_tmdb_id)
    update_source("tmdb")
    assert [request.path.removeprefix("/3/") for request in tmdb.requests[1:]] == expected_paths
    assert image_host.requests[0].path == "/t/p/w342/poster949.png"


def test_unavailable_poster_does_not_block_the_others(tmdb, image_host):
    for number in range(1, 7):
        create_film(f"Film {number}", tmdb_id=number)
        tmdb.add_movie(number)
    tmdb.movies[1]["poster_path"] = None
    del tmdb.movies[2]
    del image_host.images["/t/p/w342/poster3.png"]
    image_host.images["/t/p/w342/poster4.png"] = b"<svg></svg>"
    tmdb.movies[5]["poster_path"] = "/../w342/poster6.png"
    update_source("tmdb", backdrop_count=0)
    assert list_titles_with_poster() == {"Film 6"}
    assert update_source("tmdb", backdrop_count=0) == NOTHING_DUE_SUMMARY


def test_only_the_best_known_films_have_a_backdrop(tmdb):
    for number in range(1, 4):
        create_film(f"Film {number}", tmdb_id=number, votes=number)
        tmdb.add_movie(number)
    for backdrop_count, expected_ids in [(2, {2, 3}), (1, {3})]:
        update_source("tmdb", backdrop_count=backdrop_count)
        advance_days(1)
        tasks.expire_posters()
        details = TmdbDetails.objects.exclude(backdrop=None)
        assert set(details.values_list("film__tmdb_id", flat=True)) == expected_ids
        assert sum(name.startswith("backdrops/") for name in list_stored_files()) == backdrop_count


def test_monthly_updates_renew_everything_before_it_expires(film, api):
    first_files = list_stored_files()
    for _ in range(7):
        advance_days(31)
        tasks.expire_posters()
        movie = api.get_json(f"movies/{film.pk}/")
        assert all(movie[field] for field in DISPLAY_FIELDS)
        update_source("tmdb", region="FR")
    assert len(list_stored_files() - first_files) == len(list_stored_files()) == 2


def test_poster_of_an_earlier_release_is_renewed(film):
    FetchedImage.objects.update(url="")
    SourceLookup.objects.all().delete()
    advance_days(170)
    update_source("tmdb")
    advance_days(10)
    tasks.expire_posters()
    assert list_titles_with_poster() == {"Heat"}


@pytest.mark.parametrize("cause", ["age", "command", "removal"])
def test_all_data_is_deleted(film, api, settings, cause):
    settings.TMDB_TOKEN = ""
    if cause == "age":
        advance_days(176)
        tasks.expire_posters()
    elif cause == "command":
        SourceState.objects.create(name="tmdb", is_enabled=True)
        assert call_command("delete_tmdb_posters").startswith("Posters deleted: 1.")
        assert not SourceState.objects.filter(is_enabled=True).exists()
    else:
        get_source("tmdb").remove_data()
    movie = api.get_json(f"movies/{film.pk}/")
    assert [movie[field] for field in DISPLAY_FIELDS] == [None] * len(DISPLAY_FIELDS)
    assert (list_stored_files(), TmdbDetails.objects.count()) == (set(), 0)


def test_images_of_a_deleted_film_are_deleted(film):
    film.delete()
    advance_days(1)
    tasks.expire_posters()
    assert list_stored_files() == set()


def test_data_and_attribution_outlast_a_missing_token(film, settings, client):
    settings.TMDB_TOKEN = ""
    advance_days(174)
    tasks.expire_posters()
    page = client.get(film.get_absolute_url()).text
    assert all(text in page for text in (film.poster.url, TRAILER_URL, TMDB_ATTRIBUTION))


def test_token_is_sent_only_in_the_api_header(film, tmdb, image_host, settings, caplog):
    assert not any(TMDB_TOKEN in str(request.headers) for request in image_host.requests)
    assert not any(TMDB_TOKEN in request.url for request in tmdb.requests + image_host.requests)
    caplog.set_level(logging.DEBUG)
    settings.TMDB_TOKEN = f"{TMDB_TOKEN}-mistyped"
    create_film("Up", tmdb_id=14160)
    with pytest.raises(ServiceError, match="API Read Access Token") as error_info:
        update_source("tmdb")
    assert TMDB_TOKEN not in "".join(traceback.format_exception(error_info.value)) + caplog.text
