"""The options and output that `import_history` and `import_catalog` share."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from catalog.importing.questions import ImportQuestions
from catalog.importing.tables import column_mapping
from catalog.importing.tables.header_inference import HEADER_CHOICES
from catalog.models import Film
from catalog.models.imports import BaseImportRow, RowOutcome


class ImportCommand(BaseCommand):
    requires_system_checks = []  # they would import every view, and SciPy
    field_labels: Mapping[str, str]  # the fields that --column accepts

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--dry-run", action="store_true", help="report, and change nothing")
        parser.add_argument("--json", action="store_true", help="print an object for each entry")
        choices = ", ".join([*self.field_labels, column_mapping.IGNORED])
        parser.add_argument(
            "--column",
            action="append",
            default=[],
            metavar="HEADING=FIELD",
            help=f"read a column as one of: {choices}",
        )
        parser.add_argument(
            "--header", choices=HEADER_CHOICES, help="whether a sheet starts with unknown headings"
        )

    def parse_column_options(self, options: dict[str, Any]) -> dict[str, str]:
        """Return --column and --header of `options` as answers to the column questions."""
        answers = {"header": options["header"]} if options["header"] else {}
        for value in options["column"]:
            heading, _, field = value.rpartition("=")
            if field not in self.field_labels and field != column_mapping.IGNORED:
                choices = ", ".join(self.field_labels)
                raise CommandError(f"--column takes HEADING=FIELD, with one of: {choices}.")
            answers[column_mapping.build_question_name(heading)] = field
        return answers

    def check_column_options(
        self, file_name: str, questions: ImportQuestions, options: dict[str, Any]
    ) -> None:
        """Raise `CommandError` if a --column value answers none of the asked `questions`."""
        asked_names = {question["name"] for question in questions.asked}
        if self.parse_column_options(options).keys() - asked_names - {"header"}:
            raise CommandError(
                f"--column names a heading that {file_name} does not have, or that is fixed."
            )

    def write_report[RowT: BaseImportRow](
        self,
        rows: Sequence[RowT],
        get_extra_fields: Callable[[RowT], dict[str, Any]],
        summary: str,
        options: dict[str, Any],
    ) -> None:
        """Print `rows` and `summary`. With --json, `get_extra_fields` adds to each row's object."""
        ending = "This was a dry run: nothing is stored." if options["dry_run"] else "Imported."
        summary = f"{_format_outcome_counts(rows)}. {summary} {ending}"
        if options["json"]:
            self.stdout.write("\n".join(_format_json_lines(rows, get_extra_fields)))
            self.stderr.write(summary, style_func=str)  # without the colour of an error
        else:
            self.stdout.write("\n".join([*_format_reason_lines(rows), summary]))


def describe_ignored_columns(questions: ImportQuestions) -> str:
    """Return a sentence to append to the summary, or "" if no column was ignored."""
    headings = column_mapping.get_ignored_headings(questions.asked)
    return f" Columns left out: {', '.join(headings)}." if headings else ""


def _format_json_lines[RowT: BaseImportRow](
    rows: Sequence[RowT], get_extra_fields: Callable[[RowT], dict[str, Any]]
) -> Iterator[str]:
    imdb_ids = dict(Film.objects.exclude(imdb_id="").values_list("id", "imdb_id"))
    for row in rows:
        is_matched = row.outcome == RowOutcome.MATCHED
        fields = {
            "file": row.file,
            "line": row.line,
            "title": row.title,
            "year": row.year,
            "outcome": row.outcome,
            "imdb_id": imdb_ids.get(row.film_id) if is_matched and row.film_id else None,
        }
        optional_fields = {**get_extra_fields(row), "reason": row.reason}
        fields |= {name: value for name, value in optional_fields.items() if value}
        yield json.dumps(fields, default=str)


def _format_reason_lines(rows: Sequence[BaseImportRow]) -> Iterator[str]:
    for row in rows:
        if row.reason:
            title = f" ({row.title})" if row.title else ""
            yield f"{row.file}, line {row.line}{title}, {row.outcome}: {row.reason}"


def _format_outcome_counts(rows: Sequence[BaseImportRow]) -> str:
    counts = Counter(row.outcome for row in rows)
    return ", ".join(f"{counts[outcome]:,} {outcome}" for outcome in RowOutcome.values)
