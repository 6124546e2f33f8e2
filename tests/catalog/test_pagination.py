import random

import pytest
from django.core.exceptions import BadRequest

from catalog.films.browsing.filters import FilmFilter
from catalog.films.browsing.sort_orders import SHELF_SORT_OPTIONS
from catalog.films.curation import get_collection_films
from catalog.library import actions, lists
from catalog.library.queries import get_list_films, get_shelf_films
from catalog.models import Collection, Film
from catalog.pagination import (
    MAX_RANKING_DEPTH,
    decode_shown_ids,
    paginate_by_keyset,
    paginate_ranking,
)
from tests.support.api_client import SchemaCheckingClient
from tests.support.datasets import create_film

# Cursors in the format of the first release, signed with SIGNING_KEY.
SIGNING_KEY = "cursor test key"
RELEASED_CURSORS = {
    "popular": "WyIiLDIwLDBd:IXHlVW7EgTwim5qelDVNb_6zlj1QNVDTplxrLAEJyYE",
    "rating": "WyIiLDIuMCwwXQ:0JcE-b__kI7l0YMVSN4xDGPXzfSgld7VahOEcxRctiM",
    "newest": "WyIiLDE5OTAsMjAsMF0:f5hYecwww990Zr7zITuMARj7T3Gmyr68--_dbgKKAgo",
    "oldest": "WyIiLDE5OTAsMF0:4yrJVL9K-SMZoBnHTKHZbjeDVtFgEm09P3FjwChy_iA",
    "title": "WyIiLCJiIiwwXQ:R043W_WWp-zqKw_CDlUUHw5UwhjVKmJdrbb0NR9qAlQ",
    "added": (
        ".eJyLVjKytLTUNTAEIgUDAysw0gaTSjr45AxiAVgWC20:avObGm0pbhsdoxwPqnt6XMGovwW-_KWCuAxY-33mva8"
    ),
    "stars": (
        ".eJyLVjKytLTUNTAEIgUDAysw0gaTSjomeqY6-OQNYgGHWAww"
        ":KWS6Bk5qTEHJVBhiQnAl6mS2CwrNsQ7o221GexhjWDY"
    ),
    "search": "WyIiLDk5LjAsMF0:Jm92ONyhNv7kR3kiujvOci9J5ToUoTCUBw_0aiBdNmg",
    "position": "WyIiLDEsMCwwXQ:z7zDMw65v5bSUbjifOIYL8JFXW4Zuis9h4E-v1uXIyE",
    "ranking": "WzMsMiw0XQ:Uvi7Dt3YAJvSraKmjKnkEQLwJGccMD6YfFBLOd7qSBU",
}


def test_deepest_ranking_cursor_fits_in_request_line():
    ranked_ids = random.Random(0).sample(range(1, 200_000), 2000)

    def rank_films(shown_ids, count):
        excluded_ids = set(shown_ids)
        return [film_id for film_id in ranked_ids if film_id not in excluded_ids][:count]

    pages = [paginate_ranking(rank_films, None, 200)]
    while pages[-1].next_cursor:
        pages.append(paginate_ranking(rank_films, pages[-1].next_cursor, 200))

    assert [film_id for page in pages for film_id in page.items] == ranked_ids[:MAX_RANKING_DEPTH]
    assert pages[-1].is_truncated
    assert len(pages[-2].next_cursor) < 3000


def test_cursor_is_rejected_for_another_ordering(db):
    create_film("A")
    create_film("B")
    cursor = paginate_by_keyset(Film.objects.order_by("title", "id"), None, 1).next_cursor
    with pytest.raises(BadRequest):
        paginate_by_keyset(Film.objects.order_by("year", "id"), cursor, 1)


def test_unchanged_list_returns_same_cursor(member):
    for title in "AB":
        actions.rate_film(member.rater, create_film(title), 4)
    rated_films = get_shelf_films(member.rater, "ratings").order_by("id")
    modified_at_field = SHELF_SORT_OPTIONS["ratings"].modified_at_field

    first_page = paginate_by_keyset(rated_films, None, 1, modified_at_field)
    repeated_page = paginate_by_keyset(rated_films, None, 1, modified_at_field)

    assert first_page.next_cursor == repeated_page.next_cursor


def test_rating_changed_between_pages_is_not_repeated(member):
    films = [create_film(title) for title in "ABC"]
    for film, stars in zip(films, (5, 4, 3), strict=True):
        actions.rate_film(member.rater, film, stars)
    client = SchemaCheckingClient(member.rater)
    first_page = client.get_json("me/shelves/ratings/", sort="stars", limit=1)

    actions.rate_film(member.rater, films[0], 1)

    assert client.get_titles(first_page["next"]) == ["B", "C"]


def test_list_insertion_between_pages_repeats_no_film(member):
    films = [create_film(title) for title in "ABCD"]
    film_list = lists.create_list(member.rater, "Own")
    lists.add_to_list(film_list, [film.pk for film in films])
    cursor = paginate_by_keyset(get_list_films(film_list), None, 2).next_cursor

    lists.insert_into_list(film_list, create_film("First"), film_list.entries.first().position)

    assert paginate_by_keyset(get_list_films(film_list), cursor, 2).items == films[2:]


@pytest.mark.parametrize(
    ("sort_key", "expected_title"),
    [
        ("popular", "A"),
        ("rating", "A"),
        ("newest", "A"),
        ("oldest", "C"),
        ("title", "C"),
        ("stars", "A"),
    ],
)
def test_released_cursor_resumes_sorted_shelf(member, settings, sort_key, expected_title):
    settings.SECRET_KEY = SIGNING_KEY
    low_film = create_film("A", year=1980, rating_count=10, bayesian_mean=1)
    high_film = create_film("C", year=2000, rating_count=30, bayesian_mean=3)
    actions.rate_film(member.rater, low_film, 1)
    actions.rate_film(member.rater, high_film, 5)
    shelf_films = get_shelf_films(member.rater, "ratings")
    sort_options = SHELF_SORT_OPTIONS["ratings"]
    result = FilmFilter({"sort": sort_key}, shelf_films, sort_options=sort_options).result

    page = paginate_by_keyset(result.films, RELEASED_CURSORS[sort_key], 9, result.modified_at_field)

    assert [film.title for film in page.items] == [expected_title]


def test_released_cursors_of_other_lists_are_accepted(member, settings):
    settings.SECRET_KEY = SIGNING_KEY
    film = create_film("Heat")
    actions.rate_film(member.rater, film, 4)
    collection = Collection.objects.create(title="Heists")
    collection.entries.create(film=film, position=2)
    seen_films = get_shelf_films(member.rater, "seen")
    films_by_cursor_name = {
        "added": FilmFilter({}, seen_films, sort_options=SHELF_SORT_OPTIONS["seen"]).result.films,
        "search": FilmFilter({"q": "heat"}).result.films,
        "position": get_collection_films(collection),
    }

    for name, films in films_by_cursor_name.items():
        assert paginate_by_keyset(films, RELEASED_CURSORS[name], 9).items == [film], name
    assert decode_shown_ids(RELEASED_CURSORS["ranking"]) == [3, 5, 9]
