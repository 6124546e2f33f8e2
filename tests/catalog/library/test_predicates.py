"""Every reader agrees on which films are watched, and which the `unseen` filter omits."""

from datetime import date

import pytest

from catalog.films import cards, interactions
from catalog.library import actions, queries
from catalog.library.member_statistics import MemberStatistics
from catalog.models import Film
from catalog.models.predicates import get_interacted_film_ids


@pytest.mark.parametrize(
    ("action", "arguments", "is_watched", "is_interacted"),
    [
        (actions.rate_film, [4], True, True),
        (actions.log_viewing, [date(2024, 5, 1)], True, True),
        (actions.add_to_shelf, ["seen"], True, True),
        (actions.add_to_shelf, ["dismissed"], False, True),
        (actions.add_to_shelf, ["watchlist"], False, False),
        (actions.add_to_shelf, ["ignored"], False, False),
        (actions.save_review, ["Tense.", "nobody", False], False, False),
    ],
)
def test_all_readers_agree(rater, film, action, arguments, is_watched, is_interacted):
    action(rater, film, *arguments)

    assert cards.get_cards_by_id([film.pk], rater)[film.pk].is_seen == is_watched
    assert queries.get_shelf_films(rater, "seen").exists() == is_watched
    assert bool(MemberStatistics(rater).films) == is_watched
    assert (film.pk in interactions.load_training_interactions()["film"]) == is_watched

    assert (film.pk in get_interacted_film_ids(rater)) == is_interacted
    assert Film.objects.exclude_interacted(rater).exists() != is_interacted
