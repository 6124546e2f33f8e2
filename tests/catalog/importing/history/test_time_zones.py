import io
import json
from datetime import date

import pytest
from django.core.management import CommandError, call_command

from catalog.library import actions
from catalog.models import HistoryEntry
from tests.support.datasets import create_film
from tests.support.histories import import_history_file, summarize_library
from tests.support.media_servers import MediaServerClient

LOS_ANGELES = "America/Los_Angeles"
EVENING = "2025-03-02T05:30:00Z"  # 21:30 on 1 March in Los Angeles
NETFLIX_HEADER = "Profile Name,Start Time,Duration,Title,Supplemental Video Type\n"


@pytest.fixture
def heat(db):
    return create_film("Heat", year=1995, imdb_id="tt0113277", tmdb_id=949)


@pytest.fixture
def rater(member, heat):
    member.rater.set_time_zone(LOS_ANGELES)
    return member.rater


def build_trakt_history(*times):
    movie = {"title": "Heat", "year": 1995, "ids": {"imdb": "tt0113277"}}
    return json.dumps([{"watched_at": time, "type": "movie", "movie": movie} for time in times])


def import_plays(rater, *times):
    return import_history_file(rater, build_trakt_history(*times), "history.json")


def get_viewings(rater):
    return summarize_library(rater).get("seen", [])


def test_only_the_instants_of_a_table_are_converted(rater):
    expected_days = {
        EVENING: 1,
        "2025-03-02T06:30:00+01:00": 1,
        "2025-03-02 05:30:00 UTC": 1,
        "Sun Mar 02 2025 01:30:00 GMT-0500": 1,
        "Sun Mar 02 2025 08:30:00 GMT+0300": 1,
        "02.03.2025 05:30 UTC": 1,
        "1740893400": 1,
        "2025-03-02": 2,
        "2025-03-02 05:30": 2,
        "02.03.2025 05:30": 2,
        "02.03.2025 with: Ben": 2,
        "2025-03-02T00:00:00.000Z": 2,
    }
    rows = "".join(f"Heat,1995,{cell}\n" for cell in expected_days)
    run = import_history_file(rater, f"Title,Year,Watched on\n{rows}")
    days = [entry.watched_on.day for entry in run.entries.all()]
    assert dict(zip(expected_days, days, strict=True)) == expected_days


@pytest.mark.parametrize(
    "content",
    [
        f"{NETFLIX_HEADER}Ana,2025-03-14 05:30:00,02:50:00,Heat,\n",
        f"{NETFLIX_HEADER}Ana,3/14/2025 5:30,2:50:00,Heat,\n",
        "Title,Date\nHeat,3/13/25\n",
    ],
)
def test_netflix_session_times_are_utc_but_its_dates_are_local(rater, content):
    import_history_file(rater, content)
    assert get_viewings(rater) == ["Heat 2025-03-13"]


@pytest.mark.parametrize("is_import_first", [True, False])
@pytest.mark.parametrize(
    ("imported_time", "event_time", "second_zone"),
    [
        (EVENING, EVENING, LOS_ANGELES),
        ("2025-03-02T08:01:00Z", "2025-03-02T07:50:00Z", LOS_ANGELES),
        ("2025-03-02T06:00:00Z", "2025-03-02T08:50:00Z", LOS_ANGELES),
        (EVENING, EVENING, "Asia/Tokyo"),
    ],
)
def test_an_import_and_a_webhook_record_one_play_once(
    rater, is_import_first, imported_time, event_time, second_zone
):
    media_server = MediaServerClient(rater)
    steps = [
        lambda: import_plays(rater, imported_time),
        lambda: media_server.send_jellyfin_event(event_time),
    ]
    for run_step in steps if is_import_first else reversed(steps):
        run_step()
        assert len(get_viewings(rater)) == 1
        rater.set_time_zone(second_zone)


def test_plays_on_consecutive_evenings_are_all_recorded(rater):
    MediaServerClient(rater).send_jellyfin_event(EVENING)
    import_plays(rater, "2025-03-03T05:30:00Z")
    import_plays(rater, "2025-03-01T05:30:00Z")
    assert get_viewings(rater) == ["Heat 2025-02-28", "Heat 2025-03-01", "Heat 2025-03-02"]


@pytest.mark.parametrize("is_logged_manually", [False, True])
def test_a_change_of_time_zone_does_not_duplicate_a_play(rater, heat, is_logged_manually):
    if is_logged_manually:
        actions.log_viewing(rater, heat, date(2025, 3, 1))
    for name in (LOS_ANGELES, "Asia/Tokyo", "UTC"):
        rater.set_time_zone(name)
        import_plays(rater, EVENING)
    assert get_viewings(rater) == ["Heat 2025-03-01"]


def test_a_play_that_the_release_dated_in_utc_is_not_duplicated(rater):
    rater.set_time_zone("")
    import_plays(rater, EVENING)
    HistoryEntry.objects.update(watched_at=None)  # the release stored no instant
    rater.set_time_zone(LOS_ANGELES)
    import_plays(rater, EVENING, "2025-04-02T05:30:00Z")
    assert get_viewings(rater) == ["Heat 2025-03-02", "Heat 2025-04-01"]


def test_the_command_option_defaults_to_the_member_time_zone(rater, tmp_path):
    path = tmp_path / "history.json"
    path.write_text(build_trakt_history(EVENING))

    def get_date(*options):
        output = io.StringIO()
        arguments = (str(path), "--dry-run", "--json", *options)
        call_command("import_history", *arguments, stdout=output, stderr=io.StringIO())
        return json.loads(output.getvalue())["watched_on"]

    assert get_date() == get_date("--member=viewer", "--time-zone=Asia/Tokyo") == "2025-03-02"
    assert get_date("--member=viewer") == get_date(f"--time-zone={LOS_ANGELES}") == "2025-03-01"
    with pytest.raises(CommandError, match="--time-zone"):
        get_date("--time-zone=Mars")
