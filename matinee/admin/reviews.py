"""The admin page for moderating reviews."""

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from catalog.library.actions import save_review
from catalog.models import Review
from jobs.admin import ReadOnlyModelAdmin


@admin.register(Review)
class ReviewAdmin(ReadOnlyModelAdmin):
    """Lists only the reviews that all members may read."""

    list_display = ["film", "rater", "text", "updated_at"]
    fields = ["film", "rater", "text", "updated_at"]
    list_select_related = ["film", "rater__member"]
    search_fields = ["text", "rater__member__username"]
    ordering = ["-updated_at"]
    actions = ["withdraw_reviews"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Review]:
        return Review.objects.filter(audience=Review.Audience.MEMBERS)

    def has_withdraw_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("catalog.change_review")

    @admin.action(
        description="Show selected reviews to their authors only", permissions=["withdraw"]
    )
    def withdraw_reviews(self, request: HttpRequest, reviews: QuerySet[Review]) -> None:
        for review in reviews:
            save_review(
                review.rater, review.film, review.text, Review.Audience.NOBODY, review.has_spoilers
            )
            self.log_change(request, review, f"Made a review of {review.film} private.")
