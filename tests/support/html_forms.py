"""Reads the values that a browser would submit from a page."""

from html.parser import HTMLParser


class _FormParser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.form_data = {}
        self.select_name = self.textarea_name = None

    def handle_starttag(self, tag, attrs):
        attributes = dict(attrs)
        name, input_type = attributes.get("name"), attributes.get("type")
        if tag == "select":
            self.select_name = name
        elif tag == "textarea":
            self.textarea_name = name
        elif tag == "option" and "selected" in attributes:
            self.add_value(self.select_name, attributes["value"])
        elif tag == "input" and input_type in {"checkbox", "radio"}:
            if "checked" in attributes:
                self.add_value(name, attributes.get("value", "on"))
        elif tag == "input" and input_type not in {"submit", "file"}:
            self.add_value(name, attributes.get("value", ""))

    def handle_data(self, data):
        if self.textarea_name:
            self.add_value(self.textarea_name, "\r\n".join(data.removeprefix("\n").splitlines()))
            self.textarea_name = None

    def add_value(self, name, value):
        if name and "__prefix__" not in name:
            self.form_data.setdefault(name, []).append(value)


def read_form_data(response):
    """Return a list of values for each input name in the HTML of `response`."""
    parser = _FormParser()
    parser.feed(response.text)
    return parser.form_data
