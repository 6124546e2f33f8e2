from playwright.sync_api import expect

CATALOG_CSV = """\
Title,Year,Director
Heat,1995,Michael Mann
Solaris,1972,A. Tarkovsky
Solaris,2002,
"""
HISTORY_CSV = b"Title,Date\nHeat,03/04/24\nSolaris,05/04/24\nAftersun,06/04/24\n"


def test_history_is_uploaded_disambiguated_imported_and_undone(site, page, scratch):
    (scratch / "films.csv").write_text(CATALOG_CSV)
    assert "3 new" in site.run_command("import_catalog", scratch / "films.csv").stdout
    with site.run_server():
        page.goto(site.read_first_admin_url())
        page.get_by_label("Username").fill("owner")
        page.get_by_label("Password").fill("a long passphrase")
        page.get_by_role("button", name="Sign up").click()
        page.wait_for_url(lambda url: "signup" not in url)

        page.goto(f"{site.url}/imports/")
        upload = {"name": "netflix.csv", "mimeType": "text/csv", "buffer": HISTORY_CSV}
        page.get_by_label("File").set_input_files(upload)
        page.get_by_role("button", name="Show a preview").click()
        page.get_by_label("Day, month, year").check()
        page.get_by_role("button", name="Go on").click()
        page.get_by_label("Tarkovsky").check()
        page.get_by_role("button", name="Import with these answers").click()
        expect(page.get_by_role("heading", name="Imported")).to_be_visible()
        expect(page.locator("#rows li").last).to_contain_text("Solaris (1972)")
        expect(page.locator("#rows li").last).to_contain_text("5 Apr 2024")

        page.get_by_role("link", name="kept").click()
        expect(page.locator("#rows li")).to_contain_text("Aftersun")
        page.go_back()
        page.get_by_text("Undo this import").click()
        page.get_by_role("button", name="Undo it").click()
        expect(page.get_by_role("heading", name="Undone")).to_be_visible()
