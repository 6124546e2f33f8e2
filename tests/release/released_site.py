"""Load the fixtures of the released version, and access a site that was started on them."""

import gzip
import json
import zipfile
from contextlib import closing, contextmanager
from pathlib import Path

import requests
from psycopg2.sql import SQL, Identifier

from matinee.operations.embedded_postgres.server import EmbeddedPostgres

FIXTURE_DIRECTORY = Path(__file__).with_name("fixtures")
RECORDED = json.loads((FIXTURE_DIRECTORY / "recorded.json").read_text())
FILM_IDS = RECORDED["film_ids"]
REQUEST_TIMEOUT = 60  # seconds


@contextmanager
def open_database_cursor(data_directory):
    """Yield a cursor in a transaction, without Django and so without applying migrations."""
    postgres = EmbeddedPostgres(data_directory)
    with (
        postgres.keep_running(),
        closing(postgres.open_connection()) as connection,
        connection,
        connection.cursor() as cursor,
    ):
        yield cursor


def create_released_data_directory(data_directory):
    """Recreate the data directory as the release left it. A cluster is too large to commit."""
    with zipfile.ZipFile(FIXTURE_DIRECTORY / "data_directory.zip") as archive:
        archive.extractall(data_directory)
    (data_directory / "secret-key").chmod(0o600)
    with open_database_cursor(data_directory) as cursor:
        cursor.execute(gzip.decompress((FIXTURE_DIRECTORY / "database.sql.gz").read_bytes()))


def count_table_rows(data_directory):
    """Return `{oid: (table_name, row_count)}`. A renamed table keeps its OID."""
    row_counts = {}
    with open_database_cursor(data_directory) as cursor:
        cursor.execute("SELECT relid, relname FROM pg_stat_user_tables")
        for oid, table_name in cursor.fetchall():
            cursor.execute(SQL("SELECT count(*) FROM {}").format(Identifier(table_name)))
            row_counts[oid] = (table_name, cursor.fetchone()[0])
    return row_counts


class ReleasedMemberClient:
    """An HTTP client with the device token and session cookie that the release issued."""

    def __init__(self, site, username):
        self.base_url = site.url
        self.api_headers = {"Authorization": f"Bearer {RECORDED['tokens'][username]}"}
        self.cookies = {"sessionid": RECORDED["session_cookies"].get(username, "")}

    def request_api(self, method, path, **options):
        response = requests.request(
            method,
            f"{self.base_url}/api/v1/{path}",
            headers=self.api_headers,
            timeout=REQUEST_TIMEOUT,
            **options,
        )
        assert response.ok, (path, response.status_code, response.text)
        return response

    def get_json(self, path, **query):
        """Return the response body, with absolute URLs made relative as in `RECORDED`."""
        response = self.request_api("GET", path, params=query)
        return json.loads(response.text.replace(self.base_url, ""))

    def get_page(self, path):
        return self._request_page("GET", path, cookies=self.cookies)

    def submit_form(self, path, **fields):
        csrf_token = "a" * 32
        return self._request_page(
            "POST",
            path,
            cookies=self.cookies | {"csrftoken": csrf_token},
            data=fields | {"csrfmiddlewaretoken": csrf_token},
        )

    def _request_page(self, method, path, **options):
        url = self.base_url + path
        return requests.request(
            method, url, allow_redirects=False, timeout=REQUEST_TIMEOUT, **options
        )
