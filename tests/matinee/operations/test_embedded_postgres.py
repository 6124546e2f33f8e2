"""Under root, no account may reach the server's files or socket. Otherwise only their owner may."""

import os
import pwd
import stat
from contextlib import closing

import pytest

from matinee.operations.embedded_postgres import unprivileged_user
from matinee.operations.embedded_postgres.server import EmbeddedPostgres
from tests.support.processes import create_traversable_directory


def execute_sql(postgres, sql):
    with (
        closing(postgres.open_connection()) as connection,
        connection,
        connection.cursor() as cursor,
    ):
        cursor.execute(sql)
        return cursor.fetchone()[0]


def assert_server_is_private(postgres):
    user_id = postgres._find_server_process().uids().real
    if os.geteuid() == 0:
        assert user_id not in {account.pw_uid for account in pwd.getpwall()}
    for directory in (postgres.server_directory, postgres.socket_directory):
        assert (directory.stat().st_uid, stat.S_IMODE(directory.stat().st_mode)) == (user_id, 0o700)
    assert {path.lstat().st_uid for path in postgres.server_directory.rglob("*")} <= {0, user_id}


def test_new_database_is_private():
    with create_traversable_directory() as directory:
        postgres = EmbeddedPostgres(directory)
        with postgres.keep_running():
            assert_server_is_private(postgres)


@pytest.mark.parametrize("directory_name", ["home", "long" * 30], ids=["short", "socket in /tmp"])
def test_running_database_of_nobody_becomes_private(monkeypatch, directory_name):
    with create_traversable_directory() as directory:
        home = directory / directory_name
        home.mkdir()
        with monkeypatch.context() as patch:
            if os.geteuid() == 0:
                nobody_id = pwd.getpwnam("nobody").pw_uid
                patch.setattr(unprivileged_user, "get_server_user_id", lambda: nobody_id)
            released_postgres = EmbeddedPostgres(home)
        with released_postgres.keep_running():
            execute_sql(released_postgres, "CREATE TABLE kept AS SELECT 7 AS value; SELECT 1")
            postgres = EmbeddedPostgres(home)
            with postgres.keep_running():
                assert_server_is_private(postgres)
                assert execute_sql(postgres, "SELECT value FROM kept") == 7
