import shutil

from matinee.operations.embedded_postgres.server import EmbeddedPostgres
from tests.journeys.faults.harness import InstrumentedSite
from tests.support import servers
from tests.support.images import create_image_bytes
from tests.support.processes import MEMBER_PASSWORD, wait_until

FILMS_AND_MEMBERS_SQL = """
    SELECT (SELECT array_agg((id, title, poster)::text ORDER BY id) FROM catalog_film),
        (SELECT array_agg(member::text ORDER BY id) FROM accounts_member AS member)
"""
CONTENT_SQL = f"""
    {FILMS_AND_MEMBERS_SQL},
        (SELECT array_agg(rating::text ORDER BY id) FROM catalog_rating AS rating)
"""
# Makes the database look like that of an older release.
UNAPPLY_MIGRATION_SQL = "DELETE FROM django_migrations WHERE app = 'matinee'"


def get_error_line(result):
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    return result.stderr


def test_backup_of_busy_site_restores_into_new_directory(site, admin, scratch):
    film_path = f"catalogue/movies/{admin.film_ids[0]}/"
    files = {"poster": ("a.png", create_image_bytes(size=(200, 300)))}
    assert admin.request_api("PUT", f"{film_path}poster/", files=files).ok
    poster_path = admin.request_api("GET", film_path).json()["poster_url"]
    poster_content = admin.get_page(poster_path).content
    rated_film_ids = admin.get_stored_ratings().keys()
    backup_path = scratch / "site.zip"
    with admin.rate_in_background() as future:
        site.run_command("backup", backup_path, check=True)
        assert not future.done()
    result = site.run_command("restore", backup_path, "--replace")
    assert "already running" in get_error_line(result)

    new_site = InstrumentedSite(scratch / "new")
    new_site.run_command("restore", backup_path, check=True)
    assert new_site.find_processes() == []
    expired_path = new_site.home / "backups" / "before-restore-20200101-000000.zip"
    expired_path.parent.mkdir()
    expired_path.write_bytes(b"corrupt")
    shutil.copy(backup_path, expired_path.with_name("daily-20200102-000000.zip"))
    with new_site.run_server():
        wait_until(lambda: not expired_path.exists())
        client = admin.copy_for_site(new_site)
        expected_rows = site.execute_sql(FILMS_AND_MEMBERS_SQL)
        assert new_site.execute_sql(FILMS_AND_MEMBERS_SQL) == expected_rows
        assert client.get_stored_ratings().keys() >= rated_film_ids
        assert client.get_page("/account/", allow_redirects=False).status_code == 302
        assert client.get_page(poster_path).content == poster_content
        credentials = {"username": "viewer", "password": MEMBER_PASSWORD}
        assert client.request_api("POST", "auth/login/", json=credentials).status_code == 200
        assert client.rate_next_film()
        wait_until(client.get_model_version)


def test_backup_moves_site_to_older_postgres_major_and_back(site, scratch, program):
    backup_path = scratch / "site.zip"
    site.run_command("backup", backup_path, check=True)
    expected_content = site.execute_sql(CONTENT_SQL)
    old_site = InstrumentedSite(scratch / "old")
    old_site.home.mkdir()
    initdb_path = program(*servers.INITDB_CANDIDATES)
    with servers.run_postgres(initdb_path, old_site.home / "postgres") as database_url:
        external_site = InstrumentedSite(old_site.home, DATABASE_URL=database_url)
        external_site.run_command("restore", backup_path, check=True)
        assert external_site.execute_sql(CONTENT_SQL) == expected_content
        external_site.execute_sql(UNAPPLY_MIGRATION_SQL)
        external_site.run_command("backup", backup_path, check=True)
        external_site.run_command("migrate", check=True)
        [external_backup_path] = (old_site.home / "backups").glob("before-upgrade-2*")
        external_backup_path.unlink()

    assert "(3) run `restore FILE`" in get_error_line(old_site.run_command("train"))
    (old_site.home / "postgres").rename(scratch / "old-postgres")
    old_site.run_command("restore", backup_path, check=True)
    with EmbeddedPostgres(old_site.home).keep_running():
        assert old_site.execute_sql(CONTENT_SQL) == expected_content
        assert "Add --replace" in get_error_line(old_site.run_command("restore", backup_path))

        old_site.execute_sql(UNAPPLY_MIGRATION_SQL)
        old_site.run_command("migrate", check=True)
    [automatic_backup_path] = (old_site.home / "backups").iterdir()
    assert automatic_backup_path.name.startswith("before-upgrade-")
