"""The page on which an admin chooses the outside sources of films, and an editor updates them."""

from collections.abc import Mapping
from typing import NamedTuple

from django import forms
from django.conf import settings
from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from accounts import audit_log
from catalog.admin.custom_views import render_admin_page
from catalog.models import SourceState
from catalog.sources import http_client
from catalog.sources.base import JOB_OWNER_KEY, Source
from catalog.sources.updates import coverage, registry, runner
from catalog.sources.updates.forms import ContactForm, DefaultSourcesForm
from catalog.sources.updates.status import SourceStatus, list_source_statuses
from jobs.queue import enqueue_job
from matinee.http.access import require_staff_permission
from matinee.services.site_overview import has_starter_dataset
from matinee.task_names import LOAD_STARTER_CATALOGUE
from recommender.embeddings import switch
from recommender.models import EmbeddingState

# Enabling a source accepts its terms for the whole site, which an editor may not do.
require_admin = require_staff_permission("accounts.add_dataset")
require_editor = require_staff_permission("catalog.change_film")


class SourceCard(NamedTuple):
    status: SourceStatus
    options_form: forms.Form
    contact_form: ContactForm | None = None  # only after an attempt to start without one


@require_editor
def show_sources(request: HttpRequest) -> HttpResponse:
    return _render_page(request)


@require_editor
def show_progress(request: HttpRequest) -> HttpResponse:
    """Return each source's status for htmx to poll, and reload the page when none is busy."""
    statuses = list_source_statuses()
    embeddings = switch.get_embedding_status()
    if not embeddings.is_busy and not any(status.is_busy for status in statuses):
        return HttpResponseClientRefresh()
    context = {"statuses": statuses, "embeddings": embeddings}
    return render(request, "admin/sources/progress.html", context)


@require_admin
@require_POST
@transaction.atomic
def enable_default_sources(request: HttpRequest) -> HttpResponse:
    form = DefaultSourcesForm(request.POST)
    if not form.is_valid():
        return _render_page(request, default_sources_form=form)
    form.save()
    if form.cleaned_data["starter"] and not has_starter_dataset():
        job = enqueue_job(LOAD_STARTER_CATALOGUE, owner_key=JOB_OWNER_KEY)
        audit_log.log_action(request, job, "Started.")
    for source in form.chosen_sources:
        audit_log.log_action(request, runner.enable_source(source), "Switched on.")
    if form.cleaned_data["embeddings"]:
        audit_log.log_action(request, switch.enable_embeddings(), "Switched on.")
    return redirect("home" if "home" in request.POST else "film_sources")


@require_admin
@require_POST
@transaction.atomic
def enable_source(request: HttpRequest, name: str) -> HttpResponse:
    """Save the options of the source `name`, enable it and queue its update."""
    source = _get_source_or_404(name)
    options_form = source.options_form_class(request.POST, prefix=name)
    contact_form = None
    if source.requires_contact and not http_client.get_operator_contact():
        contact_form = ContactForm(request.POST, prefix=name)
    if options_form.errors or (contact_form and contact_form.errors):
        return _render_page(request, bound_forms={name: (options_form, contact_form)})
    if error := source.get_configuration_error():
        messages.error(request, error)
        return redirect("film_sources")
    if contact_form:
        contact_form.save()
    previous_state = SourceState.objects.filter(name=name).first() or SourceState()
    state = runner.enable_source(source, options_form.cleaned_data)
    if not previous_state.is_enabled:
        audit_log.log_action(request, state, "Switched on.")
    for key, before in source.get_options(previous_state).items():
        if (after := options_form.cleaned_data[key]) != before:
            audit_log.log_value_change(request, state, str(options_form[key].label), before, after)
    return _redirect_to_card(name)


@require_editor
@require_POST
def start_update(request: HttpRequest, name: str) -> HttpResponse:
    state = get_object_or_404(SourceState, name=_get_source_or_404(name).name)
    if state.is_enabled:
        runner.enqueue_update(name)
        audit_log.log_action(request, state, "Started an update.")
    return _redirect_to_card(name)


@require_admin
@require_POST
def disable_source(request: HttpRequest, name: str) -> HttpResponse:
    state = get_object_or_404(SourceState, name=name)
    runner.disable_source(_get_source_or_404(name))
    audit_log.log_action(request, state, "Switched off.")
    return _redirect_to_card(name)


@require_admin
def remove_source(request: HttpRequest, name: str) -> HttpResponse:
    """Ask for confirmation. A POST queues the removal."""
    source = _get_source_or_404(name)
    state = get_object_or_404(SourceState, name=name)
    if request.method != "POST":
        context = {"title": f"Remove {source.title}?", "source": source}
        return render_admin_page(request, "admin/sources/remove.html", context)
    audit_log.log_action(request, state, "Removed what it had brought.")
    runner.enqueue_removal(source)
    return _redirect_to_card(name)


@require_admin
@require_POST
@transaction.atomic
def enable_embeddings(request: HttpRequest) -> HttpResponse:
    message = "Started an update." if EmbeddingState.objects.exists() else "Switched on."
    audit_log.log_action(request, switch.enable_embeddings(), message)
    return _redirect_to_card("embeddings")


@require_admin
@require_POST
def disable_embeddings(request: HttpRequest) -> HttpResponse:
    if state := EmbeddingState.objects.first():
        audit_log.log_action(request, state, "Switched off.")
        switch.disable_embeddings()
    return _redirect_to_card("embeddings")


@require_admin
@require_POST
def save_contact(request: HttpRequest) -> HttpResponse:
    form = ContactForm(request.POST)
    if not form.is_valid():
        return _render_page(request, contact_form=form)
    form.save()
    messages.success(request, "The contact details are saved.")
    return redirect("film_sources")


def _get_source_or_404(name: str) -> Source:
    try:
        return registry.get_source(name)
    except KeyError:
        raise Http404 from None


def _redirect_to_card(name: str) -> HttpResponse:
    return redirect(reverse("film_sources", fragment=name))


def _build_card(status: SourceStatus) -> SourceCard:
    source = status.source
    options = source.get_options(status.state)
    options_form = source.options_form_class(initial=options, prefix=source.name)
    return SourceCard(status, options_form)


def _render_page(
    request: HttpRequest,
    bound_forms: Mapping[str, tuple[forms.Form, ContactForm | None]] = {},
    **page_forms: forms.Form,
) -> HttpResponse:
    """Render the page. `bound_forms` (by source name) and `page_forms` replace the unbound ones."""
    statuses = list_source_statuses()
    embeddings = switch.get_embedding_status()
    contact = http_client.get_operator_contact()
    context = {
        "title": "Film sources",
        "cards": [
            SourceCard(status, *bound_forms[status.source.name])
            if status.source.name in bound_forms
            else _build_card(status)
            for status in statuses
        ],
        "embeddings": embeddings,
        "is_busy": embeddings.is_busy or any(status.is_busy for status in statuses),
        "has_starter": has_starter_dataset(),
        "coverage": coverage.compute_field_coverage(),
        "contact": contact,
    }
    if not any(status.state.is_enabled and status.source.is_default for status in statuses):
        context["default_sources_form"] = DefaultSourcesForm()
    if contact and not settings.CONTACT:
        context["contact_form"] = ContactForm(initial={"contact": contact})
    return render_admin_page(request, "admin/sources/sources.html", context | page_forms)


urlpatterns = [
    path("", show_sources, name="film_sources"),
    path("progress/", show_progress, name="source_progress"),
    path("start/", enable_default_sources, name="enable_default_sources"),
    path("contact/", save_contact, name="source_contact"),
    path("embeddings/enable/", enable_embeddings, name="enable_embeddings"),
    path("embeddings/disable/", disable_embeddings, name="disable_embeddings"),
    path("<slug:name>/enable/", enable_source, name="enable_source"),
    path("<slug:name>/update/", start_update, name="update_source"),
    path("<slug:name>/disable/", disable_source, name="disable_source"),
    path("<slug:name>/remove/", remove_source, name="remove_source"),
]
