"""Run `collectstatic` only when needed, because it is too slow to repeat on every start."""

import hashlib
from pathlib import Path

from django.conf import settings
from django.contrib.staticfiles import finders
from django.core.management import call_command


def collect_static_files_if_changed() -> None:
    digest = _hash_source_files()
    digest_path = Path(settings.STATIC_ROOT, ".sources")
    if not digest_path.exists() or digest_path.read_text() != digest:
        call_command("collectstatic", interactive=False, clear=True, verbosity=0)
        digest_path.write_text(digest)


def _hash_source_files() -> str:
    digest = hashlib.sha256()
    for finder in finders.get_finders():
        for name, storage in sorted(finder.list([]), key=lambda entry: entry[0]):
            digest.update(name.encode() + Path(storage.path(name)).read_bytes())
    return digest.hexdigest()
