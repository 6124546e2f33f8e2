import threading
from datetime import date, timedelta
from uuid import UUID, uuid4

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from catalog.library import actions, lists
from catalog.library.commands import lists as list_commands
from catalog.library.sync import batches, feed
from catalog.models import Film, LibraryChange
from jobs.progress import ignore_progress
from matinee.services import film_merge
from tests.support import factories
from tests.support.api_client import SchemaCheckingClient, summarize_error
from tests.support.datasets import create_film

pytestmark = pytest.mark.django_db
DAY = timedelta(days=1)
LIST_KEY = str(UUID(int=1))


@pytest.fixture
def heat():
    return create_film("Heat")


def build_change(change_type, days_ago=1, **fields):
    made_at = timezone.now() - days_ago * DAY
    return {"id": str(uuid4()), "type": change_type, "made_at": made_at, **fields}


def build_rating_change(film, stars, days_ago=1, **fields):
    return build_change("rating", days_ago, movie=film.pk, rating=stars, **fields)


def build_shelf_change(film, shelf, present, days_ago=1):
    return build_change("shelf", days_ago, movie=film.pk, shelf=shelf, present=present)


def push_changes(api, *changes, clock_offset=timedelta()):
    sent_changes = [{**change, "made_at": change["made_at"] + clock_offset} for change in changes]
    response = api.post(
        "me/sync/", {"sent_at": timezone.now() + clock_offset, "changes": sent_changes}
    )
    return [result["outcome"] for result in response.json()["results"]]


def get_film_state(api, film):
    return api.get_json(f"me/movies/{film.pk}/")


@pytest.mark.parametrize("clock_offset", [0 * DAY, 400 * DAY, -20_000 * DAY])
def test_the_later_rating_wins_whatever_the_device_clock_offset(api, member, heat, clock_offset):
    actions.rate_film(member.rater, heat, 5)
    older_change = build_rating_change(heat, 3, days_ago=2)
    assert push_changes(api, older_change, clock_offset=clock_offset) == ["superseded"]
    assert api.get_json("me/sync/")["library"][0]["rating"] == 5
    newer_change = build_rating_change(heat, 4, days_ago=-1)
    assert push_changes(api, newer_change, clock_offset=clock_offset) == ["applied"]
    assert get_film_state(api, heat)["rating"] == 4


def test_a_change_from_the_future_counts_as_made_on_arrival(api, member, heat):
    push_changes(api, build_rating_change(heat, 1, days_ago=-365))
    assert member.rater.rating_set.get().rated_at <= timezone.now()
    assert push_changes(api, build_rating_change(heat, 2, days_ago=-1)) == ["applied"]


def test_batch_order_breaks_timestamp_ties(api, heat):
    made_at = timezone.now() - DAY
    push_changes(
        api,
        *(build_rating_change(heat, stars, made_at=made_at) for stars in (1, 5, 2, 4, 3)),
    )
    assert get_film_state(api, heat)["rating"] == 3


def test_a_replay_gives_the_same_results_and_changes_nothing(api, member, heat):
    batch = [
        build_rating_change(heat, 3, days_ago=0),
        build_rating_change(heat, 1),
        build_change("rating", movie=10**9, rating=1),
    ]
    assert push_changes(api, *batch) == ["applied", "superseded", "rejected"]
    actions.rate_film(member.rater, heat, 5)
    change_count = LibraryChange.objects.count()
    assert push_changes(api, *batch, clock_offset=DAY) == ["applied", "superseded", "rejected"]
    assert (get_film_state(api, heat)["rating"], LibraryChange.objects.count()) == (5, change_count)


def test_an_online_no_op_supersedes_an_earlier_offline_change(api, heat):
    api.delete(f"me/ratings/{heat.pk}/")
    api.delete(f"me/diary/{heat.pk}/2020-01-01/")
    viewing = build_change("viewing", movie=heat.pk, day="2020-01-01", present=True)
    assert push_changes(api, build_rating_change(heat, 3), viewing) == ["superseded"] * 2


def test_an_undone_action_supersedes_nothing(api, member, heat):
    push_changes(api, build_rating_change(heat, 2, days_ago=3))
    actions.undo_action(member.rater, actions.rate_film(member.rater, heat, 1))
    assert push_changes(api, build_rating_change(heat, 5, days_ago=4)) == ["superseded"]
    assert push_changes(api, build_rating_change(heat, 4, days_ago=2)) == ["applied"]


def test_a_slow_request_does_not_supersede_a_later_change_from_the_same_device(api, heat):
    sent_at = timezone.now() - timedelta(seconds=30)
    delayed_change = build_rating_change(heat, 3, made_at=sent_at)
    api.post("me/sync/", {"sent_at": sent_at, "changes": [delayed_change]})
    later_change = build_rating_change(heat, 5, made_at=sent_at + timedelta(seconds=1))
    assert push_changes(api, later_change) == ["applied"]


def test_an_imported_rating_is_compared_by_its_date_if_it_has_a_date(api, member, heat):
    ratings = member.rater.rating_set
    ratings.create(film=heat, stars=5, rated_at=timezone.now() - DAY)
    assert push_changes(api, build_rating_change(heat, 2, days_ago=30)) == ["superseded"]
    ratings.update(rated_at=None)
    assert push_changes(api, build_rating_change(heat, 3, first_rated_at=None)) == ["applied"]
    assert list(ratings.values_list("stars", "rated_at")) == [(3, None)]


def test_an_older_removal_from_seen_keeps_a_later_rewatch(api, member, heat):
    actions.log_viewing(member.rater, heat, date(2024, 5, 1), seen_before=True)
    push_changes(api, build_shelf_change(heat, "seen", False))
    assert get_film_state(api, heat)["viewings"] == [None, "2024-05-01"]


def test_a_first_rating_removes_only_an_older_watchlist_entry(api, member):
    rated_online, listed_online, rewatched = films = [create_film(title) for title in "ABC"]
    actions.rate_film(member.rater, rated_online, 5)
    actions.add_to_shelf(member.rater, listed_online, "watchlist")
    first_rated_at = timezone.now() - 9 * DAY
    push_changes(
        api,
        build_shelf_change(rated_online, "watchlist", True),
        build_rating_change(listed_online, 4),
        build_shelf_change(rewatched, "watchlist", True, days_ago=2),
        build_rating_change(rewatched, 4, first_rated_at=first_rated_at),
    )
    shelves = [get_film_state(api, film)["shelves"] for film in films]
    assert shelves == [[], ["watchlist"], ["watchlist"]]
    assert member.rater.rating_set.get(film=rewatched).rated_at == first_rated_at


def test_dated_and_undated_viewings_follow_the_diary_rules(api, heat):
    def push_and_get_viewings(change):
        push_changes(api, change)
        return get_film_state(api, heat)["viewings"]

    def build_viewing_change(days_ago, present, **fields):
        return build_change(
            "viewing", days_ago, movie=heat.pk, day="2020-01-01", present=present, **fields
        )

    assert push_and_get_viewings(build_shelf_change(heat, "seen", True, 9)) == [None]
    assert push_and_get_viewings(build_viewing_change(8, True)) == ["2020-01-01"]
    assert push_and_get_viewings(build_shelf_change(heat, "seen", False, 7)) == ["2020-01-01"]
    rewatch = build_viewing_change(6, True, seen_before=True)
    assert push_and_get_viewings(rewatch) == [None, "2020-01-01"]
    assert push_and_get_viewings(build_viewing_change(5, False)) == [None]
    assert push_and_get_viewings(build_shelf_change(heat, "seen", False, 4)) == []


def test_an_invalid_change_does_not_reject_the_others(api, heat):
    invalid_changes = [
        None,
        7,
        [],
        {},
        {"id": 5, "type": ["rating"]},
        build_change("unknown_type"),
        build_rating_change(heat, 4.2),
        build_change("review", movie=heat.pk, review={"text": "a\0"}),
        build_change("viewing", movie=heat.pk, day="2999-01-01", present=True),
        build_change("list_entry", list_key=LIST_KEY, movie=10**9, present=True),
        {**build_rating_change(heat, 1), "made_at": "0001-01-01T00:00:00+14:00"},
    ]
    valid_changes = [
        build_shelf_change(heat, "watchlist", True, 2),
        build_rating_change(heat, 4, 3),
    ]
    response = api.post(
        "me/sync/", {"sent_at": timezone.now(), "changes": [*invalid_changes, *valid_changes]}
    )
    results = response.json()["results"]
    outcomes = [result["outcome"] for result in results]
    assert outcomes == ["rejected"] * len(invalid_changes) + ["applied"] * len(valid_changes)
    error_codes = [result["error"]["code"] for result in results[7:10]]
    assert error_codes == ["invalid", "refused", "not_found"]
    assert results[6]["id"] == invalid_changes[6]["id"]
    assert results[6]["error"]["details"][0]["field"] == "rating"
    state = get_film_state(api, heat)
    assert (state["rating"], state["shelves"]) == (4, ["watchlist"])


def test_a_batch_has_a_size_limit_and_a_constant_query_count(api):
    def count_queries(size):
        films = [create_film("Film") for _ in range(size)]
        with CaptureQueriesContext(connection) as captured:
            push_changes(api, *(build_rating_change(film, 4) for film in films))
            api.get_json("me/sync/")
        return len(captured)

    assert count_queries(2) == count_queries(20)
    too_many = {"sent_at": timezone.now(), "changes": [{}] * (batches.MAX_BATCH_SIZE + 1)}
    assert summarize_error(api.post("me/sync/", too_many)) == (400, "invalid", "changes")


def test_a_merge_is_in_the_feed_and_late_changes_apply_to_the_survivor(api, member, heat):
    duplicate = create_film("Heat")
    push_changes(api, build_rating_change(duplicate, 2, days_ago=5))
    actions.add_to_shelf(member.rater, duplicate, "ignored")
    cursor = api.get_json("me/sync/")["cursor"]
    film_merge.merge_duplicate_film(duplicate.pk, heat.pk, ignore_progress)
    late_changes = [
        build_rating_change(duplicate, 1, days_ago=6),
        build_rating_change(duplicate, 4),
        build_shelf_change(heat, "ignored", False),
    ]
    assert push_changes(api, *late_changes) == ["superseded", "applied", "superseded"]
    pulled = api.get_json("me/sync/", cursor=cursor)
    assert pulled["merges"] == [{"former_id": duplicate.pk, "movie_id": heat.pk}]
    assert {entry["movie_id"]: entry["rating"] for entry in pulled["library"]} == {
        duplicate.pk: None,
        heat.pk: 4,
    }
    assert api.get_json("me/sync/", cursor=pulled["cursor"])["merges"] == []


def test_a_hidden_film_accepts_changes_and_is_reported_until_published(api, heat):
    Film.objects.update(status="hidden")
    create_film("Not in the library", status="hidden")
    assert push_changes(api, build_rating_change(heat, 4)) == ["applied"]
    pulled = api.get_json("me/sync/")
    [state] = pulled["library"]
    assert (pulled["hidden"], state["movie"], state["rating"]) == ([heat.pk], None, 4)
    Film.objects.update(status="published")
    assert api.get_json("me/sync/", cursor=pulled["cursor"])["hidden"] == []


def test_feed_pagination_misses_no_concurrent_change(api, member):
    films = [create_film("Film") for _ in range(5)]
    for film in films:
        actions.rate_film(member.rater, film, 3)
    pulled = api.get_json("me/sync/", limit=2)
    assert pulled["starts_over"]
    actions.remove_from_shelf(member.rater, films[0], "ratings")
    actions.rate_film(member.rater, films[4], 5)
    ratings_by_film = {entry["movie_id"]: entry["rating"] for entry in pulled["library"]}
    while pulled["has_more"]:
        pulled = api.get_json("me/sync/", limit=2, cursor=pulled["cursor"])
        ratings_by_film |= {entry["movie_id"]: entry["rating"] for entry in pulled["library"]}
    assert [ratings_by_film[film.pk] for film in films] == [None, 3, 3, 3, 5]
    unchanged = api.get_json("me/sync/", cursor=pulled["cursor"])
    assert (unchanged["library"], unchanged["lists"], unchanged["starts_over"]) == ([], None, False)


def test_a_cursor_signed_with_an_earlier_secret_key_starts_over(api, settings):
    cursor = api.get_json("me/sync/")["cursor"]
    settings.SECRET_KEY = "the key of a restored site"
    assert api.get_json("me/sync/", cursor=cursor)["starts_over"]
    assert summarize_error(api.get("me/sync/", {"cursor": "x"})) == (400, "invalid", "cursor")


def test_a_stale_cursor_starts_over_and_a_foreign_cursor_is_rejected(api, member, heat):
    actions.rate_film(member.rater, heat, 3)
    cursor = api.get_json("me/sync/")["cursor"]
    stranger = SchemaCheckingClient(factories.create_member_rater("stranger"))
    response = stranger.get("me/sync/", {"cursor": cursor})
    assert summarize_error(response) == (400, "invalid", "cursor")
    LibraryChange.objects.all().delete()
    actions.rate_film(member.rater, heat, 4)  # reuses the change number
    pulled = api.get_json("me/sync/", cursor=cursor)
    assert (pulled["starts_over"], pulled["library"][0]["rating"]) == (True, 4)


def test_a_list_is_created_offline_and_each_field_is_resolved_separately(api, member, heat):
    def pull_lists():
        return [
            (item["name"], item["is_shared"], item["movie_ids"])
            for item in api.get_json("me/sync/")["lists"]
        ]

    lists.create_list(member.rater, "Noir")
    push_changes(api, build_change("list_entry", 4, list_key=LIST_KEY, movie=heat.pk, present=True))
    push_changes(
        api, build_change("list", 5, list_key=LIST_KEY, details={"name": "Noir", "is_shared": True})
    )
    assert pull_lists() == [("Noir", False, []), ("Noir (2)", True, [heat.pk])]
    synced_list = member.rater.lists.get(key=LIST_KEY)
    api.patch(f"lists/{synced_list.pk}/", {"is_shared": False})
    push_changes(
        api, build_change("list", list_key=LIST_KEY, details={"name": "Crime", "is_shared": True})
    )
    assert pull_lists()[1] == ("Crime", False, [heat.pk])
    api.delete(f"lists/{synced_list.pk}/")
    late_rename = build_change("list", 0, list_key=LIST_KEY, details={"name": "Back"})
    assert push_changes(api, late_rename) == ["superseded"]
    assert len(pull_lists()) == 1


def test_a_full_list_rejects_a_film_and_stays_unchanged(api, heat, monkeypatch):
    monkeypatch.setattr(list_commands, "MAX_LIST_LENGTH", 1)
    films = [heat, create_film("Fargo")]
    entries = [
        build_change("list_entry", list_key=LIST_KEY, movie=film.pk, present=True) for film in films
    ]
    assert push_changes(api, *entries) == ["applied", "rejected"]
    assert api.get_json("me/sync/")["lists"][0]["movie_ids"] == [heat.pk]


def test_list_keys_and_change_ids_are_scoped_to_the_member(api, member, heat):
    other = factories.create_member_rater("other")
    other_list = lists.create_list(other, "Theirs")
    change = build_rating_change(heat, 1)
    push_changes(SchemaCheckingClient(other), change)
    push_changes(
        api, change | {"rating": 5}, build_change("list_deletion", list_key=other_list.key)
    )
    assert (get_film_state(api, heat)["rating"], other.rating_set.get().stars) == (5, 1)
    assert other.lists.get() == other_list


@pytest.mark.django_db(transaction=True)
def test_the_feed_does_not_miss_a_slow_transaction(member):
    first_film, second_film, rater = create_film("Slow"), create_film("Quick"), member.rater

    def rate_second_film():
        actions.rate_film(rater, second_film, 4)
        connection.close()

    def read_feed():
        feeds.append(feed.get_change_feed(rater, None, 10))
        connection.close()

    feeds = []
    writer = threading.Thread(target=rate_second_film)
    reader = threading.Thread(target=read_feed)
    with transaction.atomic():
        actions.rate_film(rater, first_film, 3)
        writer.start()
        writer.join(0.3)  # without the library lock, it would commit first
        reader.start()
        reader.join()
    writer.join()
    states = feeds[0].library + feed.get_change_feed(rater, feeds[0].cursor, 10).library
    assert {entry.movie_id for entry in states if entry.rating} == {first_film.pk, second_film.pk}
