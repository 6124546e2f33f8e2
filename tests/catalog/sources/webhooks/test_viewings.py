from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from catalog.films.matching import single_film
from catalog.films.matching.references import FilmReference
from catalog.importing import workflow
from catalog.importing.films import film_requests
from catalog.importing.history import corrections
from catalog.library import actions
from catalog.models import HistoryEntry, LibraryChange
from jobs.progress import ignore_progress
from matinee.services import film_merge
from tests.support import factories
from tests.support.datasets import create_film
from tests.support.histories import import_history_file, run_import_step
from tests.support.media_servers import MediaServerClient

ONE_VIEWING = ["Heat (1995) 2025-03-01"]
NO_IDS = {"Provider_imdb": None, "Provider_tmdb": None}


@pytest.mark.parametrize(
    "method", ["send_jellyfin_event", "send_jellyfin_played_toggle", "send_plex_event"]
)
def test_a_finished_film_adds_a_viewing_but_no_rating(media_server, heat, method):
    media_server.rater.watchlistentry_set.create(film=heat, updated_at="2025-01-01T00:00:00Z")
    assert getattr(media_server, method)().json()["result"] == "saved"
    assert media_server.get_diary() == ONE_VIEWING
    assert not media_server.rater.rating_set.exists()
    assert not media_server.rater.watchlistentry_set.exists()
    assert LibraryChange.objects.filter(shelf="seen").count() == 1


def test_repeated_and_paired_events_are_one_viewing_even_past_midnight(media_server):
    media_server.send_plex_event("2025-03-01T23:52:00Z")
    media_server.send_plex_event("2025-03-01T23:52:00Z")
    media_server.send_jellyfin_event("2025-03-02T00:09:00Z")
    media_server.send_jellyfin_played_toggle("2025-03-02T00:10:00Z")
    media_server.send_jellyfin_played_toggle(
        "2025-03-04T12:00:00Z", LastPlayedDate="2025-03-01T21:10:00.0000000Z"
    )
    assert media_server.get_diary() == ONE_VIEWING


def test_a_played_toggle_before_midnight_matches_a_stop_after_midnight(media_server):
    media_server.send_jellyfin_event("2025-03-02T00:30:00Z")
    media_server.send_jellyfin_played_toggle(
        "2025-03-02T09:00:00Z", LastPlayedDate="2025-03-01T21:40:00Z"
    )
    assert media_server.get_diary() == ["Heat (1995) 2025-03-02"]


def test_viewings_on_consecutive_nights_are_both_recorded(media_server):
    for time in ["2025-03-01T00:30:00Z", "2025-03-02T00:30:00Z"] * 2:
        media_server.send_jellyfin_event(time)
    assert sorted(media_server.get_diary()) == ["Heat (1995) 2025-03-01", "Heat (1995) 2025-03-02"]


def test_a_manually_logged_viewing_is_not_duplicated(media_server, heat):
    actions.log_viewing(media_server.rater, heat, date(2025, 3, 1))
    media_server.send_jellyfin_event("2025-03-02T00:30:00Z")
    assert (media_server.get_diary(), media_server.get_logged_results()) == (
        ONE_VIEWING,
        ["repeat"],
    )


@pytest.mark.django_db(transaction=True)
def test_concurrent_events_are_one_viewing(media_server):
    def deliver_event(time):
        try:
            return media_server.send_jellyfin_event(time).json()["result"]
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        results = sorted(
            pool.map(deliver_event, ["2025-03-01T23:59:00Z", "2025-03-02T00:01:00Z"] * 2)
        )
    assert (results, len(media_server.get_diary())) == (["repeat"] * 3 + ["saved"], 1)


def test_the_next_day_is_another_viewing(media_server):
    media_server.send_jellyfin_event()
    media_server.send_jellyfin_event("2025-03-02T10:00:00Z")
    assert media_server.get_diary() == [*ONE_VIEWING, "Heat (1995) 2025-03-02"]


@pytest.mark.parametrize(
    ("zone", "time", "day"),
    [
        ("America/Los_Angeles", "2025-01-01T05:00:00Z", "2024-12-31"),
        ("Pacific/Auckland", "2024-12-31T20:00:00Z", "2025-01-01"),
    ],
)
def test_the_date_is_in_the_member_time_zone(media_server, zone, time, day):
    media_server.rater.set_time_zone(zone)
    media_server.send_plex_event(time)
    assert media_server.get_diary() == [f"Heat (1995) {day}"]


@pytest.mark.parametrize("time", ["2999-01-01T00:00:00Z", "0001-01-01T00:00:00Z", "soon"])
def test_an_implausible_time_is_replaced_by_now(media_server, time):
    media_server.send_jellyfin_event(time)
    assert media_server.get_diary() == [f"Heat (1995) {timezone.now().date()}"]


def test_other_events_are_logged_and_ignored(media_server):
    media_server.send_jellyfin_event(PlayedToCompletion=False)
    media_server.send_jellyfin_event(PlayedToCompletion="False")
    media_server.send_jellyfin_event(ItemType="Episode")
    media_server.send_jellyfin_event(NotificationType="PlaybackProgress")
    media_server.send_jellyfin_played_toggle(Played=False)
    media_server.send_jellyfin_played_toggle(
        SaveReason="PlaybackFinished"
    )  # a brief replay of a played film
    media_server.send_jellyfin_played_toggle(SaveReason="UpdateUserRating", Likes=True, Rating=10)
    media_server.send_plex_event(event="media.stop")
    media_server.send_plex_event(metadata={"type": "episode"})
    assert (set(media_server.get_logged_results()), LibraryChange.objects.count()) == (
        {"ignored"},
        0,
    )


def test_only_a_plex_user_rating_is_saved(media_server):
    media_server.send_plex_event(event="media.rate")  # has only the critics' rating
    media_server.send_plex_event(event="media.rate", rating=-1, metadata={"userRating": 6})
    media_server.send_plex_event(event="media.play", metadata={"userRating": 6})
    assert not media_server.rater.rating_set.exists()
    media_server.send_plex_event(event="media.rate", rating=7)
    assert (media_server.rater.rating_set.get().stars, media_server.get_diary()) == (3.5, [])
    media_server.send_plex_event(event="media.rate", metadata={"userRating": 10})
    assert media_server.rater.rating_set.get().stars == 5


def test_titles_of_other_users_reach_neither_the_diary_nor_the_log(media_server):
    media_server.send_jellyfin_event(NotificationUsername="Ben")
    media_server.send_plex_event(user=False, Account={"title": "Ben"})
    media_server.send_plex_event(event="media.rate", rating=2, Account={"title": "Ben"})
    media_server.update_settings(jellyfin_name="")
    media_server.send_jellyfin_event()
    media_server.send_jellyfin_event(NotificationUsername="")
    assert not LibraryChange.objects.exists()
    assert set(media_server.rater.deliveries.values_list("title", "film")) == {("", None)}


def test_members_on_one_server_receive_only_their_own_events(media_server):
    other_server = MediaServerClient(factories.create_member_rater("ben"), "Ben")
    for client in (media_server, other_server):
        client.send_jellyfin_event(NotificationUsername="Ben")
    assert (media_server.get_diary(), other_server.get_diary()) == ([], ONE_VIEWING)


@pytest.mark.parametrize(
    "metadata",
    [
        {"title": "Fuego contra fuego", "year": None, "Guid": [{"id": "imdb://tt0113277"}]},
        {"title": "Fuego contra fuego", "Guid": [{"id": "tmdb://949"}]},
        {"title": "?", "Guid": None, "guid": "com.plexapp.agents.imdb://tt0113277?lang=en"},
        {"title": "Hitze", "originalTitle": "Heat", "Guid": []},
        {"title": "HEAT", "year": 1996, "Guid": []},
        {"title": "Heat (1995)", "year": None, "Guid": []},
    ],
)
def test_a_film_is_found_by_id_or_else_by_title_and_year(media_server, metadata):
    media_server.send_plex_event(metadata=metadata)
    assert media_server.get_diary() == ONE_VIEWING


def test_matching_loads_only_films_with_that_title_and_uses_indexes(heat):
    create_film("The Heat Is On", year=1995)
    with CaptureQueriesContext(connection) as queries:
        matcher = single_film.build_single_film_matcher(
            FilmReference("Heat", 1995, "tt0113277", 949)
        )
    assert {film.title for film in matcher.films.values()} == {"Heat"}
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL enable_seqscan = off; SET LOCAL enable_indexscan = off")
        cursor.execute(f"EXPLAIN {queries[1]['sql']}")
        assert "BitmapOr" in str(cursor.fetchall())


def test_the_imdb_id_of_a_merged_film_matches_the_survivor(media_server, heat):
    duplicate = create_film("Hitze", imdb_id="tt0000007")
    media_server.send_jellyfin_event(Provider_imdb="tt0000007")
    film_merge.merge_duplicate_film(duplicate.pk, heat.pk, ignore_progress)
    media_server.send_jellyfin_event(
        "2025-04-01T20:00:00Z", Name="?", Provider_imdb="tt0000007", Provider_tmdb=""
    )
    assert media_server.get_diary() == [*ONE_VIEWING, "Heat (1995) 2025-04-01"]
    assert {delivery.film for delivery in media_server.rater.deliveries.all()} == {heat}


def test_an_ambiguous_title_is_asked_about_only_once(media_server, heat):
    media_server.send_jellyfin_event(Year=None, **NO_IDS)
    assert (media_server.get_diary(), media_server.get_logged_results()) == ([], ["waiting"])
    entry = HistoryEntry.objects.get()
    corrections.apply_corrections(entry.run, {entry.pk: corrections.Correction(heat.pk)})
    media_server.send_jellyfin_event("2025-04-01T20:00:00Z", Year=None, **NO_IDS)
    assert media_server.get_diary() == [*ONE_VIEWING, "Heat (1995) 2025-04-01"]


def test_an_unknown_film_is_requested_and_its_events_are_applied_later(media_server, member_client):
    unknown_film = {"title": "Aftersun", "year": 2022, "Guid": [{"id": "imdb://tt19770238"}]}
    for time in ("2025-03-01T23:55:00Z", "2025-03-02T00:05:00Z"):
        media_server.send_plex_event(time, unknown_film)
        media_server.send_plex_event(time, unknown_film, event="media.rate", rating=9)
    assert media_server.get_logged_results() == ["waiting", "waiting", "repeat", "repeat"]
    for path in ("/imports/waiting/", media_server.rater.imports.get().get_absolute_url()):
        assert "Aftersun" in member_client.get(path).text
    assert film_requests.grant_film_requests(film_requests.get_open_film_requests()) == 1
    assert media_server.get_diary() == ["Aftersun (2022) 2025-03-01"]
    assert media_server.rater.rating_set.get().stars == 4.5


def test_a_film_without_an_id_or_year_is_not_requested(media_server, member_client):
    media_server.send_jellyfin_event(Name="Our wedding", Year=None, **NO_IDS)
    assert (media_server.get_logged_results(), list(film_requests.get_open_film_requests())) == (
        ["waiting"],
        [],
    )
    assert "Only you see it" in member_client.get("/imports/waiting/").text


def test_the_webhook_import_does_not_block_undoing_other_imports(media_server):
    run = import_history_file(media_server.rater, "Title,Rating\nAftersun,4")
    media_server.send_jellyfin_event(Name="Past Lives", **NO_IDS)
    assert media_server.rater.imports.count() == 2
    assert run_import_step(workflow.undo_import, run).state == "undone"
