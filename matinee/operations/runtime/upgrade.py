"""Apply migrations safely: under a lock, after a backup, and in one transaction."""

import sys
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from django.core.management import CommandError, call_command
from django.core.management.commands import migrate
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from database.locks import AdvisoryLock

MIGRATION_LOCK = AdvisoryLock("migrating")
SERVING_LOCK = AdvisoryLock("serving")  # held in shared mode by each running site

type MigrationKey = tuple[str, str]  # app label and migration name


def upgrade_schema(create_backup: Callable[[], AbstractContextManager[None]]) -> None:
    """Apply any pending migrations, in the context `create_backup` unless the database is new."""
    with MIGRATION_LOCK.hold_exclusive():
        executor = MigrationExecutor(connection)
        applied_migrations = get_applied_migrations()
        if has_unknown_migrations(applied_migrations, executor.loader):
            raise CommandError(
                "A newer release of Matinee has changed this database. Run that release, "
                "or restore a backup from before the upgrade."
            )
        if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
            return
        if SERVING_LOCK.is_locked():
            raise CommandError(
                "This version changes the database, which an older site is using. "
                "Stop that site first."
            )
        with create_backup() if applied_migrations else nullcontext():
            print("Preparing the database's tables", file=sys.stderr)
            apply_pending_migrations()


def get_applied_migrations() -> list[MigrationKey]:
    return sorted(MigrationRecorder(connection).applied_migrations())


def has_unknown_migrations(keys: Collection[MigrationKey], loader: MigrationLoader) -> bool:
    """Return whether `keys` has a migration of an installed app that only a newer release has."""
    known_keys = set(loader.disk_migrations)
    for migration in loader.disk_migrations.values():
        known_keys.update(migration.replaces)
    return any(key not in known_keys and key[0] in loader.migrated_apps for key in keys)


@transaction.atomic
def apply_pending_migrations() -> None:
    """Migrate in one transaction, so that the previous release still runs after a failure.

    The `migrate` command also sends the signals on which Django renames the content types and
    permissions of renamed models.
    """
    call_command(_SingleTransactionMigrateCommand(), verbosity=0, skip_checks=True)


def apply_selected_migrations(keys: Collection[MigrationKey]) -> None:
    """Apply only the migrations in `keys`, without creating content types or permissions."""
    executor = MigrationExecutor(connection, _check_deferred_constraints)
    full_plan = executor.migration_plan(executor.loader.graph.leaf_nodes())
    plan = [
        (migration, is_backwards)
        for migration, is_backwards in full_plan
        if (migration.app_label, migration.name) in keys
    ]
    executor.migrate([], plan)


def _check_deferred_constraints(*_: Any) -> None:
    """Run between migrations: PostgreSQL cannot alter a table with pending foreign key checks."""
    connection.check_constraints()


class _SingleTransactionMigrateCommand(migrate.Command):
    def migration_progress_callback(self, *args: Any, **kwargs: Any) -> None:
        _check_deferred_constraints()
