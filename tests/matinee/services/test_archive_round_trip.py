"""Moving a library and its settings to a site whose catalogue lacks some of its films."""

import io
from datetime import date
from pathlib import Path

import pytest
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from accounts.models import Member
from catalog.importing import workflow
from catalog.importing.history import history_import, pending_entries, upload_reader
from catalog.importing.history.formats import library_archive
from catalog.importing.history.list_order import merge_orders
from catalog.importing.questions import ImportQuestions
from catalog.library import actions, lists
from catalog.models import Film, Genre, HistoryEntry, HistoryImport
from catalog.models.library import HALF_STARS
from jobs.progress import ignore_progress
from matinee.services.account_export import write_account_archive
from matinee.services.member_settings import MemberSettings
from recommender.serving.preferences import update_preferences
from tests.support import histories
from tests.support.histories import import_history_file, preview_history, run_import_step

TITLES = ["Alien", "Brazil", "Casablanca", "Dogville", "Eraserhead"]
RELEASED_ARCHIVE = Path(__file__).parents[2] / "release/fixtures/member_archive.zip"
DEFAULT_SETTINGS = {
    **{"adventure": 0, "obscurity": 0, "recency": 0},
    **{"left_out_genres": [], "learns_from_browsing": True, "time_zone": ""},
}

titles = st.sampled_from(TITLES)
days = st.sampled_from([date(2023, 12, 31), date(2024, 5, 1)])
texts = st.sampled_from(["- so so", "=1+1", 'très "bon"', "a|b; c", "n/a"])
library_actions = st.one_of(
    st.tuples(
        st.just(actions.rate_film),
        titles,
        st.fixed_dictionaries({"stars": st.sampled_from(HALF_STARS)}),
    ),
    st.tuples(
        st.just(actions.log_viewing),
        titles,
        st.fixed_dictionaries(
            {"day": days, "seen_before": st.booleans(), "tags": st.lists(texts, max_size=2)}
        ),
    ),
    st.tuples(
        st.just(actions.add_to_shelf),
        titles,
        st.fixed_dictionaries(
            {"shelf": st.sampled_from(["seen", "watchlist", "dismissed", "ignored"])}
        ),
    ),
    st.tuples(
        st.just(actions.save_review),
        titles,
        st.fixed_dictionaries(
            {"text": texts, "audience": st.just("nobody"), "has_spoilers": st.booleans()}
        ),
    ),
)


def create_film(title):
    return Film.objects.create(title=title, year=1980 + TITLES.index(title))


def create_rater(username):
    return Member.objects.create_user(username).rater


def export_archive(rater):
    file = io.BytesIO()
    write_account_archive(rater, file)
    return file.getvalue()


def import_archive(rater, content):
    """Import `content` as the command does, which is faster than through jobs."""
    history = upload_reader.read_history(histories.build_import_file(content), ImportQuestions({}))
    run = HistoryImport(rater=rater, source=history.source, archived_settings=history.settings)
    history_import.import_history_now(run, history.entries, ignore_progress)


def get_library_state(rater):
    archive = library_archive.build_library_archive(rater)
    del archive["format"]
    member_settings = archive.pop("settings")
    film_lists = {row["name"]: (row["description"], row["films"]) for row in archive.pop("lists")}
    return (
        member_settings,
        film_lists,
        {key: sorted(map(str, rows)) for key, rows in archive.items()},
    )


@pytest.mark.django_db
@settings(max_examples=8, suppress_health_check=[HealthCheck.too_slow])
@given(
    steps=st.lists(library_actions, min_size=8, max_size=20),
    ranking=st.permutations(TITLES),
    arrival_order=st.permutations(TITLES),
    known_count=st.integers(0, 3),
    recency=st.integers(-2, 2),
    learns_from_browsing=st.booleans(),
)
def test_library_survives_two_moves_and_late_films(
    steps, ranking, arrival_order, known_count, recency, learns_from_browsing
):
    with transaction.atomic():
        with transaction.atomic():
            films, rater = {title: create_film(title) for title in TITLES}, create_rater("first")
            for action, title, arguments in steps:
                action(rater, films[title], **arguments)
            film_list = lists.create_list(rater, "Top five", description="In order")
            lists.add_to_list(film_list, [films[title].pk for title in ranking])
            update_preferences(rater, recency=recency, learns_from_browsing=learns_from_browsing)
            rater.set_time_zone("Asia/Tokyo")
            expected_state, archive = get_library_state(rater), export_archive(rater)
            transaction.set_rollback(True)

        for title in arrival_order[:known_count]:
            create_film(title)
        raters = [create_rater("second"), create_rater("third")]
        import_archive(raters[0], archive)
        import_archive(raters[1], export_archive(raters[0]))  # while films are still missing
        for title in arrival_order[known_count:]:
            create_film(title)
            pending_entries.resolve_pending_entries()
        assert [get_library_state(rater) for rater in raters] == [expected_state] * 2
        transaction.set_rollback(True)


@pytest.mark.parametrize(
    ("current", "additions", "expected"),
    [("bd", "ace", "abcde"), ("bxd", "c", "bcxd"), ("dxb", "ac", "dxabc"), ("x", "db", "xbd")],
)
def test_late_entries_keep_the_members_own_order(current, additions, expected):
    assert "".join(merge_orders(current, "abcde", set(additions))) == expected


def test_settings_are_previewed_restored_and_undone(member_client, member):
    horror, western = (Genre.objects.create(name=name) for name in ("Horror", "Western"))
    previous, rater = create_rater("previous"), member.rater
    update_preferences(
        previous, adventure=2, recency=-1, left_out_genres=[horror], learns_from_browsing=False
    )
    previous.set_time_zone("Asia/Tokyo")
    update_preferences(rater, adventure=-1, left_out_genres=[western])
    rater.set_time_zone("Europe/Paris")
    original_values = MemberSettings().get_values(rater)

    run = preview_history(rater, export_archive(previous), "matinee.zip")
    page = member_client.get(run.get_absolute_url()).text
    for text in ("1 step towards Classic", "dial stays", "Horror", "browsing is off", "Asia/Tokyo"):
        assert text in page
    assert MemberSettings().get_values(rater) == original_values

    run_import_step(workflow.confirm_import, run)
    assert MemberSettings().get_values(run.rater) == {
        **{"adventure": -1, "obscurity": 0, "recency": -1, "time_zone": "Asia/Tokyo"},
        **{"left_out_genres": ["Horror", "Western"], "learns_from_browsing": False},
    }
    update_preferences(rater, recency=0)
    repeated_run = import_history_file(rater, export_archive(previous))
    assert repeated_run.setting_changes == []

    update_preferences(rater, recency=2)
    for undone_run in (repeated_run, run):
        run_import_step(workflow.undo_import, undone_run)
    assert MemberSettings().get_values(run.rater) == original_values | {"recency": 2}


def test_released_archive_restores_settings_but_not_learning_or_sharing(member):
    Genre.objects.create(name="Musical")
    update_preferences(member.rater, learns_from_browsing=False)
    run = import_history_file(member.rater, RELEASED_ARCHIVE.read_bytes(), "matinee.zip")
    assert MemberSettings().get_values(run.rater) == DEFAULT_SETTINGS | {
        **{"recency": 2, "left_out_genres": ["Musical"], "time_zone": "Europe/Paris"},
        "learns_from_browsing": False,
    }
    assert not run.rater.lists.filter(is_shared=True).exists()
    assert not HistoryEntry.objects.filter(outcome="invalid").exists()


def test_invalid_settings_are_ignored(member):
    invalid_values = {"adventure": 9, "recency": "2", "time_zone": "\0", "left_out_genres": [{}]}
    document = {"format": library_archive.FORMAT_VERSION, "settings": invalid_values}
    run = import_history_file(member.rater, histories.build_zip({"library.json": document}))
    assert MemberSettings().get_values(run.rater) == DEFAULT_SETTINGS
