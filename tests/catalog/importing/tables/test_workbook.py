"""A workbook's cells are read as the text that was typed."""

import io
from datetime import date, datetime, time, timedelta

import pytest
import xlsxwriter

from catalog.importing.errors import BadInputError
from catalog.importing.limits import ReadBudget
from catalog.importing.tables.reader import TableReader
from tests.support.histories import build_import_file, build_zip
from tests.support.workbooks import build_raw_workbook, build_row_xml

# (value, number format, expected text)
CELL_CASES = [
    (" Amélie & <co>\r\n_x0041_", "@", " Amélie & <co>\r\n_x0041_"),
    (1995, "General", "1995"),
    (4.5, '0.0 "stars"', "4.5"),
    (164, r"[Red]0\ \m\i\n", "164"),
    (True, "General", "True"),
    (date(2024, 1, 31), 14, "2024-01-31"),
    (date(2024, 1, 31), "[$-407]d. mmmm yyyy;@", "2024-01-31"),
    (datetime.fromisoformat("2024-01-31T23:30"), "dd/mm/yy hh:mm", "2024-01-31 23:30:00"),
    (time(2, 44), "h:mm", "02:44:00"),
    (timedelta(minutes=164), "[h]:mm", "2:44:00"),
    (1e20, "dd/mm/yy", "1E+20"),
]


def read_tables(content):
    reader = TableReader({"title": ("title",)}, ReadBudget("films.xlsx", len(content)))
    return reader.read_tables(build_import_file(content))


def read_cells(content):
    [table] = read_tables(content)
    return [row.cells for row in table.body]


@pytest.mark.parametrize("options", [{}, {"date_1904": True}, {"constant_memory": True}], ids=str)
def test_cells_are_formatted_by_type_and_number_format(options):
    with xlsxwriter.Workbook(buffer := io.BytesIO(), options) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write(0, 0, "Title")
        for index, (value, number_format, _) in enumerate(CELL_CASES, 1):
            sheet.write(index, 0, value, workbook.add_format({"num_format": number_format}))
    assert read_cells(buffer.getvalue()) == [[expected] for _, _, expected in CELL_CASES]


def test_formulas_give_their_results_and_hidden_sheets_are_skipped():
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as workbook:
        sheet, hidden_sheet = workbook.add_worksheet(), workbook.add_worksheet()
        hidden_sheet.write_column("A1", ["Title", "Hidden"])
        hidden_sheet.hide()
        sheet.write("A1", "Title")
        sheet.write_rich_string("A2", "Mad ", workbook.add_format({"bold": True}), "Max")
        sheet.write_formula("B2", "=NA()", None, "#N/A")
        sheet.write_formula("D2", "=1978+1", None, 1979)
        sheet.write_formula("E2", '="Lo"&"ud"', None, "Loud")
    assert read_cells(buffer.getvalue()) == [["Mad Max", "", "", "1979", "Loud"]]


def test_namespace_prefixes_and_phonetic_guides_are_ignored():
    text = "<x:t>乱</x:t><x:rPh><x:t>ラン</x:t></x:rPh>"
    row = f'<x:row xmlns:x="x"><x:c/><x:c t="inlineStr"><x:is>{text}</x:is></x:c></x:row>'
    assert read_cells(build_raw_workbook(build_row_xml("Year", "Title") + row)) == [["", "乱"]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (build_raw_workbook("<a>" * 1000), "nested too deeply"),
        (build_raw_workbook('<row r="99999999999"/>'), "out of range"),
        (build_raw_workbook('<row><c r="AAAAAA1"/></row>'), "not a cell reference"),
        (build_raw_workbook('<row><c t="s"><v>7</v></c></row>'), "out of range"),
        (
            build_zip({"xl/workbook.xml": "", "xl/_rels/workbook.xml.rels": "<!DOCTYPE a><a/>"}),
            "document type declaration",
        ),
    ],
    ids=range(5),
)
def test_malformed_workbook_is_rejected_with_its_cause(content, cause):
    with pytest.raises(BadInputError, match=f"cannot be read as a workbook: .*{cause}"):
        read_tables(content)
