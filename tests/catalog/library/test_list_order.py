"""A list keeps its order through any number of insertions, in pages and in sync."""

from importlib import import_module

import pytest
from django.db import connection

from catalog.library import lists
from catalog.library.queries import get_list_films
from catalog.library.sync.feed import get_change_feed
from catalog.models import Film
from catalog.pagination import paginate_by_keyset

INSERTION_COUNT = 120  # exhausts a float's 53 bits twice


def create_film_list(rater, listed_count, unlisted_count=0):
    """Return a list of `listed_count` films, and those films followed by the unlisted ones."""
    films = Film.objects.bulk_create(
        Film(title=f"Film {index}") for index in range(listed_count + unlisted_count)
    )
    film_list = lists.create_list(rater, "Own")
    lists.add_to_list(film_list, [film.pk for film in films[:listed_count]])
    return film_list, films


def assert_order(film_list, expected_films):
    assert list(get_list_films(film_list)) == expected_films
    [synced_list] = get_change_feed(film_list.owner, None, 10).lists
    assert synced_list["movie_ids"] == [film.pk for film in expected_films]


@pytest.mark.parametrize("index", [0, 1, -1])
def test_repeated_insertions_at_one_index_keep_their_order(rater, index):
    film_list, films = create_film_list(rater, 2, INSERTION_COUNT)
    expected_films = films[:2]
    for film in films[2:]:
        assert lists.insert_before_film(film_list, film, expected_films[index].pk)
        expected_films.insert(index, film)
    assert_order(film_list, expected_films)


def test_repeated_moves_keep_the_order_and_a_cursor_into_the_rest_of_the_list(rater):
    film_list, films = create_film_list(rater, 6)
    cursor = paginate_by_keyset(get_list_films(film_list), None, 4).next_cursor
    for _ in range(INSERTION_COUNT):
        lists.insert_before_film(film_list, films[2], films[1].pk)
        films[1], films[2] = films[2], films[1]
        assert list(get_list_films(film_list)) == films
    assert paginate_by_keyset(get_list_films(film_list), cursor, 4).items == films[4:]


def test_undoing_a_removal_restores_the_exact_position(rater):
    film_list, films = create_film_list(rater, 3)
    lists.insert_into_list(film_list, films[1], lists.remove_from_list(film_list, films[1]))
    assert list(film_list.entries.values_list("position", flat=True)) == [1, 2, 3]


def test_migration_renumbers_a_list_with_equal_positions(rater):
    film_list, films = create_film_list(rater, 0, 4)
    for film, position in zip(reversed(films), [2, 2, 2, 1], strict=True):
        film_list.entries.create(film=film, position=position)
    migration = import_module("catalog.migrations.0006_distinct_list_positions")
    with connection.cursor() as cursor:
        cursor.execute(migration.RENUMBER_SQL)
    assert_order(film_list, films)
    lists.move_list_entry(film_list, films[3], earlier=True)
    assert_order(film_list, [films[0], films[1], films[3], films[2]])
