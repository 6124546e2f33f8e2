"""Invariants of every page: HTML escaping, query counts and handling of invalid input."""

import pytest
from django.db import connection
from django.db.models import CharField
from django.db.models.functions import Cast
from django.test.utils import CaptureQueriesContext

from accounts.models import Follow
from catalog.models import Film
from recommender.training import pipeline
from tests.support import factories

MARKUP = '"><img src=x onerror=alert(1)>{0}{{7}}<csrf>'
INVALID_VALUES = ["\0", "9" * 40, "-1", "nan", "é" * 300]
INVALID_VALUE_IDS = ["nul", "overflow", "negative", "nan", "long"]
QUERY_PARAMETERS = [
    *("q", "genre", "tag", "decade", "runtime", "language", "person", "sort", "cursor"),
    *("companions", "guests", "genres", "vetoed", "film"),
]
FORM_FIELDS = [
    *("stars", "add", "remove", "day", "text", "audience", "position", "username", "group"),
    *("name", "act", "login", "email"),
]


@pytest.fixture
def friend(member):
    rater = factories.create_member_rater("friend")
    factories.create_approved_follow(member.rater, rater, *Follow.GRANTS)
    return rater


def populate_site(member, friend, item_count, text="Plain"):
    """Add `item_count` of everything, train, and return the pages that show the data."""
    for rater in (member.rater, friend):
        factories.populate_library(rater, item_count, text)
    factories.populate_friends(member.rater, item_count, text)
    # The numbered titles would form one series, which is too few for an onboarding group.
    Film.objects.update(series=Cast("id", CharField()))
    pipeline.train_model()
    return factories.list_own_page_paths(member.rater) + factories.list_shared_page_paths(friend)


def test_markup_in_any_text_is_escaped(member_client, member, friend):
    paths = populate_site(member, friend, 4, MARKUP)
    film_path = Film.objects.earliest("id").get_absolute_url()
    responses = {path: member_client.get(path) for path in paths} | {
        "rating": member_client.post(f"{film_path}rating/", {"stars": 3}, HTTP_HX_REQUEST="true"),
        "filters": member_client.get("/films/", dict.fromkeys(["q", "tag", "person"], MARKUP)),
        "guest": member_client.get("/tonight/", {"guests": MARKUP}),
        "error": member_client.post(f"{film_path}shelves/", {"add": MARKUP}),
        "username": member_client.get(f"/@{MARKUP}{friend.member.pk + 1}/"),
    }
    member_client.cookies["theme"] = MARKUP
    responses["theme"] = member_client.get("/account/")
    for name, response in responses.items():
        assert "<img src=x" not in response.text, name
        if name != "username":
            assert "&lt;img src=x" in response.text, name


def test_query_count_does_not_grow_with_the_data(member_client, member, friend):
    def add_data_and_count_queries(item_count):
        query_counts = {}
        for path in populate_site(member, friend, item_count):
            member_client.get(path)  # fills the caches
            with CaptureQueriesContext(connection) as queries:
                assert member_client.get(path).status_code == 200, path
            query_counts[path] = len(queries)
        return query_counts

    counts_before = add_data_and_count_queries(5)
    counts_after = add_data_and_count_queries(45)
    # A list with a second page needs two more queries: its size, and its latest change.
    for path, query_count in counts_after.items():
        assert query_count <= counts_before[path] + 2, path


@pytest.mark.parametrize("value", INVALID_VALUES, ids=INVALID_VALUE_IDS)
def test_invalid_input_causes_no_server_error(member_client, member, friend, value):
    """Whether `value` is ignored or rejected depends on the field, so several statuses pass."""
    populate_site(member, friend, 1)
    for name in QUERY_PARAMETERS:
        for path in ("/films/", "/films/suggestions/", "/tonight/", "/library/", "/lists/new/"):
            assert member_client.get(path, {name: value}).status_code in {200, 400, 404}

    film_path = Film.objects.earliest("id").get_absolute_url()
    form_paths = [
        *(f"{film_path}{action}/" for action in ("rating", "shelves", "diary", "review")),
        *("/friends/follow/", "/welcome/", "/lists/new/", "/taste/dials/"),
        *("/account/devices/", "/account/email/", f"/undo/{value}-{value}9/"),
    ]
    for path in form_paths:
        response = member_client.post(path, dict.fromkeys(FORM_FIELDS, value))
        assert response.status_code in {200, 302, 400, 404}, path

    for template in ("/@{}/", "/rows/because_you_watched/{}/", "/lists/{}/"):
        assert member_client.get(template.format(value)).status_code == 404, template
    # This row ignores its seed, so any integer is accepted.
    expected_status = 200 if value.isdecimal() else 404
    assert member_client.get(f"/rows/picks/{value}/").status_code == expected_status


def test_server_error_page_renders_without_the_database(client, monkeypatch):
    monkeypatch.setattr("matinee.pages.recommendations.home.build_home_page", lambda rater: 1 / 0)
    client.raise_request_exception = False
    response = client.get("/")
    assert response.status_code == 500
    assert "has jammed" in response.text
