"""The report of what an import did not use: files, columns, and parts that the export lacks."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice
from typing import TypedDict

from catalog.importing.tables import cells

MAX_REPORTED_HEADINGS = 500  # bounds the stored report


class UnusedColumns(TypedDict):
    headings: list[str]
    files: list[str]  # those in which they were not used; empty if only one file was read


class Omissions(TypedDict):
    """The value of `HistoryImport.omissions`. The keys are stored, and are API fields."""

    warnings: list[str]
    files: list[str]
    columns: list[UnusedColumns]


class OmissionLog:
    """Collects the omissions of one upload. Readers add only files and columns that have data."""

    def __init__(self) -> None:
        self.warnings: list[str] = []
        self.unused_file_names: list[str] = []
        self._read_file_names: set[str] = set()
        self._file_names_by_heading: dict[str, list[str]] = defaultdict(list)

    def add_read_file(self, file_name: str, unused_headings: Iterable[str]) -> None:
        self._read_file_names.add(file_name)
        for heading in dict.fromkeys(map(cells.truncate_name, unused_headings)):
            self._file_names_by_heading[heading].append(file_name)

    def build_report(self) -> Omissions:
        has_several_files = len(self._read_file_names) > 1
        headings_by_files = defaultdict(list)
        for heading, names in islice(self._file_names_by_heading.items(), MAX_REPORTED_HEADINGS):
            headings_by_files[tuple(names) if has_several_files else ()].append(heading)
        return Omissions(
            warnings=self.warnings,
            files=sorted(self.unused_file_names),
            columns=[
                UnusedColumns(headings=headings, files=list(file_names))
                for file_names, headings in headings_by_files.items()
            ],
        )


def describe_omissions(omissions: Omissions) -> str:
    """Return sentences to append to a command's summary, each preceded by a space."""
    sentences = list(omissions["warnings"])
    if omissions["files"]:
        sentences.append(f"Files left out: {', '.join(omissions['files'])}.")
    for group in omissions["columns"]:
        location = f" of {', '.join(group['files'])}" if group["files"] else ""
        sentences.append(f"Columns left out{location}: {', '.join(group['headings'])}.")
    return "".join(f" {sentence}" for sentence in sentences)
