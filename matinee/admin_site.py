"""The admin site. Django loads this module before any model, so it imports models lazily."""

from typing import Any

from django.contrib import admin
from django.contrib.admin.apps import AdminConfig
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils.decorators import method_decorator

from matinee.http.access import allow_anyone

VISIBLE_APP_LABELS = ["catalog", "recommender", "accounts", "jobs", "admin"]  # in display order


class MatineeAdminConfig(AdminConfig):
    default_site = "matinee.admin_site.MatineeAdminSite"


class MatineeAdminSite(admin.AdminSite):
    site_header = site_title = "Matinee admin"
    index_title = "Running the site"
    index_template = "admin/overview.html"

    def register(self, model_or_iterable: Any, *args: Any, **options: Any) -> None:
        """Skip third-party models: allauth's would expose members' sessions and addresses."""
        is_single_model = isinstance(model_or_iterable, type)
        models: Any = [model_or_iterable] if is_single_model else model_or_iterable
        visible_models = [model for model in models if model._meta.app_label in VISIBLE_APP_LABELS]
        super().register(visible_models, *args, **options)

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        apps = super().get_app_list(request, app_label)
        return sorted(apps, key=lambda app: VISIBLE_APP_LABELS.index(app["app_label"]))

    def index(self, request: HttpRequest, extra_context: Any = None) -> TemplateResponse:
        from matinee.services.site_overview import build_overview_context, build_sources_context

        return super().index(request, build_overview_context(request) | build_sources_context())

    @method_decorator(allow_anyone)
    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """Redirect to the site's own login page, which is rate-limited."""
        from django.contrib.auth.views import redirect_to_login

        if request.user.is_authenticated and not self.has_permission(request):
            raise PermissionDenied
        return redirect_to_login(request.GET.get("next", "/admin/"))
