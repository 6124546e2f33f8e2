"""The tasks that the admin's index page starts, and their progress."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from accounts import audit_log
from jobs.queue import enqueue_job
from matinee.http.access import require_staff_permission
from matinee.services.site_overview import get_oldest_unfinished_job
from matinee.task_names import LOAD_STARTER_CATALOGUE
from recommender.task_names import RETRAIN_MODEL


@require_staff_permission("accounts.add_dataset")
@require_POST
def start_starter_import(request: HttpRequest) -> HttpResponse:
    audit_log.log_action(request, enqueue_job(LOAD_STARTER_CATALOGUE), "Started.")
    return redirect("home" if "home" in request.POST else "admin:index")


@require_staff_permission("recommender.add_modelversion")
@require_POST
def start_retraining(request: HttpRequest) -> HttpResponse:
    audit_log.log_action(request, enqueue_job(RETRAIN_MODEL), "Started.")
    return redirect("admin:index")


@require_staff_permission("jobs.view_job")
def show_job_progress(request: HttpRequest) -> HttpResponse:
    """Return the progress for htmx to poll, and reload the page when its `job` has finished."""
    job = get_oldest_unfinished_job()
    if job and request.GET.get("job", str(job.pk)) == str(job.pk):
        return render(request, "includes/jobs/progress.html", {"job": job})
    return HttpResponseClientRefresh()
