from datetime import date

import pytest

from catalog.importing.history import corrections, import_review, pending_entries
from tests.support.datasets import create_film
from tests.support.histories import import_history_file

NOTICE = "Say which you meant"


@pytest.fixture
def old_film(db):
    return create_film("Dune", year=1984)


@pytest.fixture
def run(member, old_film):
    content = "Title,Watched Date,Rating\nDune,2015-03-01,\nDune,2022-05-01,4.5\n"
    return import_history_file(member.rater, content)


def add_namesake(**fields):
    film = create_film("Dune", **fields)
    pending_entries.resolve_pending_entries()
    return film


def get_library(rater):
    viewings = rater.viewing_set.order_by("watched_on")
    return (
        list(rater.rating_set.values_list("film__year", "stars")),
        list(viewings.values_list("film__year", "watched_on__year")),
    )


def test_answer_moves_the_rating_and_the_later_viewing(member, member_client, api, run, old_film):
    new_film = add_namesake(year=2021)
    assert get_library(member.rater) == ([(1984, 4.5)], [(1984, 2015), (1984, 2022)])
    assert NOTICE in member_client.get("/library/").text
    assert [row["id"] for row in api.get("/api/v1/me/imports/reopened/").data["results"]] == [
        run.pk
    ]
    [(entry, films)] = import_review.get_ambiguous_matches(run)
    assert [film.id for film in films] == [old_film.pk, new_film.pk]

    member_client.post(run.get_absolute_url(), {f"entry-{entry.pk}": new_film.pk, "step": "choose"})
    assert get_library(member.rater) == ([(2021, 4.5)], [(1984, 2015), (2021, 2022)])
    pending_entries.resolve_pending_entries()
    assert NOTICE not in member_client.get("/library/").text


def test_confirmed_match_is_not_reopened(member, run, old_film):
    add_namesake(year=2021)
    [(entry, _)] = import_review.get_ambiguous_matches(run)
    corrections.apply_corrections(run, {entry.pk: corrections.Correction(old_film.pk)})
    add_namesake(year=2000)
    assert not import_review.get_ambiguous_matches(run)
    assert get_library(member.rater) == ([(1984, 4.5)], [(1984, 2015), (1984, 2022)])


@pytest.mark.parametrize(
    "fields",
    [
        {"year": 2023},
        {"year": 2022, "release_date": date(2022, 9, 1)},
        {"year": 2021, "status": "hidden"},
    ],
)
def test_later_or_hidden_namesake_reopens_nothing(run, fields):
    add_namesake(**fields)
    assert not import_review.get_ambiguous_matches(run)


def test_question_closes_when_the_namesake_is_deleted(run):
    add_namesake(year=2021).delete()
    pending_entries.resolve_pending_entries()
    assert not import_review.get_ambiguous_matches(run)
