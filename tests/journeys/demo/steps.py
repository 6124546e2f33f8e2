"""Browser actions that the demo site's tests share."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

PASSWORD = "a long passphrase"


def log_in(page, site, username, password=None):
    page.goto(f"{site.url}/accounts/login/")
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill(password or site.read_demo_password(username))
    click_button(page, "Log in")
    expect(page.get_by_label("Your account")).to_be_visible()


def sign_up(page, site, username, email=""):
    page.goto(f"{site.url}/accounts/signup/")
    page.get_by_label("Username").fill(username)
    page.get_by_label("Email").fill(email)
    page.get_by_label("Password").fill(PASSWORD)
    click_button(page, "Sign up")
    page.wait_for_url("**/welcome/")


def click_button(container, name):
    container.get_by_role("button", name=name, exact=True).click()


def click_link(container, name):
    container.get_by_role("link", name=name, exact=True).first.click()


def expect_message(page, text):
    expect(page.get_by_role("status")).to_contain_text(text)


def search_films(page, text):
    """Submit `text` in the search box, and return the first card."""
    page.get_by_role("searchbox").fill(text)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_contain_text(f"Results for {text}")
    page.wait_for_load_state()
    return page.locator(".card").first


def open_film(page, title):
    search_films(page, title).get_by_role("link").first.click()
    page.wait_for_url("**/films/*/")


def rate_films(page, stars, *titles):
    for title in titles:
        search_films(page, title).get_by_role(
            "radio", name=f"{stars} star", exact=False
        ).last.check()
        expect_message(page, f"{stars} out of 5")


def audit_accessibility(page):
    """Assert that axe-core finds no serious violation, and that nothing overflows the viewport."""
    page.wait_for_load_state()
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
    # Cards share their markup, and axe needs seconds for hundreds of them.
    violations = Axe().run(page, {"exclude": [".card:nth-child(n+4)"]}).response["violations"]
    serious_violations = [
        violation for violation in violations if violation["impact"] in {"serious", "critical"}
    ]
    assert [
        (violation["id"], violation["nodes"][0]["html"]) for violation in serious_violations
    ] == [], page.url
