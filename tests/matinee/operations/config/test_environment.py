import traceback

import pytest
from django.core.exceptions import ImproperlyConfigured

from matinee.operations.config.environment import read_s3_options, read_smtp_options, read_url


@pytest.mark.parametrize("scheme", ["postgres", "mysql"])
def test_invalid_url_is_rejected_without_revealing_password(monkeypatch, scheme):
    monkeypatch.setenv("DATABASE_URL", f"{scheme}://me:hush/hush@host/name")
    with pytest.raises(ImproperlyConfigured, match="DATABASE_URL must look like") as error_info:
        read_url("DATABASE_URL", "postgres://user:password@host/name")
    assert "hush" not in "".join(traceback.format_exception(error_info.value))


def test_s3_url_is_parsed(monkeypatch):
    monkeypatch.setenv("S3_URL", "https://id:a%2Fb@s3.example.org:9000/films/site?region=north")
    assert read_s3_options("S3_URL") == {
        "endpoint_url": "https://s3.example.org:9000",
        "access_key": "id",
        "secret_key": "a/b",
        "security_token": None,
        "region_name": "north",
        "bucket_name": "films",
        "location": "site",
    }


def test_s3_url_requires_credentials(monkeypatch):
    monkeypatch.setenv("S3_URL", "https://s3.example.org/films")
    with pytest.raises(ImproperlyConfigured, match="key:secret@"):
        read_s3_options("S3_URL")


@pytest.mark.parametrize(
    ("scheme", "port_suffix", "expected_port"),
    [("smtp+tls", ":587", 587), ("smtp+ssl", "", 465), ("smtp", "", 25)],
)
def test_smtp_url_is_parsed(monkeypatch, scheme, port_suffix, expected_port):
    monkeypatch.setenv("SMTP_URL", f"{scheme}://me:a%2Fb@mail.example.org{port_suffix}")
    assert read_smtp_options("SMTP_URL") == {
        "host": "mail.example.org",
        "port": expected_port,
        "username": "me",
        "password": "a/b",
        "use_tls": scheme == "smtp+tls",
        "use_ssl": scheme == "smtp+ssl",
    }
