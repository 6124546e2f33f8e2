"""A member's downloads: all of their data as a zip of JSON files, and a file for Letterboxd."""

import json
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from functools import partial
from itertools import batched, chain, count
from typing import IO, Any, NamedTuple

from allauth.account.models import EmailAddress
from allauth.usersessions.models import UserSession
from django.contrib.admin.models import LogEntry
from django.db.models import BinaryField, Model
from django.db.models.functions import Substr
from django.http import FileResponse, HttpRequest
from django.utils import timezone

from accounts.exports import EXPORT_BATCH_SIZE, build_export_response
from accounts.models import Device, Follow, Member, Rater
from catalog.importing.history import letterboxd_export
from catalog.importing.history.formats import library_archive
from catalog.models import (
    CatalogImport,
    Delivery,
    HistoryEntry,
    HistoryImport,
    LastWrite,
    LibraryChange,
    MatchAnswer,
    PublishedRating,
    SupersededEntry,
    SyncResult,
    Webhook,
)
from recommender.models import Impression, Preferences

UPLOAD_SLICE_BYTES = 4_000_000

_FILM_LOOKUPS = ("film__title", "film__year", "film__imdb_id")


class ExportedTable(NamedTuple):
    """The rows of `model` that belong to a member, with every column but `excluded_fields`."""

    model: type[Model]
    rater_lookup: str  # the path from a row to its rater
    excluded_fields: tuple[str, ...] = ()
    extra_lookups: tuple[str, ...] = ()
    export_keys: Mapping[str, str] = {}  # the key of each column that is not exported by its name


# By file name. The file names and keys are a public format: when a model field is renamed, keep
# its key with `export_keys`.
EXPORTED_TABLES = {
    "account": ExportedTable(Member, "rater", excluded_fields=("password",)),
    "email-addresses": ExportedTable(EmailAddress, "user__rater"),
    "profile": ExportedTable(Rater, "pk"),
    "dials": ExportedTable(Preferences, "rater"),
    "left-out-genres": ExportedTable(
        Preferences.left_out_genres.through, "preferences__rater", extra_lookups=("genre__name",)
    ),
    "following": ExportedTable(Follow, "follower", extra_lookups=("followed__member__username",)),
    "followers": ExportedTable(Follow, "followed", extra_lookups=("follower__member__username",)),
    "devices": ExportedTable(
        Device,
        "user__rater",
        excluded_fields=("digest", "token_key"),
        export_keys={
            "last_client_timestamp": "last_made_at",
            "last_server_timestamp": "last_dated_at",
        },
    ),
    "browser-sessions": ExportedTable(
        UserSession, "user__rater", excluded_fields=("session_key", "data")
    ),
    "exposures": ExportedTable(Impression, "rater", extra_lookups=_FILM_LOOKUPS),
    "library-changes": ExportedTable(LibraryChange, "rater", extra_lookups=_FILM_LOOKUPS),
    "published-ratings": ExportedTable(PublishedRating, "rater", extra_lookups=_FILM_LOOKUPS),
    "superseded-entries": ExportedTable(SupersededEntry, "rater", extra_lookups=_FILM_LOOKUPS),
    "sync-stamps": ExportedTable(
        LastWrite,
        "rater",
        export_keys={
            "field_key": "topic",
            "written_at": "at",
            "previous_written_at": "earlier_at",
            "is_present": "is_on",
        },
    ),
    "sync-receipts": ExportedTable(SyncResult, "rater"),
    "imports": ExportedTable(
        HistoryImport,
        "rater",
        excluded_fields=("upload",),
        export_keys={
            "change_ranges": "changes",
            "created_list_ids": "lists_made",
            "created_list_entry_ids": "list_entries_made",
        },
    ),
    "import-entries": ExportedTable(
        HistoryEntry,
        "run__rater",
        excluded_fields=("write_stage",),
        export_keys={"logged_at": "noted_at"},
    ),
    "import-answers": ExportedTable(
        MatchAnswer,
        "rater",
        extra_lookups=_FILM_LOOKUPS,
        export_keys={"offered_film_ids": "offered"},
    ),
    "webhook": ExportedTable(
        Webhook,
        "rater",
        excluded_fields=("secret_hash",),
        extra_lookups=("rater__time_zone",),
        export_keys={"rater__time_zone": "time_zone"},
    ),
    "webhook-log": ExportedTable(Delivery, "rater"),
    "admin-actions": ExportedTable(LogEntry, "user__rater"),
    "catalogue-imports": ExportedTable(CatalogImport, "author__rater", excluded_fields=("upload",)),
}


def build_archive_response(request: HttpRequest, rater: Rater) -> FileResponse:
    return build_export_response(request, partial(write_account_archive, rater))


def build_letterboxd_response(request: HttpRequest, rater: Rater) -> FileResponse:
    return build_export_response(request, partial(write_letterboxd_export, rater))


def write_account_archive(rater: Rater, file: IO[bytes]) -> str:
    """Write a zip of all data on `rater` to `file`, and return its name.

    Its library.json can be imported again.
    """
    with _create_zip(file) as archive:
        library = library_archive.build_library_archive(rater)
        _write_zip_member(archive, "library.json", _iter_json_chunks(library))
        for name, table in EXPORTED_TABLES.items():
            _write_zip_member(archive, f"{name}.json", _iter_json_chunks(_iter_rows(table, rater)))
        for import_id in rater.imports.exclude(upload=b"").values_list("id", flat=True):
            _write_zip_member(archive, f"uploads/import-{import_id}", _iter_upload(import_id))
    return _build_file_name(rater, "matinee", "zip")


def write_letterboxd_export(rater: Rater, file: IO[bytes]) -> str:
    """Write one CSV, or a zip of parts above Letterboxd's size limit, and return its name."""
    parts = letterboxd_export.iter_letterboxd_files(rater)
    first_part, second_part = next(parts), next(parts, None)
    if second_part is None:
        file.write(first_part)
        return _build_file_name(rater, "matinee-for-letterboxd", "csv")
    with _create_zip(file) as archive:
        for number, part in enumerate(chain([first_part, second_part], parts), 1):
            archive.writestr(f"part-{number}.csv", part)
    return _build_file_name(rater, "matinee-for-letterboxd", "zip")


def get_export_columns(table: ExportedTable) -> dict[str, str]:
    """Return the ORM lookup of each key that the rows of `table` have in the export."""
    fields = table.model._meta.fields
    lookups = [field.attname for field in fields if field.name not in table.excluded_fields]
    lookups += table.extra_lookups
    return {table.export_keys.get(lookup, lookup): lookup for lookup in lookups}


def _iter_rows(table: ExportedTable, rater: Rater) -> Iterator[dict[str, Any]]:
    columns = get_export_columns(table)
    rows = table.model._default_manager.filter(**{table.rater_lookup: rater.pk}).order_by("pk")
    for row in rows.values_list(*columns.values()).iterator(EXPORT_BATCH_SIZE):
        yield dict(zip(columns, row, strict=True))


def _iter_upload(import_id: int) -> Iterator[bytes]:
    """Yield the uploaded file of the import `import_id`, in slices of `UPLOAD_SLICE_BYTES`."""
    imports = HistoryImport.objects.filter(pk=import_id)
    for position in count(1, UPLOAD_SLICE_BYTES):
        upload_slice = Substr("upload", position, UPLOAD_SLICE_BYTES, output_field=BinaryField())
        if not (data := imports.values_list(upload_slice, flat=True).first()):
            return
        yield bytes(data)


def _iter_json_chunks(value: Any) -> Iterator[bytes]:
    """Yield `value` as JSON, with an iterator as an array that has one row per line."""
    # `DjangoJSONEncoder` would drop microseconds.
    encoder = json.JSONEncoder(ensure_ascii=False, default=_format_non_json_value)
    if isinstance(value, dict):
        yield b"{"
        for index, (key, item) in enumerate(value.items()):
            yield (b",\n" if index else b"") + encoder.encode(key).encode() + b": "
            yield from _iter_json_chunks(item)
        yield b"}"
    elif isinstance(value, Iterator):
        yield b"[\n"
        lines = map(encoder.encode, value)
        for index, batch in enumerate(batched(lines, EXPORT_BATCH_SIZE, strict=False)):
            yield (b",\n" if index else b"") + ",\n".join(batch).encode()
        yield b"\n]"
    else:
        yield encoder.encode(value).encode()


def _format_non_json_value(value: object) -> str:
    return value.isoformat() if isinstance(value, date) else str(value)


def _create_zip(file: IO[bytes]) -> zipfile.ZipFile:
    return zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=2)


def _write_zip_member(archive: zipfile.ZipFile, name: str, chunks: Iterable[bytes]) -> None:
    member_info = zipfile.ZipInfo(name, timezone.now().timetuple()[:6])
    member_info.compress_type = archive.compression
    member_info.compress_level = archive.compresslevel
    with archive.open(member_info, "w") as member:
        member.writelines(chunks)


def _build_file_name(rater: Rater, prefix: str, extension: str) -> str:
    return f"{prefix}-{rater.get_local_date()}.{extension}"
