"""Serve Swagger UI from this site's static files."""

from collections.abc import Iterator
from importlib.resources import files
from typing import Any

from django.contrib.staticfiles.finders import FileSystemFinder
from django.core.files.storage import FileSystemStorage

STATIC_PREFIX = "swagger"
SOURCE_DIRECTORY = str(
    files("drf_spectacular_sidecar") / "static/drf_spectacular_sidecar/swagger-ui-dist"
)
# The style sheet refers to its source map, and the manifest storage requires every referenced file.
FILE_NAMES = ("swagger-ui-bundle.js", "swagger-ui.css", "swagger-ui.css.map")


class SwaggerFinder(FileSystemFinder):
    """Collect only `FILE_NAMES`. The whole sidecar app has 9 MB to compress on a first start."""

    def __init__(self) -> None:
        storage: Any = FileSystemStorage(SOURCE_DIRECTORY)
        storage.prefix = STATIC_PREFIX
        self.locations = [(STATIC_PREFIX, SOURCE_DIRECTORY)]
        self.storages = {SOURCE_DIRECTORY: storage}

    def list(self, ignore_patterns: Any) -> Iterator[tuple[str, Any]]:
        for file_name in FILE_NAMES:
            yield file_name, self.storages[SOURCE_DIRECTORY]
