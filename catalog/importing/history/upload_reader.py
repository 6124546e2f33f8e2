"""Detects the format of each file in an uploaded history, and reads its entries."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from catalog.importing import uploads
from catalog.importing.errors import BadInputError, LimitExceededError
from catalog.importing.history.archived_settings import SettingValues
from catalog.importing.history.formats import (
    imdb,
    letterboxd,
    library_archive,
    movary,
    movielens,
    netflix,
    simkl,
    simkl_backup,
    spreadsheet,
    tmdb,
    trakt,
    yamtrack,
)
from catalog.importing.history.parsing import dates, json_records
from catalog.importing.history.parsing.entries import set_review
from catalog.importing.history.parsing.history_table import HISTORY_HEADINGS, HistoryTable
from catalog.importing.history.parsing.omissions import OmissionLog, Omissions
from catalog.importing.limits import ReadBudget
from catalog.importing.questions import ImportQuestions, UnansweredQuestionError
from catalog.importing.tables import column_mapping, header_inference, headings
from catalog.importing.tables.reader import TableReader
from catalog.importing.tables.table import Table
from catalog.importing.uploads import ImportFile
from catalog.models import HistoryEntry
from catalog.models.imports import RowOutcome

# The first that matches is used.
TABLE_FORMATS = (letterboxd, imdb, movielens, netflix, simkl, tmdb, yamtrack, movary)
# The headings that identify a header row. "Tags" would favour the row above a Letterboxd list.
_HEADER_HEADINGS = {**HISTORY_HEADINGS, "tags": ()}
_KEY_FIELDS = ("title", "imdb_id", "tmdb_id")  # a table of films has at least one
_KEY_HEADINGS = {field: HISTORY_HEADINGS[field] for field in _KEY_FIELDS}
_DOCUMENT_SIGNATURES = (b"<", b"%PDF", b"{\\rtf")  # text that is no table


class ParsedHistory(NamedTuple):
    source: str  # the names of the formats
    entries: list[HistoryEntry]
    omissions: Omissions
    settings: SettingValues  # of a library archive

    def localize_viewings(self, time_zone: str) -> None:
        """Date the instants in `time_zone`, unless an archive has dated them in its own."""
        if "time_zone" not in self.settings:
            dates.localize_viewings(self.entries, time_zone)


class _Part(NamedTuple):
    """A table or JSON document whose format is known, and whose entries are not yet built."""

    file: ImportFile
    name: str  # of the file or its worksheet
    source: str  # empty if the entries only report that the file is unreadable
    read_entries: Callable[[], list[HistoryEntry]]


def read_history(upload: ImportFile, questions: ImportQuestions) -> ParsedHistory:
    """Return the unsaved entries of `upload`, not yet matched to films.

    Raise `BadInputError` if it has none. In a zip, an unreadable file becomes one invalid entry.
    """
    history = _UploadReader(upload, questions).read_history()
    warnings = "".join(f" {warning}" for warning in history.omissions["warnings"])
    if not history.source and not warnings:
        history = _UploadReader(upload, questions).read_unknown_tables()
    if not history.source:
        raise BadInputError(
            f"{upload.name} is no export that Matinee knows, and it has no table.{warnings}"
        )
    if not history.entries and not history.settings:
        raise BadInputError(f"{upload.name} lists no films.{warnings}")
    _join_reviews(history.entries)
    return history


class _UploadReader:
    """Reads `upload` in two passes, so that every limit applies before an entry is built."""

    def __init__(self, upload: ImportFile, questions: ImportQuestions) -> None:
        self._questions = questions
        self._budget = ReadBudget(upload.name, len(upload.data))
        self._table_reader = TableReader(_HEADER_HEADINGS, self._budget, _KEY_FIELDS)
        files, other_file_names = uploads.unpack_upload(upload, self._budget)
        self._files = [file for file in files if library_archive.is_library_file(file)] or files
        self._all_files = files
        self._settings: SettingValues = {}
        self._file_names = {file.name.lower() for file in self._files}
        self._omissions = OmissionLog()
        self._omissions.unused_file_names += other_file_names
        self._omissions.unused_file_names += [
            file.name
            for file in files
            if file.name.lower() not in self._file_names
            and file.data.strip(b"[]{} \r\n")
            and not library_archive.is_settings_file(file)
        ]
        self._trakt_lists = trakt.ListIndex(self._files)
        self._netflix_account = netflix.AccountReader(questions)

    def read_history(self) -> ParsedHistory:
        parts: list[_Part] = []
        for file in self._files:
            try:
                parts += self._load_file(file)
            except BadInputError as error:
                report = self._report_unreadable_file(file, error)
                parts.append(_Part(file, file.name, "", report.copy))
        self._omissions.unused_file_names += self._table_reader.skipped_table_names

        entries: list[HistoryEntry] = []
        source_names = []
        for part in self._select_parts(parts):
            try:
                entries += part.read_entries()
                source_names.append(part.source)
            except BadInputError as error:
                entries += self._report_unreadable_file(part.file, error)
        source = ", ".join(dict.fromkeys(filter(None, source_names)))
        return ParsedHistory(source, entries, self._omissions.build_report(), self._settings)

    def read_unknown_tables(self) -> ParsedHistory:
        """Read an upload that has no known key heading, with the columns that its owner assigns."""
        table_reader = TableReader(_HEADER_HEADINGS, self._budget)
        tables: list[Table] = []
        entries: list[HistoryEntry] = []
        for file in self._files:
            if json_records.is_json(file) or file.data.lstrip().startswith(_DOCUMENT_SIGNATURES):
                self._omissions.unused_file_names.append(file.name)
                continue
            try:
                tables += table_reader.read_tables(file)
            except BadInputError as error:
                entries += self._report_unreadable_file(file, error)
        self._omissions.unused_file_names += table_reader.skipped_table_names

        source = ""
        tables = header_inference.infer_headers(tables, HISTORY_HEADINGS, self._questions)
        for table in map(self._detect_columns, tables):
            mapped_indexes = column_mapping.ask_column_mapping(
                table.raw_table, table.column_indexes, spreadsheet.FIELD_LABELS, self._questions
            )
            if mapped_indexes.keys().isdisjoint(_KEY_FIELDS):
                self._omissions.unused_file_names.append(table.name)
                continue
            source = spreadsheet.SOURCE_NAME
            entries += self._read_table(table.raw_table, partial(spreadsheet.read_entries, table))
        if tables and not source:
            raise column_mapping.build_missing_title_error(tables[0])
        return ParsedHistory(source, entries, self._omissions.build_report(), {})

    def _select_parts(self, parts: list[_Part]) -> Iterator[_Part]:
        """Yield `parts`, except the generic tables in the other files of a service's export.

        Those, such as a profile or a log of messages, only look like lists of films.
        """
        service_file_names = {
            part.file.name for part in parts if part.source not in {"", spreadsheet.SOURCE_NAME}
        }
        for part in parts:
            if service_file_names and part.source and part.file.name not in service_file_names:
                self._omissions.unused_file_names.append(part.name)
            else:
                yield part

    def _report_unreadable_file(self, file: ImportFile, error: BadInputError) -> list[HistoryEntry]:
        """Return an invalid entry for `file`, or raise `error` if it affects the whole upload."""
        if len(self._files) == 1 or isinstance(error, UnansweredQuestionError | LimitExceededError):
            raise error
        return [HistoryEntry(file=file.name, line=1, outcome=RowOutcome.INVALID, reason=str(error))]

    def _load_file(self, file: ImportFile) -> list[_Part]:
        """Add `file` to the budget, and return its parts."""
        if not json_records.is_json(file):
            return list(self._load_tables(file))
        self._budget.add_cells(json_records.count_values(file))
        document = json_records.load_json(file)
        for json_format in (library_archive, simkl_backup, trakt):
            if json_format.matches_format(document):
                self._budget.add_rows(json_format.count_entries(document))
                read_entries = partial(self._read_json_file, file)
                return [_Part(file, file.name, json_format.SOURCE_NAME, read_entries)]
        if document and trakt.is_error_log(file):
            self._omissions.warnings.append(trakt.describe_error_log(file, document))
        elif document and not trakt.is_list_index(file):
            self._omissions.unused_file_names.append(file.name)
        return []

    def _read_json_file(self, file: ImportFile) -> list[HistoryEntry]:
        document = json_records.load_json(file)  # again, to keep one document in memory at a time
        if library_archive.matches_format(document):
            self._settings = library_archive.read_settings(document, self._all_files)
            return library_archive.read_entries(file, document, self._questions)
        if simkl_backup.matches_format(document):
            return simkl_backup.read_entries(file, document, self._questions)
        self._omissions.add_read_file(file.name, trakt.find_unused_keys(document))
        return trakt.read_entries(file, document, self._trakt_lists, self._questions)

    def _load_tables(self, file: ImportFile) -> Iterator[_Part]:
        for raw_table in self._table_reader.read_tables(file):
            table = self._detect_columns(raw_table)
            has_key_heading = header_inference.has_key_heading(raw_table, _KEY_HEADINGS)
            if not (has_key_heading and table.has_any_field(*_KEY_FIELDS)):
                self._omissions.unused_file_names.append(table.name)
                continue
            formats = (module for module in TABLE_FORMATS if module.matches_format(table))
            table_format = next(formats, spreadsheet)
            if table_format is netflix:
                read_entries = self._netflix_account.add_table(table)
            else:
                read_entries = partial(table_format.read_entries, table)
            read_table = partial(self._read_table, raw_table, read_entries)
            yield _Part(file, table.name, table_format.SOURCE_NAME, read_table)

    def _detect_columns(self, raw_table: Table) -> HistoryTable:
        column_indexes = headings.detect_columns(raw_table, HISTORY_HEADINGS)
        raw_table.read_log.clear()  # detection reads columns that the format may not use
        return HistoryTable(raw_table, column_indexes, self._questions, self._file_names)

    def _read_table(
        self, table: Table, read_entries: Callable[[], list[HistoryEntry]]
    ) -> list[HistoryEntry]:
        entries = read_entries()
        # Each skipped entry already gives its reason, so a table of them reports no columns.
        is_used = any(not entry.outcome for entry in entries)
        self._omissions.add_read_file(table.name, table.find_unread_headings() if is_used else [])
        return entries


def _join_reviews(entries: list[HistoryEntry]) -> None:
    """Move each film's reviews to its latest entry, oldest first: a library has one per film."""
    entries_by_key = defaultdict(list)
    for entry in entries:
        if entry.review and not entry.outcome:
            entries_by_key[entry.key].append(entry)
    for film_entries in entries_by_key.values():
        film_entries.sort(key=lambda entry: str(entry.watched_on or entry.logged_at or ""))
        *earlier_entries, latest_entry = film_entries
        distinct_reviews = dict.fromkeys(entry.review for entry in film_entries)
        set_review(latest_entry, "\n\n".join(distinct_reviews))
        latest_entry.has_spoilers = any(entry.has_spoilers for entry in film_entries)
        for entry in earlier_entries:
            entry.review = ""
