import os
from datetime import timedelta

import pytest
from django.utils import timezone

from jobs.models import Job
from jobs.queue import enqueue_job
from matinee import task_names
from matinee.operations.backups import automatic
from matinee.operations.backups.expiry import BACKUP_RETENTION, delete_expired_backups
from tests.matinee.operations.backups.test_restore import write_minimal_backup

pytestmark = pytest.mark.django_db
ONE_DAY = timedelta(days=1)


def create_backup_file(kind, age):
    directory = automatic.get_backup_directory()
    directory.mkdir(exist_ok=True)
    timestamp = (timezone.now() - age).strftime(automatic.TIMESTAMP_FORMAT)
    return write_minimal_backup(directory / f"{kind}-{timestamp}.zip")


def list_remaining_paths():
    delete_expired_backups()
    return set(automatic.get_backup_directory().iterdir())


def test_every_kind_of_automatic_backup_expires_by_the_stated_time(member_client):
    recent_paths = set()
    for kind in automatic.BackupKind:
        create_backup_file(kind, BACKUP_RETENTION)
        recent_paths.add(create_backup_file(kind, BACKUP_RETENTION - ONE_DAY))
    directory = automatic.get_backup_directory()
    for name in (automatic.UPGRADE_ATTEMPT_FILE_NAME, ".daily.zip.killed.part", "daily-mine.zip"):
        os.utime(write_minimal_backup(directory / name), (0, 0))
    assert list_remaining_paths() == {*recent_paths, directory / "daily-mine.zip"}
    page = member_client.get("/account/delete/").text
    assert f"automatic backups within {BACKUP_RETENTION.days} days" in page


def test_last_valid_backup_is_kept_until_another_exists():
    create_backup_file("daily", BACKUP_RETENTION + 2 * ONE_DAY)
    valid_path = create_backup_file("before-upgrade", BACKUP_RETENTION + ONE_DAY)
    corrupt_path = create_backup_file("daily", ONE_DAY)
    corrupt_path.write_bytes(corrupt_path.read_bytes()[:-1])
    assert list_remaining_paths() == {valid_path, corrupt_path}
    new_path = create_backup_file("daily", timedelta())
    assert list_remaining_paths() == {new_path, corrupt_path}


def test_only_backup_of_a_machine_expires_after_another_machine_has_made_one(member, settings):
    settings.CLUSTER_VARIABLE_IS_SET = dict.fromkeys(settings.CLUSTER_VARIABLE_IS_SET, True)
    path = create_backup_file("before-upgrade", BACKUP_RETENTION)
    enqueue_job(task_names.CREATE_DAILY_BACKUP)
    assert list_remaining_paths() == {path}
    Job.objects.update(state=Job.State.DONE)
    assert list_remaining_paths() == set()
