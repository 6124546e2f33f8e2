"""The effect of friends' ratings on recommendations."""

import pytest

from accounts.follows import delete_follow
from catalog.library.friends import get_taste_matches
from recommender.serving.home import build_home_page
from tests.recommender.serving.raters import (
    compute_genre_share,
    create_rater_with_ratings,
    rate_films,
)
from tests.support.factories import create_approved_follow

pytestmark = [pytest.mark.usefixtures("trained_site"), pytest.mark.django_db]


def get_row_cards(rater, kind):
    return next((row.movies for row in build_home_page(rater).rows if row.kind == kind), [])


def test_new_member_gets_picks_from_friends_only_while_ratings_are_shared():
    member = create_rater_with_ratings("newcomer")
    friend = create_rater_with_ratings("friend", Western=5)
    initial_picks = get_row_cards(member, "picks")
    create_approved_follow(member, friend, "sees_diary")
    assert get_row_cards(member, "picks") == initial_picks

    create_approved_follow(member, friend, "sees_ratings")
    picks = get_row_cards(member, "picks")
    initial_share = compute_genre_share("Western", initial_picks)
    assert compute_genre_share("Western", picks) > max(0.7, 2 * initial_share)
    assert picks[0].reason == "friend gave it 5 stars"

    delete_follow(member, friend)
    assert get_row_cards(member, "picks") == initial_picks


def test_member_with_a_long_history_gets_a_friends_row_and_unchanged_picks():
    member = create_rater_with_ratings("member", Horror=5, Musical=5, Comedy=3)
    rate_films(member, 5, "Horror 6", "Horror 7", "Horror 8")
    initial_picks = get_row_cards(member, "picks")
    for username in ("ann", "bo"):
        friend = create_rater_with_ratings(username, Horror=5, Western=2)
        create_approved_follow(member, friend, "sees_ratings")
        rate_films(friend, 5, "Western 70")
    assert get_row_cards(member, "picks") == initial_picks
    [card] = get_row_cards(member, "friends")
    assert (card.title, card.reason) == ("Western 70", "Loved by ann and 1 more")


def test_taste_match_measures_agreement_and_requires_common_films():
    member = create_rater_with_ratings("member", Horror=5, Western=1)
    friends = [
        create_rater_with_ratings("agreeing", Horror=5, Western=1),
        create_rater_with_ratings("disagreeing", Horror=1),
        create_rater_with_ratings("disjoint", Comedy=5),
    ]
    for friend in friends:
        create_approved_follow(member, friend, "sees_ratings")
    matches = get_taste_matches(member, [friend.pk for friend in friends])
    assert [match.percent for match in matches.values()] == [90, 17]
