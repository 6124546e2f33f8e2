from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from accounts.models import Rater
from accounts.time_zones import get_time_zone_labels
from catalog.importing import uploads
from catalog.importing.history import (
    archived_settings,
    film_resolution,
    history_import,
    upload_reader,
)
from catalog.importing.history.formats import spreadsheet
from catalog.importing.history.parsing.dates import DATE_ORDERS
from catalog.importing.history.parsing.omissions import describe_omissions
from catalog.importing.questions import ImportQuestions
from catalog.management.import_command import ImportCommand
from catalog.models import Film, HistoryEntry, HistoryImport
from catalog.models.imports import EntryEffect
from jobs.progress import show_progress_bar

ANSWER_OPTIONS = ("profile", "date_order", "scale", "shelf")  # each is a question's name


class Command(ImportCommand):
    help = "Import a member's ratings, viewings and lists. They can undo it at /imports/."
    field_labels = spreadsheet.FIELD_LABELS

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--member", help="a username; a dry run needs none")
        parser.add_argument("--profile", help="whose viewings to take from a Netflix account")
        parser.add_argument("--date-order", choices=DATE_ORDERS, help="for dates like 03/04/24")
        parser.add_argument(
            "--time-zone", help="dates the file's instants; defaults to the member's"
        )
        parser.add_argument(
            "--scale", choices=spreadsheet.RATING_SCALES, help="a spreadsheet's top rating"
        )
        parser.add_argument(
            "--shelf", choices=["seen", "watchlist", "list"], help="for a plain list of films"
        )

    def handle(self, *args: Any, file: Path, member: str | None, **options: Any) -> None:
        if not (member or options["dry_run"]):
            raise CommandError("Say whose history it is with --member NAME, or use --dry-run.")
        rater = _get_rater(member) if member else None
        time_zone = options["time_zone"] or (rater.time_zone if rater else "")
        if time_zone and time_zone not in get_time_zone_labels():
            raise CommandError(f"--time-zone takes a name such as Europe/Paris, not {time_zone}.")
        upload = uploads.read_import_file(file)
        answers = {name: options[name] for name in ANSWER_OPTIONS if options[name]}
        questions = ImportQuestions(answers | self.parse_column_options(options))
        history = upload_reader.read_history(upload, questions)
        self.check_column_options(upload.name, questions, options)
        history.localize_viewings(time_zone)
        source, entries, omissions, settings = history
        setting_changes = archived_settings.plan_changes(rater, settings) if rater else []

        if rater and not options["dry_run"]:
            run = HistoryImport(
                rater=rater,
                file_name=upload.name,
                source=source,
                omissions=omissions,
                archived_settings=settings,
            )
            entries = history_import.import_history_now(run, entries, show_progress_bar)
        else:
            history_import.dry_run_import(rater, entries, show_progress_bar)

        _describe_candidates(entries)
        summary = f"Read as: {source}.{describe_omissions(omissions)}"
        if rater:
            added_count = sum(entry.effect == EntryEffect.ADDS for entry in entries)
            summary += f" Entries that are new to {rater}: {added_count:,}."
        summary += "".join(f" {change['description']}" for change in setting_changes)
        self.write_report(entries, _get_json_fields, summary, options)


def _get_rater(username: str) -> Rater:
    rater = Rater.objects.filter(member__username__iexact=username).first()
    if rater is None:
        raise CommandError(f"There is no member named {username}.")
    return rater


def _describe_candidates(entries: list[HistoryEntry]) -> None:
    """Name the candidate films in the `reason` of each of `entries` that has none."""
    films = Film.objects.in_bulk({film_id for entry in entries for film_id in entry.candidates})
    for entry in entries:
        if entry.candidates and not entry.reason:
            candidates = (films[film_id] for film_id in entry.candidates)
            names = " or ".join(f"{film} {film.imdb_id}".strip() for film in candidates)
            entry.reason = f"it is taken to be {names}" if entry.film_id else f"it could be {names}"


def _get_json_fields(entry: HistoryEntry) -> dict[str, Any]:
    if entry.outcome in film_resolution.UNUSABLE_OUTCOMES:
        return {}
    return {
        "rating": entry.stars,
        "watched_on": entry.watched_on,
        "tags": entry.tags,
        "shelf": entry.shelf,
        "list": entry.list_name,
        "effect": entry.effect,
        "runtime": entry.runtime,
        "directors": entry.directors,
    }
