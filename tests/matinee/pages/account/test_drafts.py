"""A form that is posted after its login ended is kept for its author, and for nobody else."""

import re
from datetime import timedelta
from html.parser import HTMLParser

import pytest
from django.conf import settings
from django.test import Client

from accounts import drafts
from accounts.models import Member
from catalog.models import Review
from matinee.services.account_deletion import delete_member
from tests.support.datasets import create_film

PASSWORD = "a long passphrase"
REVIEW_TEXT = 'A "long" <b>review</b>\n\nin two paragraphs'
DRAFTS_PATH = "/account/drafts/"
TEXT_FIELD_PATTERN = r'<textarea|<input (?![^>]*type="(?:hidden|radio|checkbox|submit|range|date)")'


class HiddenFieldParser(HTMLParser):
    """Collects the hidden fields of each form."""

    def __init__(self):
        super().__init__()
        self.forms = []

    def handle_starttag(self, tag, attrs):
        attributes = dict(attrs)
        if tag == "form":
            self.forms.append({})
        elif tag == "input" and attributes.get("type") == "hidden":
            self.forms[-1].setdefault(attributes["name"], attributes.get("value", ""))


def get_hidden_fields(browser, path):
    parser = HiddenFieldParser()
    parser.feed(browser.get(path).text)
    return next(form for form in parser.forms if any("draft-author" in name for name in form))


def post_form(browser, path, **fields):
    return browser.post(path, {"csrfmiddlewaretoken": browser.cookies["csrftoken"].value, **fields})


def log_in(browser, username):
    browser.get("/accounts/login/")
    return post_form(browser, "/accounts/login/", login=username, password=PASSWORD)


def log_out(browser):
    post_form(browser, "/accounts/logout/")


@pytest.fixture
def browser(member):
    Member.objects.create_user("other", password=PASSWORD)
    browser = Client(enforce_csrf_checks=True)
    log_in(browser, "viewer")
    return browser


@pytest.fixture
def review_path(db):
    return f"{create_film('Heat').get_absolute_url()}review/"


@pytest.fixture
def review_fields(browser, review_path):
    fields = {"text": REVIEW_TEXT, "audience": Review.Audience.values[0]}
    return get_hidden_fields(browser, review_path) | fields


@pytest.mark.parametrize("next_username", [None, "viewer", "other"])
def test_the_author_resubmits_the_review(browser, review_path, review_fields, next_username):
    log_out(browser)
    if next_username:
        log_in(browser, next_username)
    page = browser.post(review_path, review_fields, follow=True)
    assert ("two paragraphs" in page.text) == (next_username == "viewer")
    assert ("recover what you typed" in page.text) == (next_username is None)
    assert not Review.objects.exists()

    log_out(browser)
    assert log_in(browser, "viewer").url == DRAFTS_PATH
    browser.post(review_path, get_hidden_fields(browser, DRAFTS_PATH))
    review = Review.objects.get()
    assert (str(review.rater), review.text) == ("viewer", REVIEW_TEXT)
    assert "two paragraphs" not in browser.get(DRAFTS_PATH).text


def test_the_next_member_at_the_browser_gets_no_draft(browser, review_path, review_fields):
    log_out(browser)
    browser.post(review_path, review_fields)
    assert log_in(browser, "other").url == "/"
    for path in (DRAFTS_PATH, review_path):
        assert "two paragraphs" not in browser.get(path).text


@pytest.mark.parametrize(
    ("page_path", "action_path", "field_name"),
    [
        ("/lists/new/", "/lists/new/", "description"),
        ("/account/", "/account/", "birth_year"),
        ("/account/webhooks/", "/account/webhooks/", "plex_name"),
        ("/friends/", "/friends/follow/", "username"),
        ("/admin/catalog/film/add/", "/admin/catalog/film/add/", "summary"),
        ("/admin/lab/", "/admin/lab/", "methods"),
    ],
)
def test_other_forms_are_kept(browser, member, page_path, action_path, field_name):
    Member.objects.update(is_staff=True, is_superuser=True)
    fields = get_hidden_fields(browser, page_path) | {field_name: "typed text"}
    log_out(browser)
    browser.post(action_path, fields)
    assert (field_name, "typed text") in drafts.get_drafts(member.pk)[action_path]


def test_every_post_form_with_a_text_field_names_its_author():
    [template_directory] = settings.TEMPLATES[0]["DIRS"]
    assert [
        path.name
        for path in template_directory.rglob("*.html")
        for form in re.findall(r'<form[^>]*method="post".*?</form>', path.read_text(), re.DOTALL)
        if re.search(TEXT_FIELD_PATTERN, form) and not re.search("draft_author|form_fields", form)
    ] == []


def test_passwords_are_not_kept(browser, member):
    fields = get_hidden_fields(browser, "/account/email/")
    log_out(browser)
    browser.post("/account/email/", fields | {"email": "a@example.org", "password": PASSWORD})
    assert drafts.get_drafts(member.pk) == {"/account/email/": [("email", "a@example.org")]}


def test_a_form_with_only_passwords_reports_that_it_was_not_saved(browser):
    fields = get_hidden_fields(browser, "/accounts/password/") | {"oldpassword": PASSWORD}
    log_out(browser)
    log_in(browser, "viewer")
    assert "was not saved" in browser.post("/accounts/password/", fields, follow=True).text


def test_an_author_field_is_valid_only_for_its_member_and_path(
    browser, member, review_path, review_fields
):
    other_id = Member.objects.get(username="other").pk
    signature = review_fields[f"draft-author-{member.pk}"]
    assert Client(enforce_csrf_checks=True).post("/lists/new/", review_fields).status_code == 403
    fields = {f"draft-author-{other_id}": signature, "text": REVIEW_TEXT}
    assert browser.post(review_path, fields).status_code == 403
    assert drafts.get_drafts(member.pk) == drafts.get_drafts(other_id) == {}


def test_a_draft_stays_until_it_is_accepted_or_discarded(browser, member):
    path = "/lists/999999/edit/"
    drafts.save_draft(member.pk, path, [("name", "Mine")])
    assert browser.post(path, get_hidden_fields(browser, DRAFTS_PATH)).status_code == 404
    assert path in drafts.get_drafts(member.pk)
    post_form(browser, DRAFTS_PATH, discard=path)
    assert drafts.get_drafts(member.pk) == {}


def test_each_draft_has_a_readable_title(browser, member, review_path):
    titles_by_url = {
        review_path: "Review: Heat",
        "/films/999999/review/": "Review<",
        "/films/add/?q=heat": "Add a missing film",
        "/admin/catalog/film/1/change/": "Admin: Film",
        "/removed-page/": "/removed-page/",
    }
    for url, title in titles_by_url.items():
        drafts.save_draft(member.pk, url, [("text", "typed text")])
        assert f"<h2>{title}" in browser.get(DRAFTS_PATH).text


def test_drafts_are_limited_in_count_and_age(member, monkeypatch):
    for index in range(drafts.MAX_DRAFT_COUNT + 1):
        drafts.save_draft(member.pk, f"/{index}/", [])
    assert len(drafts.get_drafts(member.pk)) == drafts.MAX_DRAFT_COUNT
    monkeypatch.setattr(drafts, "MAX_DRAFT_AGE", timedelta())
    drafts.save_draft(member.pk, "/expired/", [])
    assert "/expired/" not in drafts.get_drafts(member.pk)


def test_deleting_the_account_deletes_its_drafts(browser, member, review_path, review_fields):
    member_id = member.pk
    drafts.save_draft(member_id, "/lists/new/", [("name", "Mine")])
    delete_member(member)
    browser.post(review_path, review_fields)
    assert drafts.get_drafts(member_id) == {}
