"""The production settings with a temporary data directory, ignoring the shell's variables."""

import os
import tempfile

for name in list(os.environ):
    if name.startswith("MATINEE_") or name in {"DATABASE_URL", "CELERY_BROKER_URL"}:
        del os.environ[name]
os.environ["MATINEE_HOME"] = tempfile.mkdtemp(prefix="matinee-test-", dir="/tmp")
# Disable external services, here and in subprocesses, until a test sets the URL of a mock.
for service in ("IMDB", "WIKIDATA_API", "WIKIDATA_SPARQL", "WIKIPEDIA_API", "TMDB"):
    os.environ[f"MATINEE_{service}_URL"] = ""
os.environ["MATINEE_WIKIPEDIA_IMAGE_URLS"] = ""
os.environ["MATINEE_ENCODER_DIRECTORY"] = os.environ["MATINEE_HOME"]  # has no model to load
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from matinee.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
STORAGES["staticfiles"]["BACKEND"] = "django.contrib.staticfiles.storage.StaticFilesStorage"  # noqa: F405
