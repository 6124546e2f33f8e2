"""The page on which a new member selects groups of films and fills in their profile."""

from django import forms
from django.contrib.postgres.forms import SimpleArrayField
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from accounts.forms import ProfileForm
from matinee.http.access import require_member
from matinee.http.forms import get_cleaned_data
from matinee.http.lookups import MAX_ID, get_current_rater
from recommender.serving.onboarding import (
    MAX_ONBOARDING_FILMS,
    get_onboarding_groups,
    save_onboarding_selection,
)
from recommender.serving.preferences import get_preferences


class OnboardingSelectionForm(forms.Form):
    # Film ids, not group indexes, because a training before submission would change the groups.
    films = SimpleArrayField(
        forms.IntegerField(min_value=1, max_value=MAX_ID),
        required=False,
        max_length=MAX_ONBOARDING_FILMS,
    )


@require_member
def show_onboarding(request: HttpRequest) -> HttpResponse:
    rater = get_current_rater(request)
    profile_form = ProfileForm(request.POST or None, instance=rater)
    if request.POST:
        selection_form = OnboardingSelectionForm({"films": ",".join(request.POST.getlist("group"))})
        selected_ids = get_cleaned_data(selection_form)["films"]
        if profile_form.is_valid():
            with transaction.atomic():
                profile_form.save()
                save_onboarding_selection(rater, selected_ids)
            return redirect("home")
    else:
        selected_ids = get_preferences(rater).starting_films
    groups = [(group, group.is_selected(selected_ids)) for group in get_onboarding_groups(rater)]
    if not groups:
        return redirect("home")
    return render(request, "home/onboarding.html", {"form": profile_form, "groups": groups})
