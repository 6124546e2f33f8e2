"""The template tag that lets a form be saved as a draft."""

from urllib.parse import unquote, urlsplit

from django import template
from django.forms.utils import pretty_name
from django.template import RequestContext
from django.urls import Resolver404, resolve
from django.utils.html import format_html

from catalog.models import Film
from matinee.http.drafts import build_author_field

# By URL name. Any other form's title is derived from its URL name.
_FORM_TITLES = {
    "account_address": "E-mail address",
    "add_film": "Add a missing film",
    "follow": "Follow a member",
    "imports": "Import a history",
    "welcome": "About you",
}

register = template.Library()
register.filter("field_label", pretty_name)


@register.filter(name="form_title")
def build_form_title(action_url: str) -> str:
    """Return a title for the form that posts to `action_url`, such as "Review: Heat (1995)"."""
    try:
        match = resolve(unquote(urlsplit(action_url).path))
    except Resolver404:
        return action_url
    url_name = match.url_name or ""
    if match.namespace == "admin":
        model_admin = getattr(match.func, "model_admin", None)
        name = model_admin.opts.verbose_name if model_admin else url_name
        return f"Admin: {pretty_name(name)}"
    title = _FORM_TITLES.get(url_name) or pretty_name(url_name)
    film = Film.objects.filter_published().filter(pk=match.kwargs.get("film_id", 0)).first()
    return f"{title}: {film}" if film else title


@register.simple_tag(name="draft_author", takes_context=True)
def render_author_field(context: RequestContext, action_url: str = "") -> str:
    """Render the hidden author field of a form that posts to `action_url`, or to its own page.

    Put it directly after `csrf_token` in every POST form that has a text field.
    """
    request = context.request
    if not request.user.pk:
        return ""
    path = unquote(urlsplit(action_url).path) or request.path
    name, signature = build_author_field(request.user.pk, path)
    return format_html('<input type="hidden" name="{}" value="{}">', name, signature)
