"""Enter in a field presses its form's first submit button, which must never destroy anything."""

import re
from pathlib import Path

import pytest

TEMPLATE_DIRECTORY = Path(__file__).parents[3] / "templates"
DESTRUCTIVE_BUTTON = re.compile(
    r"danger|undo|discard|delete|remove|revoke|forget|cancel|merge|disable|stop|log ?out|new addr",
    re.IGNORECASE,
)
TOKEN = re.compile(
    r"\{% (?P<tag>if|elif|else|endif|for|empty|endfor)\b.*?%\}"
    r"|(?P<button><button\b.*?</button>|<input\b[^>]*type=\"submit\"[^>]*>)"
    r"|(?P<field><input\b(?![^>]*type=\"hidden\")[^>]*>|<select\b"
    r"|\{\{ (?:form|field)[ .]|\{% partial )",
    re.DOTALL,
)


def expand_includes(source):
    def read_include(match):
        path = TEMPLATE_DIRECTORY / match[1]
        return expand_includes(path.read_text()) if path.is_file() else ""

    return re.sub(r"""\{% include ["'](.+?)["'].*?%\}""", read_include, source)


def find_default_buttons(form_source):
    """Return the first submit button of each branch of `form_source` that renders a field."""
    states = {(False, "")}  # whether there is a field, and the first button
    blocks = []  # the states before each open block, and those of its finished branches
    for token in TOKEN.finditer(form_source):
        if token["tag"] in {"if", "for"}:
            blocks.append((states, set()))
        elif token["tag"] in {"elif", "else", "empty"}:
            initial_states, finished_states = blocks.pop()
            fallback_states = initial_states if token["tag"] == "elif" else set()
            blocks.append((fallback_states, finished_states | states))
            states = initial_states
        elif token["tag"]:
            states = states.union(*blocks.pop())
        elif token["field"]:
            states = {(True, button) for _, button in states}
        # Chromium passes over a disabled button if Enter is pressed on a checkbox or radio button.
        elif not re.search(r' type="button"| form="| disabled', token["button"]):
            states = {(has_field, button or token["button"]) for has_field, button in states}
    return {button for has_field, button in states if has_field and button}


def find_destructive_defaults(source):
    return [
        button
        for form in re.findall(r"<form\b.*?</form>", expand_includes(source), re.DOTALL)
        for button in find_default_buttons(form)
        if DESTRUCTIVE_BUTTON.search(button)
    ]


def test_no_form_has_a_destructive_default_button():
    buttons_by_path = {
        str(path): buttons
        for path in TEMPLATE_DIRECTORY.rglob("*.html")
        if (buttons := find_destructive_defaults(path.read_text()))
    }
    assert buttons_by_path == {}


@pytest.mark.parametrize(
    ("body", "expected_count"),
    [
        ('<button>Undo</button><input type="radio"><button>Save</button>', 1),
        ("{% if a %}<button>Save</button>{% endif %}<input><button>Delete</button>", 1),
        ("{% if a %}<input><button>Save</button>{% else %}<button>Delete</button>{% endif %}", 0),
        ('<button disabled></button><input type="radio"><button>Delete</button>', 1),
        ('<input type="hidden"><button>Delete</button>', 0),
    ],
)
def test_check_follows_template_branches(body, expected_count):
    assert len(find_destructive_defaults(f"<form>{body}</form>")) == expected_count
