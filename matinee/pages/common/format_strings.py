"""Pre-render a template to a format string, for fragments that a page repeats many times.

A home page has over 130 film cards. Rendering each with the template engine makes the whole
request about five times slower.
"""

from collections.abc import Hashable
from functools import lru_cache

from django.template.loader import render_to_string

_FIRST_PLACEHOLDER = 7_319_460_285_100  # an integer, so that {% url %} accepts it as an id


@lru_cache(maxsize=500)
def render_format_string(
    template_name: str, field_names: tuple[str, ...], **context: Hashable
) -> str:
    """Render `template_name` with `context`, leaving `field_names` as `str.format` fields.

    The template must not filter or test those variables. The caller must escape their values.
    """
    placeholders = {name: _FIRST_PLACEHOLDER + index for index, name in enumerate(field_names)}
    html = render_to_string(template_name, context | placeholders)
    format_string = html.replace("{", "{{").replace("}", "}}")
    for name, placeholder in placeholders.items():
        format_string = format_string.replace(str(placeholder), "{" + name + "}")
    return format_string
