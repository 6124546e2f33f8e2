import json
from pathlib import Path
from zipfile import ZipFile

import pytest
from django.apps import apps
from django.contrib.auth.models import Permission
from django.contrib.contenttypes.models import ContentType
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, default_storage
from django.core.management import CommandError, call_command
from django.db import Error, connection

from accounts.models import Member
from catalog.models import DiscardedPoster, Film
from jobs.progress import ignore_progress
from matinee.operations.backups import archive, tables
from matinee.operations.backups.automatic import get_backup_directory
from matinee.operations.backups.restore import restore_backup
from matinee.operations.backups.writer import write_backup
from matinee.operations.runtime.upgrade import SERVING_LOCK
from tests.support import factories
from tests.support.datasets import create_film
from tests.support.locks import hold_lock_in_other_session

MINIMAL_MANIFEST = {
    "format": 1,
    "release": "0.0.1",
    "made_at": "2026-01-01T00:00:00+00:00",
    "migrations": [["jobs", "0001_initial"]],
    "tables": [],
    "uploads": [],
}
UNKNOWN_TABLE = {"name": "absent", "columns": [], "last_ids": {}}


def restore_file(path, replace=True):
    with archive.open_backup(path) as (backup, manifest):
        return restore_backup(backup, manifest, ignore_progress, replace=replace)


def dump_all_rows():
    rows_by_table = {}
    with connection.cursor() as cursor:
        for table_name in tables.list_table_names():
            if table_name != "catalog_version":  # every write to the catalogue changes it
                cursor.execute(f"SELECT row::text FROM {table_name} AS row ORDER BY 1")
                rows_by_table[table_name] = cursor.fetchall()
    return rows_by_table


def write_minimal_backup(path, **manifest_overrides):
    with ZipFile(path, "w") as backup:
        backup.writestr(archive.SECRET_KEY_ENTRY, "a key")
        backup.writestr(archive.MANIFEST_ENTRY, json.dumps(MINIMAL_MANIFEST | manifest_overrides))
        for name in manifest_overrides.get("uploads", []):
            backup.writestr(archive.UPLOADS_PREFIX + name, "an image")
    return path


def test_older_backup_is_migrated_with_all_rows_uploads_and_sequences(
    transactional_db, member, settings, tmp_path
):
    storage_without_paths = {"BACKEND": "django.core.files.storage.InMemoryStorage"}
    settings.STORAGES = {**settings.STORAGES, "default": storage_without_paths}
    default_storage.save("posters/é 1.jpg", ContentFile(b"an image"))
    factories.populate_library(member.rater, 1, text="Tab\tline\n\\. \\N “Amélie”")
    deleted_film_id = create_film("Merged away").pk
    Film.objects.filter(pk=deleted_film_id).delete()
    expected_rows = dump_all_rows()
    call_command("migrate", "usersessions", "zero", verbosity=0)
    path = tmp_path / "site.zip"
    write_backup(path, ignore_progress)

    factories.create_member_rater("later")
    Film.objects.filter(pk=Film.objects.first().pk).update(poster="posters/later.jpg")
    default_storage.open("posters/é 1.jpg", "wb").write(b"overwritten")
    with pytest.raises(CommandError, match="holds a site already"):
        restore_file(path, replace=False)
    assert "Members: 1. Films: 5. Ratings: 1. Uploads: 1." in restore_file(path)

    assert DiscardedPoster.objects.filter(name="posters/later.jpg").delete()[0] == 1
    assert not (settings.HOME / "secret-key").exists()  # the placeholder is not installed
    assert dump_all_rows() == expected_rows
    assert default_storage.listdir("posters")[1] == ["é 1.jpg"]
    assert default_storage.open("posters/é 1.jpg").read() == b"an image"
    assert create_film("Next").pk == deleted_film_id + 1
    [automatic_backup_path] = get_backup_directory().glob("before-restore-*")
    assert b"later" in ZipFile(automatic_backup_path).read("tables/accounts_member")


def test_released_backup_leaves_no_content_type_or_permission_of_renamed_model(transactional_db):
    restore_file(Path(__file__).parents[3] / "release/fixtures/backup.zip")
    expected_keys = {(model._meta.app_label, model._meta.model_name) for model in apps.get_models()}
    assert set(ContentType.objects.values_list("app_label", "model")) == expected_keys
    for codename, model_name in Permission.objects.values_list("codename", "content_type__model"):
        assert codename.endswith(f"_{model_name}")


def test_failed_restore_is_rolled_back(transactional_db, member, data_directory, tmp_path):
    expected_rows = dump_all_rows()
    job_table = {"name": "jobs_job", "columns": ["id"], "last_ids": {}}
    path = write_minimal_backup(tmp_path / "site.zip", tables=[job_table])
    with ZipFile(path, "a") as backup:
        backup.writestr("tables/jobs_job", "not a number\n")
    with pytest.raises(Error, match="not a number"):
        restore_file(path)
    assert dump_all_rows() == expected_rows
    assert not (data_directory / "secret-key").exists()


def test_failed_restore_does_not_rotate_automatic_backups(transactional_db, member):
    directory = get_backup_directory()
    directory.mkdir()
    paths = [directory / f"before-restore-2020010{day}-000000.zip" for day in (1, 2, 3)]
    for path in paths:
        with ZipFile(write_minimal_backup(path, tables=[UNKNOWN_TABLE]), "a") as backup:
            backup.writestr("tables/absent", "")
    with pytest.raises(CommandError, match="not those that its migrations make"):
        restore_file(paths[0])
    assert all(path.exists() for path in paths)


def test_storage_failure_keeps_existing_uploads(transactional_db, member, monkeypatch, tmp_path):
    for name in ("posters/kept.jpg", "posters/later/gone.jpg"):
        default_storage.save(name, ContentFile(b"an image"))
    path = tmp_path / "site.zip"
    write_backup(path, ignore_progress)
    default_storage.delete("posters/later/gone.jpg")

    def raise_disk_error(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(FileSystemStorage, "_save", raise_disk_error)
    with pytest.raises(OSError, match="No space"):
        restore_file(path)
    assert default_storage.exists("posters/kept.jpg")


def test_restore_is_rejected_while_another_machine_serves(member, tmp_path):
    with (
        hold_lock_in_other_session(SERVING_LOCK),
        pytest.raises(CommandError, match="Stop that site first"),
    ):
        restore_file(write_minimal_backup(tmp_path / "site.zip"))
    assert Member.objects.exists()


@pytest.mark.parametrize(
    ("manifest_overrides", "expected_error"),
    [
        ({"format": 2, "new_field": True}, "newer release"),
        ({"release": "999.0"}, "newer release"),
        ({"migrations": [["catalog", "9999_future"]]}, "newer release"),
        ({"format": "one"}, "not a Matinee backup"),
        ({"tables": [UNKNOWN_TABLE]}, "damaged"),
        ({"uploads": ["../../outside"]}, "damaged"),
        ({"uploads": ["/outside"]}, "damaged"),
    ],
)
def test_invalid_manifest_is_rejected_before_any_write(
    data_directory, tmp_path, manifest_overrides, expected_error
):
    path = write_minimal_backup(tmp_path / "site.zip", **manifest_overrides)
    with pytest.raises(CommandError, match=expected_error):
        call_command("restore", path)
    assert list(data_directory.iterdir()) == []


def test_truncated_corrupt_or_unrelated_file_is_rejected(data_directory, tmp_path):
    path = write_minimal_backup(tmp_path / "site.zip", uploads=["posters/1.jpg"])
    with archive.open_backup(path) as (_, manifest):
        assert manifest.uploads == ["posters/1.jpg"]
    valid_content = path.read_bytes()
    truncated_contents = [valid_content[:length] for length in range(len(valid_content))]
    corrupt_content = valid_content.replace(b"an image", b"an imago")
    unrelated_content = valid_content.replace(b"matinee", b"another")
    for content in (*truncated_contents, corrupt_content, unrelated_content):
        path.write_bytes(content)
        with pytest.raises(CommandError, match="cut short, damaged or not a Matinee backup"):
            call_command("restore", path)
    assert list(data_directory.iterdir()) == []
