from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest
from django.core.exceptions import ValidationError
from django.db import connection

from catalog.library import actions, queries
from catalog.library.undo import revert_changes
from catalog.models import LibraryChange, Rating
from tests.support.factories import create_member_rater

MAY = date(2024, 5, 1)
JUNE = date(2024, 6, 1)


def summarize_changes():
    """Return (number, shelf, value), where value is the stars, True, or None for a removal."""
    return [
        (change.number, change.shelf, change.after[0].get("stars", True) if change.after else None)
        for change in LibraryChange.objects.order_by("number")
    ]


def get_viewing_dates(rater):
    return set(rater.viewing_set.values_list("watched_on", flat=True))


def test_changes_are_numbered_and_repeats_are_not_logged(rater, film):
    actions.add_to_shelf(rater, film, "watchlist")
    for _ in range(2):
        actions.rate_film(rater, film, 4.5)
    for _ in range(2):
        actions.remove_from_shelf(rater, film, "ratings")
    assert summarize_changes() == [
        (1, "watchlist", True),
        (2, "watchlist", None),
        (3, "ratings", 4.5),
        (4, "ratings", None),
    ]


def test_saving_a_rating_takes_seven_queries(rater, film, django_assert_num_queries):
    actions.add_to_shelf(rater, film, "ignored")  # prepares the statement that loads rows
    # Savepoint, lock, load, the rating, its change, its last writes, release.
    with django_assert_num_queries(7):
        actions.rate_film(rater, film, 4)


def test_watchlist_and_dismissed_are_mutually_exclusive(rater, film):
    for shelf in ("watchlist", "dismissed", "watchlist"):
        actions.add_to_shelf(rater, film, shelf)
        assert queries.get_film_shelves(rater, film) == {shelf}


@pytest.mark.parametrize("stars", [0, 5.5, 3.3, float("nan")])
def test_a_rating_must_be_in_half_stars(rater, film, stars):
    with pytest.raises(ValidationError):
        actions.rate_film(rater, film, stars)


@pytest.mark.django_db(transaction=True)
def test_concurrent_ratings_end_with_the_last_logged_change(rater, film):
    def submit_rating(half_star_count):
        actions.rate_film(rater, film, half_star_count / 2)
        connection.close()

    with ThreadPoolExecutor(10) as executor:
        list(executor.map(submit_rating, range(1, 11)))
    assert summarize_changes()[-1] == (10, "ratings", Rating.objects.get().stars)


def test_undo_restores_everything_that_an_action_replaced(rater, film):
    actions.add_to_shelf(rater, film, "watchlist")
    revert_changes(rater, actions.rate_film(rater, film, 4))
    assert queries.get_film_shelves(rater, film) == {"watchlist"}

    for day in (MAY, JUNE):
        actions.log_viewing(rater, film, day)
    with pytest.raises(ValidationError, match="in your diary"):
        actions.remove_from_shelf(rater, film, "seen")
    revert_changes(rater, actions.remove_viewing(rater, film, MAY))
    assert get_viewing_dates(rater) == {MAY, JUNE}


def test_undo_affects_neither_later_changes_nor_other_members(rater, film):
    first_changes = actions.rate_film(rater, film, 2)
    assert revert_changes(create_member_rater("stranger"), first_changes) == []
    actions.rate_film(rater, film, 5)
    assert revert_changes(rater, first_changes) == []
    assert Rating.objects.get().stars == 5


def test_an_undone_rewatch_does_not_affect_the_next_viewing(rater, film):
    actions.add_to_shelf(rater, film, "seen")
    actions.undo_action(rater, actions.log_viewing(rater, film, MAY, seen_before=True))
    actions.log_viewing(rater, film, MAY)
    assert get_viewing_dates(rater) == {MAY}


@pytest.mark.parametrize(("seen_before", "expected"), [(False, {MAY}), (True, {None, MAY})])
def test_a_date_replaces_an_undated_viewing_unless_seen_before(rater, film, seen_before, expected):
    actions.add_to_shelf(rater, film, "seen")
    for _ in range(2):
        actions.log_viewing(rater, film, MAY, seen_before=seen_before)
    assert get_viewing_dates(rater) == expected
    actions.log_viewing(rater, film, JUNE)
    actions.remove_viewing(rater, film, MAY)
    assert get_viewing_dates(rater) == expected - {MAY} | {JUNE}


def test_a_rewatch_after_a_dated_viewing_adds_no_undated_one(rater, film):
    actions.log_viewing(rater, film, MAY)
    actions.log_viewing(rater, film, JUNE, seen_before=True)
    assert get_viewing_dates(rater) == {MAY, JUNE}


def test_removing_a_date_does_not_mark_an_unseen_film_seen(rater, film):
    assert not actions.remove_viewing(rater, film, MAY)
    assert get_viewing_dates(rater) == set()


@pytest.mark.parametrize("day", [date(2999, 1, 1), date(24, 5, 1)])
def test_a_viewing_date_out_of_range_is_rejected(rater, film, day):
    with pytest.raises(ValidationError):
        actions.log_viewing(rater, film, day)
