"""Two web servers and two workers that share PostgreSQL, Redis and S3, but no directory."""

import secrets
from contextlib import ExitStack

import pytest
import requests

from tests.deployment.steps import submit_form
from tests.support import datasets, servers
from tests.support.images import create_image_bytes
from tests.support.processes import MEMBER_PASSWORD, SiteProcess, find_free_port, wait_until

MACHINE_ROLES = ["web", "web", "worker", "worker,scheduler"]


@pytest.fixture(scope="module")
def cluster_environment(root_directory, program):
    initdb_path = program(*servers.INITDB_CANDIDATES)
    with (
        servers.run_postgres(initdb_path, root_directory / "postgres") as database_url,
        servers.run_redis(program("redis-server")) as broker_url,
        servers.run_s3_mock() as storage_url,
    ):
        yield {
            "DATABASE_URL": database_url,
            "CELERY_BROKER_URL": broker_url,
            "MATINEE_STORAGE_URL": storage_url,
            "MATINEE_SECRET_KEY": secrets.token_hex(32),
            "MATINEE_WEB_WORKERS": "1",
        }


@pytest.fixture(scope="module")
def machines(root_directory, cluster_environment):
    """One site process for each of `MACHINE_ROLES`, all started concurrently."""
    sites = [
        SiteProcess(root_directory / f"machine-{index}", **cluster_environment)
        for index in range(len(MACHINE_ROLES))
    ]
    dataset_path = datasets.write_clustered_dataset(root_directory / "dataset")
    sites[0].run_command("import_dataset", dataset_path, check=True)
    with ExitStack() as stack:
        for site, roles in zip(sites, MACHINE_ROLES, strict=True):
            site.spawn_server("--roles", roles)
            stack.callback(site.stop_server)
        for site in sites:
            site.wait_until_started()
        yield sites


@pytest.fixture(scope="module")
def web_machines(machines):
    return machines[:2]


@pytest.fixture(scope="module")
def api_urls(web_machines):
    return [f"{site.url}/api/v1" for site in web_machines]


@pytest.fixture(scope="module")
def admin_session(web_machines):
    """An API session of the first admin. Only the invitation that was issued last is valid."""
    for site in web_machines:
        invitation = site.read_first_admin_url().partition("invitation=")[2]
        body = {"username": "owner", "password": MEMBER_PASSWORD, "invitation": invitation}
        response = requests.post(f"{site.url}/api/v1/auth/register/", body)
        if response.ok:
            break
    session = requests.Session()
    session.headers["Authorization"] = f"Bearer {response.json()['token']}"
    return session


def find_film_id(api_url, title):
    return requests.get(f"{api_url}/movies/", {"q": title}).json()["results"][0]["id"]


def get_ratings_by_title(session, api_url):
    results = session.get(f"{api_url}/me/ratings/").json()["results"]
    return {result["movie"]["title"]: result["rating"] for result in results}


def test_rating_is_visible_on_other_server(api_urls, admin_session):
    first_url, second_url = api_urls
    film_id = find_film_id(first_url, "Horror 11")
    admin_session.put(f"{first_url}/me/ratings/{film_id}/", json={"rating": 4.5})
    assert get_ratings_by_title(admin_session, second_url)["Horror 11"] == 4.5


def test_browser_session_is_valid_on_both_servers(web_machines, admin_session):
    session = requests.Session()
    login_url = f"{web_machines[0].url}/accounts/login/"
    submit_form(session, login_url, login="owner", password=MEMBER_PASSWORD)
    for site in web_machines:
        assert session.get(f"{site.url}/account/", allow_redirects=False).status_code == 200


def test_servers_share_failed_login_limit(api_urls):
    credentials = {"username": "someone", "password": "a guess"}
    responses = [requests.post(f"{api_url}/auth/login/", credentials) for api_url in api_urls * 3]
    assert [response.status_code for response in responses] == [400] * 5 + [429]


def test_uploaded_poster_is_served_by_other_server(web_machines, api_urls, admin_session):
    film_id = find_film_id(api_urls[0], "Horror 11")
    response = admin_session.put(
        f"{api_urls[0]}/catalogue/movies/{film_id}/poster/",
        files={"poster": ("a.png", create_image_bytes())},
    )
    poster_url = web_machines[1].url + response.json()["poster_url"]
    assert requests.get(poster_url).content.startswith(b"\xff\xd8")


def test_worker_imports_uploaded_history(api_urls, admin_session):
    first_url, second_url = api_urls
    files = {"file": ("mine.csv", "Title,Year,Rating\nWestern 12,1962,3.5\n")}
    import_id = admin_session.post(f"{first_url}/me/imports/", files=files).json()["id"]
    import_url = f"{second_url}/me/imports/{import_id}/"
    wait_until(lambda: admin_session.get(import_url).json()["state"] == "ready")
    admin_session.post(f"{import_url}steps/", json={"step": "confirm"}).raise_for_status()
    stars = wait_until(lambda: get_ratings_by_title(admin_session, first_url).get("Western 12"))
    assert stars == 3.5


@pytest.mark.parametrize(
    "variable_name", ["MATINEE_SECRET_KEY", "MATINEE_STORAGE_URL", "CELERY_BROKER_URL"]
)
def test_machine_with_different_setting_is_rejected(
    machines, cluster_environment, root_directory, variable_name
):
    environment = cluster_environment | {variable_name: ""}
    site = SiteProcess(root_directory / variable_name, **environment)
    result = site.run_command("--port", str(find_free_port()))
    assert result.returncode == 1
    assert f"does not share this one's {variable_name}. " in result.stderr


def test_scheduled_training_runs_on_worker_and_both_servers_load_model(
    machines, web_machines, api_urls, admin_session
):
    for api_url in api_urls:
        home_url = f"{api_url}/me/home/"
        wait_until(lambda url=home_url: admin_session.get(url).json()["model_version"], timeout=180)
    training_machines = {site for site in machines if "Published model" in site.read_log()}
    assert training_machines
    assert training_machines.isdisjoint(web_machines)


def test_machines_store_no_local_state_and_log_no_password(machines):
    for site in machines:
        local_names = {path.name for path in site.home.iterdir()}
        assert local_names.isdisjoint({"postgres", "models", "uploads", "secret-key"})
        assert not any((site.home / "broker").iterdir())
        assert servers.SERVICE_PASSWORD not in site.read_log()


def test_each_machine_runs_only_its_roles(machines):
    commands = ["gunicorn", " worker ", " beat "]
    running_commands = [
        [command for command in commands if site.find_processes(command)] for site in machines
    ]
    assert running_commands == [["gunicorn"], ["gunicorn"], [" worker "], [" worker ", " beat "]]
