"""A new site gets today's films from a local copy of IMDb's files, and its worker is killed."""

import threading

from pytest_httpserver import HTTPServer
from werkzeug import Response

from tests.catalog.sources.imdb.conftest import ImdbHost
from tests.journeys.faults.harness import AdminClient, InstrumentedSite
from tests.journeys.faults.test_faults import WORKER_COMMAND
from tests.support.processes import wait_until


def test_an_update_resumes_after_its_worker_is_killed(scratch):
    is_requested, is_killed = threading.Event(), threading.Event()

    def respond_after_kill(content):
        is_requested.set()
        is_killed.wait(300)
        return Response(content)

    with HTTPServer("127.0.0.1", threaded=True) as server:
        host = ImdbHost(server)
        host.responders["name.basics"] = respond_after_kill
        environment = {"MATINEE_IMDB_URL": server.url_for("/imdb"), "no_proxy": "127.0.0.1"}
        with InstrumentedSite(scratch / "a home", **environment).run_server() as site:
            admin = AdminClient(site, "owner")
            assert 'name="sources" value="imdb" checked' in admin.get_page("/").text
            assert server.log == []

            admin.submit_form("enable_default_sources", sources="imdb")
            assert is_requested.wait(120)
            assert "Updating" in admin.get_page("/admin/sources/").text
            site.kill_processes(WORKER_COMMAND)
            is_killed.set()

            [(job_id,)] = site.execute_sql("SELECT id FROM jobs_job WHERE arguments ? 'imdb'")
            assert site.wait_for_job(job_id) == ("done", 2)
            assert host.pop_requests().count("title.basics.tsv.gz 200") == 1
            assert "Next update" in admin.get_page("/admin/sources/").text
            assert "The Lighthouse Keeper" in admin.get_page("/films/").text
            wait_until(lambda: admin.request_api("GET", "me/home/").json()["model_version"])
