"""The page on which a member resubmits or discards their drafts."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from accounts import drafts
from matinee.http.access import require_member
from matinee.http.lookups import get_current_member


@require_member
@never_cache
def review_drafts(request: HttpRequest) -> HttpResponse:
    member_id = get_current_member(request).pk
    if request.method == "POST":
        drafts.delete_draft(member_id, request.POST.get("discard", ""))
        return redirect("drafts")
    return render(request, "account/drafts.html", {"drafts": drafts.get_drafts(member_id)})
