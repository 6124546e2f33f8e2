"""Property test: the same actions give the same library through every write path."""

import random
from datetime import date
from itertools import batched

import pytest

from tests.support.write_paths import (
    Action,
    ApiPath,
    ImportPath,
    PagePath,
    SyncPath,
    WebhookPath,
)

ACTION_COUNT = 25
PAST_DATES = [date(2020, 1, 1), date(2020, 6, 1)]


def generate_action(rng, film, state, today):
    """Return a random action that the pages offer for `film` in `state`."""
    diary_dates = [date.fromisoformat(day) for day in state["viewings"] if day]
    candidates = [
        Action("rating", film, rng.choice([2.0, 3.5, 5.0])),
        Action("rating", film, is_present=False),
        # Repeated, because most side effects concern the watchlist.
        *[Action("shelf", film, "watchlist")] * 3,
        Action("shelf", film, "seen"),
        Action("shelf", film, "dismissed"),
        Action("shelf", film, "ignored", is_present=rng.random() < 0.5),
        Action("shelf", film, rng.choice(["watchlist", "dismissed"]), is_present=False),
        Action("viewing", film, today, is_rewatch=bool(state["viewings"])),
        Action("viewing", film, rng.choice(PAST_DATES), is_rewatch=rng.random() < 0.5),
        Action("review", film, rng.choice(["Tense.", "Long."]), is_present=rng.random() < 0.7),
        Action("list_entry", film, is_present=rng.random() < 0.7),
    ]
    candidates += [Action("viewing", film, day, is_present=False) for day in diary_dates]
    if not diary_dates and not state["rating"]:
        candidates.append(Action("shelf", film, "seen", is_present=False))
    return rng.choice(candidates)


@pytest.mark.parametrize("seed", range(4))
def test_every_write_path_gives_the_same_library(film, clock, seed):
    rng = random.Random(seed)
    reference_path = ApiPath()
    other_paths = [PagePath(), SyncPath(), WebhookPath(), ImportPath()]
    offline_path, offline_changes, history = SyncPath(), [], []
    state = reference_path.get_film_state(film)

    for _ in range(ACTION_COUNT):
        action = generate_action(rng, film, state, clock.advance_time(days=1).date())
        history.append(action)
        offline_changes.append(offline_path.build_change(action, state))
        for path in (reference_path, *other_paths):
            path.perform_action(action, state)
        state = reference_path.get_film_state(film)
        for path in other_paths:
            assert path.get_film_state(film) == state, (type(path).__name__, history)

    rng.shuffle(offline_changes)
    for batch in batched(offline_changes, 5, strict=False):
        clock.advance_time(days=1)
        offline_path.push_changes(batch)
    assert offline_path.get_film_state(film) == state, history
