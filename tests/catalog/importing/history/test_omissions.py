"""The report of unused files and columns, and of an export that is incomplete."""

import io

from django.core.management import call_command

from catalog.importing.history import upload_reader
from catalog.importing.questions import ImportQuestions
from tests.support.histories import (
    LETTERBOXD_FILMS_HEADER,
    build_import_file,
    build_zip,
    preview_history,
)

HEAT = {"movie": {"title": "Heat", "year": 1995, "ids": {"tmdb": 949}}}
LISTED_HEAT = {**HEAT, "listed_at": "2024-01-01T00:00:00Z", "rank": 1, "notes": None}
TRAKT_FILES = {
    "lists-watchlist.json": [{**LISTED_HEAT, "notes": "Ask Ann"}],
    "lists-lists.json": [],
    "notes-people.json": [],
    "user-<b>.json": {"name": "Someone"},
    "_errors.json": [{"endpoint": "users/me/history?page=2", "error": "HTTP 429"}],
}


def read_content(content):
    return upload_reader.read_history(build_import_file(content), ImportQuestions({}))


def test_only_files_and_columns_with_data_are_reported():
    films = f"{LETTERBOXD_FILMS_HEADER.strip()},Mood,Blank\n2024-01-01,Up,2009,,Glad,\n"
    history = read_content(
        build_zip(
            {
                "watched.csv": films,
                "watchlist.csv": films,
                "profile.csv": "Username,Name\nann,Ann\n",
                "likes/reviews.csv": "Date,Content\n2024-01-01,u\n",
                "comments.csv": "Date,Content,Comment\n",
                "Cover.pdf": "%PDF",
                "Thumbs.db": "x",
                "__MACOSX/._watched.csv": "x",
            }
        )
    )
    assert len(history.entries) == 2
    assert history.omissions == {
        "warnings": [],
        "files": ["Cover.pdf", "likes/reviews.csv", "profile.csv"],
        "columns": [{"headings": ["Mood"], "files": ["watched.csv", "watchlist.csv"]}],
    }


def test_column_without_a_heading_is_reported_by_its_number():
    omissions = read_content("Title,,Year\nUp,Lovely,2009\n").omissions
    assert omissions["columns"] == [{"headings": ["column 2"], "files": []}]


def test_empty_error_log_is_no_warning():
    assert read_content(build_zip(TRAKT_FILES | {"_errors.json": []})).omissions["warnings"] == []


def test_page_api_and_command_report_the_omissions(member, member_client, api, tmp_path):
    content = build_zip(TRAKT_FILES)
    run = preview_history(member.rater, content)
    warning = (
        "This export is incomplete: _errors.json says that Trakt could not fetch users/me/history."
    )

    page = member_client.get(run.get_absolute_url()).text
    assert warning in page
    assert "Files left out: user-&lt;b&gt;.json." in page
    assert "Columns left out: notes." in page

    omissions = api.get(f"/api/v1/me/imports/{run.pk}/").json()["omissions"]
    assert omissions["warnings"][0].startswith(warning)
    assert omissions["files"] == ["user-<b>.json"]
    assert omissions["columns"] == [{"headings": ["notes"], "files": []}]

    path, output = tmp_path / "trakt.zip", io.StringIO()
    path.write_bytes(content)
    call_command("import_history", path, "--dry-run", stdout=output)
    assert warning in output.getvalue()
    assert "Files left out: user-<b>.json. Columns left out: notes." in output.getvalue()


def test_trakt_named_list_is_not_the_watchlist_and_a_reply_is_no_review():
    files = {
        "my watchlist/lists-lists.json": [{"name": "Kids watchlist", "ids": {"trakt": 7}}],
        "my watchlist/lists-list-7-kids-watchlist.json": [LISTED_HEAT],
        "my watchlist/lists-favorites.json": [LISTED_HEAT],
        "my watchlist/comments-movies.json": [
            {**HEAT, "comment": {"parent_id": 1, "comment": "I agree."}},
            {**HEAT, "comment": {"parent_id": 0, "comment": "Loud."}},
        ],
    }
    history = read_content(build_zip(files))
    assert [(row.outcome, row.shelf, row.list_name, row.review) for row in history.entries] == [
        ("", "", "Kids watchlist", ""),
        ("", "", "Favourites", ""),
        ("skipped", "", "", ""),
        ("", "", "", "Loud."),
    ]
    assert history.omissions == {"warnings": [], "files": [], "columns": []}
