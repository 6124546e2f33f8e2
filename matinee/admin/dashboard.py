"""The admin's dashboard: site statistics, model versions and recent jobs."""

from datetime import timedelta
from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from catalog.admin.custom_views import render_admin_page
from catalog.films.statistics import ChartBar
from jobs.models import Job
from jobs.queue import enqueue_job
from matinee import task_names
from matinee.admin import site_statistics
from matinee.http.access import require_staff_permission
from matinee.services.site_overview import build_sources_context
from recommender.engine.ranking.rows import RowKind
from recommender.models import ModelVersion
from recommender.serving.row_headings import ROW_NAMES

MIN_REFRESH_INTERVAL = timedelta(minutes=5)
RECENT_JOB_COUNT = 8
# The template variable of each chart, and its key in the stored statistics.
CHART_KEYS = {
    "ratings_by_month": "months",
    "ratings_by_year": "years",
    "ratings_by_stars": "spread",
    "ratings_by_genre": "genres",
    "ratings_by_decile": "tail",
    "raters_by_age": "ages",
    "raters_by_gender": "genders",
    "raters_by_occupation": "occupations",
}


class RowPerformance(NamedTuple):
    """How members responded to one kind of recommendation row."""

    name: str
    impression_count: int
    click_count: int
    rating_count: int
    mean_rating: float | None  # None below the privacy threshold


@require_staff_permission("recommender.view_modelversion")
def show_dashboard(request: HttpRequest) -> HttpResponse:
    """Show the stored statistics, and queue a refresh at most once in `MIN_REFRESH_INTERVAL`."""
    refresh_jobs = Job.objects.filter(task=task_names.REFRESH_SITE_STATISTICS)
    if not refresh_jobs.filter(created_at__gt=timezone.now() - MIN_REFRESH_INTERVAL).exists():
        enqueue_job(task_names.REFRESH_SITE_STATISTICS)
    other_jobs = Job.objects.exclude(task=task_names.REFRESH_SITE_STATISTICS)
    context: dict[str, Any] = {
        "title": "Dashboard",
        "refresh_job": refresh_jobs.filter(state__in=Job.UNFINISHED_STATES).first(),
        "last_job": refresh_jobs.first(),
        "recent_jobs": other_jobs[:RECENT_JOB_COUNT],
        "versions": ModelVersion.objects.order_by("-id"),
        "live_version": ModelVersion.objects.filter_usable().first(),
        **build_sources_context(),
    }
    if statistics := site_statistics.get_site_statistics():
        context |= _build_statistics_context(statistics)
    return render_admin_page(request, "admin/dashboard.html", context)


def _build_statistics_context(statistics: dict[str, Any]) -> dict[str, Any]:
    charts = {name: [ChartBar(*row) for row in statistics[key]] for name, key in CHART_KEYS.items()}
    return {
        **charts,
        "computed_at": statistics["taken_at"],
        "totals": statistics["totals"],
        "tail_rating_count": sum(bar.value for bar in charts["ratings_by_decile"]),
        "row_performance": [
            RowPerformance(ROW_NAMES[RowKind(kind)], *values)
            for kind, *values in statistics["rows"]
        ],
    }
