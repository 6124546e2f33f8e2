"""Redirect the URLs of merged films."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, HttpResponsePermanentRedirect
from django.urls import reverse

from catalog.films.merged_ids import get_merge_targets

FILM_ID_PARAMETERS = frozenset({"film_id", "seed_id", "id"})

type RequestHandler = Callable[[HttpRequest], HttpResponse]


def redirect_merged_films(get_response: RequestHandler) -> RequestHandler:
    """Middleware that replaces a 404 for a merged film with a 308 to the surviving film."""

    def handle_request(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        route = request.resolver_match
        if response.status_code != 404 or route is None:
            return response
        for parameter in FILM_ID_PARAMETERS.intersection(route.kwargs):
            film_id = route.kwargs[parameter]
            if current_id := get_merge_targets([film_id]).get(film_id):
                kwargs = {**route.kwargs, parameter: current_id}
                url = reverse(route.func, kwargs=kwargs, query=request.GET)
                return HttpResponsePermanentRedirect(url, preserve_request=True)
        return response

    return handle_request
