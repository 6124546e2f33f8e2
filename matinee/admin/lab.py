"""The admin pages for comparing methods, previewing one and choosing it."""

import json
from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.views.decorators.http import require_POST

from accounts import audit_log
from jobs.models import Job
from jobs.queue import enqueue_job
from matinee.http.access import require_staff_permission
from matinee.http.lookups import get_current_rater
from recommender import task_names
from recommender.engine.ensemble.spec import EnsembleSpec
from recommender.engine.methods import METHODS
from recommender.lab.charts import build_cold_start_chart, build_metric_bars
from recommender.lab.forms import EvaluationForm, MethodForm, get_unavailable_reasons
from recommender.lab.previews import get_cached_preview
from recommender.lab.reports import (
    DEFAULT_METRIC_NAME,
    METRICS,
    build_report_tables,
    summarize_report,
)
from recommender.models import Evaluation, MethodChoice, ModelVersion
from recommender.serving.card_annotations import get_cards_with_reasons
from recommender.serving.context import RecommendationContext

require_lab_permission = require_staff_permission("recommender.add_modelversion")


@require_lab_permission
def show_lab(request: HttpRequest, evaluation_id: int | None = None) -> HttpResponse:
    """Show the report of `evaluation_id`, or the latest one. A POST queues a comparison."""
    form = EvaluationForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        enqueue_job(task_names.COMPARE_METHODS, json.dumps(form.cleaned_data))
        return redirect("lab")

    reasons = get_unavailable_reasons()
    selected_methods = request.POST.getlist("methods") if form.is_bound else list(METHODS)
    context = {
        "title": "The lab",
        "form": form,
        "methods": [(key, method, reasons.get(key)) for key, method in METHODS.items()],
        "selected_methods": selected_methods,
        "custom_specs": "\n".join(text for text in selected_methods if text not in METHODS),
        "evaluations": Evaluation.objects.defer("report"),
    }
    evaluation: Evaluation | None
    if evaluation_id:
        evaluation = get_object_or_404(Evaluation, pk=evaluation_id)
    else:
        evaluation = Evaluation.objects.first()
    if evaluation:
        context |= _build_report_context(evaluation, request.GET.get("metric", ""))
    jobs = Job.objects.filter(task=task_names.COMPARE_METHODS)
    return _render_lab_page(request, "admin/lab/lab.html", jobs, context)


@require_lab_permission
def download_report(request: HttpRequest, evaluation_id: int) -> HttpResponse:
    return JsonResponse(get_object_or_404(Evaluation, pk=evaluation_id).report)


@require_lab_permission
def show_preview(request: HttpRequest) -> HttpResponse:
    """Show the admin's cached Top picks under a method. A POST queues a new preview."""
    spec = _parse_requested_spec(request)
    if spec is None:
        return redirect("lab")
    rater = get_current_rater(request)
    if request.method == "POST":
        enqueue_job(task_names.PREVIEW_METHOD, rater.pk, spec.text)
        return redirect(reverse("preview", query={"method": spec.text}))

    context: dict[str, Any] = {"title": f"Your picks by {spec.title}", "spec": spec}
    if preview := get_cached_preview(rater, spec):
        reasons = dict(zip(preview.row.film_ids, preview.row.reasons, strict=True))
        context["preview"] = preview
        context["picks"] = get_cards_with_reasons(RecommendationContext(rater), reasons)
    jobs = Job.objects.filter(task=task_names.PREVIEW_METHOD, arguments=[rater.pk, spec.text])
    return _render_lab_page(request, "admin/lab/preview.html", jobs, context)


@require_lab_permission
@require_POST
def choose_method(request: HttpRequest) -> HttpResponse:
    if spec := _parse_requested_spec(request):
        previous_method = MethodChoice.get_current_method()
        choice = MethodChoice.objects.create(method=spec.text)
        audit_log.log_value_change(request, choice, "the method", previous_method, spec.text)
        enqueue_job(task_names.RETRAIN_MODEL)
        messages.success(request, f"The site will use {spec} once it has been trained.")
    return redirect("lab")


def _parse_requested_spec(request: HttpRequest) -> EnsembleSpec | None:
    """Return the request's `method` parameter, or add an error message and return None."""
    form = MethodForm(request.POST or request.GET)
    if not form.is_valid():
        messages.error(request, str(form.errors["method"][0]))
        return None
    return form.cleaned_data["method"]


def _build_report_context(evaluation: Evaluation, metric_name: str) -> dict[str, Any]:
    if metric_name not in METRICS:
        metric_name = DEFAULT_METRIC_NAME
    report = evaluation.report
    return {
        "evaluation": evaluation,
        "summary": summarize_report(report),
        "metrics": METRICS,
        "selected_metric": METRICS[metric_name],
        "bars": build_metric_bars(report, metric_name),
        "cold_start_chart": build_cold_start_chart(report),
        "tables": build_report_tables(report),
    }


def _render_lab_page(
    request: HttpRequest, template_name: str, jobs: QuerySet[Job], context: dict[str, Any]
) -> HttpResponse:
    """Render `template_name` with `context`, the admin's context and the status of `jobs`."""
    shared_context = {
        "job": jobs.filter(state__in=Job.UNFINISHED_STATES).last(),
        "last_job": jobs.first(),
        "chosen_method": MethodChoice.get_current_method(),
        "live_version": ModelVersion.objects.filter_usable().first(),
        **admin.site.each_context(request),
    }
    return render(request, template_name, context | shared_context)


urlpatterns = [
    path("", show_lab, name="lab"),
    path("<int:evaluation_id>/", show_lab, name="lab"),
    path("<int:evaluation_id>.json", download_report, name="report"),
    path("preview/", show_preview, name="preview"),
    path("choose/", choose_method, name="choose_method"),
]
