"""Temporary loopback instances of the external servers that a deployed site uses."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg2
import requests
from moto.server import ThreadedMotoServer

from tests.support.processes import REPOSITORY_ROOT, find_free_port, wait_until

SERVICE_PASSWORD = "open-sesame"  # one for all servers, so that a test can search logs for it
# Debian does not put PostgreSQL's server programs on PATH.
INITDB_CANDIDATES = [*map(str, Path("/usr/lib/postgresql").glob("*/bin/initdb")), "initdb"]


@contextmanager
def _run_server_process(port, *command, **options):
    """Run `command` during the block, which starts once `port` accepts connections."""

    def is_listening():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command, **options) as process:
        try:
            wait_until(is_listening)
            yield
        finally:
            process.send_signal(signal.SIGINT)


@contextmanager
def run_postgres(initdb_path, directory):
    """Yield a DATABASE_URL whose role owns the database but is not a superuser."""
    port = find_free_port()
    options = {"cwd": directory}
    directory.mkdir()
    if os.geteuid() == 0:
        options["user"] = pwd.getpwnam("nobody").pw_uid
        shutil.chown(directory, options["user"])
    initdb_options = [
        "--username=superuser",
        "--encoding=UTF8",
        "--locale=C.UTF-8",
        "--no-sync",
        "--auth-host=scram-sha-256",
        "--auth-local=trust",
    ]
    subprocess.run([initdb_path, "data", *initdb_options], check=True, **options)
    postgres_path = Path(initdb_path).with_name("postgres")
    server_options = ["-D", "data", "-h", "127.0.0.1", "-k", directory, "-F", "-p", str(port)]
    with _run_server_process(port, postgres_path, *server_options, **options):
        wait_until(lambda: "ready" in (directory / "data/postmaster.pid").read_text())
        with closing(
            psycopg2.connect(host=str(directory), port=port, user="superuser", dbname="postgres")
        ) as connection:
            connection.autocommit = True
            connection.cursor().execute("CREATE USER matinee PASSWORD %s", [SERVICE_PASSWORD])
            connection.cursor().execute("CREATE DATABASE films OWNER matinee")
        yield f"postgres://matinee:{SERVICE_PASSWORD}@127.0.0.1:{port}/films"


@contextmanager
def run_redis(redis_path):
    """Yield a CELERY_BROKER_URL."""
    port = find_free_port()
    options = ["--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with _run_server_process(port, redis_path, *options, "--requirepass", SERVICE_PASSWORD):
        yield f"redis://:{SERVICE_PASSWORD}@127.0.0.1:{port}/0"


@contextmanager
def run_s3_mock():
    """Yield a MATINEE_STORAGE_URL whose bucket exists."""
    port = find_free_port()
    server = ThreadedMotoServer("127.0.0.1", port, verbose=False)
    server.start()
    try:
        requests.put(f"http://127.0.0.1:{port}/films").raise_for_status()
        yield f"http://key:{SERVICE_PASSWORD}@127.0.0.1:{port}/films/site"
    finally:
        server.stop()


@contextmanager
def run_nginx(nginx_path, directory, *, http_port, https_port, site_port):
    """Run deploy/nginx.conf, changing only its host name, addresses and directories."""
    directory.mkdir()
    openssl_command = (
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout privkey.pem -out fullchain.pem -days 1"
        " -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    )
    subprocess.run(openssl_command.split(), cwd=directory, check=True)
    site_config = (REPOSITORY_ROOT / "deploy/nginx.conf").read_text()
    replacements = {
        "films.example.org": "localhost",
        "listen [::]": "# ",
        "listen 80": f"listen 127.0.0.1:{http_port}",
        "listen 443": f"listen 127.0.0.1:{https_port}",
        "127.0.0.1:8000": f"127.0.0.1:{site_port}",
        "/etc/ssl/matinee": str(directory),
        "/var/log/nginx": str(directory),
    }
    for original, replacement in replacements.items():
        assert original in site_config
        site_config = site_config.replace(original, replacement)
    modules = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temp_path_directives = "".join(f"{module}_temp_path {module};" for module in modules)
    (directory / "nginx.conf").write_text(
        "daemon off; pid pid; error_log main-error.log; events {}\n"
        f"http {{ access_log main.log; {temp_path_directives}\n{site_config}}}"
    )
    options = ["-p", directory, "-c", "nginx.conf", "-e", "stderr"]
    with _run_server_process(https_port, nginx_path, *options):
        yield
