"""Cached catalog data must be invalidated by every change to the catalog."""

import threading

import pytest
from django.db import connection, connections, transaction

from catalog.films import cache, cards
from catalog.films.browsing import facets
from catalog.models import Collection, Film, Genre, Person
from tests.support.datasets import create_film

CATALOG_CHANGES = {
    "save": lambda film: film.save(),
    "bulk update": lambda film: Film.objects.update(rating_count=9),
    "raw SQL": lambda film: connection.cursor().execute("UPDATE catalog_genre SET name = 'Noir'"),
    "genre": lambda film: film.genres.clear(),
    "tag": lambda film: film.tags.through.objects.all().delete(),
    "credit": lambda film: film.credits.update(billing=3),
    "person": lambda film: Person.objects.update(name="Other"),
    "merge": lambda film: film.merged.create(former_id=999),
    "collection": lambda film: Collection.objects.update(is_pinned=False),
    "collection entry": lambda film: Collection.objects.get().entries.create(film=film),
}


@pytest.mark.parametrize("change", CATALOG_CHANGES)
def test_catalog_change_updates_version(db, change):
    film = create_film("Heat", "Crime")
    Collection.objects.create(title="Heists")
    previous_version = cache.get_catalog_version()
    CATALOG_CHANGES[change](film)
    assert cache.get_catalog_version() != previous_version


def test_rating_does_not_invalidate_cache(member, member_client, django_assert_num_queries):
    film = create_film("Heat", "Crime")
    facets.get_facets()
    member_client.post(f"/films/{film.pk}/rating/", {"stars": 4})
    assert member.rater.rating_set.exists()
    with django_assert_num_queries(1):
        assert facets.get_facets().genres == ["Crime"]


def test_cached_card_reflects_change_and_rollback(db):
    film = create_film("Heat", "Crime")
    assert cards.get_cards_by_id([film.pk], None)[film.pk].genres == ("Crime",)
    with transaction.atomic():
        Genre.objects.update(name="Noir")
        assert cards.get_cards_by_id([film.pk], None)[film.pk].genres == ("Noir",)
        transaction.set_rollback(True)
    assert cards.get_cards_by_id([film.pk], None)[film.pk].genres == ("Crime",)


@pytest.mark.django_db(transaction=True)
def test_concurrent_writers_do_not_block_and_each_commit_updates_version():
    uncommitted_film = create_film("Heat")
    other_film = create_film("Fargo")
    has_written = threading.Event()
    may_commit = threading.Event()

    def write_and_delay_commit():
        with transaction.atomic():
            uncommitted_film.save()
            has_written.set()
            may_commit.wait(30)
        connections.close_all()

    versions = [cache.get_catalog_version()]
    writer = threading.Thread(target=write_and_delay_commit)
    writer.start()
    has_written.wait(30)
    other_film.save()
    versions.append(cache.get_catalog_version())
    assert writer.is_alive()
    may_commit.set()
    writer.join()
    assert len({*versions, cache.get_catalog_version()}) == 3
