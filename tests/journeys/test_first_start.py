import requests
from playwright.sync_api import expect


def test_first_admin_signs_up_by_link_and_loads_starter_catalogue(site, page):
    with site.run_server():
        signup_url = site.read_first_admin_url()
        assert "invitation=" not in site.read_log()
        page.goto(signup_url)
        page.get_by_label("Username").fill("owner")
        page.get_by_label("Password").fill("a long passphrase")
        page.get_by_role("button", name="Sign up").click()
        page.get_by_role("button", name="Load the starter catalogue").click()
        expect(page.get_by_role("heading", name="Top rated")).to_be_visible(timeout=180_000)
        assert "has been used" in requests.get(signup_url).text

    with site.run_server("--demo"):
        assert "password:" not in site.read_log()
        assert "first admin" not in site.read_log()
        assert not (site.home / "first-admin.txt").exists()
