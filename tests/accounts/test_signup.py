import re

import pytest
from django.utils import timezone

from accounts import invitations
from accounts.models import Invitation, Member

pytestmark = pytest.mark.django_db
PASSWORD = "a long passphrase"
# The status of each outcome. A browser gets the form or an explanation when sign-up fails.
STATUSES = {
    "api": {"created": 201, "invalid": 400, "denied": 403},
    "browser": {"created": 302, "invalid": 200, "denied": 200},
}


@pytest.fixture(params=STATUSES)
def sign_up(request, client):
    """A function that submits a sign-up, asserts its `expected` outcome and returns the member."""

    def submit_signup(username, invitation="", password=PASSWORD, expected="created"):
        client.logout()
        if request.param == "api":
            body = {"username": username, "password": password, "invitation": invitation}
            response = client.post("/api/v1/auth/register/", body, "application/json")
        else:
            path = invitations.build_signup_path(invitation)
            response = client.post(path, {"username": username, "password1": password})
        assert response.status_code == STATUSES[request.param][expected]
        member = Member.objects.filter(username=username).first()
        assert (member is not None) == (expected == "created")
        return member

    return submit_signup


def test_open_signup_creates_an_ordinary_member(sign_up):
    member = sign_up("first")
    assert member.rater.pk
    assert not member.is_staff


def test_username_is_unique_ignoring_case_and_character_width(sign_up):
    sign_up("viewer")
    sign_up("VIEWER", expected="invalid")
    sign_up("ｖiewer", expected="invalid")


def test_weak_password_is_rejected(sign_up):
    sign_up("viewer", password="password", expected="invalid")


def test_invitation_can_be_redeemed_once(sign_up, settings):
    settings.SIGNUP = "invite"
    token = invitations.issue_invitation(Invitation())
    sign_up("stranger", expected="denied")
    sign_up("guesser", "a-guess", expected="denied")
    sign_up("friend", token, password="short", expected="invalid")
    assert not sign_up("friend", token).is_staff
    sign_up("forwarded", token, expected="denied")


def test_expired_invitation_is_rejected(sign_up):
    token = invitations.issue_invitation(Invitation())
    Invitation.objects.update(expires_at=timezone.now())
    sign_up("late", token, expected="denied")


def test_only_the_latest_first_admin_invitation_is_valid(sign_up):
    earlier_token = invitations.invite_first_admin()
    latest_token = invitations.invite_first_admin()
    sign_up("early", earlier_token, expected="denied")
    assert sign_up("owner", latest_token).is_superuser
    assert invitations.invite_first_admin() is None


def test_first_admin_invitation_is_invalid_once_an_admin_exists(sign_up):
    token = invitations.invite_first_admin()
    Member.objects.create_superuser("owner")
    sign_up("late", token, expected="denied")


def test_admin_is_shown_the_link_of_a_new_invitation(admin_client):
    page = admin_client.post("/admin/accounts/invitation/add/", {"note": "x"}, follow=True)
    assert invitations.get_valid_invitations(
        re.search(r"invitation=([\w-]+)", page.text)[1]
    ).exists()


def test_failed_browser_logins_also_lock_the_api_login(client, member):
    for _ in range(5):
        client.post("/accounts/login/", {"login": "viewer", "password": "a guess"})
    response = client.post("/api/v1/auth/login/", {"username": "viewer", "password": PASSWORD})
    assert (response.status_code, response.headers["Retry-After"]) == (429, "300")


def test_closed_signup_accepts_only_the_first_admin(sign_up, settings):
    token = invitations.issue_invitation(Invitation())
    settings.SIGNUP = "closed"
    sign_up("stranger", expected="denied")
    sign_up("invited", token, expected="denied")
    assert sign_up("owner", invitations.invite_first_admin()).is_superuser
