"""Two successive values of a published aggregate differ by three people's changes, or by none."""

from collections import Counter
from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone
from hypothesis import example, given, settings
from hypothesis import strategies as st

from accounts.models import Member
from catalog.films import interactions, statistics
from catalog.films.published_sums import publish_sum
from catalog.importing.datasets.dataset_import import import_dataset
from catalog.library import actions
from catalog.models import Film, Rating
from jobs.progress import ignore_progress
from matinee.services.film_merge import merge_duplicate_film
from tests.support.datasets import create_film, write_dataset_files

pytestmark = pytest.mark.django_db

PUBLISHED_FIELDS = ("rating_count", "rating_mean", "rating_histogram", "recent_like_count")
MEMBER_INDEXES = st.integers(0, 6)
FILM_INDEXES = st.integers(0, 1)
STARS = st.sampled_from([0.5, 2, 4, 5])
RATE = st.tuples(st.just("rate_film"), MEMBER_INDEXES, FILM_INDEXES, STARS)
OPERATIONS = st.one_of(
    RATE,
    st.tuples(st.just("rate_film"), st.just(0), st.just(0), STARS),
    st.tuples(st.just("delete_rating"), MEMBER_INDEXES, FILM_INDEXES),
    st.tuples(st.just("delete_account"), MEMBER_INDEXES),
    st.tuples(st.sampled_from(["merge_films", "create_backup", "restore_backup"])),
)


@pytest.fixture(autouse=True)
def disable_quota(monkeypatch):
    """Count every rating, so that the tests know which ratings a figure includes."""
    monkeypatch.setattr(interactions, "UNESTABLISHED_BASE_QUOTA", 100)


def publish_statistics():
    statistics.update_rating_statistics(interactions.load_training_interactions())


def get_figures(film):
    count, mean, histogram, recent_likes = Film.objects.values_list(*PUBLISHED_FIELDS).get(
        pk=film.pk
    )
    return count, mean, histogram, recent_likes or 0


def create_raters(count, prefix="member"):
    return [Member.objects.create_user(f"{prefix}{index}").rater for index in range(count)]


def rate_by_each(raters, film, stars):
    for rater in raters:
        actions.rate_film(rater, film, stars)


class ObservedSite:
    """Applies operations, and records the ratings behind each film's figures."""

    def __init__(self):
        self.raters = create_raters(7)
        self.films = [create_film("Survivor"), create_film("Duplicate")]
        self.figures = {film.pk: get_figures(film) for film in self.films}
        self.counted_ratings = {film.pk: Counter() for film in self.films}
        self.backup = None

    def rate_film(self, member_index, film_index, stars):
        actions.rate_film(self.raters[member_index], self.films[film_index], stars)

    def delete_rating(self, member_index, film_index):
        Rating.objects.filter(rater=self.raters[member_index], film=self.films[film_index]).delete()

    def delete_account(self, member_index):
        Member.objects.filter(rater=self.raters[member_index]).delete()
        self.raters[member_index] = Member.objects.create_user(f"member{member_index}").rater

    def merge_films(self):
        survivor, duplicate = self.films
        expected_count = self.figures[survivor.pk][0] + self.figures[duplicate.pk][0]
        merge_duplicate_film(duplicate.pk, survivor.pk, ignore_progress)
        self.figures[survivor.pk] = get_figures(survivor)
        assert self.figures[survivor.pk][0] == expected_count
        self.counted_ratings[survivor.pk] += self.counted_ratings[duplicate.pk]
        self.films[1] = duplicate = create_film("Duplicate")
        self.figures[duplicate.pk] = get_figures(duplicate)
        self.counted_ratings[duplicate.pk] = Counter()

    def create_backup(self):
        """Use a savepoint, which like a backup has every table at one point in time."""
        counted_ratings = {key: value.copy() for key, value in self.counted_ratings.items()}
        state = self.raters.copy(), self.films.copy(), self.figures.copy(), counted_ratings
        self.backup = transaction.savepoint_create(), state

    def restore_backup(self):
        if self.backup:
            savepoint_id, state = self.backup
            transaction.savepoint_rollback(savepoint_id)
            self.raters, self.films, self.figures, self.counted_ratings = state
            self.backup = None

    def publish_and_check(self):
        publish_statistics()
        for film in self.films:
            figures = get_figures(film)
            if figures == self.figures[film.pk]:
                continue
            ratings = Counter(film.rating_set.values_list("rater", "stars"))
            counted = self.counted_ratings[film.pk]
            changed_raters = {rater for rater, _ in (ratings - counted) + (counted - ratings)}
            assert len(changed_raters) >= 3
            if figures[2] != self.figures[film.pk][2]:
                assert figures[0] == (len(ratings) if len(ratings) >= 3 else 0)
                self.counted_ratings[film.pk] = ratings if figures[0] else Counter()
            self.figures[film.pk] = figures


@settings(max_examples=25)
@given(st.lists(RATE, min_size=8, max_size=14), st.lists(OPERATIONS, min_size=8, max_size=16))
@example(  # member 0 is counted twice after the merge
    [("rate_film", member, film, 4) for film in (0, 1) for member in (0, 1 + film, 3 + film)],
    [("merge_films",), ("delete_account", 0), ("delete_rating", 1, 0)],
)
def test_successive_film_figures_differ_by_three_peoples_changes(initial_ratings, operations):
    with transaction.atomic():
        site = ObservedSite()
        for _, *arguments in initial_ratings:
            site.rate_film(*arguments)
        site.publish_and_check()
        for name, *arguments in operations:
            getattr(site, name)(*arguments)
            site.publish_and_check()
        transaction.set_rollback(True)


@settings(max_examples=40)
@given(st.lists(st.tuples(MEMBER_INDEXES, st.lists(st.integers(0, 9), min_size=2, max_size=2))))
def test_successive_sums_differ_by_three_peoples_changes(changes):
    with transaction.atomic():
        vectors, counted_vectors, previous_totals = {}, {}, None
        for rater_id, vector in changes:
            vectors[rater_id] = vector
            totals = publish_sum("spread", vectors)
            if totals != previous_totals:
                assert sum(vectors[key] != counted_vectors.get(key, [0, 0]) for key in vectors) >= 3
            if totals == [sum(column) for column in zip(*vectors.values(), strict=True)]:
                counted_vectors = counted_vectors if totals == previous_totals else vectors.copy()
            else:
                assert totals in (None, previous_totals)
            previous_totals = totals
        transaction.set_rollback(True)


def test_sum_needs_three_contributors_and_survives_a_deletion():
    assert publish_sum("spread", {1: [9, 0], 2: [0, 9], 3: [0, 0]}) is None
    assert publish_sum("spread", {1: [9, 0], 2: [0, 9], 3: [1, 1]}) == [10, 10]
    assert publish_sum("spread", {1: [9, 0], 2: [0, 9]}) == [10, 10]
    assert publish_sum("spread", {}) is None


def test_figures_are_updated_at_every_third_rating():
    film = create_film("Heat")
    rating_counts = []
    for rater, stars in zip(create_raters(7), [2, 5, 5, 4, 4, 4, 0.5], strict=True):
        actions.rate_film(rater, film, stars)
        publish_statistics()
        rating_counts.append(get_figures(film)[0])
    assert rating_counts == [0, 0, 3, 3, 3, 6, 6]
    assert get_figures(film) == (6, 4, [0, 0, 0, 1, 0, 0, 0, 3, 0, 2], 5)

    Member.objects.filter(username__gt="member1").delete()
    publish_statistics()
    film.refresh_from_db()
    assert (statistics.get_rating_histogram(film), film.bayesian_mean) == ([], 0)
    assert get_figures(film) == (0, None, [], 0)


def test_club_of_five_sees_figures_and_their_updates(monkeypatch):
    monkeypatch.undo()
    film, raters = create_film("Heat"), create_raters(5)
    rate_by_each(raters, film, 4)
    publish_statistics()
    assert get_figures(film)[:2] == (5, 4)
    rate_by_each(raters[:3], film, 5)
    publish_statistics()
    assert get_figures(film)[:2] == (5, 4.6)


def test_replacing_a_dataset_does_not_disclose_a_pending_rating(tmp_path, member):
    def import_ratings(other_stars):
        rows = [f"{user},1,4\n{user},2,{other_stars}" for user in range(5)]
        write_dataset_files(
            tmp_path,
            movies_csv="movieId,title,genres\n1,Heat (1995),Crime\n2,Alien (1979),Horror",
            ratings_csv="\n".join(["userId,movieId,rating", *rows]),
        )
        import_dataset(tmp_path, "club")

    import_ratings(other_stars=1)
    heat, alien = Film.objects.get(title="Heat"), Film.objects.get(title="Alien")
    actions.rate_film(member.rater, heat, 0.5)
    import_ratings(other_stars=2)  # gives every rater of the dataset a new id
    assert (get_figures(heat)[:2], get_figures(alien)[:2]) == ((5, 4), (5, 2))


def test_merge_adds_published_figures_without_the_pending_rating(member):
    survivor, duplicate = create_film("Heat"), create_film("Heat, again")
    rate_by_each(create_raters(3, "first"), survivor, 4)
    rate_by_each(create_raters(3, "second"), duplicate, 2)
    publish_statistics()
    actions.rate_film(member.rater, duplicate, 0.5)
    merge_duplicate_film(duplicate.pk, survivor.pk, ignore_progress)
    publish_statistics()
    assert get_figures(survivor)[:2] == (6, 3)


def test_recent_like_count_decays_without_new_ratings():
    film, raters = create_film("Heat"), create_raters(7)
    rate_by_each(raters, film, 5)
    publish_statistics()
    for number in range(5):
        rate_by_each(raters, create_film(f"Later {number}"), 3)
    recent_like_counts = []
    for rater in raters:
        film.rating_set.filter(rater=rater).update(rated_at=timezone.now() - timedelta(days=99))
        publish_statistics()
        recent_like_counts.append(get_figures(film)[3])
    assert recent_like_counts == [7, 7, 4, 4, 4, 0, 0]
