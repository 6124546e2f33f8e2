"""The wheel, installed outside the checkout, as a public site behind deploy/nginx.conf."""

import re
import socket
import stat
import subprocess
import sys
from pathlib import Path

import pytest
import requests

from catalog.importing.uploads import MAX_UPLOAD_BYTES
from tests.deployment.steps import submit_form
from tests.support import datasets, servers
from tests.support.processes import (
    MEMBER_PASSWORD,
    REPOSITORY_ROOT,
    SiteProcess,
    find_free_port,
    wait_until,
)

SECRET_KEY = "only-the-sites-own-processes-may-see-this"
CLIENT_ADDRESS = "127.0.0.2"
FORGED_HEADERS = {
    "X-Forwarded-For": "203.0.113.9",
    "X-Forwarded-Proto": "https",
    "X-Forwarded-Ssl": "on",
}


class ClientAddressAdapter(requests.adapters.HTTPAdapter):
    """Connects from `CLIENT_ADDRESS`, which differs from the proxy's loopback address."""

    def init_poolmanager(self, *arguments, **options):
        super().init_poolmanager(*arguments, source_address=(CLIENT_ADDRESS, 0), **options)


@pytest.fixture(scope="module")
def proxy_ports():
    return {"http_port": find_free_port(), "https_port": find_free_port()}


@pytest.fixture(scope="module")
def site(root_directory, proxy_ports):
    uv_path = Path(sys.executable).with_name("uv")
    install_directory = root_directory / "lib"
    options = ["--system-certs", "--python", sys.executable, "--no-deps", "--no-cache"]
    subprocess.run(
        [uv_path, "pip", "install", *options, "--target", install_directory, REPOSITORY_ROOT],
        check=True,
    )
    (root_directory / "home").mkdir(mode=0o755)
    site = SiteProcess(
        root_directory / "home",
        [install_directory / "bin/matinee"],
        PYTHONPATH=str(install_directory),
        MATINEE_PUBLIC_URL=f"https://localhost:{proxy_ports['https_port']}",
        MATINEE_SECRET_KEY=SECRET_KEY,
        MATINEE_WEB_WORKERS="1",
        DJANGO_SUPERUSER_PASSWORD=MEMBER_PASSWORD,
    )
    with site.run_server():
        dataset_path = datasets.write_clustered_dataset(root_directory / "dataset")
        site.run_command("import_dataset", dataset_path, check=True)
        site.run_command("createsuperuser", "--noinput", "--username=owner", check=True)
        yield site


@pytest.fixture(scope="module")
def public_url(site, root_directory, proxy_ports, program):
    nginx_path = program("nginx", "/usr/sbin/nginx")
    with servers.run_nginx(
        nginx_path, root_directory / "nginx", site_port=site.port, **proxy_ports
    ):
        yield site.environment["MATINEE_PUBLIC_URL"]


@pytest.fixture
def session(root_directory):
    with requests.Session() as session:
        session.trust_env = False
        session.verify = str(root_directory / "nginx/fullchain.pem")
        for scheme in ("http://", "https://"):
            session.mount(scheme, ClientAddressAdapter())
        yield session


def log_in(session, public_url, **headers):
    return submit_form(
        session,
        f"{public_url}/accounts/login/",
        {"Origin": public_url, **headers},
        login="owner",
        password=MEMBER_PASSWORD,
    )


def test_wheel_contains_templates_static_files_and_starter_data(site, root_directory):
    html = wait_until(lambda: "Horror" in (text := requests.get(site.url).text) and text)
    stylesheet_path = re.search(r'rel="stylesheet" href="(.+?)"', html)[1]
    assert requests.get(site.url + stylesheet_path).status_code == 200
    for source_path in (REPOSITORY_ROOT / "catalog/starter").iterdir():
        installed_path = root_directory / "lib/catalog/starter" / source_path.name
        assert installed_path.read_bytes() == source_path.read_bytes()


def test_http_redirects_to_https(public_url, session, proxy_ports):
    url = f"http://localhost:{proxy_ports['http_port']}/films/"
    response = session.get(url, allow_redirects=False)
    assert response.headers["Location"] == "https://localhost/films/"


def test_https_login_sets_hsts_and_secure_cookies(public_url, session):
    assert log_in(session, public_url).headers["Strict-Transport-Security"] == "max-age=31536000"
    secure_flags = {cookie.name: cookie.secure for cookie in session.cookies}
    assert secure_flags == {"csrftoken": True, "sessionid": True, "known-browser-1": True}


def test_client_address_is_taken_from_proxy(public_url, session):
    log_in(session, public_url, **FORGED_HEADERS)
    html = session.get(f"{public_url}/account/").text
    assert set(re.findall(r"\d\d:\d\d, from ([\d.]+)", html)) == {CLIENT_ADDRESS}


def test_forwarded_headers_from_untrusted_peer_are_ignored(site, session):
    credentials = {"username": "someone", "password": "a guess"}
    response = session.post(f"{site.url}/api/v1/auth/login/", credentials, headers=FORGED_HEADERS)
    assert "Strict-Transport-Security" not in response.headers
    assert site.search_log(r"A login from (\S+) failed") == CLIENT_ADDRESS


def test_forged_addresses_do_not_reset_rate_limit(public_url, session):
    def post_registration(index):
        headers = {"X-Forwarded-For": f"203.0.113.{index}"}
        return session.post(f"{public_url}/api/v1/auth/register/", headers=headers).status_code

    assert [post_registration(index) for index in range(21)] == [400] * 20 + [429]
    session.mount("https://", requests.adapters.HTTPAdapter())
    assert post_registration(0) == 400  # another client address is not throttled


def test_proxy_body_limit_is_just_above_upload_limit(public_url, session):
    credentials = {"username": "owner", "password": MEMBER_PASSWORD}
    token = session.post(f"{public_url}/api/v1/auth/login/", credentials).json()["token"]

    def upload_file(size):
        return session.post(
            f"{public_url}/api/v1/me/imports/",
            files={"file": bytes(size)},
            headers={"Authorization": f"Bearer {token}"},
        )

    assert "50 MB" in upload_file(MAX_UPLOAD_BYTES + 1).json()["message"]
    assert "nginx" in upload_file(MAX_UPLOAD_BYTES + 5_000_000).text


@pytest.mark.parametrize(
    "path",
    [
        "/accounts/reset/1-hush-hush/",
        "/accounts/signup/?invitation=hush",
        "/webhooks/plex/?secret=hush",
    ],
)
def test_secret_in_url_is_not_logged(site, public_url, session, root_directory, proxy_ports, path):
    nginx_directory = root_directory / "nginx"
    session.get(f"http://localhost:{proxy_ports['http_port']}{path}", allow_redirects=False)
    session.post(public_url + path, headers={"Referer": f"https://elsewhere.example.org{path}"})
    session.get(public_url + path, headers={"Content-Length": "999999999"})  # an nginx error
    with socket.create_connection(("127.0.0.1", site.port)) as raw_socket:  # a gunicorn error
        raw_socket.sendall(f"GET {path}\r\n\r\n".encode())
        assert b" 400 " in raw_socket.recv(100)
    access_log_path = nginx_directory / "matinee.log"
    wait_until(lambda: re.search(f'"GET {path[:15]}.*" 413', access_log_path.read_text()))
    assert f"GET {path[:15]}" in site.read_log()
    for log_path in [site.log_path, site.home / "postgres.log", *nginx_directory.glob("*.log")]:
        assert "hush" not in log_path.read_text()


def test_first_admin_link_is_not_logged(site):
    assert site.read_first_admin_url().partition("invitation=")[2] not in site.read_log()


def test_other_users_cannot_read_site_data(site):
    assert stat.S_IMODE(site.home.stat().st_mode) & ~stat.S_IXOTH == 0o700
    assert [path for path in site.home.iterdir() if path.stat().st_mode & 0o077] == []
    [postgres_process] = site.find_processes("postgres -D")
    assert SECRET_KEY.encode() not in Path(f"/proc/{postgres_process.pid}/environ").read_bytes()


def test_boto3_is_not_imported_without_s3_storage(site):
    code = "import sys, matinee.wsgi; print('boto3' in sys.modules, 'matinee.urls' in sys.modules)"
    assert site.run_command("shell", "--no-imports", "-c", code).stdout == "False True\n"
