"""Response compression."""

import gzip
import io
import re
import secrets
from typing import Any

from django.http import HttpRequest
from django.middleware.gzip import GZipMiddleware
from django.utils.cache import patch_vary_headers

COMPRESSED_CONTENT_TYPES = {"application/zip", "image/jpeg"}
# Django's level is fixed at 6. On a page of cards, this one takes less than half the time.
FAST_COMPRESSION_LEVEL = 3
MIN_FAST_COMPRESSION_BYTES = 32_000


class CompressionMiddleware(GZipMiddleware):
    """Compresses large responses at a faster level, and skips compressed formats.

    For those, gzip would only cost CPU time and remove their Content-Length.
    """

    def process_response(self, request: HttpRequest, response: Any) -> Any:
        if response.get("Content-Type") in COMPRESSED_CONTENT_TYPES:
            return response
        if not _needs_fast_compression(request, response):
            return super().process_response(request, response)
        buffer = io.BytesIO()
        padding = "a" * secrets.randbelow(self.max_random_bytes)  # against BREACH, as in Django
        with gzip.GzipFile(padding, "wb", FAST_COMPRESSION_LEVEL, buffer, mtime=0) as file:
            file.write(response.content)
        response.content = buffer.getvalue()
        response["Content-Length"] = len(response.content)
        response["Content-Encoding"] = "gzip"
        if response.get("ETag", "").startswith('"'):
            response["ETag"] = f"W/{response['ETag']}"
        patch_vary_headers(response, ["Accept-Encoding"])
        return response


def _needs_fast_compression(request: HttpRequest, response: Any) -> bool:
    return (
        not (response.streaming or "Content-Encoding" in response)
        and len(response.content) >= MIN_FAST_COMPRESSION_BYTES
        and bool(re.search(r"\bgzip\b", request.headers.get("Accept-Encoding", "")))
    )
