"""Sheets whose title heading is unknown, or that have no header."""

import io
import json

import pytest
from django.core.management import CommandError, call_command

from catalog.importing import workflow
from catalog.importing.films.catalog_reader import read_catalog_rows
from catalog.importing.history.upload_reader import read_history
from catalog.importing.questions import ImportQuestions, UnansweredQuestionError
from catalog.importing.tables.column_mapping import build_question_name
from tests.support import histories

ALIEN_AND_HEAT = ["Alien", "Heat"]


@pytest.mark.parametrize(
    "read_rows", [read_catalog_rows, lambda *arguments: read_history(*arguments).entries]
)
@pytest.mark.parametrize(
    ("content", "question_name", "expected_titles"),
    [
        ("Our picks,\nWerk,Jahrgang\nAlien,1979\nHeat,1995\n", "column_werk", ALIEN_AND_HEAT),
        ("Films we saw\nAlien\nHeat\n", "column_filmswesaw", ALIEN_AND_HEAT),
        ("片名;年份\nAlien;1979\nHeat;1995\n", build_question_name("片名"), ALIEN_AND_HEAT),
        (",Year\nAlien,1979\nHeat,1995\n", "column_column1", ALIEN_AND_HEAT),
        ("Alien,1979\nHeat,1995,4\nUp,2009\n", "column_column1", [*ALIEN_AND_HEAT, "Up"]),
        ("1979,Alien,movie\n1995,Heat,movie\n", "column_column2", ALIEN_AND_HEAT),
        ("Alien\nParis, Texas\nHeat\n", "column_column1", ["Alien", "Paris, Texas", "Heat"]),
        (histories.build_workbook(["Alien", 1979], ["Heat"]), "column_column1", ALIEN_AND_HEAT),
    ],
    ids=range(8),
)
def test_sheet_is_read_once_its_title_column_is_named(
    read_rows, content, question_name, expected_titles
):
    file, questions = histories.build_import_file(content), ImportQuestions({})
    with pytest.raises(UnansweredQuestionError, match="--column"):
        read_rows(file, questions)
    assert question_name in [question["name"] for question in questions.asked]
    rows = read_rows(file, ImportQuestions({question_name: "title"}))
    assert [(row.title, row.reason) for row in rows] == [(title, "") for title in expected_titles]


def test_page_offers_the_mapping_with_example_values(member_client, member):
    histories.create_sample_films()
    run = histories.preview_history(member.rater, "Alien,4.5\nHeat,3\n")
    assert "Column 2 (&#x27;4.5&#x27;)" in member_client.get(run.get_absolute_url()).text
    answers = {"column_column1": "title", "column_column2": "rating", "header": "no"}
    member_client.post(run.get_absolute_url(), {"step": "answer", **answers})
    histories.run_catalog_jobs()
    run.refresh_from_db()
    histories.run_import_step(workflow.request_step, run, "answer", {"scale": "5"})
    histories.run_import_step(workflow.confirm_import, run)
    assert histories.summarize_library(member.rater) == {"ratings": ["Alien 4.5", "Heat 3.0"]}


@pytest.mark.parametrize(
    ("options", "expected_titles"),
    [
        (["--column", "Werke=title"], ["Alien"]),
        (["--column", "Column 1=title", "--header", "no"], ["Werke", "Alien"]),
    ],
)
def test_command_maps_the_columns(db, tmp_path, options, expected_titles):
    path, output = tmp_path / "films.csv", io.StringIO()
    path.write_text("Werke\nAlien\n")
    arguments = ("import_history", path, "--dry-run", "--json")
    with pytest.raises(CommandError, match="no column is named Title"):
        call_command(*arguments)
    call_command(*arguments, *options, stdout=output, stderr=io.StringIO())
    assert [json.loads(line)["title"] for line in output.getvalue().splitlines()] == expected_titles


def read_mapped_rating(heading, **answers):
    file = histories.build_import_file(f"Title,{heading}\nAlien,4\n")
    questions = ImportQuestions({build_question_name(heading): "rating", **answers})
    return read_history(file, questions).entries[0].stars


@pytest.mark.parametrize("heading", ["Verdict", "评分", "Round 5", "Verdict 2021-10"])
def test_mapped_rating_column_needs_a_scale(heading):
    with pytest.raises(UnansweredQuestionError, match="--scale"):
        read_mapped_rating(heading)
    assert read_mapped_rating(heading, scale="10") == 2


@pytest.mark.parametrize(
    ("heading", "expected_stars"),
    [("Verdict (1-10)", 2), ("评分/10", 2), ("Verdict out of 5", 4), ("Stars", 4)],
)
def test_mapped_rating_column_takes_the_scale_of_its_heading(heading, expected_stars):
    assert read_mapped_rating(heading) == expected_stars
