"""The interactive API documentation page."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.csp import CSP
from django.views.decorators.csp import csp_override

from matinee.http.access import allow_anyone


@allow_anyone
# Swagger UI embeds its icons in its style sheet as data URLs.
@csp_override({**settings.SECURE_CSP, "img-src": [CSP.SELF, "data:"]})
def show_api_docs(request: HttpRequest) -> HttpResponse:
    return render(request, "api/docs.html")
