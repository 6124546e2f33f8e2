"""The admin pages that find duplicate films and merge them."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from catalog.admin.custom_views import render_admin_page
from catalog.admin.films import MAX_MERGED_FILMS
from catalog.films.matching.duplicates import find_duplicate_pairs
from catalog.models import Film
from jobs.models import Job
from matinee.http.access import require_staff_permission
from matinee.http.forms import get_cleaned_data
from matinee.http.lookups import get_current_member
from matinee.services import film_merge
from matinee.task_names import MERGE_FILMS

MAX_LISTED_PAIRS = 100
PROGRESS_REFRESH_SECONDS = 2


class FilmMergeForm(forms.Form):
    film: forms.Field = forms.ModelMultipleChoiceField(Film.objects.order_by("-popularity", "id"))
    kept: forms.Field = forms.ModelChoiceField(Film.objects.all(), required=False)

    def clean(self) -> None:
        films = self.cleaned_data.get("film", ())
        kept_film = self.cleaned_data.get("kept")
        if not 2 <= len(films) <= MAX_MERGED_FILMS or (kept_film and kept_film not in films):
            self.add_error("film", f"Choose 2 to {MAX_MERGED_FILMS} films, of which one stays.")


class MergeProgressForm(forms.Form):
    job: forms.Field = forms.ModelMultipleChoiceField(Job.objects.filter(task=MERGE_FILMS))


@require_staff_permission("catalog.delete_film")
def list_duplicate_films(request: HttpRequest) -> HttpResponse:
    context = {"title": "Possible duplicates", "pairs": find_duplicate_pairs(MAX_LISTED_PAIRS)}
    return render_admin_page(request, "admin/catalog/film/duplicates.html", context)


@require_staff_permission("catalog.delete_film")
def confirm_film_merge(request: HttpRequest) -> HttpResponse:
    """Ask which of the selected films to keep. A POST with that choice queues the merges."""
    form_data = get_cleaned_data(FilmMergeForm(request.POST or request.GET))
    films, kept_film = form_data["film"], form_data["kept"]
    if not (request.POST and kept_film):
        # The first is preselected. Keeping a hidden film would unpublish the others.
        choices = sorted(films, key=lambda film: film.status != Film.Status.PUBLISHED)
        context = {"title": "Merge films", "films": choices}
        return render_admin_page(request, "admin/catalog/film/merge.html", context)
    duplicates = films.exclude(pk=kept_film.pk)
    jobs = film_merge.enqueue_film_merges(get_current_member(request), duplicates, kept_film)
    return redirect(reverse("merge_progress", query={"job": [job.pk for job in jobs]}))


@require_staff_permission("catalog.delete_film")
def show_merge_progress(request: HttpRequest) -> HttpResponse:
    """Reload until the merges in the `job` parameters have ended, then open the kept film."""
    jobs = get_cleaned_data(MergeProgressForm(request.GET))["job"]
    if any(job.state in Job.UNFINISHED_STATES for job in jobs):
        context = {"title": "Merging films"}
        response = render_admin_page(request, "admin/catalog/film/merge_progress.html", context)
        response["Refresh"] = str(PROGRESS_REFRESH_SECONDS)
        return response
    for job in jobs:
        if job.state == Job.State.DONE:
            messages.success(request, job.note)
        else:  # the note may hold server details, which an editor must not see
            messages.error(request, f"Merge job {job.pk} did not finish. Merge the films again.")
    _, kept_film_id = jobs[0].arguments
    return redirect("admin:catalog_film_change", kept_film_id)
