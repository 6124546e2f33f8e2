import gzip
import hashlib
import io
import shutil

import pytest
from pytest_httpserver import HTTPServer
from werkzeug import Response
from werkzeug.utils import send_file

from catalog.models import SourceState
from catalog.sources import http_client
from catalog.sources.imdb.source import ImdbSource
from jobs.progress import ignore_progress

# With "|" for a tab, and nothing for \N.
SAMPLE_FILES = {
    "title.basics": """
        tconst|titleType|primaryTitle|originalTitle|isAdult|startYear|endYear|runtimeMinutes|genres
        tt0000001|movie|The Lighthouse Keeper|Le gardien du phare|0|2001||122|Comedy,Family,News
        tt0000002|movie|"Unclosed Quote|"Unclosed Quote|0|1999|||
        tt0000003|movie|Obscure|Obscure|0|1980||80|Drama
        tt0000004|tvMiniSeries|Long War|Long War|0|2001|2001|594|War
        tt0000005|tvEpisode|Pilot|Pilot|0|2001||50|War
        tt0000006|movie|After Dark|After Dark|1|1975||70|Adult
        tt10000007|movie|NA|NA|0|2010||90|Documentary
    """,
    "title.ratings": """
        tconst|averageRating|numVotes
        tt0000001|8.3|90000
        tt0000002|6.0|1000
        tt0000003|5.5|999
        tt0000004|9.4|50000
        tt0000005|9.0|20000
        tt0000006|5.0|20000
        tt10000007|7.0|2000
    """,
    "title.principals": """
        tconst|ordering|nconst|category|job|characters
        tt0000001|10|nm0000001|actor||["Keeper"]
        tt0000001|2|nm0000002|actress||["Marie"]
        tt0000001|3|nm0000002|actress||["Marie's twin"]
        tt0000001|4|nm0000003|director||
        tt0000001|5|nm0000004|composer||
        tt0000001|6|nm0000004|archive_footage||["Self"]
        tt0000001|7|nm0000099|actor||["Absent from name.basics"]
        tt10000007|1|nm10000005|self||["Self"]
    """,
    "title.crew": """
        tconst|directors|writers
        tt0000001|nm0000003,nm0000001|nm0000004,nm0000003
        tt0000002||
    """,
    "title.akas": """
        titleId|ordering|title|region|language|types|attributes|isOriginalTitle
        tt0000001|1|Le gardien du phare|||original||1
        tt0000001|2|Beacon|US||alternative||0
        tt0000001|3|Der Leuchtturmwärter|DE||imdbDisplay||0
        tt0000001|4|Le phare|CA|fr|imdbDisplay||0
        tt0000001|5|Untitled Project|US||working||0
        tt0000001|6|The Lighthouse-Keeper|US||imdbDisplay||0
        tt0000001|7|Keeper of the Light|GB||imdbDisplay||0
        tt0000001|8|Light Tower|IN|en|||0
    """,
    "name.basics": """
        nconst|primaryName|birthYear|deathYear|primaryProfession|knownForTitles
        nm0000001|Sam Reed|1960||actor|tt0000001
        nm0000002|Zoé Marchand|||actress|
        nm0000003|Ida "Doc" Lund|||director|
        nm0000004|Omar Aziz|||writer|
        nm10000005|Sam Reed||||
    """,
}


class ImdbHost:
    """Serves `texts`, by file name without its suffix, as IMDb's host does."""

    def __init__(self, server):
        self.server = server
        self.texts = dict(SAMPLE_FILES)
        self.responders = {}  # by name: a function from the file's bytes to another response
        self.publication_count = 0
        for name in self.texts:
            server.expect_request(f"/imdb/{name}.tsv.gz").respond_with_handler(self.handle_request)

    def handle_request(self, request):
        name = request.path.removeprefix("/imdb/").removesuffix(".tsv.gz")
        if name not in self.texts:
            return Response(status=404)
        rows = [line.strip().split("|") for line in self.texts[name].splitlines() if line.strip()]
        text = "".join("\t".join(cell or r"\N" for cell in row) + "\n" for row in rows)
        content = gzip.compress(text.encode(), mtime=self.publication_count)
        if name in self.responders:
            return self.responders[name](content)
        etag = hashlib.sha256(content).hexdigest()
        return send_file(io.BytesIO(content), request.environ, "binary/octet-stream", etag=etag)

    def publish_text(self, name, text):
        """Change one file, and renew all of them."""
        self.texts[name] = text
        self.publication_count += 1

    def replace_text(self, name, old_text, new_text):
        assert old_text in self.texts[name]
        self.publish_text(name, self.texts[name].replace(old_text, new_text))

    def add_title(self, imdb_id, title, year, votes, title_type="movie", genres="Drama"):
        self.texts["title.basics"] += f"\n{imdb_id}|{title_type}|{title}||0|{year}||90|{genres}"
        if votes:
            self.texts["title.ratings"] += f"\n{imdb_id}|7.0|{votes}"
        self.publication_count += 1

    def pop_requests(self):
        """Return the requests since the last call, as strings like "title.crew.tsv.gz 200"."""
        requests = [
            f"{request.path.removeprefix('/imdb/')} {response.status_code}"
            for request, response in self.server.log
        ]
        self.server.clear_log()
        return requests


@pytest.fixture(scope="module")
def server():
    with HTTPServer("127.0.0.1") as server:
        yield server


@pytest.fixture
def host(db, server, settings, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(http_client, "INITIAL_BACKOFF_SECONDS", 0)
    settings.IMDB_URL = server.url_for("/imdb")
    server.clear()
    yield ImdbHost(server)
    shutil.rmtree(ImdbSource().download_directory, ignore_errors=True)


@pytest.fixture
def run_update(host):
    def update_source(progress=ignore_progress, **options):
        state, _ = SourceState.objects.update_or_create(name="imdb", defaults={"options": options})
        return ImdbSource().update_films(state, progress)

    return update_source
