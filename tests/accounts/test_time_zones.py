from datetime import UTC, date, datetime

import pytest
from django.utils import timezone

from accounts.models import Rater
from catalog.library.member_statistics import MemberStatistics
from tests.support.datasets import create_film

LOS_ANGELES = "America/Los_Angeles"
NEW_YEAR = datetime(2026, 1, 1, 4, tzinfo=UTC)  # the evening of 31 December in Los Angeles


def get_stored_name(member):
    return Rater.objects.get(member=member).time_zone


@pytest.fixture
def frozen_clock(member_client, monkeypatch):
    monkeypatch.setattr(timezone, "now", lambda: NEW_YEAR)


@pytest.mark.parametrize("name", [LOS_ANGELES, "Asia/Calcutta", "Europe/Kiev", "UTC"])
def test_only_the_first_valid_browser_time_zone_is_stored(member_client, member, name):
    for reported_name in ("Etc/Unknown", "undefined", name, "Asia/Tokyo"):
        member_client.cookies["time_zone"] = reported_name
        response = member_client.get("/account/")
    assert get_stored_name(member) == name
    assert f'<option value="{name}" selected>' in response.text


def test_the_account_page_and_both_endpoints_share_one_value(member_client, api, member):
    def get_names():
        return [api.get(f"/api/v1/{path}").json()["time_zone"] for path in ("me/", "me/webhook/")]

    assert get_names() == ["", "UTC"]
    member_client.post("/account/", {"time_zone": LOS_ANGELES})
    member_client.post("/account/", {"birth_year": 1980})
    assert get_names() == [LOS_ANGELES] * 2
    api.put("/api/v1/me/webhook/", {"plex_name": "me", "time_zone": "Europe/Paris"}, "json")
    assert get_names() == ["Europe/Paris"] * 2
    api.patch("/api/v1/me/", {"time_zone": "Asia/Tokyo"}, "json")
    assert api.patch("/api/v1/me/", {"time_zone": "Mars"}, "json").status_code == 400
    assert "valid choice" in member_client.post("/account/", {"time_zone": "Mars"}).text
    assert get_names() == ["Asia/Tokyo"] * 2


def test_the_diary_offers_the_local_date_and_rejects_the_next(frozen_clock, member_client, member):
    member.rater.set_time_zone(LOS_ANGELES)
    film = create_film("Heat")
    assert 'name="day" value="2025-12-31"' in member_client.get(film.get_absolute_url()).text
    for day in ("2025-12-31", "2026-01-01"):
        member_client.post(f"/films/{film.pk}/diary/", {"day": day})
    assert member.rater.viewing_set.get().watched_on == date(2025, 12, 31)


@pytest.mark.parametrize(
    ("name", "written_at"),
    [
        (LOS_ANGELES, NEW_YEAR),
        (LOS_ANGELES, datetime(2025, 12, 31, tzinfo=UTC)),
        ("Pacific/Auckland", datetime(2025, 12, 31, 12, tzinfo=UTC)),
    ],
    ids=["an instant", "a midnight placeholder", "a date without a time"],
)
def test_reviews_and_statistics_use_the_local_date(
    frozen_clock, member_client, member, name, written_at
):
    member.rater.set_time_zone(name)
    film = create_film("Heat")
    member.rater.review_set.create(film=film, text="Long.", updated_at=written_at)
    member.rater.rating_set.create(film=film, stars=4, rated_at=written_at)
    assert "31 Dec 2025" in member_client.get("/library/reviews/").text
    activity = MemberStatistics(member.rater).activity
    assert [bar.label for bar in activity if bar.value] == ["Dec"]
    assert activity[-1].label == ("Dec" if name == LOS_ANGELES else "Jan")
