"""An editor's changes to one film, each recorded in the admin's audit log."""

from django.contrib.admin.models import ADDITION, CHANGE, LogEntry
from django.core.files import File
from django.db import transaction
from django.db.models import QuerySet

from accounts import audit_log
from accounts.models import Member
from catalog import task_names
from catalog.films import records
from catalog.films.records import FilmRecord
from catalog.films.writing import admin_edits
from catalog.importing.history import pending_entries
from catalog.models import Film
from jobs.queue import enqueue_job


def read_editable_records(films: QuerySet[Film]) -> dict[int, FilmRecord]:
    """Return the records of `films` by id, extended with `id`, `status` and `poster_url`."""
    film_records = records.read_film_records(films)
    return {
        film.pk: {
            **film_records[film.pk],
            "id": film.pk,
            "status": film.status,
            "poster_url": film.poster and film.poster.url,
        }
        for film in films.filter(pk__in=film_records).only("status", "poster")
    }


@transaction.atomic
def create_film_as_editor(editor: Member, record: FilmRecord) -> int:
    """Create a film from `record`, which may include `status`, and return its id."""
    [film_id] = admin_edits.create_films_as_admin([record])
    if "status" in record:
        Film.objects.filter(pk=film_id).update(status=record["status"])
    _log_action(editor, film_id, ADDITION, {"added": {}})
    enqueue_pending_entry_matching()
    return film_id


@transaction.atomic
def update_film_as_editor(editor: Member, film: Film, new_values: FilmRecord) -> None:
    """Apply `new_values`, which may include `status`, to `film`. Unchanged fields are ignored."""
    film_row = records.lock_films([film.pk])
    stored_record = read_editable_records(film_row)[film.pk]
    changes = records.select_changed_fields(stored_record, new_values)
    if not changes:
        return
    admin_edits.update_films_as_admin({film.pk: changes})
    if "status" in changes:
        film_row.update(status=changes["status"])
    descriptions = [
        audit_log.describe_field_change(field.replace("_", " "), stored_record[field], value)
        for field, value in changes.items()
    ]
    _log_action(editor, film.pk, CHANGE, {"changed": {"fields": descriptions}})
    enqueue_pending_entry_matching()


@transaction.atomic
def set_poster_as_editor(editor: Member, film: Film, image: File | None) -> None:
    """Replace the poster of `film` with `image`, or remove it if `image` is None."""
    previous_name = film.poster.name
    film.poster = image or ""
    film.save(update_fields=["poster", "updated_at"])
    admin_edits.protect_fields(Film.objects.filter(pk=film.pk), ["poster"])
    description = audit_log.describe_field_change("poster", previous_name, film.poster.name)
    _log_action(editor, film.pk, CHANGE, {"changed": {"fields": [description]}})


def enqueue_pending_entry_matching() -> None:
    """Queue a new match of members' pending import entries. Call this after saving a film."""
    if pending_entries.has_entries_to_resolve():
        enqueue_job(task_names.MATCH_PENDING_ENTRIES)


def _log_action(editor: Member, film_id: int, action_flag: int, message: dict[str, dict]) -> None:
    LogEntry.objects.log_actions(editor.pk, Film.objects.filter(pk=film_id), action_flag, [message])
