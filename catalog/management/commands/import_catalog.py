from pathlib import Path
from typing import Any

from catalog.importing import uploads
from catalog.importing.films import catalog_import, catalog_reader, import_plan
from catalog.importing.questions import ImportQuestions
from catalog.management.import_command import ImportCommand, describe_ignored_columns
from catalog.models import CatalogImport, CatalogRow
from database import bulk
from jobs.progress import show_progress_bar


class Command(ImportCommand):
    help = "Add and update films from a CSV or XLSX file. The admin can undo it."
    field_labels = catalog_reader.CATALOG_FIELD_LABELS

    @bulk.pause_garbage_collection()
    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        upload = uploads.read_import_file(file)
        questions = ImportQuestions(self.parse_column_options(options))
        rows = catalog_reader.read_catalog_rows(upload, questions)
        self.check_column_options(upload.name, questions, options)

        if options["dry_run"]:
            import_plan.plan_catalog_rows(rows, show_progress_bar)
        else:
            run = CatalogImport(file_name=upload.name, questions=questions.asked)
            catalog_import.import_catalog_rows(run, rows, show_progress_bar)

        changed_count = sum(bool(row.before) for row in rows)
        summary = f"Matched films with changes: {changed_count:,}."
        summary += describe_ignored_columns(questions)
        self.write_report(rows, _get_json_fields, summary, options)


def _get_json_fields(row: CatalogRow) -> dict[str, Any]:
    return {"changes": list(row.before)}
