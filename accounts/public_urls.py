from django.conf import settings
from django.http import HttpRequest


def build_public_url(request: HttpRequest, path: str) -> str:
    """Return the absolute URL of `path`, preferring `PUBLIC_URL` to the host of `request`."""
    return request.build_absolute_uri(settings.PUBLIC_URL + path)
