from datetime import date

import pytest

from catalog.importing import workflow
from catalog.importing.history import pending_entries
from catalog.library import actions
from catalog.models import Film, MatchAnswer
from tests.support import histories
from tests.support.histories import (
    import_history_file,
    preview_history,
    run_import_step,
    summarize_library,
)

HEADER = "Title,Year,Rating,Watched date,Type\n"
ROWS_BY_OUTCOME = {
    "matched": "Heat,1995,4,2024-01-13,movie\n",
    "close": "Heat,1996,4,2024-01-13,movie\n",
    "ambiguous": "Solaris,,4,2024-01-13,movie\n",
    "new": "Aftersun,2022,4,2024-01-13,movie\n",
    "skipped": "Heat,1995,4,2024-01-13,tv\n",
}
ALIEN_LIBRARY = {"ratings": ["Alien 4.0"], "seen": ["Alien 2024-01-13"]}


@pytest.fixture(autouse=True)
def films(db):
    return histories.create_sample_films()


@pytest.fixture
def correct_entry(member_client):
    def post_correction(run, value, line=2, **fields):
        fields[f"entry-{run.entries.get(line=line).pk}"] = getattr(value, "pk", value)
        return member_client.post(run.get_absolute_url(), fields)

    return post_correction


@pytest.mark.parametrize("start_import", [preview_history, import_history_file])
@pytest.mark.parametrize("outcome", ROWS_BY_OUTCOME)
def test_any_row_can_be_corrected_and_undo_forgets_it(
    member, films, correct_entry, start_import, outcome
):
    rater, content = member.rater, HEADER + ROWS_BY_OUTCOME[outcome]
    actions.rate_film(rater, films["Up (2009)"], 2)
    initial_library = summarize_library(rater)
    run = start_import(rater, content)
    initial_match = run.entries.values("outcome", "film").get()
    for value in (films["Up (2009)"], "skip", "", films["Alien (1979)"]):
        correct_entry(run, value)
    run_import_step(workflow.confirm_import, run)
    expected_library = ALIEN_LIBRARY | {"ratings": ["Alien 4.0", "Up 2.0"]}
    assert (summarize_library(rater), run.entries.get().reason) == (expected_library, "")

    repeated_run = import_history_file(rater, content)
    assert summarize_library(rater) == expected_library
    run_import_step(workflow.undo_import, repeated_run)
    run_import_step(workflow.undo_import, run)
    assert summarize_library(rater) == initial_library
    assert preview_history(rater, content).entries.values("outcome", "film").get() == initial_match


def test_skipped_row_is_removed_until_the_answer_is_reset(member, correct_entry):
    content = HEADER + "Alien,1979,4,2024-01-13,movie\n"
    run = import_history_file(member.rater, content)
    correct_entry(run, "skip")
    assert summarize_library(member.rater) == {}
    assert import_history_file(member.rater, content).entries.get().outcome == "skipped"
    correct_entry(run, "reset")
    assert summarize_library(member.rater) == ALIEN_LIBRARY
    assert not MatchAnswer.objects.exists()


def test_skipping_a_row_keeps_what_another_import_wrote(member, correct_entry):
    import_history_file(member.rater, HEADER + "Alien,1979,4,2024-01-13,movie\n")
    run = import_history_file(member.rater, HEADER + "Alien,1979,,2024-02-13,movie\n")
    correct_entry(run, "skip")
    assert summarize_library(member.rater) == ALIEN_LIBRARY


def test_answer_reaches_an_earlier_import_only_while_its_own_is_applied(
    member, films, correct_entry
):
    content = HEADER + ROWS_BY_OUTCOME["matched"]
    import_history_file(member.rater, content)
    initial_library = summarize_library(member.rater)
    run = preview_history(member.rater, content)
    correct_entry(run, films["Alien (1979)"])
    assert summarize_library(member.rater) == initial_library
    run_import_step(workflow.confirm_import, run)
    assert summarize_library(member.rater) == ALIEN_LIBRARY
    run_import_step(workflow.undo_import, run)
    assert summarize_library(member.rater) == initial_library


def test_skipped_row_can_wait_for_a_missing_film(member, correct_entry):
    run = import_history_file(member.rater, "Title,Date\nShow: Season 1: Pilot,2024-01-13\n")
    correct_entry(run, "")
    Film.objects.create(title="Show: Season 1: Pilot", year=2020)
    pending_entries.resolve_pending_entries()
    assert summarize_library(member.rater) == {"seen": ["Show: Season 1: Pilot 2024-01-13"]}


def test_correction_covers_a_title_or_one_date_and_keeps_the_members_own_data(
    member, films, correct_entry
):
    run = import_history_file(member.rater, "Title,Date\nHeat,2024-01-13\nHeat,2024-02-13\n")
    actions.log_viewing(member.rater, films["Heat (1995)"], date(2024, 3, 13))
    correct_entry(run, films["Alien (1979)"])
    correct_entry(run, films["Up (2009)"], line=3, is_single_date="on")
    assert summarize_library(member.rater) == {
        "seen": ["Alien 2024-01-13", "Heat 2024-03-13", "Up 2024-02-13"]
    }


def test_navigation_keeps_answers(member, member_client, films, correct_entry):
    run = preview_history(member.rater, "Title,Date\nSolaris,03/04/24\nAmelie,03/04/24\n")
    run_import_step(workflow.submit_answers, run, {"date_order": "dmy"})
    film = films["Solaris (1972)"]
    response = correct_entry(run, film, date_order="mdy", q="amélie")
    page = member_client.get(response.url)
    assert [entry.line for entry in page.context["report"].page] == [3]
    assert 'value="mdy" required checked' in page.text
    assert run.entries.get(line=2).film == film

    run_import_step(workflow.submit_answers, run, {"date_order": "mdy"})
    assert run.entries.get(line=2).film == film


def test_picker_searches_the_catalogue_and_returns_to_the_same_rows(member, member_client, films):
    Film.objects.filter(title="Alien").update(runtime=117)
    run = preview_history(member.rater, HEADER + ROWS_BY_OUTCOME["new"])
    url = f"{run.get_absolute_url()}?show=new"
    picker_url = member_client.post(url, {"correct": run.entries.get().pk}).url
    page = member_client.get(f"{picker_url}&film_query=alien").text
    assert f'value="{films["Alien (1979)"].pk}"><b>Alien (1979)' in page
    assert "117 min" in page
    assert f'action="{url}#rows"' in page


def test_api_finds_and_corrects_an_entry_and_rejects_invalid_choices(member, api, films):
    run = import_history_file(member.rater, HEADER + ROWS_BY_OUTCOME["new"] + "Up,2009,,,tv\n")
    url = f"/api/v1/me/imports/{run.pk}/"
    [entry] = api.get(f"{url}entries/", {"q": "afters"}).data["results"]

    def post_choice(**fields):
        body = {"choices": [{"entry": entry["id"], **fields}]}
        return api.post(f"{url}doubts/", body, format="json").status_code

    Film.objects.filter(title="Heat").update(status="hidden")
    alien_id = films["Alien (1979)"].pk
    assert post_choice(movie=alien_id) == 200
    assert post_choice() == post_choice(movie=alien_id, action="skip") == 400
    assert post_choice(movie=films["Heat (1995)"].pk) == post_choice(entry=10**9, movie=None) == 409
    assert summarize_library(member.rater) == ALIEN_LIBRARY
    assert post_choice(action="skip") == 200
    assert summarize_library(member.rater) == {}


def test_correction_does_not_restore_what_was_removed_from_another_row(
    member, films, correct_entry
):
    rater, heat = member.rater, films["Heat (1995)"]
    content = "Title,Year,Rating,When,Review\nHeat,1996,,2024-01-13,\nHeat,1995,4,2024-02-13,Long\n"
    run = import_history_file(rater, content)
    actions.remove_viewing(rater, heat, date(2024, 2, 13))
    actions.remove_from_shelf(rater, heat, "reviews")
    actions.remove_from_shelf(rater, heat, "ratings")
    correct_entry(run, films["Alien (1979)"])
    assert summarize_library(rater) == {"seen": ["Alien 2024-01-13"]}
    import_history_file(rater, content)
    assert summarize_library(rater) == {"seen": ["Alien 2024-01-13"]}


def test_correction_does_not_restore_a_deleted_list(member, films, correct_entry):
    content = "Position,Const,Title,Year\n1,,Heat,1996\n2,,Heat,1995\n3,,Up,2009\n"
    run = import_history_file(member.rater, content)
    member.rater.lists.get().delete()
    correct_entry(run, "skip")
    assert summarize_library(member.rater) == {}


def test_removed_viewing_stays_removed_when_its_title_is_corrected(member, films, correct_entry):
    run = import_history_file(member.rater, "Title,Date\nHeat,2024-01-13\nHeat,2024-02-13\n")
    actions.remove_viewing(member.rater, films["Heat (1995)"], date(2024, 2, 13))
    for film_name in ("Up (2009)", "Alien (1979)"):
        correct_entry(run, films[film_name])
    assert summarize_library(member.rater) == {"seen": ["Alien 2024-01-13"]}


def test_title_that_was_removed_entirely_is_imported_as_the_chosen_film(
    member, films, correct_entry
):
    run = import_history_file(member.rater, "Title,Year,Rating\nHeat,1995,4\n")
    actions.remove_from_shelf(member.rater, films["Heat (1995)"], "ratings")
    correct_entry(run, films["Alien (1979)"])
    assert summarize_library(member.rater) == {"ratings": ["Alien 4.0"]}


def test_answer_does_not_restore_what_was_removed_from_another_import(member, films, correct_entry):
    import_history_file(member.rater, "Title,Year,Rating\nHeat,1995,4\n")
    actions.remove_from_shelf(member.rater, films["Heat (1995)"], "ratings")
    run = import_history_file(member.rater, HEADER + "Heat,1995,,2024-01-13,movie\n")
    correct_entry(run, films["Alien (1979)"])
    assert summarize_library(member.rater) == {"seen": ["Alien 2024-01-13"]}


@pytest.mark.parametrize(("other_profile", "has_button"), [("One", False), ("Two", True)])
def test_preview_button_needs_a_question_with_a_choice(
    member, member_client, other_profile, has_button
):
    content = f"Profile Name,Title Name,Star Value\nOne,Heat,4\n{other_profile},Alien,3\n"
    run = preview_history(member.rater, content)
    run_import_step(workflow.submit_answers, run, {"profile": "One"})
    page = member_client.get(run.get_absolute_url()).text
    assert ("Preview it this way" in page) == has_button
