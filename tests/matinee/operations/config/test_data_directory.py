import stat

import pytest
from django.core.exceptions import ImproperlyConfigured

from matinee.operations.config.data_directory import (
    load_or_create_secret_key,
    prepare_data_directory,
)


def test_secret_key_readable_by_other_users_is_rejected(tmp_path):
    load_or_create_secret_key(tmp_path)
    (tmp_path / "secret-key").chmod(0o644)
    with pytest.raises(ImproperlyConfigured, match="chmod 600"):
        load_or_create_secret_key(tmp_path)


def test_directory_with_other_content_keeps_its_mode(tmp_path, monkeypatch):
    (tmp_path / "notes.txt").touch()
    tmp_path.chmod(0o755)
    monkeypatch.setenv("MATINEE_HOME", str(tmp_path))
    assert stat.S_IMODE(prepare_data_directory().stat().st_mode) == 0o755
