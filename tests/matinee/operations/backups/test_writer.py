import json
import stat
from concurrent.futures import ThreadPoolExecutor
from zipfile import ZipFile

import pytest
from allauth.usersessions.models import UserSession
from django.core.management import CommandError, call_command
from django.db import connection
from django.urls import reverse

from catalog.library import actions
from jobs.models import Job
from jobs.progress import ignore_progress
from matinee import task_names, tasks
from matinee.operations.backups import archive, automatic, tables
from matinee.operations.backups.writer import write_backup
from tests.support.datasets import create_film


def test_backup_excludes_only_cache_and_migration_tables(db):
    excluded_tables = set(connection.introspection.table_names()) - set(tables.list_table_names())
    assert excluded_tables == {"matinee_cache", "django_migrations"}


def test_backup_is_consistent_snapshot_with_mode_600(transactional_db, member, tmp_path):
    actions.rate_film(member.rater, create_film("Heat"), 4)

    def rate_new_film():
        actions.rate_film(member.rater, create_film("Alien"), 5)
        connection.close()

    def write_concurrently(label, steps):
        for step in steps:
            if step == "catalog_rating":  # catalog_film has been copied already
                executor.submit(rate_new_film).result()
            yield step

    path = tmp_path / "site.zip"
    with ThreadPoolExecutor() as executor:
        write_backup(path, write_concurrently)
    assert member.rater.rating_set.count() == 2
    with ZipFile(path) as backup:
        assert backup.read("tables/catalog_rating").count(b"\n") == 1
        assert json.loads(backup.read(archive.MANIFEST_ENTRY))["format"] == 1
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_failed_backup_keeps_existing_file(transactional_db, data_directory):
    def fail_after_first_step(label, steps):
        yield steps[0]
        raise OSError("No space left on device")

    path = data_directory / "site.zip"
    path.write_text("earlier")
    with pytest.raises(CommandError, match=r"Cannot back up to .*No space left"):
        write_backup(path, fail_after_first_step)
    assert [file.read_text() for file in data_directory.iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    ("name", "expected_error"),
    [("notes.txt", "is not a backup"), (".", "is not a backup"), ("no/such.zip", "no folder")],
)
def test_backup_does_not_overwrite_other_files(data_directory, name, expected_error):
    (data_directory / "notes.txt").write_text("mine")
    with pytest.raises(CommandError, match=expected_error):
        call_command("backup", data_directory / name)
    assert (data_directory / "notes.txt").read_text() == "mine"


def test_backup_of_empty_data_directory_is_rejected(data_directory):
    with pytest.raises(CommandError, match="There is no site in"):
        call_command("backup", data_directory / "site.zip")
    assert list(data_directory.iterdir()) == []


def test_daily_backups_rotate_only_if_site_has_data(transactional_db):
    directory = automatic.get_backup_directory()
    directory.mkdir()
    daily_names = [f"daily-2020010{day}-000000.zip" for day in range(1, 8)]
    other_names = ["before-upgrade-20190101-000000.zip", "daily-mine.zip"]
    for name in daily_names + other_names:
        (directory / name).touch()
    automatic.create_automatic_backup(automatic.BackupKind.DAILY)
    assert len(list(directory.iterdir())) == len(daily_names + other_names)

    create_film("Heat")
    tasks.schedule_maintenance()
    tasks.create_daily_backup(Job.objects.get(task=task_names.CREATE_DAILY_BACKUP).pk)
    remaining_names = {path.name for path in directory.iterdir()}
    [new_name] = remaining_names - {*daily_names, *other_names}
    assert remaining_names == {new_name, *daily_names[-4:], *other_names}
    assert archive.is_backup(directory / new_name)


def test_external_database_is_backed_up_daily(db, settings):
    settings.EMBEDDED_DATABASE = False
    tasks.schedule_maintenance()
    assert Job.objects.filter(task=task_names.CREATE_DAILY_BACKUP).exists()


def test_backup_holds_no_session_and_no_secret_key(transactional_db, member, client, settings):
    client.post(reverse("account_login"), {"login": "viewer", "password": "a long passphrase"})
    session_key = UserSession.objects.get().session_key
    path = settings.HOME / "site.zip"
    write_backup(path, ignore_progress)
    with archive.open_backup(path) as (backup, _):
        content = b"".join(map(backup.read, backup.namelist()))
    assert member.password.encode() in content
    assert session_key.encode() not in content
    assert settings.SECRET_KEY.encode() not in content


@pytest.mark.parametrize("is_embedded", [True, False])
def test_failing_upgrades_share_one_backup_and_rotate_none(transactional_db, settings, is_embedded):
    settings.EMBEDDED_DATABASE = is_embedded
    create_film("Heat")
    directory = automatic.get_backup_directory()
    directory.mkdir()
    earlier_paths = [directory / f"before-upgrade-2020010{day}-000000.zip" for day in (1, 2, 3)]
    for path in earlier_paths:
        path.touch()
    for _ in range(4):
        with pytest.raises(ValueError, match="migration"), automatic.back_up_before_upgrade():
            raise ValueError("The migration failed.")
    [attempt_path] = set(directory.iterdir()) - set(earlier_paths)
    assert archive.is_backup(attempt_path)
    assert all(path.exists() for path in earlier_paths)

    with automatic.back_up_before_upgrade():
        pass
    *kept_paths, new_path = sorted(directory.iterdir())
    assert kept_paths == earlier_paths[1:]
    assert new_path != attempt_path
    assert archive.is_backup(new_path)
