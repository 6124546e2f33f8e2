"""Any file is either rejected with a one-line error or imported, and undo reverts all of it."""

import csv
import gzip
import io
import json
from contextlib import suppress

from django.db import transaction
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from catalog.films import records
from catalog.importing import workflow
from catalog.importing.errors import BadInputError
from catalog.importing.films import catalog_reader
from catalog.importing.history import upload_reader
from catalog.importing.history.formats import library_archive
from catalog.importing.questions import ImportQuestions
from catalog.importing.tables import cells
from catalog.models import CatalogImport, Film, HistoryImport
from tests.support import histories
from tests.support.histories import build_import_file, run_import_step, summarize_library
from tests.support.strategies import corrupted_files, edge_case_texts, json_values

database_settings = settings(
    max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture]
)

HISTORY_SAMPLES = [
    histories.LETTERBOXD_DIARY_HEADER + "2024-05-02,Alien,1979,u,3,Yes,tag,2024-05-01",
    "Const,Your Rating,Date Rated,Title,Title Type,Year\ntt0113277,8,2024-05-01,Heat,Movie,1995",
    "Title,Date\nUp,5/30/24",
    "Title,Year,Rating,Watched,Review,Director,Runtime\nHeat,1995,4,2024-05-01,Loud,Mann,170",
]
CATALOG_SAMPLES = [
    "Title,Year,Genres,Tags,Cast,Runtime,Series\nUp,2009,Comedy,kites,Ed Asner,96,Up",
    "Title,AKA,IMDb id,TMDB id,Country,Language,Plot\nRan,Chaos,tt0089881,11645,Japan,ja,War",
]
HEAT = {"title": "Heat", "year": 1995, "imdb_id": "tt0113277", "tmdb_id": 949}
TRAKT_ITEM = {"rating": 7, "rated_at": "2024-05-01", "watched_at": "2024-05-01", "comment": None}
PENDING_ENTRY = {**HEAT, "stars": 4, "text": "Loud", "shelf": "seen", "watched_on": "2024-05-01"}
PENDING_ENTRY |= {
    "list_name": "L.A.",
    "runtime": 170,
    "directors": ["Mann"],
    "updated_at": "2024-05-01",
}


def build_mutated_rows(valid_row, values):
    """Return a strategy for copies of `valid_row` with up to two fields drawn from `values`."""
    changes = st.dictionaries(st.sampled_from(list(valid_row)), values, max_size=2)
    return st.lists(changes.map(lambda change: valid_row | change), min_size=1, max_size=4)


@st.composite
def mutated_tables(draw, samples):
    [valid_row] = csv.DictReader(draw(st.sampled_from(samples)).splitlines())
    writer = csv.DictWriter(
        text := io.StringIO(), valid_row, delimiter=draw(st.sampled_from(",;\t"))
    )
    writer.writeheader()
    writer.writerows(draw(build_mutated_rows(valid_row, edge_case_texts)))
    return text.getvalue().encode(draw(st.sampled_from(["utf-8", "utf-16"])))


mutated_json_documents = st.one_of(
    build_mutated_rows(PENDING_ENTRY, json_values).map(
        lambda rows: {"format": library_archive.FORMAT_VERSION, "waiting": rows}
    ),
    build_mutated_rows({"movie": HEAT, **TRAKT_ITEM}, json_values),
).map(lambda document: json.dumps(document).encode())


def import_and_undo(model, content, **owner):
    """Import `content` and undo it. `run_catalog_jobs` fails the test if a job raises."""
    run = run_import_step(
        workflow.retry_import, workflow.start_import(model, build_import_file(content), **owner)
    )
    if run.state == "ready":
        assert run_import_step(workflow.confirm_import, run).state == "done"
        assert run_import_step(workflow.undo_import, run).state == "undone"
    elif run.state == "asking":
        assert run.questions
    else:
        assert len(run.note.splitlines()) == 1


@database_settings
@given(content=mutated_tables(HISTORY_SAMPLES) | mutated_json_documents)
@example(content="Title,Rating,Date Rated\nUp,4,2024-05-01T10:00+17:00")
def test_undoing_any_history_restores_the_library(member, films, content):
    with transaction.atomic():
        member.rater.rating_set.create(film=films["Heat (1995)"], stars=2)
        before = summarize_library(member.rater)
        import_and_undo(HistoryImport, content, rater=member.rater)
        assert summarize_library(member.rater) == before
        transaction.set_rollback(True)


@database_settings
@given(content=mutated_tables(CATALOG_SAMPLES))
def test_undoing_any_catalog_file_restores_the_catalog(member, films, content):
    with transaction.atomic():
        before = records.read_film_records(Film.objects.all())
        import_and_undo(CatalogImport, content, author=member)
        assert records.read_film_records(Film.objects.all()) == before
        transaction.set_rollback(True)


@settings(max_examples=200)
@given(
    corrupted_files(
        [
            *(
                sample.encode(encoding)
                for sample in HISTORY_SAMPLES
                for encoding in ("utf-8", "utf-16")
            ),
            gzip.compress(HISTORY_SAMPLES[0].encode(), mtime=0),
            histories.build_letterboxd_zip(),
            histories.build_workbook(["Title", "Year"], ["Heat", 1995]),
        ]
    ),
    st.sampled_from(
        [
            upload_reader.read_history,
            lambda *arguments: ("", catalog_reader.read_catalog_rows(*arguments)),
        ]
    ),
)
@example(
    histories.build_zip({"films.csv": "Title\nUp"}).replace(b"films.csv", b"", 1),
    upload_reader.read_history,
)
def test_corrupted_file_gives_rows_or_an_error_with_a_cause(content, read_rows):
    with suppress(BadInputError):
        rows = read_rows(build_import_file(content), ImportQuestions({}))[1]
        assert rows
        assert all(row.reason for row in rows if row.outcome == "invalid")


@given(st.lists(st.text("ab|,;&/ ", min_size=1).map(cells.truncate_name), unique=True))
def test_joined_names_are_split_back_unchanged(names):
    names = [name for name in names if name]
    assert cells.parse_people(cells.join_values(names)) == names
