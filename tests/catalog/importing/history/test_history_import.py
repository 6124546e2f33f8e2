import io
import json
from datetime import date

import pytest
from django.core.management import CommandError, call_command

from accounts.models import Member
from catalog.importing import workflow
from catalog.importing.films import film_requests
from catalog.importing.history import corrections, import_review, pending_entries
from catalog.library import actions, lists
from catalog.models import Film, HistoryEntry, HistoryImport, LibraryChange, Review
from jobs.progress import ignore_progress
from matinee.services import film_merge
from tests.support.histories import (
    LETTERBOXD_DIARY_HEADER,
    LETTERBOXD_FILMS_HEADER,
    LETTERBOXD_LIST,
    LETTERBOXD_RATINGS_HEADER,
    build_letterboxd_zip,
    import_history_file,
    preview_history,
    run_import_step,
    summarize_library,
)

pytestmark = pytest.mark.usefixtures("films")
AMBIGUOUS_CSV = "Title,Rating\nSolaris,4\n"


@pytest.fixture
def rater(member):
    return member.rater


def build_ratings_csv(stars, day="2024-01-01", film="Heat,1995"):
    return f"{LETTERBOXD_RATINGS_HEADER}{day},{film},u,{stars}\n"


def get_group_sizes(run):
    return dict(import_review.build_history_report(run, {}).sizes)


def test_letterboxd_export_is_imported_as_private_data(rater):
    run = preview_history(rater, build_letterboxd_zip())
    assert (run.source, run.state, summarize_library(rater)) == ("Letterboxd", "ready", {})
    preview_sizes = get_group_sizes(run)
    run_import_step(workflow.confirm_import, run)
    assert summarize_library(rater) == {
        "ratings": ["Alien 4.5"],
        "seen": ["Alien 2024-05-01", "Alien 2024-07-09", "Heat None"],
        "watchlist": ["Up"],
        "reviews": ['Alien Cold & "wet"'],
        "Sundays": ["Up", "Alien"],
    }
    assert (
        get_group_sizes(run) == preview_sizes == {"adds": 8, "nothing": 1, "new": 2, "skipped": 1}
    )
    assert Review.objects.get().audience == "nobody"
    assert list(rater.lists.values_list("description", "is_shared")) == [("Slow,\nand long", False)]
    assert bytes(run.upload) == b""


def test_repeated_import_changes_nothing_and_restores_nothing_removed(rater, films):
    import_history_file(rater, build_letterboxd_zip())
    actions.remove_from_shelf(rater, films["Alien (1979)"], "ratings")
    actions.remove_viewing(rater, films["Alien (1979)"], date(2024, 5, 1))
    lists.remove_from_list(rater.lists.get(), films["Up (2009)"])
    before = (
        summarize_library(rater),
        LibraryChange.objects.count(),
        HistoryEntry.objects.filter_pending().count(),
    )
    assert "adds" not in get_group_sizes(import_history_file(rater, build_letterboxd_zip()))
    assert before == (
        summarize_library(rater),
        LibraryChange.objects.count(),
        HistoryEntry.objects.filter_pending().count(),
    )


def test_members_own_rating_overrules_an_imported_one(rater, films):
    import_history_file(rater, build_ratings_csv(3))
    actions.rate_film(rater, films["Heat (1995)"], 1)
    for repeated in (build_ratings_csv(3), build_ratings_csv(5, "2025-01-01")):
        entry = import_history_file(rater, repeated).entries.get()
        assert (entry.effect, entry.reason) == ("overruled", "your rating here, 1, stays")
    assert summarize_library(rater) == {"ratings": ["Heat 1.0"]}


def test_later_export_replaces_an_imported_rating_but_an_earlier_one_does_not(rater):
    for content in (
        build_ratings_csv(3),
        build_ratings_csv(5, "2025-01-01"),
        build_ratings_csv(3),
        build_ratings_csv(2, "2020-01-01"),
    ):
        import_history_file(rater, content)
    assert summarize_library(rater) == {"ratings": ["Heat 5.0"]}


def test_latest_diary_rating_is_imported(rater):
    import_history_file(
        rater, LETTERBOXD_DIARY_HEADER + ",Up,2009,u,2,,,2024-05-01\n,Up,2009,u,4,,,2020-05-01\n"
    )
    assert summarize_library(rater)["ratings"] == ["Up 2.0"]


def test_undo_restores_the_library_and_the_file_can_be_imported_again(rater, films):
    actions.rate_film(rater, films["Up (2009)"], 3)
    lists.add_to_list(lists.create_list(rater, "Sundays"), [films["Heat (1995)"].pk])
    before = summarize_library(rater)
    run = import_history_file(rater, build_letterboxd_zip())
    imported = summarize_library(rater)
    assert run_import_step(workflow.undo_import, run).state == "undone"
    assert (summarize_library(rater), HistoryEntry.objects.count()) == (before, 0)
    import_history_file(rater, build_letterboxd_zip())
    assert summarize_library(rater) == imported


def test_dependent_imports_are_undone_in_reverse_order(rater):
    first = import_history_file(
        rater, LETTERBOXD_FILMS_HEADER + "2024-01-01,Up,2009,u", "watched.csv"
    )
    second = import_history_file(rater, LETTERBOXD_DIARY_HEADER + ",Up,2009,u,,,,2020-05-01\n")
    assert summarize_library(rater) == {"seen": ["Up 2020-05-01"]}
    run_import_step(workflow.undo_import, second)
    assert summarize_library(rater) == {"seen": ["Up None"]}
    run_import_step(workflow.undo_import, first)
    assert summarize_library(rater) == {}


def test_undo_keeps_later_changes(rater, films):
    run = import_history_file(rater, build_letterboxd_zip())
    actions.rate_film(rater, films["Alien (1979)"], 1)
    lists.add_to_list(rater.lists.get(), [films["Heat (1995)"].pk])
    run_import_step(workflow.undo_import, run)
    assert summarize_library(rater) == {"ratings": ["Alien 1.0"], "Sundays": ["Heat"]}


def test_netflix_episodes_are_skipped_but_film_titles_with_colons_are_kept(rater):
    titles = ["Mad Max: Fury Road", "Heat: Staffel 1: Eins", "Glass Onion: A Mystery", ""]
    run = import_history_file(
        rater, "Title,Date\n" + "".join(f"{title},25/04/24\n" for title in titles)
    )
    assert [entry.outcome for entry in run.entries.all()] == [
        "matched",
        "skipped",
        "new",
        "skipped",
    ]


def test_episode_does_not_rate_a_film_with_the_same_title(rater):
    Film.objects.update(imdb_id="")
    run = import_history_file(
        rater, "Const,Your Rating,Title,Title Type,Year\ntt9,9,Heat,Episodio TV,1995"
    )
    assert (run.entries.get().outcome, summarize_library(rater)) == ("skipped", {})
    assert (
        import_history_file(rater, "Title,Type,Rating\nHeat,tv,4").entries.get().outcome
        == "skipped"
    )


@pytest.mark.parametrize("start_import", [preview_history, import_history_file])
def test_ambiguous_match_is_resolved_once_before_or_after_the_import(rater, films, start_import):
    run = start_import(rater, AMBIGUOUS_CSV)
    ((entry, candidates),) = import_review.get_ambiguous_matches(run)
    assert ({film.year for film in candidates}, summarize_library(rater)) == ({1972, 2002}, {})
    corrections.apply_corrections(
        run, {entry.pk: corrections.Correction(films["Solaris (2002)"].pk)}
    )
    run_import_step(workflow.confirm_import, run)
    assert rater.rating_set.get().film.year == 2002
    assert preview_history(rater, "Title,Date\nSOLARIS,2024-01-01").entries.get().film.year == 2002
    stranger = Member.objects.create_user("stranger").rater
    assert preview_history(stranger, AMBIGUOUS_CSV).entries.get().outcome == "ambiguous"
    run_import_step(workflow.undo_import, run)
    assert summarize_library(rater) == {}


def test_rejected_candidates_are_remembered_and_a_new_candidate_is_offered(rater):
    run = import_history_file(rater, AMBIGUOUS_CSV)
    corrections.apply_corrections(run, {run.entries.get().pk: corrections.Correction()})
    pending_entries.resolve_pending_entries()
    assert (
        run.entries.get().outcome
        == preview_history(rater, AMBIGUOUS_CSV).entries.get().outcome
        == "new"
    )
    remake = Film.objects.create(title="Solaris", year=2026)
    pending_entries.resolve_pending_entries()
    assert (run.entries.get().candidates, summarize_library(rater)) == ([remake.pk], {})


def test_close_match_is_listed_separately_and_can_be_rejected(rater):
    run = preview_history(rater, build_ratings_csv(3, film="Heat,1996"))
    assert get_group_sizes(run) == {"close": 1}
    corrections.apply_corrections(run, {run.entries.get().pk: corrections.Correction()})
    assert (
        get_group_sizes(run_import_step(workflow.confirm_import, run)),
        summarize_library(rater),
    ) == (
        {"new": 1},
        {},
    )


def test_pending_entries_are_applied_when_their_film_is_added(rater, import_dataset):
    run = import_history_file(rater, build_letterboxd_zip())
    assert not Film.objects.filter(title="Aftersun").exists()
    import_dataset(
        movies_csv="movieId,title\n1,Aftersun (2022)", ratings_csv="userId,movieId,rating\n1,1,3"
    )
    assert "Aftersun 5.0" in summarize_library(rater)["ratings"]
    assert summarize_library(rater)["Sundays"] == ["Up", "Alien", "Aftersun"]
    assert list(pending_entries.get_pending_films(rater)) == []
    run_import_step(workflow.undo_import, run)
    assert summarize_library(rater) == {}


def test_film_requests_count_the_members_who_wait(rater):
    other_rater = Member.objects.create_user("other").rater
    import_history_file(rater, build_letterboxd_zip())
    import_history_file(other_rater, LETTERBOXD_LIST)
    import_history_file(
        other_rater,
        "Const,Your Rating,Title,Year,Directors\ntt19770238,8,Aftersun,2022,Charlotte Wells",
    )
    preview_history(other_rater, build_ratings_csv(3, film="Never Confirmed,2020"))
    assert sorted(film_requests.get_open_film_requests().values_list("title", "member_count")) == [
        ("Aftersun", 2),
    ]
    assert film_requests.grant_film_requests(film_requests.get_open_film_requests()) == 1
    film = Film.objects.get(title="Aftersun", credits__person__name="Charlotte Wells")
    assert sorted(film.rating_set.values_list("stars", flat=True)) == [4, 5]
    assert not film_requests.get_open_film_requests()


def test_a_film_named_by_id_and_by_title_is_pending_once(rater):
    def list_pending_years():
        films = pending_entries.get_pending_films(rater)
        entries_by_film = pending_entries.get_pending_entries_by_film(rater, films)
        return [[entry.year for entry in entries] for entries in entries_by_film]

    run = import_history_file(rater, "Const,Your Rating,Title,Year\ntt19770238,8,Aftersun,2022")
    import_history_file(rater, build_ratings_csv(3, film="Aftersun,2022"))
    import_history_file(rater, build_ratings_csv(2, film="Aftersun,2023"))
    assert list_pending_years() == [[2022, 2022], [2023]]

    pending_entries.delete_pending_film(rater, run.entries.get().pk)
    assert list_pending_years() == [[2023]]


def test_declined_film_request_keeps_the_pending_entries(rater):
    import_history_file(rater, build_ratings_csv(3, film="Aftersun,2022"))
    film_requests.decline_film_requests(film_requests.get_open_film_requests())
    assert (
        film_requests.get_open_film_requests().count(),
        len(pending_entries.get_pending_films(rater)),
    ) == (0, 1)


def test_exceeding_the_list_limit_keeps_the_other_entries(rater, monkeypatch):
    monkeypatch.setattr("catalog.library.commands.lists.MAX_LIST_COUNT", 0)
    run = import_history_file(rater, build_letterboxd_zip())
    assert summarize_library(rater)["ratings"] == ["Alien 4.5"]
    assert run.entries.filter(reason__contains="not on the list Sundays").count() == 2


def test_number_of_drafts_is_limited(rater):
    completed_run = import_history_file(rater, build_ratings_csv(3))
    for _ in range(workflow.MAX_DRAFTS + 2):
        preview_history(rater, build_ratings_csv(3))
    assert HistoryImport.objects.exclude(pk=completed_run.pk).count() == workflow.MAX_DRAFTS


def test_import_runs_no_query_per_row(rater, django_assert_max_num_queries):
    Film.objects.bulk_create(Film(title=f"Film {index}", year=2000) for index in range(300))
    content = LETTERBOXD_RATINGS_HEADER + "".join(
        f"2024-01-01,Film {index},2000,u,3\n" for index in range(400)
    )
    with django_assert_max_num_queries(160):
        import_history_file(rater, content)
    assert rater.rating_set.count() == 300


def run_import_command(tmp_path, content, *options):
    (tmp_path / "file").write_text(content)
    call_command("import_history", tmp_path / "file", *options, stdout=(stdout := io.StringIO()))
    return stdout.getvalue()


def test_command_reports_each_entry_and_a_dry_run_stores_nothing(tmp_path):
    content = (
        LETTERBOXD_DIARY_HEADER + ",Heat,1995,u,4,,,2024-05-01\n,Solaris,,u,,,,\n,Up,2009,u,x,,,\n"
    )
    heat, solaris, up = map(
        json.loads, run_import_command(tmp_path, content, "--dry-run", "--json").splitlines()
    )
    assert (
        heat.items()
        >= {
            **{"line": 2, "title": "Heat", "year": 1995, "outcome": "matched"},
            **{"imdb_id": "tt0113277", "rating": 4, "watched_on": "2024-05-01"},
        }.items()
    )
    assert (solaris["outcome"], up["outcome"], up["line"]) == ("ambiguous", "invalid", 4)
    assert "tt0069293" in solaris["reason"]
    assert not HistoryImport.objects.exists()


def test_command_imports_for_a_member_who_can_undo_it(tmp_path, rater):
    with pytest.raises(CommandError, match="--member NAME"):
        run_import_command(tmp_path, build_ratings_csv(3))
    with pytest.raises(CommandError, match="no member named nobody"):
        run_import_command(tmp_path, build_ratings_csv(3), "--member", "nobody")
    assert "1 matched" in run_import_command(tmp_path, build_ratings_csv(3), "--member", "Viewer")
    assert summarize_library(rater) == {"ratings": ["Heat 3.0"]}
    run_import_step(workflow.undo_import, rater.imports.get())
    assert summarize_library(rater) == {}


def test_imports_are_undone_newest_first(rater, member_client):
    second = preview_history(
        rater, build_ratings_csv(4, "2025-01-01"), "second.csv"
    )  # uploaded before the first
    first = import_history_file(rater, build_ratings_csv(2))
    run_import_step(workflow.confirm_import, second)
    assert run_import_step(workflow.undo_import, first).state == "done"
    assert "newest first" in member_client.get(first.get_absolute_url()).text
    run_import_step(workflow.undo_import, second)
    assert summarize_library(rater) == {"ratings": ["Heat 2.0"]}
    run_import_step(workflow.undo_import, first)
    assert summarize_library(rater) == {}


def test_undo_does_not_restore_a_rating_of_an_undone_import(rater, films):
    first = import_history_file(rater, AMBIGUOUS_CSV)
    second = import_history_file(rater, build_ratings_csv(2, film="Solaris,2002"))
    corrections.apply_corrections(
        first, {first.entries.get().pk: corrections.Correction(films["Solaris (2002)"].pk)}
    )
    run_import_step(workflow.undo_import, second)
    run_import_step(workflow.undo_import, first)
    assert summarize_library(rater) == {}


@pytest.mark.parametrize("imported", ["Heat,1995", "Up,2009"])
def test_undo_follows_a_film_through_a_merge(rater, films, imported):
    heat, up = films["Heat (1995)"], films["Up (2009)"]
    actions.log_viewing(rater, heat if imported == "Up,2009" else up, date(2020, 1, 1))
    run = import_history_file(rater, f"Title,Year,Rating,Date,Review\n{imported},4,2024-01-01,Loud")
    film_merge.merge_duplicate_film(heat.pk, up.pk, ignore_progress)
    run_import_step(workflow.undo_import, run)
    assert summarize_library(rater) == {"seen": ["Up 2020-01-01"]}


def test_undo_restores_the_rating_that_a_merge_replaced_with_an_imported_one(rater, films):
    actions.rate_film(rater, films["Up (2009)"], 1)
    run = import_history_file(rater, "Title,Rating\nHeat,4")
    film_merge.merge_duplicate_film(films["Heat (1995)"].pk, films["Up (2009)"].pk, ignore_progress)
    run_import_step(workflow.undo_import, run)
    assert summarize_library(rater) == {"ratings": ["Up 1.0"]}


def test_unknown_columns_are_reported_and_can_be_mapped(rater, member_client, tmp_path):
    content = "Title,Year,Verdict\nHeat,1995,4"
    assert "Columns left out: Verdict." in run_import_command(tmp_path, content, "--dry-run")
    mapped = run_import_command(
        tmp_path, content, "--dry-run", "--json", "--column", "Verdict=rating", "--scale", "5"
    )
    assert json.loads(mapped)["rating"] == 4
    run = preview_history(rater, content)
    page = member_client.get(run.get_absolute_url()).text
    assert "Columns left out: Verdict." in page
    assert '<select name="column_verdict">' in page
    run_import_step(workflow.submit_answers, run, {"column_verdict": "rating"})
    assert run.state == "asking"
    run_import_step(workflow.submit_answers, run, {"scale": "5"})
    run_import_step(workflow.confirm_import, run)
    assert summarize_library(rater) == {"ratings": ["Heat 4.0"]}
    assert "column_" not in str(
        preview_history(rater, build_letterboxd_zip()).questions
    )  # of its profile.csv


def test_reviews_are_joined_and_a_lone_rewatch_adds_an_undated_viewing(rater):
    run = import_history_file(
        rater,
        "Date,Name,Year,Letterboxd URI,Rewatch,Review,Watched Date\n"
        ",Up,2009,u,Yes,Again,2024-02-01\n,Up,2009,u,,First,2024-01-01\n,Heat,1995,u,Yes,,2024-03-01",
    )
    assert summarize_library(rater) == {
        "seen": ["Heat 2024-03-01", "Heat None", "Up 2024-01-01", "Up 2024-02-01"],
        "reviews": ["Up First\n\nAgain"],
    }
    run_import_step(workflow.undo_import, run)
    assert summarize_library(rater) == {}


def test_close_matches_are_listed_oldest_first_and_can_be_rejected_after_the_import(
    rater, member_client
):
    content = "Title,Date\nUp,2024-01-01\nAlien,2024-01-02\nALIEN (1979),2020-01-01"
    run = import_history_file(rater, content)
    alien, up = import_review.build_history_report(run, {"show": "close"}).page
    assert (alien.film.year, up.film.year) == (1979, 2009)
    assert (
        f'value="{alien.pk}"' in member_client.get(run.get_absolute_url(), {"show": "close"}).text
    )
    repeated = import_history_file(rater, content)
    member_client.post(run.get_absolute_url(), {f"entry-{alien.pk}": ""})
    assert summarize_library(rater) == {"seen": ["Alien 2020-01-01", "Up 2024-01-01"]}
    assert HistoryEntry.objects.filter_pending().get() == alien
    run_import_step(workflow.undo_import, repeated)
    run_import_step(workflow.undo_import, run)
    assert summarize_library(rater) == {}


@pytest.mark.parametrize("film", ["Heat,1995", "Aftersun,2022"])
def test_later_rating_can_return_to_an_earlier_value(rater, film):
    for stars, year in ((3, 2020), (4, 2021), (3, 2022), (4, 2021)):
        import_history_file(rater, build_ratings_csv(stars, f"{year}-01-01", film))
    film_requests.grant_film_requests(film_requests.get_open_film_requests())
    assert rater.rating_set.get().stars == 3


def test_film_requested_with_and_without_its_year_is_added_once(rater):
    import_history_file(rater, "Title,Year,Rating\nGlass Onion,,3\nGlass Onion,2022,4")
    assert film_requests.grant_film_requests(film_requests.get_open_film_requests()) == 1
    assert rater.rating_set.get().film.year == 2022


def test_merging_duplicates_resolves_the_entries_that_were_ambiguous_between_them(rater, films):
    import_history_file(rater, AMBIGUOUS_CSV)
    film_merge.merge_duplicate_film(
        films["Solaris (1972)"].pk, films["Solaris (2002)"].pk, ignore_progress
    )
    assert summarize_library(rater) == {"ratings": ["Solaris 4.0"]}


def test_later_viewing_removes_a_film_from_the_watchlist(rater):
    titles = ["Alien,1979", "Amélie,2001", "Heat,1995", "Up,2009"]
    import_history_file(
        rater,
        LETTERBOXD_FILMS_HEADER + "".join(f"2022-01-01,{title},u\n" for title in titles),
        "watchlist.csv",
    )
    before = summarize_library(rater)
    run = import_history_file(
        rater,
        "Title,Rating,Date,Seen\nAlien,4,,\nHeat,,2023-01-01,x\nUp,,2021-01-01,x\nAmélie,4,,\nAmélie,,,no",
    )
    # Only Heat has a date that is later than its watchlist entry.
    assert summarize_library(rater)["watchlist"] == ["Alien", "Amélie", "Up"]
    run_import_step(workflow.undo_import, run)
    assert summarize_library(rater) == before
