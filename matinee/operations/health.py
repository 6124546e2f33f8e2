"""Liveness and readiness probes."""

from django.db import Error
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache

from matinee.http.access import allow_anyone
from recommender.models import ModelVersion


@allow_anyone
@never_cache
def check_liveness(request: HttpRequest) -> HttpResponse:
    """Respond without a query, because restarting this process would not fix the database."""
    return HttpResponse("alive\n", "text/plain")


@allow_anyone
@never_cache
def check_readiness(request: HttpRequest) -> HttpResponse:
    try:
        ModelVersion.objects.exists()
    except Error:
        return HttpResponse("The database is not answering.\n", "text/plain", status=503)
    return HttpResponse("ready\n", "text/plain")
