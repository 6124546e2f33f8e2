"""Netflix's exports: episodes and films, and the ratings and list of an account."""

from datetime import date, timedelta

import pytest

from catalog.films import interactions
from catalog.importing import workflow
from catalog.importing.history import history_import, upload_reader
from catalog.importing.questions import ImportQuestions
from catalog.models import Film
from jobs.progress import ignore_progress
from tests.support.histories import (
    build_import_file,
    build_zip,
    import_history_file,
    preview_history,
    run_import_step,
    summarize_library,
)

pytestmark = pytest.mark.usefixtures("films")
SESSIONS_HEADER = "Profile Name,Start Time,Duration,Title,Supplemental Video Type\n"
RATINGS_HEADER = "Profile Name,Title Name,Rating Type,Star Value,Thumbs Value,Event Utc Ts\n"
LIST_HEADER = "Profile Name,Title Name,Country,Utc Title Add Date\n"


def find_skipped_titles(content):
    entries = upload_reader.read_history(build_import_file(content), ImportQuestions({})).entries
    history_import.dry_run_import(None, entries, ignore_progress)
    assert not any(entry.outcome == "invalid" for entry in entries)
    return [entry.title for entry in entries if entry.outcome == "skipped"]


def build_viewing_history(titles, gap_days=10):
    return "Title,Date\n" + "".join(
        f"{title},{date(2024, 1, 1) + timedelta(days=index * gap_days)}\n"
        for index, title in enumerate(titles)
    )


def test_episodes_are_skipped_in_any_language_and_films_with_colons_are_kept():
    episodes = [
        *("Mad Max: Season 1: Pilot", "Heat: 1. évad: Kezdet", "Dark : Saison 2 : Fantômes"),
        *("Кухня: Сезон 3: Ужин", "深夜食堂: シーズン1: タンメン", "三体: 第一季: 倒计时"),
        *("Unorthodox: Мини-сериал: Начало", "Beef: Folge 3", "Kingdom: 3화", ": Episode 1"),
        "Maid: Kotiin (Jakso 2)",
    ]
    film_titles = [
        *("Knives: Out", "Knives: In", "Knives: Away", "Mission: Impossible - Fallout"),
        *("Saga: Episode IX: The End", "Dusk: Breaking Day: Part 2", "Mad Max: Redux: Chrome"),
        *("Kill Bill: Vol. 2", "John Wick: Chapter 4", "Heat: The Return (2024)"),
    ]
    skipped_titles = find_skipped_titles(build_viewing_history(episodes + film_titles))
    assert skipped_titles == episodes


@pytest.mark.parametrize(
    ("count", "gap_days", "sequel_title"),
    [(3, 0, "Beef: The Beginning"), (3, 1, "Beef II"), (6, 7, "Beef 2")],
)
def test_titles_at_the_pace_of_a_series_are_skipped_unless_their_franchise_is_known(
    count, gap_days, sequel_title
):
    titles = [f"Beef: {letter}" for letter in "ABCDEF"[:count]]
    content = build_viewing_history(titles, gap_days)
    assert find_skipped_titles(content) == titles
    Film.objects.create(title=sequel_title, year=2001)
    assert find_skipped_titles(content) == []


def test_long_session_shows_that_a_title_is_a_film():
    content = SESSIONS_HEADER + (
        "A,2024-02-01 20:00:00,02:00:00,One: Two: Three,\n"
        "A,2024-02-02 20:00:00,00:50:00,Four: Five: Six,\n"
    )
    assert find_skipped_titles(content) == ["Four: Five: Six"]


def test_account_zip_imports_one_profile_and_thumbs_become_no_stars(member):
    rater = member.rater
    content = build_zip(
        {
            "report\\ViewingActivity.csv": SESSIONS_HEADER
            + "A,2024-02-03 13:00:00,02:00:00,Alien,\n"
            + "A,2024-02-04 13:00:00,00:50:00,Solaris: Season 1: Sea (Episode 1),\n",
            "report\\Ratings.csv": RATINGS_HEADER
            + "A,Alien,thumb,,1,2024-02-03 15:00:00\n"
            + "A,Alien,thumb,,2,2020-01-01 15:00:00\n"
            + "A,Up,thumb,0,3,2024-02-05 15:00:00\n"
            + "A,Solaris,thumb,,2,2024-02-05 15:00:00\n"
            + "A,Heat,star,4,,2016-02-05 15:00:00\n",
            "report\\MyList.csv": LIST_HEADER
            + "A,Mad Max: Fury Road,NL,2024-01-02\nB,Up,NL,2024-01-02\n",
            "report\\Messages.csv": "Profile Name,Title Name,Rating\nA,Heat,PG\n",
        }
    )
    run = preview_history(rater, content)
    assert [question["name"] for question in run.questions] == ["profile"]
    run = run_import_step(workflow.submit_answers, run, {"profile": "A"})
    run = run_import_step(workflow.confirm_import, run)

    assert summarize_library(rater) == {
        "ratings": ["Heat 4.0"],
        "seen": ["Alien 2024-02-03", "Up None"],
        "dismissed": ["Alien"],
        "watchlist": ["Mad Max: Fury Road"],
        "Liked on Netflix": ["Up"],
    }
    assert run.entries.count() == 9
    assert run.entries.get(title="Solaris").reason == "you watched a series of this name"
    assert run.omissions["files"] == ["report/Messages.csv"]
    run_import_step(workflow.undo_import, run)
    assert summarize_library(rater) == {}


@pytest.mark.parametrize(
    ("thumb_date", "expected_types"),
    [
        ("2024-02-03", {interactions.DISMISSED}),
        ("2023-02-03", {interactions.DISMISSED, interactions.WATCHED}),
    ],
)
def test_viewing_counts_as_a_liking_only_if_it_follows_the_thumb_down(
    member, thumb_date, expected_types
):
    files = {
        "ViewingActivity.csv": f"{SESSIONS_HEADER}A,2024-02-03 13:00:00,02:00:00,Alien,\n",
        "Ratings.csv": f"{RATINGS_HEADER}A,Alien,thumb,,1,{thumb_date} 15:00:00\n",
    }
    import_history_file(member.rater, build_zip(files))
    assert set(interactions.load_rater_interactions(member.rater.pk)["type"]) == expected_types
