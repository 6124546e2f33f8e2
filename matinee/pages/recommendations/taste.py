"""The page with a member's statistics, taste profile and dials."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from catalog.library.member_statistics import MemberStatistics
from matinee.http.access import require_member
from matinee.http.forms import get_cleaned_data
from matinee.http.lookups import get_current_rater
from matinee.pages.common.responses import add_message
from recommender.models import DIAL_STEPS, Preferences
from recommender.serving.preferences import DIAL_LABELS, get_preferences, update_preferences
from recommender.serving.taste import build_taste_profile


class DialsForm(forms.ModelForm):
    class Meta:
        model = Preferences
        fields = [*DIAL_LABELS, "left_out_genres"]
        widgets = {"left_out_genres": forms.CheckboxSelectMultiple}


@require_member
def show_taste(request: HttpRequest) -> HttpResponse:
    rater = get_current_rater(request)
    form = DialsForm(instance=get_preferences(rater))
    context = {
        "statistics": MemberStatistics(rater),
        "taste_profile": build_taste_profile(rater),
        "form": form,
        "sliders": [(form[name], *labels) for name, labels in DIAL_LABELS.items()],
        "dial_steps": DIAL_STEPS,
    }
    return render(request, "taste/taste.html", context)


@require_member
@require_POST
def update_dials(request: HttpRequest) -> HttpResponse:
    update_preferences(get_current_rater(request), **get_cleaned_data(DialsForm(request.POST)))
    add_message(request, "Your dials are set.")
    return redirect("home")
