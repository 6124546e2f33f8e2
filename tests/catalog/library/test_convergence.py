"""Offline commands give the same library in whatever order they arrive."""

import pickle
from dataclasses import replace
from datetime import date, timedelta
from itertools import count, permutations, product
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from catalog.library import actions
from catalog.library.commands.base import FilmCommand
from catalog.library.commands.lists import DeleteList, SetListEntry, UpdateList
from catalog.library.commands.shelves import (
    AddViewing,
    RemoveViewing,
    SetRating,
    SetReview,
    SetShelf,
)
from catalog.library.last_writes import LibraryField, WriteTimestamp
from catalog.library.policies import LastWriteWinsPolicy
from catalog.library.store import LibraryTransaction
from catalog.library.sync.batches import DeviceChange, apply_batch
from catalog.library.sync.feed import get_change_feed, get_film_states
from catalog.models.library import SHELF_MODELS, SIMPLE_SHELVES

LIST_KEY = UUID(int=1)
VIEWING_DATES = [date(2020, 1, 1), date(2020, 1, 2)]

film_ids = st.just(0)  # a placeholder: the film does not exist yet
dates = st.sampled_from(VIEWING_DATES)
words = st.sampled_from(["one", "two"])
list_details = st.fixed_dictionaries({}, optional={"name": words, "is_shared": st.booleans()})
film_commands = st.one_of(
    st.builds(SetRating, film_ids, st.sampled_from([None, 1.0, 5.0])),
    st.builds(SetShelf, film_ids, st.sampled_from(SIMPLE_SHELVES), st.booleans()),
    st.builds(SetShelf, film_ids, st.just("seen"), st.booleans()),
    st.builds(AddViewing, film_ids, dates, st.booleans()),
    st.builds(RemoveViewing, film_ids, dates),
    st.builds(SetReview, film_ids, st.none() | st.fixed_dictionaries({"text": words})),
    st.builds(SetListEntry, film_ids, st.just(LIST_KEY), st.booleans()),
)
list_commands = st.builds(UpdateList, st.just(LIST_KEY), list_details) | st.just(
    DeleteList(LIST_KEY)
)
# Few distinct minutes, so that timestamps often tie.
timed_commands = st.tuples(st.integers(0, 5), film_commands | list_commands)
command_batches = st.lists(st.lists(timed_commands, min_size=1, max_size=3), min_size=2, max_size=5)


@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(command_batches, st.sampled_from([None, "watchlist", "seen"]), st.data())
def test_any_order_and_repetition_of_batches_converges(rater, film, commands, online_shelf, data):
    start_time = timezone.now() - timedelta(days=1)
    change_ids = (UUID(int=number) for number in count())

    def build_change(minute, command):
        if isinstance(command, FilmCommand):
            command = replace(command, film_id=film.pk)
        return DeviceChange(next(change_ids), start_time + timedelta(minutes=minute), command)

    @transaction.atomic
    def compute_final_state(ordered_batches):
        if online_shelf:
            actions.add_to_shelf(rater, film, online_shelf)
        first_outcomes = {}
        for hour, batch in enumerate(ordered_batches, 1):
            arrived_at = start_time + timedelta(hours=hour)
            for result in apply_batch(rater, batch, arrived_at, arrived_at):
                assert first_outcomes.setdefault(result.change_id, result.outcome) == result.outcome
        film_lists = get_change_feed(rater, None, 10).lists
        [state] = get_film_states(rater, [film.pk])
        transaction.set_rollback(True)
        comparable_state = vars(state) | {"review": state.review and state.review["text"]}
        return comparable_state, [film_list | {"id": None} for film_list in film_lists]

    batches = [[build_change(*timed_command) for timed_command in batch] for batch in commands]
    repeated_batches = data.draw(st.lists(st.sampled_from(batches), max_size=2))
    shuffled_batches = data.draw(st.permutations(batches + repeated_batches))
    expected = compute_final_state(batches)
    assert compute_final_state(batches[::-1]) == expected
    assert compute_final_state(shuffled_batches) == expected


def test_every_three_commands_converge_in_every_order(rater, film):
    """Conflicting side effects are too rare for random tests, so this is exhaustive, in memory."""
    commands = [
        *(SetRating(film.pk, stars) for stars in (None, 4.0)),
        *(
            SetShelf(film.pk, shelf, is_present)
            for shelf, is_present in product(["watchlist", "seen", "dismissed"], [True, False])
        ),
        *(AddViewing(film.pk, day) for day in VIEWING_DATES),
        *(RemoveViewing(film.pk, day) for day in VIEWING_DATES),
        AddViewing(film.pk, VIEWING_DATES[0], seen_before=True),
    ]
    now = timezone.now()
    empty_library = LibraryTransaction(rater, [film.pk])
    # Both are loaded lazily: load them once, before copying.
    empty_library.get_rows("seen", film.pk)
    empty_library.last_writes.get_state(LibraryField(film.pk, "seen"))
    pickled_library = pickle.dumps(empty_library)

    def compute_final_rows(aged_commands):
        library = pickle.loads(pickled_library)
        for age_days, command in aged_commands:
            command.apply_to(
                library, LastWriteWinsPolicy(WriteTimestamp(now - timedelta(age_days)))
            )
        return frozenset(
            (shelf, row.get("stars"), row.get("rated_at"), row.get("watched_on"))
            for shelf in SHELF_MODELS
            for row in library.get_rows(shelf, film.pk)
        )

    for sequence in product(commands, repeat=3):
        results = {compute_final_rows(order) for order in permutations(enumerate(sequence))}
        assert len(results) == 1, sequence
