"""The usernames "@carol" and "carol" are never confused."""

import pytest

from accounts.models import Member

PASSWORD = "a long passphrase"


@pytest.mark.parametrize("username", ["@carol", "\N{FULLWIDTH COMMERCIAL AT}carol"])
def test_a_new_username_cannot_start_with_an_at_sign(client, admin_client, username):
    fields = {"username": username, "password1": PASSWORD, "password2": PASSWORD}
    responses = [
        client.post("/accounts/signup/", fields),
        client.post("/api/v1/auth/register/", {"username": username, "password": PASSWORD}),
        admin_client.post("/admin/accounts/member/add/", fields),
    ]
    assert ["cannot start with" in response.text for response in responses] == [True] * 3


def test_an_existing_username_with_an_at_sign_stays_valid(db):
    Member.objects.create_user("@carol", password=PASSWORD).full_clean()


@pytest.mark.parametrize(
    ("usernames", "expected"), [(["carol"], "carol"), (["carol", "@carol"], "@carol")]
)
def test_following_prefers_the_exact_username(member, member_client, usernames, expected):
    for username in usernames:
        Member.objects.create_user(username)
    member_client.post("/friends/follow/", {"username": "@carol"})
    assert member.rater.following.get().followed.member.username == expected
