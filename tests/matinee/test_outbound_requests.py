"""The site never requests a URL that a member or a file supplies."""

import re

from catalog.importing import workflow
from catalog.models import CatalogImport, Film
from tests.support import histories
from tests.support.media_servers import MediaServerClient
from tests.support.processes import REPOSITORY_ROOT


def test_urls_in_files_and_webhook_payloads_are_not_requested(member, httpserver):
    supplied_url = httpserver.url_for("/supplied")
    histories.create_sample_films()
    histories.import_history_file(
        member.rater,
        f"{histories.LETTERBOXD_RATINGS_HEADER}2024-05-09,Unheard Of,1979,{supplied_url},4\n",
    )
    catalog_file = histories.build_import_file(
        f"Title,Poster,Summary\nRan,{supplied_url},<img src={supplied_url}>\n"
    )
    run = histories.run_import_step(
        workflow.retry_import, workflow.start_import(CatalogImport, catalog_file, author=member)
    )
    histories.run_import_step(workflow.confirm_import, run)
    servers = MediaServerClient(member.rater)
    servers.send_jellyfin_event(ServerUrl=supplied_url)
    servers.send_plex_event(metadata={"thumb": supplied_url, "art": supplied_url})
    histories.run_catalog_jobs()
    assert servers.get_diary()
    assert Film.objects.get(title="Ran").poster == ""
    assert httpserver.log == []


def test_only_the_http_client_and_the_model_download_import_an_http_library():
    client_import = re.compile(
        r"^\s*(import|from) (requests|httpx2?|huggingface_hub|http\.client|urllib\.request)\b", re.M
    )
    importing_modules = {
        str(path.relative_to(REPOSITORY_ROOT))
        for package in ("matinee", "recommender", "catalog", "accounts", "jobs", "database")
        for path in (REPOSITORY_ROOT / package).rglob("*.py")
        if client_import.search(path.read_text())
    }
    assert importing_modules == {
        "catalog/sources/http_client.py",
        "recommender/embeddings/encoder_files.py",
    }
