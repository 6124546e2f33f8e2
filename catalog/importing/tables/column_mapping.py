"""Questions that let a file's owner assign a field to each column."""

from collections.abc import Iterable, Mapping

from catalog.importing.questions import ImportQuestions, Question, UnansweredQuestionError
from catalog.importing.tables import cells
from catalog.importing.tables.rows import HEADER_SEARCH_ROWS, normalize_heading
from catalog.importing.tables.table import Table
from catalog.importing.text import clean_text

MAX_COLUMNS = 100
IGNORED = "ignore"
QUESTION_PREFIX = "column_"


def build_question_name(heading: str) -> str:
    return QUESTION_PREFIX + normalize_heading(clean_text(heading))


def build_default_heading(column_index: int) -> str:
    return f"Column {column_index + 1}"


def ask_column_mapping(
    table: Table,
    detected_indexes: Mapping[str, int],
    field_labels: Mapping[str, str],
    questions: ImportQuestions,
) -> dict[str, int]:
    """Return the column index of each field of `field_labels`, asking a question per column.

    `detected_indexes` supplies the default answers.
    """
    default_fields = {
        index: field for field, index in detected_indexes.items() if field in field_labels
    }
    choices = {IGNORED: "Leave it out", **field_labels}
    column_indexes: dict[str, int] = {}
    for index, cell in enumerate(table.header.cells[:MAX_COLUMNS]):
        heading = clean_text(cell)[: cells.MAX_NAME_LENGTH]
        if not heading:
            continue
        default_field = default_fields.get(index, IGNORED)
        text = _add_example(table, index) if heading == build_default_heading(index) else heading
        field = questions.get_answer(build_question_name(heading), text, choices, default_field)
        # A column that the owner chose takes precedence over a detected one.
        if field != IGNORED and (field not in column_indexes or field != default_field):
            column_indexes[field] = index
    return column_indexes


def build_missing_title_error(table: Table) -> UnansweredQuestionError:
    headings = ", ".join(cells.quote_cell(clean_text(cell)) for cell in table.header.cells[:20])
    return UnansweredQuestionError(
        f"{table.name}, line {table.header.line_number}: no column is named Title. "
        f'Say which it is with --column "HEADING=title". The headings are {headings}.'
    )


def _add_example(table: Table, column_index: int) -> str:
    """Return the default heading of `column_index`, with the first value of that column."""
    heading = build_default_heading(column_index)
    for row in table.body[:HEADER_SEARCH_ROWS]:
        if value := clean_text("".join(row.cells[column_index : column_index + 1])):
            return f"{heading} ({cells.quote_cell(value)})"
    return heading


def get_ignored_headings(questions: Iterable[Question]) -> list[str]:
    return [
        question["text"]
        for question in questions
        if is_column_question(question) and question["answer"] == IGNORED
    ]


def is_column_question(question: Question) -> bool:
    return question["name"].startswith(QUESTION_PREFIX)
