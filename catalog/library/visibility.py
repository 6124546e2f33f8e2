"""Access rules for reading other members' ratings, reviews, diaries and lists."""

from typing import Any

from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, Subquery, When

from accounts.follows import build_active_member_filter, get_raters_granting
from accounts.models import Rater
from catalog.models import Film, FilmList, Rating, Review
from database.prepared import PreparedQuery

# The `Follow` field that opens each library section to a follower. Other sections are private.
SECTION_GRANTS = {"ratings": "sees_ratings", "diary": "sees_diary", "watchlist": "sees_diary"}


def can_view_section(viewer: Rater, owner: Rater, section: str) -> bool:
    if viewer == owner:
        return True
    if section not in SECTION_GRANTS:
        return False
    return get_raters_granting(viewer, SECTION_GRANTS[section]).contains(owner)


def annotate_visible_tags(viewings: QuerySet[Any], viewer: Rater) -> QuerySet[Any]:
    """Add `visible_tags` to `viewings`. Tags are private, even in a shared diary."""
    return viewings.annotate(visible_tags=Case(When(rater=viewer, then="tags"), default=[]))


def get_visible_ratings(viewer: Rater) -> QuerySet[Any]:
    """Return the ratings that friends share with `viewer`, annotated with the author's `name`."""
    ratings = Rating.objects.filter(
        rater__in=get_raters_granting(viewer, "sees_ratings"), film__status=Film.Status.PUBLISHED
    )
    return ratings.annotate(name=F("rater__member__username"))


@PreparedQuery
def get_friend_ratings(viewer_id: Any, film_id: Any) -> Any:
    """Return (username, stars) for each visible rating of `film_id`, highest first."""
    ratings = get_visible_ratings(viewer_id).filter(film=film_id)
    return ratings.order_by("-stars", "name").values_list("name", "stars")


def get_latest_friend_ratings(viewer: Rater, count: int, friend: Rater | None = None) -> list[Any]:
    """Return the latest `count` visible ratings by `friend`, or by all friends."""
    ratings = get_visible_ratings(viewer)
    if friend:
        ratings = ratings.filter(rater=friend)
    return list(ratings.order_by(F("rated_at").desc(nulls_last=True), "-id")[:count])


@PreparedQuery
def find_first_review_id(film_id: Any) -> Any:
    """Return at most one row, whatever its audience: a cheap check for `get_visible_reviews`."""
    return Review.objects.filter(film=film_id).values_list("id")[:1]


def get_visible_reviews(viewer: Rater) -> QuerySet[Any]:
    """Return the reviews that `viewer` may read, friends' first.

    They are annotated with the author's `name`, `is_friend`, and `stars` if the rating is shared.
    """
    friends = get_raters_granting(viewer, "is_approved")
    reviews = Review.objects.filter(
        Q(rater=viewer)
        | Q(build_active_member_filter("rater__"), audience=Review.Audience.MEMBERS)
        | Q(audience=Review.Audience.FOLLOWERS, rater__in=friends),
        film__status=Film.Status.PUBLISHED,
    )
    author_rating = Rating.objects.filter(
        Q(rater=viewer) | Q(rater__in=get_raters_granting(viewer, "sees_ratings")),
        rater=OuterRef("rater"),
        film=OuterRef("film"),
    )
    return reviews.annotate(
        name=F("rater__member__username"),
        stars=Subquery(author_rating.values("stars")),
        is_friend=Exists(friends.filter(pk=OuterRef("rater"))),
    ).order_by("-is_friend", "-updated_at", "id")


def get_visible_lists(viewer: Rater) -> QuerySet[FilmList]:
    friends = get_raters_granting(viewer, "is_approved")
    return FilmList.objects.filter(Q(owner=viewer) | Q(is_shared=True, owner__in=friends))


def get_shared_lists(owner: Rater, viewer: Rater) -> QuerySet[FilmList]:
    return get_visible_lists(viewer).filter(owner=owner, is_shared=True)
