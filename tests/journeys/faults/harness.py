"""A site with fault injection helpers, and a client that tracks its acknowledged ratings."""

import copy
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import cached_property

import psutil
import psycopg2
import requests
from django.urls import reverse

from matinee.operations.embedded_postgres.server import EmbeddedPostgres
from recommender import task_names
from tests.support.processes import MEMBER_PASSWORD, SiteProcess, wait_until


class InstrumentedSite(SiteProcess):
    def __init__(self, home, **environment):
        super().__init__(
            home,
            DJANGO_SETTINGS_MODULE=f"{__spec__.parent}.settings",
            MATINEE_WEB_WORKERS="2",
            **environment,
        )

    def open_connection(self):
        if database_url := self.environment.get("DATABASE_URL"):
            return closing(psycopg2.connect(database_url))
        return closing(EmbeddedPostgres(self.home).open_connection())

    def execute_sql(self, statement, *params):
        with self.open_connection() as connection, connection, connection.cursor() as cursor:
            cursor.execute(statement, params)
            return cursor.fetchall() if cursor.description is not None else []

    @contextmanager
    def block_writes(self, table):
        """Lock `table`, and yield a function that waits until a writer is blocked on it."""
        # The mode excludes autovacuum.
        waiters_sql = """
            SELECT FROM pg_locks
            WHERE relation = %s::regclass AND mode = 'RowExclusiveLock' AND NOT granted
        """
        self.wait_until_idle()
        with self.open_connection() as connection:
            connection.cursor().execute(f"LOCK {table} IN SHARE MODE")
            yield lambda: wait_until(lambda: self.execute_sql(waiters_sql, table))

    def wait_until_idle(self):
        wait_until(lambda: not self.execute_sql("SELECT FROM jobs_job WHERE finished_at IS NULL"))

    def wait_for_job(self, job_id):
        """Wait until `job_id` has finished, and return its state and attempt count."""
        sql = "SELECT state, attempts FROM jobs_job WHERE id = %s AND finished_at IS NOT NULL"
        return wait_until(lambda: self.execute_sql(sql, job_id))[0]

    def get_job_note(self, job_id):
        [(note,)] = self.execute_sql("SELECT note FROM jobs_job WHERE id = %s", job_id)
        return note

    def kill_processes(self, command_substring):
        """Kill the processes of this site whose command line contains `command_substring`."""
        for process in wait_until(lambda: self.find_processes(command_substring)):
            with suppress(psutil.NoSuchProcess):
                process.kill()


class AdminClient:
    """An admin with an API token and a browser session on `site`."""

    def __init__(self, site, username):
        self.site = site
        self.username = username
        self.api_session = site.register_member(username)
        self.browser_session = requests.Session()
        for session in (self.api_session, self.browser_session):
            session.headers["Connection"] = "close"  # each restart would break a kept-alive one
        site.execute_sql(
            "UPDATE accounts_member SET is_staff = true, is_superuser = true WHERE username = %s",
            username,
        )
        self.browser_session.get(site.url + reverse("account_login"))
        self.submit_form("account_login", login=username, password=MEMBER_PASSWORD)
        self._rating_counter = itertools.count()
        # By film id: the last acknowledged rating, and any sent since without a response.
        self._acceptable_ratings = {}

    @cached_property
    def film_ids(self):
        rows = self.site.execute_sql("SELECT id FROM catalog_film ORDER BY id")
        return [film_id for (film_id,) in rows]

    def copy_for_site(self, site):
        """Return a client for `site` with the same token and cookies."""
        client = copy.copy(self)
        client.site = site
        # Cookies ignore ports, so `site` could otherwise delete this client's session cookie.
        client.browser_session = copy.deepcopy(self.browser_session)
        client._acceptable_ratings = {}
        return client

    def request_api(self, method, path, **options):
        url = f"{self.site.url}/api/v1/{path}"
        return self.api_session.request(method, url, timeout=60, **options)

    def get_page(self, path, **options):
        return self.browser_session.get(self.site.url + path, **options)

    def submit_form(self, url_name, **fields):
        fields["csrfmiddlewaretoken"] = self.browser_session.cookies["csrftoken"]
        url = self.site.url + reverse(url_name)
        response = self.browser_session.post(url, fields, allow_redirects=False, timeout=60)
        assert response.status_code == 302
        assert not response.headers["Location"].startswith(reverse("account_login"))

    def request_training(self):
        """Return the id of the training job."""
        self.submit_form("retrain")
        sql = "SELECT max(id) FROM jobs_job WHERE task = %s"
        [(job_id,)] = self.site.execute_sql(sql, task_names.RETRAIN_MODEL)
        return job_id

    def upload_history(self, content):
        """Return the API path of the new import, and the id of the job that parses `content`."""
        response = self.request_api("POST", "me/imports/", files={"file": ("mine.csv", content)})
        import_id = response.json()["id"]
        sql = "SELECT job_id FROM catalog_historyimport WHERE id = %s"
        [(job_id,)] = self.site.execute_sql(sql, import_id)
        return f"me/imports/{import_id}/", job_id

    def get_model_version(self):
        home = self.request_api("GET", "me/home/").json()
        assert home["rows"]
        return home["model_version"]

    def rate_next_film(self):
        """Change one film's rating, and return whether the site acknowledged it."""
        round_index, film_index = divmod(next(self._rating_counter), len(self.film_ids) // 2)
        film_id = self.film_ids[film_index]
        stars = (round_index + film_index) % 10 / 2 + 0.5
        self._acceptable_ratings.setdefault(film_id, {None}).add(stars)
        with suppress(requests.ConnectionError):
            response = self.request_api("PUT", f"me/ratings/{film_id}/", json={"rating": stars})
            assert response.ok or response.status_code == 503
            if response.ok:
                self._acceptable_ratings[film_id] = {stars}
                return True
        return False

    @contextmanager
    def rate_in_background(self):
        """Rate films during the block, and yield the future of that loop.

        The loop ends at the first failure, because a later rating could mask a lost one.
        """
        has_started = threading.Event()
        should_stop = threading.Event()

        def rate_until_failure():
            for index in itertools.count():
                if should_stop.is_set() or not self.rate_next_film():
                    return
                if index == 5:
                    has_started.set()

        with ThreadPoolExecutor() as executor:
            future = executor.submit(rate_until_failure)
            try:
                assert has_started.wait(60)
                yield future
            finally:
                should_stop.set()
            future.result()

    def get_stored_ratings(self):
        sql = """
            SELECT film_id, stars FROM catalog_rating
            JOIN accounts_rater AS rater ON rater.id = rater_id
            JOIN accounts_member AS member ON member.id = member_id
            WHERE username = %s
        """
        return dict(self.site.execute_sql(sql, self.username))

    def find_lost_ratings(self):
        """Return the ids of the films whose acknowledged rating is not stored."""
        stored_ratings = self.get_stored_ratings()
        return [
            film_id
            for film_id, acceptable_ratings in self._acceptable_ratings.items()
            if stored_ratings.get(film_id) not in acceptable_ratings
        ]
