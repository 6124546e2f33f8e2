"""The rules for any table's rows, and the trackers' formats that use them."""

from datetime import UTC, date, datetime

import pytest

from catalog.importing.questions import UnansweredQuestionError
from catalog.importing.tables import cells
from tests.catalog.importing.history.test_formats import read_content, read_entry_fields
from tests.support.histories import build_zip, import_history_file

SIMKL_HEADER = "SIMKL_ID,Title,Type,Year,Watchlist,WatchedDate,Rating,Memo,TMDB,IMDB\n"
TMDB_HEADER = (
    "TMDb ID,IMDb ID,Type,Name,Release Date,Season Number,Episode Number,Rating,Your Rating,"
    "Date Rated\n"
)


@pytest.mark.parametrize("heading", ["Status", "watch_status", "Watchlist", "Estado"])
@pytest.mark.parametrize(
    ("statuses", "expected"),
    [
        (["Completed", "REWATCHING"], ("seen", date(2024, 1, 2))),
        (
            ["plantowatch", "Plan to Watch", "PLANNING", "on_hold", "In progress"],
            ("watchlist", None),
        ),
        (["Dropped", "notinteresting"], ("dismissed", None)),
    ],
)
def test_status_decides_the_shelf_under_any_heading(heading, statuses, expected):
    rows = "".join(f"Up,{status},2024-01-02,4\n" for status in statuses)
    content = f"Title,{heading},Watched,Rating\n{rows}"
    assert read_entry_fields(content, "shelf", "watched_on") == [expected] * len(statuses)


def test_watchlist_tick_selects_the_watchlist():
    content = "Title,inWatchlist,Rating\nUp,true,\nHeat,false,4"
    assert read_entry_fields(content, "shelf") == [("watchlist",), ("",)]


@pytest.mark.parametrize(
    ("cell_values", "outcome"),
    [
        *((f"{kind},,,2009,7", "skipped") for kind in ["Book", "manga", "tvShow", "board_game"]),
        *[(",2,,2009,7", "skipped"), (",0,3,2009,7", "skipped"), (",,S01E02,2009,7", "skipped")],
        ("tv,,,2008-2013,OL7M", "skipped"),
        *[("TV Movie,,,2009,7", ""), ("Comic book film,0,0,2009,7", ""), (",2023,,2009,7", "")],
    ],
)
def test_type_season_or_episode_marks_a_row_as_no_film(cell_values, outcome):
    content = f"name,mediaType,season_number,Episode,year,tmdbId\nUp,{cell_values}"
    assert read_entry_fields(content, "outcome") == [(outcome,)]


@pytest.mark.parametrize("heading", ["Watched date", "Date"])
def test_row_data_takes_precedence_over_a_watchlist_file_name(heading):
    content = f"Title,Rating,{heading}\nUp,4,2024-01-02\nHeat,,2024-01-03\nAlien,3,\nRan,,"
    assert read_entry_fields(content, "shelf", "watched_on", name="watch list.csv") == [
        *[("seen", date(2024, 1, 2)), ("seen", date(2024, 1, 3))],
        *[("", None), ("watchlist", None)],
    ]


@pytest.mark.parametrize("shelf", ["seen", "watchlist"])
def test_meaning_of_a_plain_date_in_a_watchlist_file_is_asked(shelf):
    content = "Title,Year,Date\nUp,2009,2024-01-02"
    with pytest.raises(UnansweredQuestionError, match="--shelf"):
        read_content(content, name="watchlist.csv")
    assert read_entry_fields(content, "shelf", name="watchlist.csv", shelf=shelf) == [(shelf,)]


@pytest.mark.parametrize(
    ("content", "stars"),
    [
        ("Title Name,Rating,myRating\nUp,8.2,4", 4),
        ("Title,Rating (out of 10),My rating\nUp,8.2,4", 4),
        ("Title,Score,my_score_100\nUp,8.2,80", 4),
        ("Title,Rating,Votes\nUp,4.1,1200", None),
        ("Title,Score\nUp,80%", 4),
    ],
)
def test_own_rating_is_distinguished_from_the_public_rating(content, stars):
    assert read_entry_fields(content, "stars") == [(stars,)]


@pytest.mark.parametrize(
    "content",
    ["Title,userRating\nUp,4", "Title,Score\nUp,4", "Title,Rating\n" + "Up,4\n" * 9 + "Heat,9"],
)
def test_unknown_scale_is_asked(content):
    with pytest.raises(UnansweredQuestionError, match="--scale"):
        read_content(content)
    assert read_entry_fields(content, "stars", scale="10")[0] == (2,)


@pytest.mark.parametrize(
    ("cell", "year"),
    [
        *((cell, 2009) for cell in ["2009-05-28T00:00:00Z", "5/28/2009 0:00", "May 28, 2009"]),
        *((cell, None) for cell in ["????", "TBA", "0000-00-00", "28-May-09"]),
    ],
)
def test_year_may_be_a_date_or_unknown(cell, year):
    assert cells.parse_year(cell) == year


@pytest.mark.parametrize(
    "date_cells", [["02-03-2024 21:30:00"], ["03/02/2024 21:30", "25/02/2024 21:30"]]
)
def test_simkl_dates_are_in_utc_and_month_first_unless_they_show_another_order(date_cells):
    rows = "".join(f"1,Up,movie,2009,completed,{cell},4,,14160,\n" for cell in date_cells)
    assert read_content(SIMKL_HEADER + rows).source == "Simkl"
    assert read_entry_fields(SIMKL_HEADER + rows, "stars", "watched_at")[0] == (
        *(2, datetime(2024, 2, 3, 21, 30, tzinfo=UTC)),
    )


def test_simkl_json_backup_keeps_films_and_anime_films():
    media = {"title": "Up", "year": 2009, "ids": {"simkl": 1, "tmdb": "14160"}}
    completed = {"status": "completed", "user_rating": 4, "last_watched_at": "2024-01-02T20:00:00Z"}
    backup = {
        "movies": [{"status": "hold", "movie": media}],
        "shows": [{**completed, "show": media}],
        "anime": [{**completed, "show": media, "anime_type": kind} for kind in ["movie", "tv"]],
    }
    history = read_content(build_zip({"SimklBackup.json": backup}))
    assert [entry.outcome for entry in history.entries] == ["", "skipped", "", "skipped"]
    assert [(entry.tmdb_id, entry.shelf, entry.stars) for entry in history.entries[::2]] == [
        *[(14160, "watchlist", None), (14160, "seen", 2)]
    ]


@pytest.mark.parametrize(
    ("name", "rating", "expected"),
    [
        ("export.csv", "0.5", (0.5, "", "")),
        ("watchlist_1.csv", "", (None, "watchlist", "")),
        ("favorites.csv", "4.0", (2, "", "favorites")),
    ],
)
def test_tmdb_files_give_own_ratings_the_watchlist_or_a_list(name, rating, expected):
    content = f"{TMDB_HEADER}14160,,movie,Up,2009-05-28T00:00:00Z,,,7.9,{rating},"
    assert read_content(content, name).source == "TMDB"
    assert read_entry_fields(content, "stars", "shelf", "list_name", name=name) == [expected]


def test_yamtrack_ids_are_tmdb_ids_only_for_films_from_tmdb():
    content = (
        "media_id,source,media_type,title,season_number,score,status,end_date\n"
        "14160,tmdb,movie,Up,,4.0,Completed,2024-01-02 20:00:00+00:00\n"
        "3,manual,movie,Wedding,,,Paused,\n"
        "14160,musicbrainz,music,Up,,9,Completed,\n"
    )
    assert read_entry_fields(content, "outcome", "tmdb_id", "stars", "shelf") == [
        *[("", 14160, 2, "seen"), ("", None, None, "watchlist"), ("skipped", None, None, "")]
    ]


@pytest.mark.parametrize(
    ("headings", "cell_values", "expected"),
    [
        ("watchedAt,comment,location", "2024-01-02,,Home", (None, "seen", date(2024, 1, 2), False)),
        ("watchedAt", "", (None, "seen", None, False)),
        ("userRating", "4", (2, "", None, False)),
        ("addedAt", "2024-01-02 20:00:00", (None, "watchlist", None, False)),
        ("review,containsSpoilers,createdAt,updatedAt", "Sad,1,,", (None, "seen", None, True)),
    ],
)
def test_movary_files_are_classified_by_their_headers(headings, cell_values, expected):
    content = f"title,year,tmdbId,imdbId,{headings}\nUp,2009,14160,,{cell_values}"
    assert read_content(content).source == "Movary"
    assert read_entry_fields(content, "stars", "shelf", "watched_on", "has_spoilers") == [expected]


def test_planned_and_dropped_films_get_no_viewing(member, films):
    rows = "1,Up,movie,2009,plantowatch,,,,,\n2,Heat,movie,1995,dropped,01-22-2024,,,,\n"
    run = import_history_file(member.rater, SIMKL_HEADER + rows)
    assert list(run.entries.order_by("line").values_list("effect", "shelf")) == [
        *[("adds", "watchlist"), ("adds", "dismissed")]
    ]
    assert not member.rater.viewing_set.exists()
    repeated_run = import_history_file(member.rater, SIMKL_HEADER + rows)
    assert not repeated_run.entries.filter(effect="adds").exists()


def test_ticks_take_precedence_over_an_unrelated_status_column():
    content = "Title,Status,Watched\nUp,Released,x\nHeat,Released,"
    assert read_entry_fields(content, "shelf") == [("seen",), ("watchlist",)]


def test_watched_episodes_mark_a_series_even_with_an_imdb_id():
    content = "Title,Type,LastEpWatched,IMDB\nBebop,anime,s1e26,tt1\nAkira,anime,S01E01,tt2"
    assert read_entry_fields(content, "outcome") == [("skipped",), ("",)]


def test_spreadsheet_skips_a_title_that_numbers_a_season(member):
    content = (
        "Title,Date,Year,Notes\n"
        "Show: Season 1: Pilot,2024-01-13,,\n"
        "Saga: Dawn,2024-01-14,,\n"
        "Saga: Episode 2,2024-01-15,2020,\n"
    )
    run = import_history_file(member.rater, content)
    assert [entry.outcome for entry in run.entries.all()] == ["skipped", "new", "new"]
