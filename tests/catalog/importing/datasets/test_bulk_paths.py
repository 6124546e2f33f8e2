"""The vectorized paths for reading and storing ratings must agree with the row-by-row ones."""

from unittest.mock import patch

import pytest
from django.db import IntegrityError, connection, transaction
from hypothesis import given
from hypothesis import strategies as st

from catalog.importing.datasets import layouts
from catalog.importing.datasets.contents import DatasetContents
from catalog.importing.errors import BadInputError
from catalog.importing.tables import numeric
from catalog.models import Rating
from database import bulk

RATINGS_FILE_SPECS = [layout[-1] for layout in layouts.LAYOUTS]
# For each column, its typical cells and its edge cases.
SAMPLE_CELLS = {
    "userId": (["1", "2", "10"], ["02", "1.000", "2.0", "", "9" * 20]),
    "movieId": (["1", "2"], ["01", "3", "1.0", ""]),
    "rating": (["4", "3.5", "5.0"], [".5", "0", "7", "4.", "", "1.2.3", "3,5"]),
    "timestamp": (["978300760", "978300761"], ["0", "5", "20160102", "", "9783007600000", "1.5"]),
}


@st.composite
def ratings_files(draw):
    file_spec = draw(st.sampled_from(RATINGS_FILE_SPECS))
    column_count = draw(st.sampled_from([4, 4, 3]))
    headings = list(SAMPLE_CELLS)[:column_count]
    rows = []
    if not file_spec.separator:
        headings = draw(st.permutations(headings))
        rows.append(headings)
    cell_strategies = [
        st.sampled_from(5 * typical_cells + edge_cases)
        for typical_cells, edge_cases in map(SAMPLE_CELLS.get, headings)
    ]
    rows += draw(st.lists(st.tuples(*cell_strategies), max_size=3))
    line_ending = draw(st.sampled_from(["\n", "\r\n", "\n\n", "\r"]))
    separator = file_spec.separator or ","
    return file_spec, line_ending.join(map(separator.join, rows)).encode()


def read_ratings(file_spec, data):
    """Return the rater ids and the fingerprint that reading `data` gives, or the error message."""
    contents = DatasetContents()
    for source_id in "12":
        contents.add_film(source_id, f"Film {source_id}", "")
    contents.film_indexes.is_frozen = True
    try:
        layouts.read_dataset_file(file_spec, data, contents)
    except BadInputError as error:
        return str(error)
    return contents.rater_indexes.source_ids, contents.fingerprint


@given(ratings_files())
def test_vectorized_reader_agrees_with_row_reader(ratings_file):
    vectorized_result = read_ratings(*ratings_file)
    with patch.object(numeric, "read_numeric_columns", return_value=None):
        assert read_ratings(*ratings_file) == vectorized_result


@pytest.mark.parametrize(
    ("data", "separator"),
    [
        (b"rating,userId,movieId,timestamp\r\n4.5,7,1,978300760\r\n", None),
        (b"7::1::4.5::978300760\n", "::"),
        (b"7\t1\t4.5\t978300760", "\t"),
    ],
)
def test_vectorized_reader_accepts_each_layout(data, separator):
    columns = numeric.read_numeric_columns(data, layouts.RATING_COLUMNS, separator)
    assert [column.item() for column in columns] == [7, 1, 4.5, 978300760]


def rate_nonexistent_film(member):
    Rating.objects.create(rater=member.rater, film_id=-1, stars=4)


def test_foreign_keys_are_checked_outside_the_skipping_block(member):
    with pytest.raises(IntegrityError), transaction.atomic():  # noqa: PT012
        rate_nonexistent_film(member)
        with bulk.skip_foreign_key_checks():
            pass
    with bulk.skip_foreign_key_checks():
        rate_nonexistent_film(member)
    Rating.objects.all().delete()
    with pytest.raises(IntegrityError), transaction.atomic():  # noqa: PT012
        rate_nonexistent_film(member)
        connection.check_constraints()


def test_import_works_without_superuser_privileges(import_dataset):
    with connection.cursor() as cursor:
        cursor.execute("CREATE ROLE ordinary IN ROLE pg_read_all_data, pg_write_all_data")
        cursor.execute("SET LOCAL ROLE ordinary")
    import_dataset(movies_csv="movieId,title\n1,Heat", ratings_csv="userId,movieId,rating\n1,1,4")
    assert Rating.objects.count() == 1
