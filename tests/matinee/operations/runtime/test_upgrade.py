from contextlib import nullcontext

import pytest
from django.core.management import CommandError
from django.db import Error, connection
from django.db.migrations.recorder import MigrationRecorder

from matinee.operations.runtime.upgrade import SERVING_LOCK, get_applied_migrations, upgrade_schema
from tests.support.locks import hold_lock_in_other_session

pytestmark = pytest.mark.django_db
IDEMPOTENT_MIGRATION = ("matinee", "0001_initial")


def test_upgrade_requires_stopped_site_and_backs_up_once():
    MigrationRecorder(connection).record_unapplied(*IDEMPOTENT_MIGRATION)
    with (
        hold_lock_in_other_session(SERVING_LOCK),
        pytest.raises(CommandError, match="Stop that site first"),
    ):
        upgrade_schema(create_backup=pytest.fail)
    backups = []
    for _ in range(2):
        upgrade_schema(create_backup=lambda: nullcontext(backups.append(get_applied_migrations())))
    [migrations_at_backup] = backups
    assert set(get_applied_migrations()) - set(migrations_at_backup) == {IDEMPOTENT_MIGRATION}


def test_failed_upgrade_applies_no_migration():
    failing_migration = ("sessions", "0001_initial")  # its table already exists
    for migration in (IDEMPOTENT_MIGRATION, failing_migration):
        MigrationRecorder(connection).record_unapplied(*migration)
    expected_migrations = get_applied_migrations()
    with pytest.raises(Error, match="already exists"):
        upgrade_schema(create_backup=nullcontext)
    assert get_applied_migrations() == expected_migrations


def test_database_of_newer_release_is_rejected():
    MigrationRecorder(connection).record_applied("catalog", "9999_future")
    with pytest.raises(CommandError, match="A newer release"):
        upgrade_schema(create_backup=pytest.fail)
