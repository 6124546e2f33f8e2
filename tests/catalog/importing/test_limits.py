"""Reading takes time and memory in proportion to the upload, and limits apply to all of it."""

import csv
import gzip
import json
import tracemalloc
from unittest.mock import Mock

import pytest

from catalog.importing import limits
from catalog.importing.errors import BadInputError
from catalog.importing.films import catalog_reader
from catalog.importing.history import upload_reader
from catalog.importing.history.formats import library_archive, trakt
from catalog.importing.history.parsing import entries
from catalog.importing.questions import ImportQuestions
from catalog.importing.tables import cells, delimited
from tests.support.histories import build_import_file, build_zip
from tests.support.workbooks import build_raw_workbook, build_row_xml

TWO_FILMS = "Title,Year\nUp,2009\nHeat,1995\n"
TWO_FILMS_XML = "".join(build_row_xml(*line.split(",")) for line in TWO_FILMS.splitlines())
TWO_TRAKT_ITEMS = [{"movie": {"title": title}, "rating": 8} for title in ("Up", "Heat")]


def read_history(content):
    return upload_reader.read_history(build_import_file(content), ImportQuestions({})).entries


def read_catalog(content):
    return catalog_reader.read_catalog_rows(build_import_file(content), ImportQuestions({}))


def build_library_json(**shelves):
    return json.dumps({"format": library_archive.FORMAT_VERSION, **shelves})


@pytest.fixture
def get_peak_bytes():
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()


@pytest.mark.parametrize("line", ['a","b\n', '"a\n', 'a,"b""\n', '","\n'])
def test_unbalanced_quotes_do_not_multiply_the_lines_parsed(monkeypatch, line):
    count_line = Mock(side_effect=lambda line: line)
    create_reader = csv.reader
    monkeypatch.setattr(
        csv, "reader", lambda lines, **options: create_reader(map(count_line, lines), **options)
    )
    lines = ["Title,Review\n", *[line] * 300]
    assert list(delimited.DelimitedReader(lines, {"title"}))
    assert count_line.call_count < 15 * len(lines)


def test_multiline_cell_after_an_unclosed_quote_stays_whole():
    rows = read_history('Title,Review\n"Up,Sweet\nRan,Long\nHeat,"Loud\nand long"\nM,Old\n')
    assert [(row.line, row.outcome, row.review) for row in rows] == [
        (2, "invalid", ""),
        (3, "", "Long"),
        (4, "", "Loud\nand long"),
        (6, "", "Old"),
    ]


def test_overlong_row_is_invalid_and_is_not_split():
    rows = read_history(f"Title,Year\n{'ab,' * delimited.MAX_ROW_LENGTH}\nUp,2009\n")
    assert [row.reason for row in rows] == ["it is too long to be a row of a table", ""]


@pytest.mark.parametrize("read_upload", [read_history, read_catalog])
@pytest.mark.parametrize(("limit", "value"), [("MAX_ROWS", 3), ("MAX_CELLS", 8)])
@pytest.mark.parametrize(
    "build_upload",
    [
        lambda count: build_zip({f"{index}.csv": TWO_FILMS for index in range(count)}),
        lambda count: build_raw_workbook(*[TWO_FILMS_XML] * count),
    ],
    ids=["zip", "workbook"],
)
def test_limits_apply_to_the_sum_of_tables(monkeypatch, read_upload, limit, value, build_upload):
    monkeypatch.setattr(limits, limit, value)
    assert len(read_upload(build_upload(1))) == 2
    with pytest.raises(BadInputError, match="the limit"):
        read_upload(build_upload(3))


@pytest.mark.parametrize(
    ("limit", "value", "content"),
    [
        ("MAX_ROWS", 3, build_zip({"a.csv": TWO_FILMS, "b.csv": TWO_FILMS})),
        ("MAX_ROWS", 3, build_zip({"a.json": TWO_TRAKT_ITEMS, "b.json": TWO_TRAKT_ITEMS})),
        ("MAX_ROWS", 3, build_library_json(lists=[{"films": [{}, {}]}] * 2)),
        ("MAX_LINES", 4, build_zip({"a.csv": TWO_FILMS, "b.csv": TWO_FILMS})),
        ("MAX_CELLS", 3, json.dumps(TWO_TRAKT_ITEMS)),
        ("MAX_JSON_CONTAINERS", 3, json.dumps(TWO_TRAKT_ITEMS)),
        ("MAX_ZIP_MEMBERS", 1, build_zip({"a.csv": TWO_FILMS, "b.csv": TWO_FILMS})),
        ("MAX_UNPACKED_UPLOAD_BYTES", 10, gzip.compress(TWO_FILMS.encode())),
        ("MAX_UNPACKED_UPLOAD_BYTES", 10, build_zip({"a.csv": TWO_FILMS})),
    ],
    ids=range(9),
)
def test_limits_apply_before_any_entry_is_built(monkeypatch, limit, value, content):
    monkeypatch.setattr(limits, limit, value)
    monkeypatch.delattr(entries, "build_entries")
    with pytest.raises(BadInputError, match="the limit"):
        read_history(content)


@pytest.mark.parametrize("read_upload", [read_history, read_catalog])
def test_tiny_file_with_many_rows_is_rejected_in_little_memory(read_upload, request):
    content = gzip.compress(b"Title,Year\n" + b"Up,2009\n" * limits.MAX_ROWS)
    get_peak_bytes = request.getfixturevalue("get_peak_bytes")
    with pytest.raises(BadInputError, match="over 5,000 rows, the limit for its size"):
        read_upload(content)
    assert get_peak_bytes() < 20_000_000


def test_size_limits_the_rows_of_compressed_uploads_only(monkeypatch):
    monkeypatch.setattr(limits, "SIZE_EXEMPT_ROWS", 10)
    content = b"Title\n" + b"Up\n" * 500
    assert len(read_history(content)) == 500
    with pytest.raises(BadInputError, match="the limit for its size"):
        read_history(gzip.compress(content))


def test_tables_without_films_do_not_count_towards_the_row_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 2)
    clickstream = "Profile,Page\n" + "One,home\n" * 50
    assert len(read_history(build_zip({"clicks.csv": clickstream, "a.csv": TWO_FILMS}))) == 2


@pytest.mark.parametrize(
    "build_upload",
    [
        lambda: gzip.compress(b"[" + b"{}," * 5_000_000 + b"{}]"),
        lambda: gzip.compress(b"[" + b"{}," * 1_500_000 + b"{}]"),
        lambda: build_zip({"a.csv": b"Title\n" + b"ab," * 5_000_000}),
        lambda: build_raw_workbook(
            TWO_FILMS_XML + '<row><c t="s"><v>0</v></c></row>' * 1000, shared_strings=["a" * 30_000]
        ),
    ],
    ids=["compression ratio", "JSON containers", "zip", "shared string"],
)
def test_small_file_with_huge_content_is_rejected_in_little_memory(build_upload, request):
    content = build_upload()
    get_peak_bytes = request.getfixturevalue("get_peak_bytes")
    with pytest.raises(BadInputError, match="the limit"):
        read_history(content)
    assert get_peak_bytes() < 20_000_000


@pytest.mark.parametrize("column", ["Z", "XFD"])
def test_workbook_with_a_distant_cell_is_read_in_little_memory(get_peak_bytes, column):
    stray_row = f'<row r="1048576"><c r="{column}1048576"><v>1</v></c></row>'
    rows = read_history(build_raw_workbook(TWO_FILMS_XML + stray_row))
    assert [(row.line, row.title, row.reason) for row in rows] == [
        (2, "Up", ""),
        (3, "Heat", ""),
        (1048576, "", "it has no title"),
    ]
    assert get_peak_bytes() < 20_000_000


def test_trakt_list_index_is_parsed_once(monkeypatch):
    monkeypatch.setattr(trakt, "load_json", load_json := Mock(wraps=trakt.load_json))
    item = {"movie": {"title": "Up"}, "listed_at": "2024-05-01"}
    files = {f"list-{list_id}-slug.json": [item] for list_id in range(3)}
    files["lists.json"] = [{"name": "First", "ids": {"trakt": 0}}]
    assert [row.list_name for row in read_history(build_zip(files))] == ["First", "Slug", "Slug"]
    assert load_json.call_count == 1


@pytest.mark.parametrize(
    "content",
    [
        f"Name,Description\n{'a ' * 5000},b\nPosition,Name,URL,Description\n" + "1,Up,,\n" * 50,
        build_library_json(lists=[{"name": "a " * 5000, "films": [{"title": "Up"}] * 50}]),
    ],
    ids=["Letterboxd", "Matinee"],
)
def test_long_list_name_is_not_processed_for_each_film(monkeypatch, content):
    monkeypatch.setattr(cells, "truncate_name", truncate_name := Mock(wraps=cells.truncate_name))
    assert len(read_history(content)) == 50
    assert sum(len(call.args[0]) for call in truncate_name.call_args_list) < 20_000


def test_numbers_with_thousands_of_digits_are_invalid_cells():
    [row] = read_catalog(f"Title,Runtime\nUp,{'9' * 400}:00\n")
    assert row.reason.startswith("the runtime")
    films = "Position,Name,URL,Description\n1,Up,,\n"
    [entry] = read_history(f"Name,Description\nMine,&#{'9' * 5000};\n{films}")
    assert entry.list_description == "\ufffd"


def test_title_equal_to_the_only_heading_is_kept():
    assert [row.title for row in read_history("Film\nUp\nFilm\nHeat\n")] == ["Up", "Film", "Heat"]
