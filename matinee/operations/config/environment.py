"""Read environment variables that hold URLs or networks.

Error messages never include the value, because it may contain a password.
"""

import os
from contextlib import suppress
from ipaddress import ip_network
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

_EXAMPLE_S3_URL = "https://key:secret@s3.example.org/bucket"
_EXAMPLE_SMTP_URL = "smtp+tls://user:password@host:587"


def read_url(variable_name: str, example_url: str, *other_schemes: str) -> str:
    """Return the URL in `variable_name`, or "" if the variable is unset.

    The URL must have the scheme of `example_url` or one of `other_schemes`.
    """
    url = os.environ.get(variable_name, "")
    if not url:
        return ""
    prefixes = tuple(f"{scheme}://" for scheme in (urlsplit(example_url).scheme, *other_schemes))
    # An unescaped slash in a password makes the text before it parse as an invalid port.
    with suppress(ValueError):
        if url.startswith(prefixes) and urlsplit(url).port != 0:
            return url
    raise _build_url_error(variable_name, example_url)


def read_s3_options(variable_name: str) -> dict[str, Any]:
    """Return django-storages options for the URL in `variable_name`, or {} if it is unset.

    Credentials are mandatory: without them, boto3 would request some from other hosts.
    """
    url = read_url(variable_name, _EXAMPLE_S3_URL, "http")
    if not url:
        return {}
    parts = urlsplit(url)
    bucket_name, _, key_prefix = parts.path.strip("/").partition("/")
    if not (parts.username and parts.password and parts.hostname and bucket_name):
        raise _build_url_error(variable_name, _EXAMPLE_S3_URL)
    return {
        "endpoint_url": f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}",
        "access_key": unquote(parts.username),
        "secret_key": unquote(parts.password),
        "security_token": None,
        "region_name": parse_qs(parts.query).get("region", ["us-east-1"])[0],
        "bucket_name": bucket_name,
        "location": key_prefix,
    }


def read_smtp_options(variable_name: str) -> dict[str, Any]:
    """Return Django's SMTP mailer options for the URL in `variable_name`, or {} if it is unset."""
    url = read_url(variable_name, _EXAMPLE_SMTP_URL, "smtp+ssl", "smtp")
    if not url:
        return {}
    config = environ.Env.email_url_config(url)  # keyed by Django's deprecated EMAIL_* settings
    uses_ssl = bool(config.get("EMAIL_USE_SSL"))
    return {
        "host": config["EMAIL_HOST"] or "localhost",
        "port": config["EMAIL_PORT"] or (465 if uses_ssl else 25),
        "username": config["EMAIL_HOST_USER"],
        "password": config["EMAIL_HOST_PASSWORD"],
        "use_tls": bool(config.get("EMAIL_USE_TLS")),
        "use_ssl": uses_ssl,
    }


def read_networks(variable_name: str, default: str) -> list[str]:
    """Return the comma- or space-separated IP networks in `variable_name`, in CIDR notation."""
    entries = (os.environ.get(variable_name) or default).replace(",", " ").split()
    try:
        return [str(ip_network(entry)) for entry in entries]
    except ValueError:
        raise ImproperlyConfigured(f"{variable_name} must look like 10.0.0.5,10.1.0.0/24") from None


def _build_url_error(variable_name: str, example_url: str) -> ImproperlyConfigured:
    return ImproperlyConfigured(
        f"{variable_name} must look like {example_url}, "
        "with any punctuation in the password percent-encoded."
    )
