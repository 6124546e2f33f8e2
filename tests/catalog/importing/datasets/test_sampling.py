"""`import_dataset --max-ratings`."""

import gzip
import random
from unittest.mock import patch

import pytest
from django.core.management import CommandError

from accounts.models import Rater
from catalog.importing import archives
from catalog.importing.datasets import layouts, sampling
from catalog.models import Film, Rating, Tag
from jobs.progress import ignore_progress
from tests.support.datasets import write_dataset_files

HEADER = "userId,movieId,rating,timestamp"
MOVIES = "movieId,title\n" + "".join(f"{number},Film {number} (2000)\n" for number in range(100))
BASE_TIMESTAMP = 1_600_000_000


@pytest.fixture(autouse=True)
def _use_small_limits(monkeypatch):
    monkeypatch.setattr(sampling, "MAX_RATINGS_PER_RATER", 10)
    monkeypatch.setattr(sampling, "MIN_RATINGS_PER_FILM", 2)
    monkeypatch.setattr(archives, "_CHUNK_BYTES", 100)
    monkeypatch.setattr(layouts, "RATINGS_BLOCK_BYTES", 300)


def build_rows(user_ids, film_ids):
    """A higher user id is more recently active, and each user rates a higher film id later."""
    return [
        f"{user_id},{film_id},4,{BASE_TIMESTAMP + 1000 * user_id + film_id}"
        for user_id in user_ids
        for film_id in film_ids
    ]


def join_rows(rows, header=HEADER):
    return "\n".join([header, *rows])


def load_rated_pairs():
    rows = Rating.objects.values_list("rater__source_id", "film__sources__source_id")
    return {(int(user_id), int(film_id)) for user_id, film_id in rows}


def test_sample_has_the_most_recently_active_raters_with_their_details(import_dataset):
    summary = import_dataset(
        "set",
        "--max-ratings=14",
        movies_csv=MOVIES,
        users_csv="userId,age\n" + "".join(f"{number},{20 + number}\n" for number in range(30)),
        ratings_csv=join_rows(build_rows(range(20), range(4))),
    )
    assert summary == "Imported set: 4 films (4 new), 3 people, 12 ratings."
    assert dict(Rater.objects.values_list("source_id", "stated_age")) == {
        "17": 37,
        "18": 38,
        "19": 39,
    }


def test_prolific_raters_keep_only_their_latest_ratings(import_dataset):
    rows = build_rows([8, 9], range(100)) + build_rows([1, 2, 3], range(95, 100))
    import_dataset("set", "--max-ratings=30", movies_csv=MOVIES, ratings_csv=join_rows(rows))
    assert load_rated_pairs() == {
        *((user_id, film_id) for user_id in (8, 9) for film_id in range(90, 100)),
        *((user_id, film_id) for user_id in (2, 3) for film_id in range(95, 100)),
    }


def test_barely_rated_films_are_omitted_with_their_tags(import_dataset):
    rows = build_rows([1, 2], [50]) + build_rows([8, 9], [60]) + build_rows([9], [70])
    import_dataset(
        "set",
        "--max-ratings=3",
        movies_csv=MOVIES,
        tags_csv="movieId,tag\n50,old\n60,kept\n70,rare",
        ratings_csv=join_rows(rows),
    )
    assert list(Film.objects.values_list("title", "tags__name")) == [("Film 60", "kept")]
    assert Tag.objects.count() == 1


def test_dataset_within_the_limit_is_imported_whole(import_dataset):
    ratings = join_rows(build_rows([1], range(40)))
    summary = import_dataset("set", "--max-ratings=40", movies_csv=MOVIES, ratings_csv=ratings)
    assert summary == "Imported set: 100 films (100 new), 1 people, 40 ratings."


@pytest.mark.parametrize("is_dated", [True, False])
def test_sample_is_independent_of_row_order_and_file_format(tmp_path, is_dated):
    rows = build_rows(range(12), range(30))
    rows = rows if is_dated else [row.rpartition(",")[0] for row in rows]
    header = HEADER if is_dated else HEADER.removesuffix(",timestamp")
    variants = [
        join_rows(rows, header),
        gzip.compress(join_rows(random.Random(0).sample(rows, len(rows)), header).encode()),
        join_rows(rows, header).replace("\n", "\r\n") + "\r\n",
        join_rows(rows, f"A title row\n{header}").replace(",", ";").encode("utf-16"),
        join_rows([*rows[:200], rows[200].replace(",4", ',"4"', 1), *rows[201:]], header),
    ]
    fingerprints = set()
    for ratings in variants:
        write_dataset_files(tmp_path, movies_csv=MOVIES, ratings_csv=ratings)
        contents = layouts.read_dataset(tmp_path, ignore_progress, 60)
        assert len(contents.rater_indexes.source_ids) == 6
        fingerprints.add(contents.fingerprint)
    assert len(fingerprints) == 1


def test_repeated_rating_counts_once_with_its_later_value(import_dataset):
    rows = [f"9,1,2,{BASE_TIMESTAMP + 9500}", *build_rows(range(10), range(4))]
    import_dataset("set", "--max-ratings=9", movies_csv=MOVIES, ratings_csv=join_rows(rows))
    assert sorted(Rating.objects.values_list("stars", flat=True)) == [2] + 7 * [4]


def test_invalid_row_in_a_later_block_is_reported_with_its_line(import_dataset):
    rows = build_rows(range(10), range(10))
    rows[77] = f"7,7,9,{BASE_TIMESTAMP}"
    with pytest.raises(CommandError, match=r"ratings\.csv, line 79: "):
        import_dataset("set", "--max-ratings=20", movies_csv=MOVIES, ratings_csv=join_rows(rows))
    assert not Film.objects.exists()


@pytest.mark.parametrize(("limit", "message"), [(0, "must be positive"), (3, "Allow more ratings")])
def test_limit_that_leaves_nothing_is_rejected(import_dataset, limit, message):
    ratings = join_rows(build_rows(range(3), range(4)))
    with pytest.raises(CommandError, match=message):
        import_dataset("set", f"--max-ratings={limit}", movies_csv=MOVIES, ratings_csv=ratings)


def test_ratings_file_is_parsed_in_blocks_of_bounded_size(tmp_path):
    ratings = join_rows(build_rows(range(20), range(20)))
    write_dataset_files(tmp_path, movies_csv=MOVIES, ratings_csv=ratings)
    with patch.object(layouts, "read_dataset_file", wraps=layouts.read_dataset_file) as reader:
        layouts.read_dataset(tmp_path, ignore_progress, 50)
    _movies, *blocks = (call.args[1] for call in reader.call_args_list)
    assert max(map(len, blocks)) < 2 * layouts.RATINGS_BLOCK_BYTES < len(ratings)
