"""Onboarding groups, the taste profile and member statistics, on the starter dataset."""

from catalog.library.member_statistics import MemberStatistics
from recommender.serving.onboarding import get_onboarding_groups, save_onboarding_selection
from recommender.serving.taste import build_taste_profile
from tests.recommender.starter.viewer import Viewer

HORROR = ["The Shining", "Psycho", "The Exorcist", "Halloween", "Carrie", "Scream"]
ROMANCE = ["Pretty Woman", "Sleepless in Seattle", "Notting Hill", "Ghost", "You've Got Mail"]
DIVERSE = ["Toy Story", "Heat", "Alien", "Casablanca", "Unforgiven", "Grease", "Vertigo"]


def test_groups_are_disjoint_and_contain_popular_films(viewer):
    groups = get_onboarding_groups(viewer.rater)
    cards = [card for group in groups for card in group.movies]
    assert len({card.id for card in cards}) == len(cards) >= 48
    # The ratings end in 2016, so a well-known film of the 2010s may have few.
    assert all(card.rating_count >= (20 if card.year < 2010 else 5) for card in cards)
    assert len({group.name for group in groups}) >= 10


def test_selecting_a_group_changes_the_rows_and_creates_no_rating(viewer):
    initial_count = viewer.count_genre("Children")
    groups = get_onboarding_groups(viewer.rater)
    group = max(groups, key=lambda group: sum("Children" in card.genres for card in group.movies))
    save_onboarding_selection(viewer.rater, group.film_ids)
    assert viewer.count_genre("Children") >= initial_count + 5
    rows = viewer.get_rows()
    assert rows[1].title.startswith("More like ")
    assert {card.id for row in rows for card in row.movies}.isdisjoint(group.film_ids)
    assert not viewer.rater.rating_set.exists()


def test_taste_profile_reflects_high_and_low_ratings(viewer):
    assert build_taste_profile(viewer.rater) is None
    viewer.rate_films(5, *HORROR).rate_films(1, *ROMANCE)
    profile = build_taste_profile(viewer.rater)
    assert "Horror" in [affinity.trait for affinity in profile.likes[:2]]
    assert "Romance" in [affinity.trait for affinity in profile.dislikes[:2]]
    assert profile.predicted_below_mean
    for card in profile.predicted_below_mean:
        assert card.predicted_rating <= min(card.rating_mean - 0.44, 3.5)
    assert profile.predicted_above_mean
    for card in profile.predicted_above_mean:
        assert card.predicted_rating >= max(card.rating_mean + 0.44, 3.5)


def test_statistics_count_films_and_classify_breadth(viewer):
    narrow = MemberStatistics(viewer.rate_films(4, *HORROR).rater)
    assert narrow.genres[0] == ("Horror", 6, 4)
    assert sum(bar.value for bar in narrow.decades) == narrow.activity[-1].value == 6
    assert narrow.breadth.verdict == "Narrow"
    wide = MemberStatistics(Viewer("wide").rate_films(4, *DIVERSE).rater)
    assert wide.breadth.verdict == "Omnivorous"
