"""A member's downloads of their own data."""

from django.http import FileResponse, HttpRequest
from django.views.decorators.cache import never_cache

from matinee.http.access import require_member
from matinee.http.lookups import get_current_rater
from matinee.services import account_export


@require_member
@never_cache
def download_account_archive(request: HttpRequest) -> FileResponse:
    return account_export.build_archive_response(request, get_current_rater(request))


@require_member
@never_cache
def download_letterboxd_export(request: HttpRequest) -> FileResponse:
    return account_export.build_letterboxd_response(request, get_current_rater(request))
