"""The schedule, the failures and the command of source updates."""

import io
from datetime import timedelta
from unittest.mock import Mock

import pytest
from django.core.management import CommandError, call_command
from django.db.models import F
from django.utils import timezone

from catalog import tasks
from catalog.models import Film, SourceState
from catalog.sources.http_client import ServiceError
from catalog.sources.updates import runner
from jobs.models import Job
from jobs.progress import ignore_progress
from tests.support.histories import import_history_file


@pytest.fixture
def advance_schedule(run_jobs, calls):
    """A function that advances the time, runs the due updates and returns their sources' names."""

    def advance_time(**duration):
        calls.clear()
        SourceState.objects.update(next_update_at=F("next_update_at") - timedelta(**duration))
        tasks.schedule_source_updates()
        run_jobs()
        return list(calls)

    return advance_time


def run_command(*arguments):
    output = io.StringIO()
    call_command("update_catalog", *arguments, stdout=output)
    return output.getvalue()


def test_nothing_is_contacted_until_a_source_is_enabled(advance_schedule):
    assert advance_schedule(days=365) == []
    with pytest.raises(CommandError, match=r"^No source is .* --source first --source second$"):
        run_command()


def test_enabled_sources_refresh_at_their_intervals(sources, run_jobs, advance_schedule):
    for source in sources:
        runner.enable_source(source)
    run_jobs()

    assert advance_schedule(hours=23) == []
    assert advance_schedule(hours=2) == ["first", "second"]
    runner.disable_source(sources[0])
    assert advance_schedule(days=2) == ["second"]


def test_removing_a_source_makes_later_sources_due(sources, run_jobs, advance_schedule):
    for source in sources:
        runner.enable_source(source)
    run_jobs()
    assert advance_schedule(minutes=1) == []

    runner.enqueue_removal(sources[0])
    run_jobs()

    assert advance_schedule(minutes=1) == ["second"]


def test_the_schedule_queues_no_second_update_behind_a_running_one(sources):
    runner.enable_source(sources[0])
    Job.objects.update(state=Job.State.RUNNING)

    tasks.schedule_source_updates()

    assert Job.objects.count() == 1


def test_a_long_retry_after_ends_one_source_and_it_resumes_after_that_time(
    sources, run_jobs, advance_schedule
):
    first, second, _ = sources
    first.side_effect = Mock(side_effect=[ServiceError("Paused.", 7200), None])
    runner.enable_source(first)
    runner.enable_source(second)
    run_jobs()

    assert dict(Job.objects.values_list("state", "note")) == {
        "failed": "Paused.",
        "done": "Second: Added 1 film.",
    }
    assert advance_schedule(minutes=119) == []
    assert advance_schedule(minutes=2) == ["first"]
    assert first.received_checkpoint == {"offset": 1}
    assert SourceState.objects.get(name="first").last_error == ""
    assert advance_schedule(seconds=0) == ["second"]  # it has not seen the films of the first


def test_the_retry_delay_doubles_up_to_a_day(sources, run_jobs, advance_schedule):
    sources[0].side_effect = Mock(side_effect=KeyError("/srv/private"))
    runner.enable_source(sources[0])
    run_jobs()

    for minutes in (15, 30, 60, 120, 240, 480, 960, 1440, 1440):
        assert advance_schedule(minutes=minutes - 5) == []
        assert advance_schedule(minutes=5) == ["first"]
    assert SourceState.objects.get().last_error == runner.UNEXPECTED_ERROR_MESSAGE


def test_an_interrupted_command_is_resumed_by_the_schedule(sources, advance_schedule):
    sources[0].side_effect = Mock(side_effect=[KeyboardInterrupt, None])

    with pytest.raises(KeyboardInterrupt):
        run_command("--source", "first")

    assert SourceState.objects.get().last_error == runner.INTERRUPTED_MESSAGE
    assert advance_schedule(minutes=15) == ["first"]


def test_an_admins_change_during_an_update_is_kept(sources):
    first = sources[0]
    runner.enable_source(first)
    first.side_effect = lambda: SourceState.objects.update(is_enabled=False, options={"a": 1})

    runner.update_source(first, ignore_progress)

    assert SourceState.objects.values_list("is_enabled", "options").get() == (False, {"a": 1})


def test_waiting_ratings_attach_when_their_film_arrives(member):
    import_history_file(member.rater, "Title,Year,Rating\nFirst,2023,4\n", "ratings.csv")

    run_command("--source", "first")

    assert member.rater.rating_set.get().film.title == "First"


def test_the_command_enables_a_named_source_once_and_states_its_terms(sources, calls):
    output = run_command("--source", "second", "--source", "first")

    assert "First is now switched on. For personal use." in output
    assert "Second: Added 1 film." in output
    runner.disable_source(sources[0])
    assert run_command("--source", "first") == "First: Added 1 film.\n"
    assert run_command() == "Second: Added 1 film.\n"
    assert calls == ["first", "second", "first", "second"]


@pytest.mark.parametrize("error", [ServiceError("First is down."), ValueError()])
def test_the_command_runs_the_other_sources_and_then_fails(sources, error):
    sources[0].side_effect = Mock(side_effect=error)

    with pytest.raises(CommandError, match=r"^First: (First is down|An unexpected error)"):
        run_command("--source", "first", "--source", "second")

    assert Film.objects.get().title == "Second"


@pytest.mark.parametrize(
    ("name", "expected"), [("second", "MATINEE_CONTACT"), ("third", "first, second, manual")]
)
def test_the_command_rejects_a_source_that_cannot_run(settings, name, expected):
    settings.CONTACT = settings.PUBLIC_URL = ""

    with pytest.raises(CommandError, match=expected):
        run_command("--source", name)

    assert not SourceState.objects.exists()


def test_a_disabled_source_is_not_updated_by_a_job_queued_earlier(sources, run_jobs, calls):
    SourceState.objects.create(name="first", next_update_at=timezone.now())
    runner.enqueue_update("first")

    run_jobs()

    assert calls == []
