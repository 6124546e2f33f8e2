"""Follow requests. A follower sees nothing before approval, and then only what is granted."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet

from accounts.models import Follow, Rater
from database.prepared import PreparedQuery

MAX_FOLLOWED_MEMBERS = 200


def build_active_member_filter(relation_prefix: str = "") -> Q:
    """Return a filter for raters, reached through `relation_prefix`, who are active members.

    The `isnull` condition is logically redundant. Without it, PostgreSQL may scan the member
    index through all dataset raters.
    """
    return Q(
        **{f"{relation_prefix}member__isnull": False, f"{relation_prefix}member__is_active": True}
    )


def find_rater_by_username(username: str) -> Rater | None:
    """Return the rater of the active member with `username`, ignoring case."""
    if "\0" in username:  # PostgreSQL rejects NUL
        return None
    raters = Rater.objects.filter(build_active_member_filter()).select_related("member")
    return raters.filter(member__username__iexact=username).first()


def get_outgoing_follows(rater: Rater) -> QuerySet[Follow]:
    follows = rater.following.filter(build_active_member_filter("followed__"))
    return follows.select_related("followed__member").order_by("followed__member__username")


def get_incoming_follows(rater: Rater) -> QuerySet[Follow]:
    """Return the follows that target `rater`, with pending requests first."""
    follows = rater.followers.filter(build_active_member_filter("follower__"))
    return follows.select_related("follower__member").order_by("is_approved", "-id")


@PreparedQuery
def fetch_first_pending_follow(rater_id: Any) -> Any:
    pending = Follow.objects.filter(followed=rater_id, is_approved=False)
    return pending.filter(build_active_member_filter("follower__")).values_list("id")[:1]


def get_raters_granting(rater: Rater, grant: str) -> QuerySet[Rater]:
    """Return the raters who give `rater` the `grant`: one of `Follow.GRANTS`, or `is_approved`."""
    follows = Follow.objects.filter(follower=rater, **{grant: True})
    return Rater.objects.filter(build_active_member_filter(), pk__in=follows.values("followed"))


@transaction.atomic
def request_follow(follower: Rater, followed: Rater) -> Follow:
    """Return the existing follow, or create a pending one."""
    if follower == followed:
        raise ValidationError("That is you.")
    follow, _ = Follow.objects.get_or_create(follower=follower, followed=followed)
    if follower.following.count() > MAX_FOLLOWED_MEMBERS:
        raise ValidationError(f"A member may follow {MAX_FOLLOWED_MEMBERS} others.")
    return follow


def approve_follow(followed: Rater, follower: Rater, grants: set[str]) -> bool:
    """Approve `follower` with exactly `grants`, replacing any earlier grants.

    Return False if `follower` has not requested to follow.
    """
    grant_values = {grant: grant in grants for grant in Follow.GRANTS}
    updated_count = followed.followers.filter(follower=follower).update(
        is_approved=True, **grant_values
    )
    return updated_count > 0


def delete_follow(follower: Rater, followed: Rater) -> None:
    """Delete the follow, whether pending or approved. Either side may do this."""
    Follow.objects.filter(follower=follower, followed=followed).delete()
