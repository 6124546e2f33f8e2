"""Root URL configuration."""

from django.contrib import admin
from django.urls import include, path

from matinee import server_errors
from matinee.admin import dashboard, duplicate_films, overview
from matinee.operations import health
from matinee.pages.common import responses

urlpatterns = [
    path("", include("matinee.pages.urls")),
    path("admin/load-starter/", overview.start_starter_import, name="load_starter"),
    path("admin/retrain/", overview.start_retraining, name="retrain"),
    path("admin/progress/", overview.show_job_progress, name="progress"),
    path("admin/dashboard/", dashboard.show_dashboard, name="dashboard"),
    path("admin/lab/", include("matinee.admin.lab")),
    path("admin/sources/", include("matinee.admin.film_sources")),
    path("admin/duplicates/", duplicate_films.list_duplicate_films, name="duplicates"),
    path("admin/merge/", duplicate_films.confirm_film_merge, name="merge"),
    path("admin/merge/progress/", duplicate_films.show_merge_progress, name="merge_progress"),
    path("admin/", admin.site.urls),
    path("api/v1/", include("matinee.api.urls")),
    path("livez", health.check_liveness),
    path("readyz", health.check_readiness),
]
handler400 = responses.handle_bad_request
handler500 = server_errors.handle_server_error
