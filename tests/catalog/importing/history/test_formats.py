"""Parsing of each history format. These tests need no database."""

import gzip
import json
from datetime import date

import pytest

from catalog.importing.errors import BadInputError
from catalog.importing.history import upload_reader
from catalog.importing.questions import ImportQuestions, UnansweredQuestionError
from catalog.importing.tables import cells
from tests.support.histories import (
    LETTERBOXD_DIARY_HEADER,
    LETTERBOXD_FILMS_HEADER,
    LETTERBOXD_RATINGS_HEADER,
    build_import_file,
    build_workbook,
    build_zip,
)

BASIC_CSV = "Title,Year,Rating,Watched Date\nAmélie,2001,4.5,2024-01-31\n300,2006,3,2024-02-03\n"
FILE_VARIANTS = {
    "windows": BASIC_CSV.replace("\n", "\r\n").encode("cp1252"),
    "utf-16": BASIC_CSV.replace(",", "\t").encode("utf-16"),
    "byte order mark": BASIC_CSV.encode("utf-8-sig"),
    "decomposed": BASIC_CSV.replace("é", "e\u0301"),
    "gzipped": gzip.compress(BASIC_CSV.encode()),
    "zipped": build_zip({"mine/films.csv": BASIC_CSV}),
    "title rows": f"sep=,\nFilms, 2024\n\n{BASIC_CSV},,,\n",
    "fenced": f"```csv\n{BASIC_CSV}```\n",
    "european": "DATUM;TITEL;Jahr;Bewertung\n31.01.2024;Amélie;2001;4,5\n03.02.2024;300;2006,0;3\n",
    "day first": "Film,Year,Stars,Date\nAmélie,2001,★★★★½,31/1/24\n300,2006,6/10,3/2/24\n",
    "month first": "Movie,Rating10,Seen on\nAmélie (2001),9,1/31/2024\n300 (2006),6,2/3/2024\n",
    "spelled": BASIC_CSV.replace("2024-01-31", "31 Jan 2024").replace("2024-02-03", "45325"),
    "late evening": BASIC_CSV.replace("2024-01-31", "2024-01-31T23:30:00-08:00"),
    "workbook": build_workbook(
        ["My films"],
        [],
        ["", "Title", "Year", "Rating", "Watched"],
        ["", "Amélie", 2001, 4.5, date(2024, 1, 31)],
        ["", 300, 2006, 3, date(2024, 2, 3)],
    ),
}


def read_content(content, name="export.csv", **answers):
    return upload_reader.read_history(build_import_file(content, name), ImportQuestions(answers))


def read_entry_fields(content, *fields, **options):
    entries = read_content(content, **options).entries
    return [tuple(getattr(entry, field) for field in fields) for entry in entries]


@pytest.mark.parametrize("variant", FILE_VARIANTS)
def test_every_file_variant_gives_the_same_entries(variant):
    assert read_entry_fields(FILE_VARIANTS[variant], "title", "year", "stars", "watched_on") == [
        ("Amélie", 2001, 4.5, date(2024, 1, 31)),
        ("300", 2006, 3, date(2024, 2, 3)),
    ]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("Up,2009,abc,", "the rating 'abc'"),
        ("Up,2009,3.7,", "steps of 0.5"),
        ("Up,09,3,", "all four digits"),
        ("Up,2009,,2024-02-30", "not a date"),
        ("Up,2009,,2999-01-01", "in the future"),
        (",2009,3,", "no title"),
        ("I, Robot,2004,3,2024-01-01", "5 values under 4 headings"),
        ('"Up,2009,3,', "quotation mark"),
        ("x" * 501 + ",2009,3,", "over 500 characters"),
        ("x" * 140_000, "too long"),
    ],
    ids=lambda value: value[:20],
)
def test_invalid_row_reports_its_line_and_keeps_the_other_rows(row, cause):
    header, first_row, second_row = BASIC_CSV.splitlines()
    content = "\n".join([header, first_row, row, '"Fly, The",1986,2,', second_row])
    entries = read_content(content).entries
    assert [(entry.line, entry.outcome) for entry in entries] == [
        *((2, ""), (3, "invalid"), (4, ""), (5, ""))
    ]
    assert cause in entries[1].reason


def test_totals_row_is_invalid():
    assert read_entry_fields("Title,Rating\nUp,2\nTotal,2\n", "outcome") == [("",), ("invalid",)]


@pytest.mark.parametrize(
    ("content", "option", "answer", "field", "value"),
    [
        ("Title,Date\nUp,03/04/24", "date-order", "mdy", "watched_on", date(2024, 3, 4)),
        ("Title,Date\nUp,03/04/24", "date-order", "dmy", "watched_on", date(2024, 4, 3)),
        ("Title,Rating\nUp,4\nHeat,8", "scale", "10", "stars", 2),
        (
            LETTERBOXD_FILMS_HEADER + "2024-01-01,Up,2009,u",
            "shelf",
            "watchlist",
            "shelf",
            "watchlist",
        ),
    ],
)
def test_ambiguous_file_requires_an_answer(content, option, answer, field, value):
    with pytest.raises(UnansweredQuestionError, match=f"--{option}"):
        read_content(content)
    assert read_entry_fields(content, field, **{option.replace("-", "_"): answer})[0] == (value,)


def test_letterboxd_rating_is_not_a_viewing_and_a_diary_alone_gives_ratings():
    assert read_entry_fields(
        LETTERBOXD_RATINGS_HEADER + "2024-01-05,Up,2009,u,1", "stars", "shelf"
    ) == [(1, "")]
    diary = LETTERBOXD_DIARY_HEADER + "2024-03-14,Up,2009,u,2,,,2024-01-01"
    assert read_entry_fields(diary, "stars", "watched_on") == [(2, date(2024, 1, 1))]


@pytest.mark.parametrize(
    "content",
    [
        "position,const,created,Title,Title type,You rated,IMDb Rating,Year\n"
        "1,tt0113277,Sun Mar  6 10:15:00 2011,Heat,Feature Film,5,8.3,1995",
        "Const,Your Rating,Date Rated,Title,Title Type\ntt0113277,5,2011-03-06,Heat,movie",
        "Const,Your Rating,Date Rated,Title,Original Title,Title Type\n"
        "tt0113277,5,2011-03-06,Heat - La sfida,Heat,Spielfilm",
    ],
)
def test_every_imdb_header_generation_has_ratings_out_of_ten(content):
    source, (entry,), *_ = read_content(content)
    assert (source, entry.imdb_id, entry.stars, entry.skip_reason_if_unmatched) == (
        "IMDb",
        "tt0113277",
        2.5,
        "",
    )
    assert entry.rated_at.date() == date(2011, 3, 6)


@pytest.mark.parametrize(
    "title_type",
    ["tvEpisode", "TV Mini Series", "Série télévisée", "Fernsehserie", "Videospiel", "टीवी सीरीज़"],
)
def test_imdb_non_film_types_are_detected_in_every_language(title_type):
    assert (
        "not a film"
        in read_entry_fields(
            f"Const,Your Rating,Title Type\ntt1,5,{title_type}", "skip_reason_if_unmatched"
        )[0][0]
    )


def test_imdb_list_becomes_a_list_unless_it_is_the_watchlist():
    content, fields = "Position,Const,Title\n1,tt0113277,Heat", ("list_name", "shelf")
    assert read_entry_fields(content, *fields, name="Heists.csv") == [("Heists", "")]
    assert read_entry_fields(content, *fields, name="0b1c2d3e-0000-4000-8000-123456789abc") == [
        ("From IMDb", "")
    ]
    assert read_entry_fields(content, *fields, name="WATCHLIST.csv") == [("", "watchlist")]
    assert read_entry_fields(content, *fields, shelf="watchlist") == [("", "watchlist")]


def test_movielens_imdb_ids_are_zero_padded():
    content = "movie_id,imdb_id,tmdb_id,rating,average_rating,title\n1,78748,348,2.0,4,Alien (1979)"
    assert read_entry_fields(content, "imdb_id", "title", "year", "stars") == [
        ("tt0078748", "Alien", 1979, 2)
    ]


def test_netflix_sessions_of_one_profile_are_merged_into_viewings():
    content = (
        "Profile Name,Start Time,Duration,Title,Supplemental Video Type\n"
        "A,2024-06-01 20:00:00,02:00:00,Heat,\n"
        "A,2024-02-04 00:10:00,00:30:00,Heat,\n"
        "A,2024-02-03 23:00:00,00:30:00,Heat,\n"
        "A,2024-02-05 20:00:00,01:00:00,Alien,TRAILER\n"
        "A,2024-02-05 21:00:00,00:03:00,Up,\n"
        "B,2024-02-06 16:00:00,01:31:00,Up,\n"
    )
    with pytest.raises(UnansweredQuestionError, match="--profile and one of: A, B"):
        read_content(content)
    entries = read_content(content, profile="A").entries
    assert [entry.outcome for entry in entries] == ["", "", *["skipped"] * 4]
    assert [entry.watched_on for entry in entries[:2]] == [date(2024, 6, 1), date(2024, 2, 4)]


def test_trakt_files_are_classified_by_their_keys():
    movie = {"movie": {"title": "Heat", "year": 1995, "ids": {"imdb": None, "tmdb": 949}}}
    content = build_zip(
        {
            "a-1.json": [{**movie, "rating": 7}, {"show": {"title": "Fargo"}, "rating": 9}, 5],
            "a-2.json": [{**movie, "watched_at": "1970-01-01T00:00:00.000Z"}],
            "lists-watchlist.json": [{**movie, "listed_at": "2024-01-01T00:00:00Z"}],
            "lists-list-7-la-crime.json": [{**movie, "listed_at": None}],
            "lists-lists.json": [{"name": "L.A. crime", "ids": {"trakt": 7}}],
            "comments.json": [{**movie, "comment": {"comment": "Loud.", "spoiler": False}}],
            "broken.json": "[{",
            "user-profile.json": {"name": "Someone"},
        }
    )
    assert read_entry_fields(
        content, "outcome", "stars", "shelf", "watched_on", "list_name", "review"
    ) == [
        ("", 3.5, "", None, "", ""),
        *[("skipped", None, "", None, "", "")] * 2,
        ("", None, "seen", None, "", ""),
        ("", None, "watchlist", None, "", ""),
        ("", None, "", None, "L.A. crime", ""),
        ("", None, "", None, "", "Loud."),
        ("invalid", None, "", None, "", ""),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("<html>\n<p>Apples, pears", "it has no table"),
        ("Title,Year\n", "lists no films"),
        ("Title,title\nUp,Up", "line 1: two columns are named title"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not text"),
        (build_zip({"a.csv": BASIC_CSV})[:-30], "damaged or incomplete zip"),
        (build_zip({"xl/workbook.xml": "<"}), "cannot be read as a workbook"),
        (gzip.compress(BASIC_CSV.encode())[:-9], "cannot be read"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "Save it as CSV"),
        (build_zip({"content.xml": "<document/>"}), "Save it as CSV"),
        ('[{"movie":\n', "line 2: it is not whole JSON"),
        ("[" * 100_000, "too deep"),
        (json.dumps({"films": []}), "no export that Matinee knows"),
    ],
    ids=range(12),
)
def test_unreadable_file_is_rejected_with_its_cause(content, message):
    with pytest.raises(BadInputError, match=message):
        read_content(content)


@pytest.mark.parametrize(
    "cell", ["164", "164.0", "164 min", "2h 44m", "2 hours 44", "2:44:00", "PT2H44M"]
)
def test_runtime_is_parsed_in_every_notation(cell):
    assert cells.parse_runtime(cell) == 164


@pytest.mark.parametrize(
    ("heading", "seen_cell", "unseen_cell"),
    [
        ("Watched", "x", ""),
        ("Status", "Watched", "To watch"),
        ("Seen?", "Yes", "No"),
        ("Seen", "2024-01-01", ""),
    ],
)
def test_unwatched_spreadsheet_rows_go_on_the_watchlist(heading, seen_cell, unseen_cell):
    content = f"Title,Year,{heading}\nUp,2009,{seen_cell}\nHeat,1995,{unseen_cell}"
    assert read_entry_fields(content, "shelf") == [("seen",), ("watchlist",)]


def test_sheet_name_selects_the_watchlist_and_an_unknown_status_is_invalid():
    assert read_entry_fields(build_workbook(["Title"], ["Up"], sheet_name="To watch"), "shelf") == [
        ("watchlist",)
    ]
    assert read_entry_fields("Title,Status\nUp,Lent out", "outcome") == [("invalid",)]


@pytest.mark.parametrize(
    ("content", "review"),
    [
        ("Title,My rating (1-10),Date viewed,Note\nUp,8,2024-02-13,Sweet", "Sweet"),
        ("Titre;Note;Vu le\nUp;4,0;13/02/2024", ""),
        ("Film,Date,Mark,IMDb\nUp,2024-02-13,4,8.3", ""),
    ],
)
def test_custom_headings_are_recognized(content, review):
    assert read_entry_fields(content, "stars", "watched_on", "review") == [
        (4, date(2024, 2, 13), review)
    ]


def test_table_with_a_third_column_is_not_detected_as_netflix():
    assert read_content("Title,Date,Verdict\nUp,2024-02-13,4").source == "A spreadsheet"


def test_date_order_is_asked_when_year_first_is_more_likely():
    content = "Title,Date\nUp,24/04/03\nHeat,23/12/25"
    with pytest.raises(UnansweredQuestionError, match="the day or the year"):
        read_content(content)
    assert read_entry_fields(content, "watched_on", date_order="ymd")[0] == (date(2024, 4, 3),)
    assert read_entry_fields("Title,Date\nUp,03/04/24\nHeat,25/04/24", "watched_on")[0] == (
        date(2024, 4, 3),
    )


@pytest.mark.parametrize(
    "header", ["Title,Rating,Watched Date", "Name,Rating,Watched Date,Date,Letterboxd URI"]
)
def test_invalid_cell_is_ignored_and_the_rest_of_its_row_is_kept(header):
    content = f"{header}\nUp,4,2019\nUp,4,March 2020\nUp,0,2024-01-02\nUp,x,2024-01-02\nUp,,2019"
    assert read_entry_fields(content, "outcome", "stars", "watched_on") == [
        *[("", 4, None)] * 2,
        *[("", None, date(2024, 1, 2))] * 2,
        ("", None, None),
    ]
    assert all(reason for (reason,) in read_entry_fields(content, "reason"))
