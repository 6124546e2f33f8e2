"""Middleware that gives a member without a time zone that of their browser."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from accounts.time_zones import get_time_zone_labels
from matinee.http.deadlines import Handler
from matinee.http.lookups import get_optional_rater

# static/js/layout.js sets it, and deletes it once the member has a time zone.
TIME_ZONE_COOKIE_NAME = "time_zone"


def adopt_browser_time_zone(get_response: Handler) -> Handler:
    def handle_request(request: HttpRequest) -> HttpResponse:
        name = request.COOKIES.get(TIME_ZONE_COOKIE_NAME)
        # The cookies are checked first, because some views never load the member.
        if name and settings.SESSION_COOKIE_NAME in request.COOKIES:
            rater = get_optional_rater(request)
            if rater and not rater.time_zone and name in get_time_zone_labels():
                rater.set_time_zone(name)
        return get_response(request)

    return handle_request
