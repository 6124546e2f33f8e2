"""Tags on viewings, through each path that reads or writes them."""

from datetime import UTC, date, datetime, timedelta
from itertools import permutations
from uuid import uuid4

import pytest
from django.urls import reverse
from django.utils import timezone

from accounts.models import Follow, Member
from catalog.importing import workflow
from catalog.library import actions
from catalog.library.commands.shelves import AddViewing, RemoveViewing
from catalog.library.last_writes import WriteTimestamp
from catalog.library.policies import LastWriteWinsPolicy
from catalog.library.store import edit_library
from catalog.models import Film, Viewing
from jobs.progress import ignore_progress
from matinee.services import film_merge
from tests.support.histories import LETTERBOXD_DIARY_HEADER, import_history_file, run_import_step

DAY = date(2024, 5, 1)


@pytest.fixture
def film(db):
    return Film.objects.create(title="Alien", year=1979)


def get_tags(film):
    return Viewing.objects.get(film=film, watched_on=DAY).tags


def put_viewing(api, film, **body):
    return api.put(f"me/diary/{film.pk}/{DAY}/", body)


def build_diary_csv(tags):
    return f'{LETTERBOXD_DIARY_HEADER}{DAY},Alien,1979,u,,,"{tags}",{DAY}\n'


def test_tags_are_replaced_kept_and_undone(api, member_client, film):
    put_viewing(api, film, tags=[" with  Sam", "<b>35mm", "WITH SAM"])
    put_viewing(api, film)
    [entry] = api.get("me/diary/").json()["results"]
    assert entry["tags"] == ["with Sam", "<b>35mm"]
    assert "<li>&lt;b&gt;35mm</li>" in member_client.get("/library/diary/").text

    response = put_viewing(api, film, tags=[])
    assert get_tags(film) == []
    api.post("me/undo/", {"undo": response["Undo"]})
    assert get_tags(film) == ["with Sam", "<b>35mm"]


@pytest.mark.parametrize("tags", [["a,b"], ["a" * 101], list(map(str, range(51))), "a", [None]])
def test_invalid_tags_are_rejected(api, film, tags):
    assert put_viewing(api, film, tags=tags).status_code == 400
    assert not Viewing.objects.exists()


def test_shared_diary_omits_tags(api, member_client, member, film):
    friend = Member.objects.create_user("friend").rater
    Follow.objects.create(follower=member.rater, followed=friend, is_approved=True, sees_diary=True)
    actions.log_viewing(friend, film, DAY, tags=["first date"])
    [entry] = api.get("members/friend/diary/").json()["results"]
    assert entry["tags"] == []
    page = member_client.get(reverse("their_diary", args=["friend"])).text
    assert ("Alien" in page, "first date" in page) == (True, False)


def test_tags_are_pushed_and_pulled(api, film):
    now = timezone.now()
    change = {"id": uuid4(), "made_at": now, "type": "viewing", "movie": film.pk, "day": DAY}
    batch = {"sent_at": now, "changes": [change | {"present": True, "tags": ["imax"]}]}
    api.post("me/sync/", batch)
    [state] = api.get("me/sync/").json()["library"]
    assert state["viewing_tags"] == {"2024-05-01": ["imax"]}


@pytest.mark.parametrize(("is_removed", "expected_tags"), [(True, []), (False, ["new"])])
def test_offline_tags_converge_in_any_order(member, is_removed, expected_tags):
    for order in permutations(range(3)):
        film = Film.objects.create(title=f"Order {order}")
        commands = [
            AddViewing(film.pk, DAY, tags=["old"]),
            RemoveViewing(film.pk, DAY) if is_removed else AddViewing(film.pk, DAY, tags=["new"]),
            AddViewing(film.pk, DAY),
        ]
        for index in order:
            timestamp = WriteTimestamp(datetime(2024, 6, 1, tzinfo=UTC) + timedelta(index))
            with edit_library(member.rater, [film.pk]) as library:
                commands[index].apply_to(library, LastWriteWinsPolicy(timestamp))
        assert get_tags(film) == expected_tags, order


def test_import_adds_each_tag_once_and_is_undone(member, film):
    actions.log_viewing(member.rater, film, DAY, tags=["own"])
    import_history_file(member.rater, build_diary_csv("cinema, with Sam"))
    assert get_tags(film) == ["own", "cinema", "with Sam"]

    actions.log_viewing(member.rater, film, DAY, tags=["own"])
    run = import_history_file(member.rater, build_diary_csv("cinema, with Sam, 35mm"))
    assert get_tags(film) == ["own", "35mm"]
    run_import_step(workflow.undo_import, run)
    assert get_tags(film) == ["own"]


def test_merge_keeps_the_tags_of_both_viewings(member, film):
    duplicate = Film.objects.create(title="Alien", year=1980)
    actions.log_viewing(member.rater, film, DAY, tags=["cinema", "35mm"])
    actions.log_viewing(member.rater, duplicate, DAY, tags=["Cinema", "late"])
    film_merge.merge_duplicate_film(duplicate.pk, film.pk, ignore_progress)
    assert get_tags(film) == ["Cinema", "late", "35mm"]
