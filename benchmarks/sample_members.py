"""Creates members with data in every part of their libraries, on a site that has films."""

import csv
import random
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from django.contrib import admin
from django.db import connection
from django.test import Client
from django.urls import reverse
from django.utils import timezone
from rest_framework.authtoken.models import Token

from accounts import follows
from accounts.models import Device, Follow, Member, Rater
from catalog.library import actions, lists
from catalog.library.commands.shelves import SetRating
from catalog.library.last_writes import WriteTimestamp
from catalog.library.policies import HistoricalPolicy
from catalog.library.store import edit_library
from catalog.models import Collection, Film, Person, Rating

RATING_COUNTS_BY_USERNAME = {"light": 20, "heavy": 3000}
FRIEND_COUNT = 3
RATINGS_PER_FRIEND = 100
POPULAR_FILM_COUNT = 3000
PASSWORD = "a passphrase for timing"
_COPY_RATINGS_SQL = """
    INSERT INTO catalog_rating (rater_id, film_id, stars, rated_at)
    SELECT %s, film_id, stars, now() FROM catalog_rating WHERE rater_id = %s
"""


def create_sample_data() -> dict[str, Any]:
    """Create the members, and return the credentials and ids that `BenchmarkClient` needs."""
    rng = random.Random(0)
    films = list(Film.objects.order_by("-rating_count")[: 2 * POPULAR_FILM_COUNT])
    director = Person.objects.create(name="A Director")
    collection = Collection.objects.create(title="Chosen", is_pinned=False)
    for film in rng.sample(films, 30):
        film.credits.create(person=director, role="director")
        collection.entries.create(film=film)

    friends = [
        _create_rater(f"friend{index}", RATINGS_PER_FRIEND, films, rng)
        for index in range(FRIEND_COUNT)
    ]
    raters = [
        _create_rater(username, rating_count, films, rng)
        for username, rating_count in RATING_COUNTS_BY_USERNAME.items()
    ]
    for rater in raters:
        for friend in friends:
            follows.request_follow(rater, friend)
            follows.approve_follow(friend, rater, set(Follow.GRANTS))
    superuser = Member.objects.create_superuser("admin")
    connection.cursor().execute("VACUUM ANALYZE")  # otherwise autovacuum runs during the timings

    return {
        "members": {str(rater): _create_client_data(rater) for rater in [*raters, superuser.rater]},
        "films": [[film.pk, film.title] for film in films[:POPULAR_FILM_COUNT]],
        "placeholders": {
            "person_id": director.pk,
            "collection_id": collection.pk,
            "username": str(friends[0]),
            "companion": friends[0].pk,
        },
        "rating_count": Rating.objects.count(),
        "password": PASSWORD,
        "baseline_token": Token.objects.create(user=superuser).key,
        "changelist_paths": [
            reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist")
            for model in admin.site._registry
        ],
    }


def add_member_ratings(fraction: float) -> int:
    """Increase the rating count by `fraction`, by copying dataset raters to new members."""
    target_count = fraction * Rating.objects.count()
    added_count = 0
    date_joined = timezone.now() - timedelta(days=30)
    with connection.cursor() as cursor:
        for source in Rater.objects.filter(member=None).order_by("-id").iterator():
            if added_count >= target_count:
                break
            member = Member.objects.create_user(f"like{source.pk}", date_joined=date_joined)
            cursor.execute(_COPY_RATINGS_SQL, [member.rater.pk, source.pk])
            added_count += cursor.rowcount
    return added_count


def write_titles_csv(path: str, row_count: int) -> None:
    """Write a CSV file that both `import_history` and `import_catalog` accept."""
    films = Film.objects.order_by("-rating_count").values_list("title", "year")[:row_count]
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(("Title", "Year", "Rating"))
        writer.writerows((title, year, 4) for title, year in films)


def _create_rater(username: str, rating_count: int, films: list[Film], rng: random.Random) -> Rater:
    """Create a member with ratings nine hours apart, drawn from the start of `films`."""
    rater = Member.objects.create_user(username, password=PASSWORD).rater
    candidates = films[: max(300, rating_count * 5 // 4)]
    *rated_films, watchlist_film = rng.sample(candidates, rating_count + 1)
    rated_film_ids = [film.pk for film in rated_films]
    now = timezone.now()
    with edit_library(rater, rated_film_ids) as library:
        for index, film_id in enumerate(rated_film_ids):
            stars = rng.choice([2, 3, 3.5, 4, 4, 4.5, 5])
            rated_at = now - timedelta(hours=9 * index)
            policy = HistoricalPolicy(WriteTimestamp(rated_at))
            SetRating(film_id, stars, rated_at).apply_to(library, policy)
    for index, film in enumerate(rated_films[: rating_count // 10]):
        actions.log_viewing(rater, film, date(2024, 1, 1) + timedelta(days=index))
    for film in rated_films[: rating_count // 20]:
        actions.save_review(rater, film, "Worth seeing twice.", "followers", False)
    actions.add_to_shelf(rater, watchlist_film, "watchlist")
    lists.add_to_list(lists.create_list(rater, "Favourites", is_shared=True), rated_film_ids[:100])
    return rater


def _create_client_data(rater: Rater) -> dict[str, Any]:
    """Log `rater` in as a device and as a browser."""
    assert rater.member
    browser = Client()
    browser.force_login(rater.member)
    _, token = Device.objects.create(rater.member)
    return {
        "token": token,
        "session_key": browser.session.session_key,
        "list_id": rater.lists.values_list("id", flat=True).first(),
        "rated_film_ids": list(rater.rating_set.values_list("film", flat=True)),
    }
