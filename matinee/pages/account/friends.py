"""The friends page, and the page of another member."""

from django.core.exceptions import ValidationError
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from accounts import follows
from accounts.models import Follow
from accounts.usernames import MENTION_PREFIX
from catalog.library import queries, visibility
from catalog.library.friends import get_taste_matches
from matinee.http.access import require_member
from matinee.http.lookups import get_current_rater, get_rater_or_404
from matinee.pages.common.film_listing import paginate_queryset
from matinee.pages.common.responses import add_message, redirect_back, report_validation_errors
from matinee.pages.library.lists import get_list_page_context
from recommender.engine.ranking.rows import ROW_LENGTH
from recommender.serving import card_annotations
from recommender.serving.context import RecommendationContext


@require_member
def show_friends(request: HttpRequest) -> HttpResponse:
    rater = get_current_rater(request)
    following = list(follows.get_outgoing_follows(rater))
    matches = get_taste_matches(rater, [follow.followed_id for follow in following])
    latest_ratings = visibility.get_latest_friend_ratings(rater, ROW_LENGTH)
    context = {
        "following": [(follow, matches.get(follow.followed_id)) for follow in following],
        "followed_ids": {follow.followed_id for follow in following},
        "page": paginate_queryset(request, follows.get_incoming_follows(rater)),
        "recently_rated": card_annotations.get_friend_rating_cards(
            RecommendationContext(rater), latest_ratings
        ),
    }
    return render(request, "friends/friends.html", context)


@require_member
def show_member(request: HttpRequest, username: str) -> HttpResponse:
    rater = get_current_rater(request)
    other = get_rater_or_404(username)
    recommendation_context = RecommendationContext(rater)
    follow = rater.following.filter(followed=other).first()
    latest_ratings = visibility.get_latest_friend_ratings(rater, ROW_LENGTH, other)
    context = {
        **get_list_page_context(request, visibility.get_shared_lists(other, rater)),
        "other": other,
        "is_own_page": other == rater,
        "follow": follow,
        "match": get_taste_matches(rater, [other.pk]).get(other.pk),
        "recently_rated": card_annotations.get_friend_rating_cards(
            recommendation_context, latest_ratings
        ),
    }
    if follow and follow.sees_diary:
        entries = queries.get_shelf_entries(other, "watchlist").order_by("-updated_at")
        film_ids = entries.values_list("film", flat=True)[:ROW_LENGTH]
        context["watchlist"] = card_annotations.get_annotated_cards(
            recommendation_context, film_ids
        )
    return render(request, "friends/member.html", context)


@require_member
@require_POST
def update_following(request: HttpRequest) -> HttpResponse:
    """Request to follow the posted `username`, or stop following if `stop` is posted."""
    rater = get_current_rater(request)
    username = request.POST.get("username", "").strip()
    # Existing usernames may start with the prefix, so an exact match takes precedence.
    other = follows.find_rater_by_username(username) or follows.find_rater_by_username(
        username.removeprefix(MENTION_PREFIX)
    )
    with report_validation_errors(request):
        if not other:
            raise ValidationError("No member has that name. Ask your friend for their username.")
        if "stop" in request.POST:
            follows.delete_follow(rater, other)
            add_message(request, f"You do not follow {other}.")
        elif follows.request_follow(rater, other).is_approved:
            add_message(request, f"You follow {other} already.")
        else:
            add_message(request, f"You have asked to follow {other}.")
    return redirect_back(request, reverse("friends"))


@require_member
@require_POST
def update_follower(request: HttpRequest, username: str) -> HttpResponse:
    """Approve the follower with the posted grants, or remove them if `remove` is posted."""
    rater = get_current_rater(request)
    follower = get_rater_or_404(username)
    if "remove" in request.POST:
        follows.delete_follow(follower, rater)
        add_message(request, f"{follower} does not follow you.")
    elif follows.approve_follow(rater, follower, request.POST.keys() & Follow.GRANTS):
        add_message(request, f"{follower} follows you, and sees what you chose.")
    else:
        raise Http404
    return redirect_back(request, reverse("friends"))
