"""The expected result where two writes to one film conflict, through each path."""

from datetime import date, timedelta

import pytest

from catalog.importing.history import corrections
from catalog.library import actions
from catalog.models import LastWrite
from jobs.progress import ignore_progress
from matinee.services.film_merge import merge_duplicate_film
from tests.support.datasets import create_film
from tests.support.write_paths import (
    LIST_NAME,
    Action,
    ApiPath,
    ImportPath,
    PagePath,
    SyncPath,
    WebhookPath,
)

pytestmark = pytest.mark.usefixtures("clock")

PAST_DATE = date(2020, 1, 1)


def perform_actions(path, clock, *actions_in_order):
    for action in actions_in_order:
        clock.advance_time(days=1)
        path.perform_action(action, path.get_film_state(action.film))


def get_shelves(path, film):
    return path.get_film_state(film)["shelves"]


def get_viewings(path, film):
    return path.get_film_state(film)["viewings"]


@pytest.mark.parametrize("path_class", [PagePath, ApiPath, SyncPath])
@pytest.mark.parametrize(("kind", "value"), [("shelf", "seen"), ("viewing", PAST_DATE)])
def test_marking_a_film_seen_again_removes_it_from_the_watchlist(
    film, clock, path_class, kind, value
):
    path, mark_seen = path_class(), Action(kind, film, value)
    perform_actions(path, clock, mark_seen, Action("shelf", film, "watchlist"), mark_seen)
    assert get_shelves(path, film) == ["seen"]


@pytest.mark.parametrize("path_class", [ApiPath, SyncPath])
def test_repeating_an_action_logs_no_change(film, clock, path_class):
    path = path_class()
    first_actions = [
        Action("rating", film, 4.0),
        Action("viewing", film, PAST_DATE, is_rewatch=True),
        Action("review", film, "Tense."),
        Action("shelf", film, "ignored"),
    ]
    perform_actions(path, clock, *first_actions, *first_actions)
    assert path.rater.librarychange_set.count() == len(first_actions)


@pytest.mark.parametrize("path_class", [ApiPath, SyncPath])
def test_a_rewatch_stays_one_when_its_date_is_corrected(film, clock, path_class):
    path = path_class()
    perform_actions(
        path,
        clock,
        Action("viewing", film, PAST_DATE, is_rewatch=True),
        Action("viewing", film, PAST_DATE, is_present=False),
        Action("viewing", film, date(2020, 1, 2)),
    )
    assert get_viewings(path, film) == [None, "2020-01-02"]


class TestWebhook:
    @pytest.mark.parametrize("source", ["online", "import"])
    @pytest.mark.parametrize(
        ("event_offset_hours", "expected_shelves"), [(-1, ["watchlist", "seen"]), (1, ["seen"])]
    )
    def test_a_viewing_removes_only_an_older_watchlist_entry(
        self, film, clock, source, event_offset_hours, expected_shelves
    ):
        path = WebhookPath()
        if source == "online":
            actions.add_to_shelf(path.rater, film, "watchlist")
        else:
            path.rater.watchlistentry_set.create(film=film, updated_at=clock.now)
        event_time = clock.now + timedelta(hours=event_offset_hours)
        clock.advance_time(days=3)
        assert path.send_event(film, event_time) == "saved"
        assert get_shelves(path, film) == expected_shelves

    def test_a_viewing_after_an_undated_one_is_a_rewatch(self, film, clock):
        path = WebhookPath()
        actions.add_to_shelf(path.rater, film, "seen")
        path.send_event(film, clock.advance_time(days=1))
        assert get_viewings(path, film) == [None, "2025-01-02"]

    def test_a_viewing_dates_an_undated_one_that_was_marked_afterwards(self, film, clock):
        path = WebhookPath()
        actions.add_to_shelf(path.rater, film, "seen")
        path.send_event(film, clock.now - timedelta(hours=1))
        assert get_viewings(path, film) == ["2025-01-01"]

    def test_a_resent_event_does_not_restore_a_removed_viewing(self, film, clock):
        path, event_time = WebhookPath(), clock.now
        path.send_event(film, event_time)
        clock.advance_time(days=1)
        actions.remove_viewing(path.rater, film, event_time.date())
        assert path.send_event(film, event_time) == "ignored"
        assert get_viewings(path, film) == [None]

    def test_an_event_that_was_pending_follows_the_same_rules(self, film, clock):
        path, remake = WebhookPath(), create_film("Heat", year=1986)
        actions.add_to_shelf(path.rater, remake, "seen")
        event_time = clock.advance_time(days=1)
        metadata = {"year": None, "Guid": []}
        path.media_server.send_plex_event(event_time.isoformat(), metadata)
        clock.advance_time(hours=1)
        actions.add_to_shelf(path.rater, remake, "watchlist")
        run = path.rater.imports.get()
        corrections.apply_corrections(
            run, {run.entries.get().pk: corrections.Correction(remake.pk)}
        )
        assert get_viewings(path, remake) == [None, "2025-01-02"]
        assert get_shelves(path, remake) == ["watchlist", "seen"]


class TestImport:
    @pytest.mark.parametrize(
        ("fields", "stays_on_watchlist"),
        [
            ({"stars": 4}, True),
            ({"shelf": "seen"}, True),
            ({"stars": 4, "rated_at": "2025-01-01T14:00:00Z"}, True),
            ({"stars": 4, "rated_at": "2025-01-01T16:00:00Z"}, False),
            ({"stars": 4, "rated_at": "2025-01-01"}, False),
            ({"shelf": "seen", "watched_on": "2024-12-31"}, True),
            ({"shelf": "seen", "watched_on": "2025-01-01"}, False),
        ],
    )
    def test_only_a_later_date_removes_a_watchlist_entry(
        self, film, clock, fields, stays_on_watchlist
    ):
        path = ImportPath()
        actions.add_to_shelf(path.rater, film, "watchlist")
        clock.advance_time(days=3)
        path.import_entry(film, **fields)
        assert ("watchlist" in get_shelves(path, film)) == stays_on_watchlist

    @pytest.mark.parametrize(
        ("updated_at", "expected_shelf", "expected_effect"),
        [
            (None, "dismissed", "overruled"),
            ("2024-01-01", "dismissed", "overruled"),
            ("2025-01-02", "watchlist", "adds"),
        ],
    )
    def test_a_film_is_never_both_dismissed_and_on_the_watchlist(
        self, film, clock, updated_at, expected_shelf, expected_effect
    ):
        path = ImportPath()
        actions.add_to_shelf(path.rater, film, "dismissed")
        clock.advance_time(days=3)
        run = path.import_entry(film, shelf="watchlist", updated_at=updated_at)
        assert get_shelves(path, film) == [expected_shelf]
        assert run.entries.get().effect == expected_effect

    def test_an_imported_list_does_not_supersede_an_earlier_offline_removal(self, film, clock):
        class ImportingDevice(SyncPath, ImportPath):
            pass

        path = ImportingDevice()
        removal = path.build_change(Action("list_entry", film, is_present=False), state=None)
        clock.advance_time(days=1)
        path.import_entry(film, list_name=LIST_NAME)
        assert path.get_film_state(film)["is_listed"]
        assert path.push_changes([removal]) == ["applied"]
        assert not path.get_film_state(film)["is_listed"]

    def test_an_import_records_no_last_write(self, film):
        path = ImportPath()
        record_count = LastWrite.objects.count()
        path.import_entry(film, stars=4, shelf="seen", text="Tense.", list_name="New list")
        assert LastWrite.objects.count() == record_count


class TestMerge:
    @pytest.mark.parametrize("is_first_on_duplicate", [True, False])
    @pytest.mark.parametrize(
        ("first", "second", "expected_shelves"),
        [
            (("shelf", "watchlist"), ("rating", 4.0), []),
            (("shelf", "watchlist"), ("shelf", "seen"), ["seen"]),
            (("shelf", "watchlist"), ("viewing", PAST_DATE), ["seen"]),
            (("shelf", "watchlist"), ("shelf", "dismissed"), ["dismissed"]),
            (("shelf", "dismissed"), ("shelf", "watchlist"), ["watchlist"]),
            (("rating", 4.0), ("shelf", "watchlist"), ["watchlist"]),
        ],
    )
    def test_the_result_is_as_if_both_actions_were_on_one_film(
        self, film, clock, first, second, expected_shelves, is_first_on_duplicate
    ):
        path, duplicate = ApiPath(), create_film("Heat")
        films = (duplicate, film) if is_first_on_duplicate else (film, duplicate)
        for (kind, value), target in zip((first, second), films, strict=True):
            perform_actions(path, clock, Action(kind, target, value))
        merge_duplicate_film(duplicate.pk, film.pk, ignore_progress)
        assert get_shelves(path, film) == expected_shelves
