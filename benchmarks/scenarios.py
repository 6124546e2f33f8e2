"""The requests to time. Each scenario restores the member's library to its previous state."""

from collections.abc import Callable
from typing import Any, NamedTuple

type Placeholders = dict[str, Any]
type Body = dict[str, Any]


class Request(NamedTuple):
    label: str  # "METHOD /path", with `{placeholders}` that `BenchmarkClient` fills in
    body: Body | Callable[[Placeholders], Body] | None = None


type Scenario = tuple[Request, ...]

API = "/api/v1"
BASELINE = Request("GET /floor/")
HOME_API = Request(f"GET {API}/me/home/")
HOME_PAGE = Request("GET /")
SET_RATING = Request(f"PUT {API}/me/ratings/{{id}}/", lambda values: {"rating": values["stars"]})
DELETE_RATING = Request(f"DELETE {API}/me/ratings/{{id}}/")

# By report label: the request, and its latency target as a multiple of the baseline's latency.
MAIN_REQUESTS = {
    "Home, API, after a new rating": (HOME_API, 8),
    "Home page, after a new rating": (HOME_PAGE, 12),
    "Film page": (Request("GET /films/{id}/"), 7),
    "Browse, best for me": (Request("GET /films/?genre={genre}&sort=best"), 7),
    "Tonight": (Request("GET /tonight/"), 7),
    "Search, API": (Request(f"GET {API}/movies/?q={{words}}"), 5),
    "Search with a typo, API": (Request(f"GET {API}/movies/?q={{typo}}"), 5),
    "Search as you type": (Request("GET /films/suggestions/?q={typo}"), 5),
    "Asking in words, API": (Request(f"GET {API}/movies/?about={{description}}"), 10),
    "Saving a rating": (SET_RATING, 3),
}
OTHER_REQUESTS_TARGET = 25
MAIN_SCENARIOS: list[Scenario] = [
    (SET_RATING, request, DELETE_RATING) if request in (HOME_API, HOME_PAGE) else (request,)
    for request, _ in MAIN_REQUESTS.values()
    if request != SET_RATING  # timed as part of the home scenarios
]

_PAGE_PATHS = """
    welcome/ rows/picks/ rows/serendipity/ rows/because_you_watched/{id}/ films/ films/top/
    films/?q={description} films/suggestions/?q={description} tonight/?about={description}
    films/?q={words} films/?genre={genre}&decade=1990&sort=rating&unseen=on films/{id}/why/
    films/{id}/similar/?by=cosine films/{id}/reviews/ films/{id}/review/ people/{person_id}/
    library/ library/diary/ library/reviews/ library/lists/ library/seen/
    library/watchlist/?sort=predicted lists/{list_id}/ lists/{list_id}/edit/ taste/ friends/
    tonight/?companions={companion}&guests={favourites} @{username}/ @{username}/ratings/
    @{username}/diary/ account/ account/webhooks/ account/export/ account/export/letterboxd/
    imports/ imports/waiting/
"""
_API_PATHS = """
    me/ home/ me/dials/ me/taste/ me/onboarding/ me/ratings/ me/diary/ me/reviews/ me/lists/
    me/shelves/seen/ me/movies/{id}/ me/following/ me/followers/ me/friends-ratings/ me/devices/
    me/sync/ me/imports/ me/webhook/ me/webhook/log/ me/export/ movies/ movies/?sort=best
    movies/top/ movies/facets/ movies/{id}/ movies/{id}/similar/ movies/{id}/why/
    movies/{id}/friends/ movies/{id}/reviews/ rows/picks/ rows/because_you_watched/{id}/
    people/?q=director people/{person_id}/ people/{person_id}/movies/ collections/ lists/{list_id}/
    lists/{list_id}/movies/ members/{username}/ members/{username}/ratings/ tonight/companions/
"""
_ADMIN_PATHS = """
    admin/ admin/dashboard/ admin/duplicates/ admin/lab/ admin/catalog/film/{id}/change/
    admin/catalog/film/?q={words} collections/{collection_id}/ api/v1/catalogue/movies/
    api/v1/catalogue/movies/{id}/ api/v1/catalogue/duplicates/
"""


def _build_put_and_delete(path: str, body: Body | None = None) -> Scenario:
    return Request(f"PUT {API}/{path}", body), Request(f"DELETE {API}/{path}")


def _build_sync_body(values: Placeholders) -> Body:
    change = {"id": values["uuid"], "made_at": values["now"], "movie": values["id"]}
    return {"sent_at": values["now"], "changes": [{**change, "type": "rating", "rating": 4}]}


def _build_impressions_body(values: Placeholders) -> Body:
    return {"row": "picks", "movies": [values["id"]]}


def _build_login_body(values: Placeholders) -> Body:
    return {"username": values["own_username"], "password": values["password"]}


OTHER_SCENARIOS: list[Scenario] = [
    *((Request(f"GET /{path}"),) for path in _PAGE_PATHS.split()),
    *((Request(f"GET {API}/{path}"),) for path in _API_PATHS.split()),
    (Request("POST /films/{id}/rating/", {"stars": 4}), DELETE_RATING),
    (Request("POST /films/{id}/shelves/", {"add": "watchlist"}), SET_RATING, DELETE_RATING),
    (Request(f"POST {API}/me/sync/", _build_sync_body), DELETE_RATING),
    _build_put_and_delete("me/shelves/dismissed/{id}/"),
    _build_put_and_delete("me/reviews/{id}/", {"text": "That ending!"}),
    _build_put_and_delete("lists/{list_id}/movies/{id}/"),
    (
        *_build_put_and_delete("me/diary/{id}/2024-05-01/"),
        Request(f"DELETE {API}/me/shelves/seen/{{id}}/"),
    ),
    (Request(f"PATCH {API}/me/dials/", {"obscurity": 0}),),
    (Request(f"POST {API}/me/impressions/", _build_impressions_body),),
    (Request(f"POST {API}/tonight/", lambda values: {"companions": [values["username"]]}),),
    (Request(f"POST {API}/auth/login/", _build_login_body),),
]
ADMIN_SCENARIOS: list[Scenario] = [(Request(f"GET /{path}"),) for path in _ADMIN_PATHS.split()]
