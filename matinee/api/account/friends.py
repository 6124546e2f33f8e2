"""Following, followers, and the parts of a library that a friend shares."""

from typing import Any

from django.http import Http404
from drf_spectacular.utils import extend_schema, extend_schema_serializer, extend_schema_view
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import follows
from accounts.models import Follow, Rater
from catalog.films import cards
from catalog.library import visibility
from catalog.library.friends import get_taste_matches
from matinee.api.common.pagination import (
    PaginationQuerySerializer,
    build_list_response,
    build_page_serializer,
    build_paginated_response,
)
from matinee.api.common.validation import StrictSerializer, validate_body
from matinee.api.common.views import (
    MemberAPIView,
    build_empty_response,
    build_enum_parameter,
    describe_operation,
)
from matinee.api.library import shelves
from matinee.http.lookups import get_published_film_or_404, get_rater_or_404
from recommender.engine.ranking.rows import ROW_LENGTH


class GrantsSerializer(StrictSerializer):
    sees_ratings = serializers.BooleanField(default=False)
    sees_diary = serializers.BooleanField(default=False, help_text="And the watchlist.")
    may_invite = serializers.BooleanField(default=False, help_text="To be counted in for tonight.")


@extend_schema_serializer(component_name="Standing")
class FollowStatusSerializer(GrantsSerializer):
    is_approved = serializers.BooleanField()


@extend_schema_serializer(component_name="Follower")
class FollowerSerializer(FollowStatusSerializer):
    username = serializers.CharField(source="follower")


class MatchSerializer(serializers.Serializer):
    percent = serializers.IntegerField()
    in_common = serializers.IntegerField()


class OtherMemberSerializer(serializers.Serializer):
    username = serializers.CharField()
    follow = FollowStatusSerializer(
        allow_null=True, help_text="Null unless the caller has requested to follow them."
    )
    match = MatchSerializer(allow_null=True)


class FriendsRatingSerializer(shelves.RatedMovieSerializer):
    username = serializers.CharField(source="name")


class FollowingListView(MemberAPIView):
    @describe_operation("list_following", build_page_serializer(OtherMemberSerializer))
    def get(self, request: Request) -> Response:
        following = list(follows.get_outgoing_follows(self.rater))
        matches = get_taste_matches(self.rater, [follow.followed_id for follow in following])
        members = [
            {
                "username": follow.followed,
                "follow": follow,
                "match": matches.get(follow.followed_id),
            }
            for follow in following
        ]
        return build_list_response(OtherMemberSerializer, members)


class MemberDetailView(MemberAPIView):
    @describe_operation("get_member", OtherMemberSerializer)
    def get(self, request: Request, username: str) -> Response:
        return _build_member_response(self.rater, get_rater_or_404(username))


class FollowingDetailView(MemberAPIView):
    @describe_operation("follow", OtherMemberSerializer)
    def put(self, request: Request, username: str) -> Response:
        """Sends a follow request. Nothing is shared until the other member approves it."""
        followed = get_rater_or_404(username)
        follows.request_follow(self.rater, followed)
        return _build_member_response(self.rater, followed)

    @describe_operation("unfollow")
    def delete(self, request: Request, username: str) -> Response:
        follows.delete_follow(self.rater, get_rater_or_404(username))
        return build_empty_response()


class FollowerListView(MemberAPIView):
    @describe_operation(
        "list_followers", build_page_serializer(FollowerSerializer), None, PaginationQuerySerializer
    )
    def get(self, request: Request) -> Response:
        """Pending requests come first."""
        return build_paginated_response(
            request, FollowerSerializer, follows.get_incoming_follows(self.rater)
        )


class FollowerDetailView(MemberAPIView):
    @describe_operation("approve_follower", None, GrantsSerializer, example={"sees_ratings": True})
    def put(self, request: Request, username: str) -> Response:
        """Approves a follow request, or changes an approved follower's grants."""
        body = validate_body(GrantsSerializer, request)
        grants = {grant for grant in Follow.GRANTS if body[grant]}
        if not follows.approve_follow(self.rater, get_rater_or_404(username), grants):
            raise Http404
        return build_empty_response()

    @describe_operation("remove_follower")
    def delete(self, request: Request, username: str) -> Response:
        follows.delete_follow(get_rater_or_404(username), self.rater)
        return build_empty_response()


class RecentFriendRatingsView(MemberAPIView):
    @describe_operation("list_friends_ratings", build_page_serializer(FriendsRatingSerializer))
    def get(self, request: Request) -> Response:
        """The latest ratings of the people whom the member follows."""
        ratings = visibility.get_latest_friend_ratings(self.rater, ROW_LENGTH)
        return build_list_response(FriendsRatingSerializer, cards.attach_cards(ratings, self.rater))


class MovieFriendRatingsView(MemberAPIView):
    @describe_operation(
        "list_movie_friends_ratings", build_page_serializer(FriendsRatingSerializer)
    )
    def get(self, request: Request, id: int) -> Response:
        film = get_published_film_or_404(id)
        ratings = visibility.get_visible_ratings(self.rater).filter(film=film)
        sorted_ratings = list(ratings.order_by("-stars", "name"))
        return build_list_response(
            FriendsRatingSerializer, cards.attach_cards(sorted_ratings, self.rater)
        )


def _override_get_operation(operation_id: str, *parameters: Any) -> Any:
    """Return a decorator that gives a view's inherited `get` its own `operation_id`."""
    return extend_schema_view(
        get=extend_schema(operation_id=operation_id, parameters=[*parameters])
    )


@_override_get_operation("list_member_ratings")
class MemberRatingsView(shelves.RatingListView):
    pass


@_override_get_operation("list_member_diary")
class MemberDiaryView(shelves.DiaryView):
    pass


@_override_get_operation(
    "list_member_shelf", build_enum_parameter("shelf", ["ratings", "watchlist"])
)
class MemberShelfView(shelves.ShelfView):
    pass


def _build_member_response(viewer: Rater, other: Rater) -> Response:
    """Describe `other`, with the follow and the taste match as `viewer` sees them."""
    follow = viewer.following.filter(followed=other).first()
    match = get_taste_matches(viewer, [other.pk]).get(other.pk)
    return Response(
        OtherMemberSerializer({"username": other, "follow": follow, "match": match}).data
    )
