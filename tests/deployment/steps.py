import re


def submit_form(session, url, headers=None, **fields):
    """Fetch the form at `url`, and post `fields` with its CSRF token."""
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', session.get(url).text)[1]
    return session.post(url, {"csrfmiddlewaretoken": token, **fields}, headers=headers)
