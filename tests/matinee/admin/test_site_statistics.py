"""Each figure on the dashboard equals a plain SQL query, and none discloses one member's data."""

import random
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from accounts.models import Dataset, Member, Rater, get_current_year
from catalog.library import actions
from catalog.models import Collection, Film, LibraryChange, Rating
from catalog.models.library import HALF_STARS
from jobs.progress import ignore_progress
from matinee.admin.site_statistics import refresh_site_statistics
from recommender.engine.ranking.rows import Row, RowKind
from recommender.serving.impressions import ImpressionLog, save_film_view
from recommender.serving.row_headings import ROW_NAMES
from tests.support.datasets import create_film

FILM_COUNT = 43
MEMBER_COUNT = 6
MEMBER_CONDITION = "rater_id IN (SELECT id FROM accounts_rater WHERE member_id IS NOT NULL)"
PUBLISHED_CONDITION = "film_id IN (SELECT id FROM catalog_film WHERE status = 'published')"


def fetch_value(sql, *parameters):
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return cursor.fetchone()[0]


def count_ratings(condition="true", *parameters):
    return fetch_value(f"SELECT count(*) FROM catalog_rating WHERE {condition}", *parameters)


def create_rater(username, **profile):
    rater = Member.objects.create_user(username).rater
    Rater.objects.filter(pk=rater.pk).update(**profile)
    return rater


def show_film(rater, film, kind, days_ago=0):
    now = timezone.now() - timedelta(days=days_ago)
    ImpressionLog(rater, now).record_rows([Row(kind, [film.pk], [])])


def get_values(bars):
    return {bar.label: bar.value for bar in bars}


@pytest.fixture
def get_dashboard(admin_client):
    def refresh_and_get_context():
        refresh_site_statistics(ignore_progress)
        return admin_client.get("/admin/dashboard/").context

    return refresh_and_get_context


@pytest.fixture
def raters(db):
    """The members of a site with a dataset, rarely rated films, a hidden film and 22 genres."""
    rng = random.Random(0)
    films = [
        create_film(f"Film {number}", "Drama", f"Genre {number % 21}")
        for number in range(FILM_COUNT)
    ]
    dataset = Dataset.objects.create(name="sample")
    dataset_raters = [
        Rater.objects.create(
            dataset=dataset, source_id=number, stated_age=age, gender="male", occupation="farmer"
        )
        for number, age in enumerate([17, 17, 17, 18, 24, 24, 56, 56, 90, 40])
    ]
    profile = {"birth_year": get_current_year() - 20, "gender": "female", "occupation": "farmer"}
    member_raters = [create_rater(f"member{number}", **profile) for number in range(MEMBER_COUNT)]
    for index, film in enumerate(films):
        # Either no member or all members rate a film, so each genre's mean is publishable.
        film_raters = rng.sample(dataset_raters, rng.choice([0, 1, 1, 2, 2, 10]))
        for rater in film_raters + (member_raters if index % 5 == 0 else []):
            age = timedelta(days=rng.randrange(900))
            rated_at = timezone.now() - age if rng.random() < 0.9 else None
            Rating.objects.create(
                rater=rater, film=film, stars=rng.choice(HALF_STARS), rated_at=rated_at
            )
    Film.objects.filter(pk=films[0].pk).update(status="hidden")
    return member_raters


def test_totals_equal_sql(raters, get_dashboard):
    for rater in raters[:3]:
        actions.add_to_shelf(rater, Film.objects.get(title="Film 1"), "watchlist")
    LibraryChange.objects.filter(rater=raters[0]).update(made_at=timezone.now() - timedelta(31))
    Member.objects.filter(rater=raters[1]).update(is_active=False)
    assert dict(get_dashboard()["totals"]) == {
        "Films": FILM_COUNT - 1,
        "Members": fetch_value("SELECT count(*) FROM accounts_member WHERE is_active"),
        "Active in 30 days": 1,
        "Ratings by members": count_ratings(MEMBER_CONDITION),
        "Ratings in all": count_ratings(),
    }


def test_ratings_by_month_year_and_stars_equal_sql(raters, get_dashboard):
    dashboard = get_dashboard()
    is_in_month = "to_char(rated_at, 'YYYY-MM') = to_char(now() - %s * interval '1 mon', 'YYYY-MM')"
    assert [bar.value for bar in dashboard["ratings_by_month"]] == [
        count_ratings(f"{MEMBER_CONDITION} AND {is_in_month}", age) for age in range(11, -1, -1)
    ]
    assert dashboard["ratings_by_month"][-1].label == f"{timezone.now():%b}"

    years = get_values(dashboard["ratings_by_year"])
    assert years == {
        year: count_ratings("to_char(rated_at, 'YY') = %s", year[1:]) for year in years
    }
    assert sum(years.values()) == count_ratings("rated_at IS NOT NULL")

    assert get_values(dashboard["ratings_by_stars"]) == {
        f"{stars:g}": count_ratings("stars = %s", stars) for stars in HALF_STARS
    }


def test_genres_equal_sql(raters, get_dashboard):
    condition = f"""{PUBLISHED_CONDITION} AND film_id IN (
        SELECT film_id FROM catalog_film_genres
        WHERE genre_id = (SELECT id FROM catalog_genre WHERE name = %s)
    )"""
    mean_sql = f"SELECT avg(stars) FROM catalog_rating WHERE {condition}"
    assert {bar.label: (bar.value, bar.mean) for bar in get_dashboard()["ratings_by_genre"]} == {
        name: (count, pytest.approx(fetch_value(mean_sql, name)))
        for name in ["Drama", *(f"Genre {number}" for number in range(21))]
        if (count := count_ratings(condition, name))
    }


def test_long_tail_equals_sql(raters, get_dashboard):
    films = Film.objects.filter(status="published")
    counts = sorted((count_ratings("film_id = %s", film.pk) for film in films), reverse=True)
    bounds = [0, 5, *range(10, FILM_COUNT, 4)]  # 42 films: two deciles of five, eight of four
    assert get_values(get_dashboard()["ratings_by_decile"]) == {
        f"{10 * decile}%": sum(counts[bounds[decile - 1] : bounds[decile]])
        for decile in range(1, 11)
    }


def test_long_tail_is_omitted_below_ten_films(member, get_dashboard):
    actions.rate_film(member.rater, create_film("Heat", "Crime"), 4)
    dashboard = get_dashboard()
    assert dashboard["ratings_by_decile"] == []
    assert dashboard["ratings_by_genre"] == [("Crime", 1, None)]
    assert {bar.value for bar in dashboard["ratings_by_stars"]} == {0}


def test_demographics_equal_sql(raters, get_dashboard):
    def count_raters(condition):
        return fetch_value(f"SELECT count(*) FROM accounts_rater WHERE {condition}")

    dashboard = get_dashboard()
    assert [bar[:2] for bar in dashboard["raters_by_age"]] == [
        ("Under 18", count_raters("stated_age < 18")),
        ("18+", count_raters("stated_age BETWEEN 18 AND 24 OR birth_year IS NOT NULL")),
        ("56+", count_raters("stated_age >= 56")),
    ]
    assert get_values(dashboard["raters_by_gender"]) == {
        "Male": count_raters("gender = 'male'"),
        "Female": count_raters("gender = 'female'"),
    }
    assert get_values(dashboard["raters_by_occupation"]) == {
        "Farmer": count_raters("occupation = 'farmer'")
    }


def test_click_in_a_curated_row_is_not_credited_to_top_picks(member, member_client, get_dashboard):
    film = create_film("Heat")
    show_film(member.rater, film, RowKind.PICKS)
    Collection.objects.create(title="Season").entries.create(film=film)
    url = f"{film.get_absolute_url()}?row=curated"
    assert url in member_client.get("/").text
    member_client.get(url)
    assert get_dashboard()["row_performance"] == [
        (ROW_NAMES[RowKind.CURATED], 1, 1, 0, None),
        ("Top picks", 1, 0, 0, None),
    ]


def test_row_performance_covers_the_last_30_days(raters, get_dashboard):
    expired, repeated, rated, rated_earlier = (create_film(title) for title in "ABCD")
    for rater, stars in zip(raters, [1, 2, 4.5], strict=False):
        for film in (expired, repeated):
            show_film(rater, film, RowKind.TRENDING, days_ago=31)
            save_film_view(rater, film, timezone.now() - timedelta(days=31), RowKind.TRENDING)
        actions.rate_film(rater, rated_earlier, 5)
        for film in (repeated, rated, rated_earlier):
            show_film(rater, film, RowKind.TRENDING)
        save_film_view(rater, rated, timezone.now(), RowKind.TRENDING)
        actions.rate_film(rater, rated, stars)
    assert get_dashboard()["row_performance"] == [(ROW_NAMES[RowKind.TRENDING], 9, 3, 3, 2.5)]


def test_stars_and_demographics_change_only_after_three_members_have(raters, get_dashboard):
    def get_private_figures():
        dashboard = get_dashboard()
        return [
            dashboard["ratings_by_stars"],
            dashboard["ratings_by_genre"][0].mean,
            dashboard["row_performance"][0].mean_rating,
            dashboard["raters_by_gender"],
        ]

    film = create_film("Heat", "Drama")
    for rater in raters:
        show_film(rater, film, RowKind.PICKS)
        actions.rate_film(rater, film, 5)
    initial_figures = get_private_figures()
    for member_count, rater in enumerate(raters[:3], 1):
        actions.rate_film(rater, film, 1)
        Rater.objects.filter(pk=rater.pk).update(gender="male")
        figure_pairs = zip(initial_figures, get_private_figures(), strict=True)
        assert {old != new for old, new in figure_pairs} == {member_count == 3}
