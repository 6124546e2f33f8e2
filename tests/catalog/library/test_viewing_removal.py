"""Removing a diary date offline gives the same result as removing it online."""

from datetime import date, timedelta
from itertools import permutations
from uuid import uuid4

from django.db import transaction
from django.utils import timezone

from catalog.library import actions
from catalog.library.commands.shelves import AddViewing, RemoveViewing, SetShelf
from catalog.library.sync.batches import DeviceChange, apply_batch

DAY = date(2020, 1, 1)


def assert_dates_in_every_arrival_order(rater, commands, expected_dates):
    start_time = timezone.now()
    changes = [
        DeviceChange(uuid4(), start_time + timedelta(minutes=index), command)
        for index, command in enumerate(commands)
    ]
    arrived_at = start_time + timedelta(hours=1)
    for ordered_changes in permutations(changes):
        with transaction.atomic():
            for change in ordered_changes:
                apply_batch(rater, [change], arrived_at, arrived_at)
            assert list(rater.viewing_set.values_list("watched_on", flat=True)) == expected_dates
            transaction.set_rollback(True)


def test_an_unseen_film_stays_unseen(rater, film):
    assert_dates_in_every_arrival_order(rater, [RemoveViewing(film.pk, DAY)], [])


def test_a_film_stays_seen_without_its_last_date(rater, film):
    commands = [AddViewing(film.pk, DAY), RemoveViewing(film.pk, DAY)]
    assert_dates_in_every_arrival_order(rater, commands, [None])


def test_a_film_stays_seen_without_its_imported_date(rater, film):
    actions.remove_from_shelf(rater, film, "seen")
    rater.viewing_set.create(film=film, watched_on=DAY)
    assert_dates_in_every_arrival_order(rater, [RemoveViewing(film.pk, DAY)], [None])


def test_a_repeated_removal_does_not_revert_marking_the_film_unseen(rater, film):
    rater.viewing_set.create(film=film, watched_on=DAY)
    removal = RemoveViewing(film.pk, DAY)
    commands = [removal, SetShelf(film.pk, "seen", is_present=False), removal]
    assert_dates_in_every_arrival_order(rater, commands, [])
