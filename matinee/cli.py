"""The `matinee` command: runs a Django command, after starting and migrating the database."""

import os
import signal
import sys
from contextlib import ExitStack

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, ManagementUtility, get_commands
from django.db import Error

from database.errors import format_error_line
from matinee import __version__
from matinee.operations.backups.automatic import back_up_before_upgrade
from matinee.operations.runtime.site_database import open_database
from matinee.operations.runtime.upgrade import upgrade_schema

HELP_ARGUMENTS = {"help", "-h", "--help"}
# These run no model checks, which read the server's version for generated columns.
COMMANDS_WITHOUT_DATABASE = {"collectstatic", "diffsettings"}
COMMANDS_THAT_OPEN_DATABASE = {"backup", "restore"}
SCHEMA_COMMANDS = {"check", "dbshell", "makemigrations", "migrate", "showmigrations", "sqlmigrate"}
PLAIN_MIGRATE_ARGUMENTS = {"migrate", "--noinput", "--no-input"}


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "matinee.settings")
    # BLAS threads slow down the small matrix products of a request.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _install_signal_handlers()
    try:
        _run_command(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except (CommandError, ImproperlyConfigured, Error, OSError) as error:
        if "--traceback" in sys.argv:
            raise
        sys.exit(format_error_line(error))


def _install_signal_handlers() -> None:
    """Raise `KeyboardInterrupt` on termination, so that context managers stop their processes."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup ignores it
        signal.signal(signal.SIGHUP, signal.default_int_handler)


def _run_command(arguments: list[str]) -> None:
    if arguments in (["--version"], ["version"]):
        print(f"Matinee {__version__}")
        return
    if not arguments or (arguments[0].startswith("-") and arguments[0] not in HELP_ARGUMENTS):
        arguments = ["serve", *arguments]
    django.setup()
    os.umask(0o077)
    command = arguments[0]
    database_commands = get_commands().keys() - COMMANDS_WITHOUT_DATABASE
    with ExitStack() as stack:
        if command in database_commands and HELP_ARGUMENTS.isdisjoint(arguments):
            if command not in COMMANDS_THAT_OPEN_DATABASE:
                stack.enter_context(open_database())
                # A plain `migrate` gets the same backup and transaction as any other upgrade.
                if command not in SCHEMA_COMMANDS or PLAIN_MIGRATE_ARGUMENTS.issuperset(arguments):
                    upgrade_schema(back_up_before_upgrade)
            arguments.insert(1, "--traceback")  # makes Django propagate errors to `main`
        ManagementUtility(["matinee", *arguments]).execute()
