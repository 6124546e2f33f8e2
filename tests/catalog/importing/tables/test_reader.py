"""Decoding and parsing, which uploads and datasets share."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from catalog.importing.errors import BadInputError
from catalog.importing.limits import ReadBudget
from catalog.importing.tables.column_reader import ColumnReader, ColumnSpec
from catalog.importing.tables.decoding import decode_lines
from catalog.importing.tables.delimited import DelimitedReader
from catalog.importing.tables.reader import TableReader
from tests.support.histories import build_import_file

HEADINGS = {"title": ("title",), "year": ("year",)}


def read_as_upload(content):
    reader = TableReader(HEADINGS, ReadBudget("films.csv", len(content)))
    (table,) = reader.read_tables(build_import_file(content))
    records = table.get_records(table.find_columns(HEADINGS))
    return [(record["title"], record["year"]) for record in records]


def read_as_dataset(content):
    rows = []
    columns = [ColumnSpec(spellings) for spellings in HEADINGS.values()]
    reader = ColumnReader("films.csv", content.encode(), columns)
    reader.for_each_row(lambda *cells: rows.append(cells))
    return rows


@given(st.text(st.characters(codec="utf-8", exclude_characters="\r")))
@example("Alien,1979,4\n霸王别姬,1993,5\nHeat,1995,3\n")
@example("Up,charset=windows-1252 é")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_valid_unicode_is_never_decoded_as_windows_1252(encoding, rows):
    text = f"Title,Year,Rating\n{rows}"
    assert "".join(decode_lines("films.csv", text.encode(encoding))) == text


@pytest.mark.parametrize("ascii_line_count", [0, 100_000])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_encoding_is_determined_from_the_whole_file(encoding, ascii_line_count):
    text = "Heat,1995\n" * ascii_line_count + "Un cœur en hiver,1992\n"
    assert "".join(decode_lines("films.csv", text.encode(encoding))) == text


@pytest.mark.parametrize("read_rows", [read_as_upload, read_as_dataset])
@pytest.mark.parametrize(
    "content",
    [
        'Title,Year\n"Fly, The",1986\nUp\n',
        "My films\n\nYEAR;Title\n1986;Fly, The\n;\n;Up;\n",
        "\n" * 30 + "Title;Year\nFly, The;1986\nUp\n",
        'Title,Year\n"Fly, The",1986\nTitle,Year\nUp\n',
        '```\ntitle\tyear\n"Fly," The\t1986\nUp\t\n```\n',
    ],
)
def test_uploads_and_datasets_are_parsed_alike(read_rows, content):
    assert read_rows(content) == [("Fly, The", "1986"), ("Up", "")]


def test_line_numbers_count_multiline_cells_and_survive_unclosed_quotes():
    content = 'Title,Review\nUp,"Two\nlines"\n"Heat,Loud\nRan,Long\n"Alien,Cold\nM,Old\n'
    reader = DelimitedReader(content.splitlines(keepends=True), {"title"})
    rows = [(row.line_number, bool(row.error)) for row in reader]
    assert rows == [(2, False), (4, True), (5, False), (6, True), (7, False)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title,Year\nUp,2009\nHe\0at,1995", "line 3: it holds a NUL character"),
        ("Title,Year,title\nUp,2009,Up", "line 1: two columns are named title"),
        ("", "no header with the columns title, year"),
    ],
)
def test_dataset_reader_stops_at_the_first_error(content, message):
    with pytest.raises(BadInputError, match=message):
        read_as_dataset(content)
