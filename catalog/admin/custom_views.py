"""Helpers for admin pages beyond Django's list and change views."""

from collections.abc import Callable
from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.urls import URLPattern, path


def build_admin_path(
    model_admin: admin.ModelAdmin, route: str, view: Callable[..., HttpResponseBase], name: str
) -> URLPattern:
    """Return a staff-only URL pattern for `view`, named `<app>_<model>_<name>` as Django's are."""
    staff_view = model_admin.admin_site.admin_view(view)
    staff_view.model_admin = model_admin  # type: ignore[attr-defined]
    options = model_admin.opts
    return path(route, staff_view, name=f"{options.app_label}_{options.model_name}_{name}")


def render_admin_page(
    request: HttpRequest, template_name: str, context: dict[str, Any]
) -> HttpResponse:
    """Render `template_name` with `context` and the variables of the admin's base template."""
    return render(request, template_name, admin.site.each_context(request) | context)
