import pytest
from django.core.management import CommandError, call_command

from matinee.operations.config import environment
from matinee.operations.runtime.startup_checks import iter_errors, iter_warnings, run_startup_checks
from tests.support.processes import find_free_port


@pytest.mark.parametrize(
    ("host", "overrides", "expected_hint"),
    [
        ("0.0.0.0", {}, "set MATINEE_PUBLIC_URL"),
        ("::1", {"DEBUG": True, "PUBLIC_URL": "https://films.example.org"}, "MATINEE_DEBUG"),
        ("127.0.0.1", {"SECRET_KEY": "secret"}, "openssl rand"),
    ],
)
def test_unsafe_configuration_is_rejected_with_hint(db, settings, host, overrides, expected_hint):
    run_startup_checks("127.0.0.1")
    for name, value in overrides.items():
        setattr(settings, name, value)
    with pytest.raises(CommandError, match=expected_hint):
        run_startup_checks(host)


def test_unreachable_s3_storage_is_reported_without_secret(db, settings, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("MATINEE_STORAGE_URL", f"http://key:hush@127.0.0.1:{find_free_port()}/films")
    settings.S3_OPTIONS = environment.read_s3_options("MATINEE_STORAGE_URL")
    s3_storage = {
        "BACKEND": "matinee.operations.config.s3_storage.PrivateS3Storage",
        "OPTIONS": {"key_prefix": "uploads"},
    }
    settings.STORAGES = {**settings.STORAGES, "default": s3_storage}
    [error] = iter_errors("127.0.0.1")
    assert "Check MATINEE_STORAGE_URL" in error
    assert "hush" not in error


def test_readable_data_directory_and_plain_http_cause_warnings(settings, tmp_path):
    tmp_path.chmod(0o755)
    settings.HOME = tmp_path
    settings.PUBLIC_URL = "http://films.example.org"
    warning_text = " ".join(iter_warnings())
    assert "chmod go-rw" in warning_text
    assert "is not https" in warning_text


def test_subset_of_roles_requires_all_cluster_variables(settings):
    all_set = dict.fromkeys(settings.CLUSTER_VARIABLE_IS_SET, True)
    settings.CLUSTER_VARIABLE_IS_SET = all_set | {"MATINEE_SECRET_KEY": False}
    with pytest.raises(CommandError, match=r"must share MATINEE_SECRET_KEY\."):
        call_command("serve", "--roles=worker")
