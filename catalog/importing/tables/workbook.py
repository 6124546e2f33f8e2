"""A streaming reader of XLSX workbooks, whose cost depends only on the cells that are stored.

Spreadsheet libraries allocate a sheet's bounding rectangle, or load whole parts, before a limit
can apply. With them, one cell at Z1048576 takes a gigabyte.
"""

import io
import posixpath
import re
import sys
import zipfile
from collections.abc import Iterator
from typing import NamedTuple
from xml.parsers import expat

from catalog.importing import archives
from catalog.importing.limits import ReadBudget
from catalog.importing.tables import workbook_values
from catalog.importing.tables.rows import TableRow
from catalog.importing.uploads import WORKBOOK_PART, ImportFile

WORKBOOK_ERRORS = (*archives.CORRUPT_ARCHIVE_ERRORS, expat.ExpatError, LookupError)
_MAX_ROW_NUMBER = 2**31 - 1  # of `BaseImportRow.line`
_MAX_XML_DEPTH = 100
_CHUNK_BYTES = 1 << 16
_CELL_REFERENCE = re.compile(r"([A-Z]{1,3})\d+", re.IGNORECASE | re.ASCII)


class _Element(NamedTuple):
    name: str
    attributes: dict[str, str]
    parent_name: str
    text: str  # of its value and text descendants


class Workbook:
    """The visible worksheets of `file`. Any method may raise one of `WORKBOOK_ERRORS`."""

    def __init__(self, file: ImportFile, budget: ReadBudget) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(file.data))
        self._budget = budget
        self._members_by_path = {
            member.filename.replace("\\", "/").lower(): member
            for member in self._archive.infolist()
        }
        self._uses_1904_epoch = False
        self.hidden_sheet_names: list[str] = []
        self.sheet_names_by_path = self._read_visible_sheets()
        self._format_kinds = self._read_format_kinds()
        self._shared_strings = [
            sys.intern(workbook_values.unescape_text(element.text))
            for element in self._iter_elements("xl/sharedstrings.xml", "si", required=False)
        ]

    def iter_rows(self, sheet_path: str) -> Iterator[TableRow]:
        """Yield the rows that have a value. Each ends at its last value."""
        row_number, column_index = 0, -1
        cells: list[str] = []
        for element in self._iter_elements(sheet_path, "row", "c"):
            reference = element.attributes.get("r")  # optional: the default is the next position
            if element.name == "row":
                row_number = int(reference) if reference else row_number + 1
                if not 0 < row_number <= _MAX_ROW_NUMBER:
                    raise ValueError("a row number is out of range")
                if cells:
                    yield TableRow(row_number, cells)
                cells, column_index = [], -1
                continue
            column_index = _parse_column_index(reference) if reference else column_index + 1
            if element.text and (value := self._format_cell(element)):
                missing_count = max(column_index + 1 - len(cells), 0)
                self._budget.add_cells(missing_count)
                self._budget.add_characters(len(value))
                cells += [""] * missing_count
                cells[column_index] = value

    def _format_cell(self, cell: _Element) -> str:
        match cell.attributes.get("t", "n"):
            case "s":
                return self._shared_strings[int(cell.text)]
            case "n":
                format_kind = self._format_kinds.get(cell.attributes.get("s", "0"))
                return workbook_values.format_number(cell.text, format_kind, self._uses_1904_epoch)
            case "b":
                return str(cell.text.strip() not in {"0", "false"})
            case "e":  # an error, such as #N/A
                return ""
            case _:
                return workbook_values.unescape_text(cell.text)

    def _read_visible_sheets(self) -> dict[str, str]:
        """Return sheet names by part path, so that no part is read twice."""
        targets_by_id = {
            element.attributes["Id"]: element.attributes["Target"]
            for element in self._iter_elements("xl/_rels/workbook.xml.rels", "Relationship")
        }
        names_by_path = {}
        for name, attributes, _, _ in self._iter_elements(WORKBOOK_PART, "sheet", "workbookPr"):
            if name == "workbookPr":
                self._uses_1904_epoch |= attributes.get("date1904") in {"1", "true"}
            elif attributes.get("state", "visible") == "visible":
                [relationship_id] = (attributes[key] for key in attributes if key.endswith(":id"))
                path = posixpath.normpath(posixpath.join("/xl", targets_by_id[relationship_id]))
                names_by_path[path.lstrip("/").lower()] = attributes["name"]
            else:
                self.hidden_sheet_names.append(attributes["name"])
        return names_by_path

    def _read_format_kinds(self) -> dict[str, workbook_values.FormatKind]:
        """Return the kind of each date or duration style, by a cell's `s` attribute."""
        kinds_by_format_id = dict(workbook_values.BUILTIN_FORMAT_KINDS)
        format_ids = []
        for element in self._iter_elements("xl/styles.xml", "numFmt", "xf", required=False):
            format_id = element.attributes.get("numFmtId", "0")
            if element.parent_name == "numFmts":
                format_code = element.attributes.get("formatCode", "")
                kinds_by_format_id[format_id] = workbook_values.classify_format(format_code)
            elif element.parent_name == "cellXfs":
                format_ids.append(format_id)
        return {
            str(style_index): kind
            for style_index, format_id in enumerate(format_ids)
            if (kind := kinds_by_format_id.get(format_id))
        }

    def _iter_elements(self, path: str, *names: str, required: bool = True) -> Iterator[_Element]:
        """Yield the elements of the part at `path` that have one of `names`, as they end."""
        if path not in self._members_by_path:
            if required:
                raise ValueError(f"it lacks the part {path[:100]!r}")
            return
        elements: list[_Element] = []
        parser = _create_parser(set(names), elements)
        with self._archive.open(self._members_by_path[path]) as part:
            while chunk := part.read(_CHUNK_BYTES):
                parser.Parse(chunk)
                yield from elements
                elements.clear()
        parser.Parse(b"", True)
        yield from elements


def _create_parser(names: set[str], elements: list[_Element]) -> expat.XMLParserType:
    """Return a parser that appends each element with one of `names` to `elements`."""
    open_names = ["", ""]
    open_attributes: list[dict[str, str]] = []
    text_parts: list[str] = []

    def start_element(qualified_name: str, attributes: dict[str, str]) -> None:
        name = qualified_name.rpartition(":")[2]
        open_names.append(name)
        if len(open_names) > _MAX_XML_DEPTH:
            raise ValueError("its XML is nested too deeply")
        if name in names:
            open_attributes.append(attributes)
            text_parts.clear()

    def end_element(qualified_name: str) -> None:
        name = open_names.pop()
        if name in names:
            text = "".join(text_parts)
            elements.append(_Element(name, open_attributes.pop(), open_names[-1], text))
            text_parts.clear()

    def add_text(text: str) -> None:
        if open_names[-1] in {"v", "t"} and open_names[-2] != "rPh":  # rPh is a phonetic guide
            text_parts.append(text)

    def reject_doctype(*arguments: object) -> None:
        raise ValueError("its XML has a document type declaration")  # entities expand without bound

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = start_element
    parser.EndElementHandler = end_element
    parser.CharacterDataHandler = add_text
    parser.StartDoctypeDeclHandler = reject_doctype
    return parser


def _parse_column_index(reference: str) -> int:
    """Return 0 for the `reference` "A7", and 26 for "AA7"."""
    match = _CELL_REFERENCE.fullmatch(reference)
    if not match:
        raise ValueError(f"{reference[:20]!r} is not a cell reference")
    column_number = 0
    for letter in match[1].upper():
        column_number = 26 * column_number + ord(letter) - ord("A") + 1
    return column_number - 1
