"""Imports commit in batches: other writes proceed, and an interruption loses nothing."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from itertools import count

import pytest
from django.db import connection, transaction
from django.utils import timezone

from catalog.importing import workflow
from catalog.importing.datasets.dataset_import import import_dataset
from catalog.importing.films import catalog_import
from catalog.importing.history import batching, history_import, pending_entries
from catalog.library import actions
from catalog.models import CatalogImport, Film, HistoryImport
from jobs.models import Job
from jobs.progress import ignore_progress
from jobs.queue import cancel_job
from matinee.operations import pruning
from matinee.services import film_merge
from tests.support import datasets, histories
from tests.support.histories import preview_history, run_import_step, summarize_library

RATINGS_CSV = "Title,Year,Rating\nAlien,1979,4\nHeat,1995,3\nUp,2009,2\n"


class ProcessKilled(BaseException):
    pass


@pytest.fixture(autouse=True)
def smallest_batches(monkeypatch):
    monkeypatch.setattr(batching, "BATCH_SIZE", 1)


@pytest.fixture
def before_each_batch(monkeypatch):
    """A context manager that calls `callback` with the index of each transaction, before it."""

    @contextmanager
    def install_callback(callback):
        original_lock = workflow.lock_import
        indexes = count()

        def call_and_lock(run):
            callback(next(indexes))
            return original_lock(run)

        with monkeypatch.context() as patch:
            patch.setattr(workflow, "lock_import", call_and_lock)
            yield

    return install_callback


@pytest.fixture
def interrupt_step(before_each_batch):
    """A function that runs the step of `run` until `kill_index`, and returns whether it stopped."""

    def run_until_killed(run, kill_index):
        def kill_process(index):
            if index == kill_index:
                raise ProcessKilled

        with before_each_batch(kill_process), suppress(ProcessKilled):
            history_import.run_history_import_step(run.pk, ignore_progress)
        cancel_job(run.job)
        run.refresh_from_db()
        return run.has_stalled

    return run_until_killed


@pytest.fixture
def partial_import(member, films, interrupt_step):
    run = preview_history(member.rater, RATINGS_CSV)
    workflow.confirm_import(run)
    interrupt_step(run, 2)
    assert summarize_library(member.rater) == {"ratings": ["Alien 4.0"]}
    return run


def summarize_import(run):
    results = run.entries.values_list("file", "line", "film", "outcome", "effect", "reason")
    return summarize_library(run.rater), list(results)


def rate_in_other_session(rater, film, stars):
    """Raise `OperationalError` if the rating has to wait for a lock."""

    def rate_film():
        try:
            connection.cursor().execute("SET lock_timeout = '1s'")
            actions.rate_film(rater, film, stars)
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as executor:
        executor.submit(rate_film).result()


@pytest.mark.parametrize("step", ["confirm", "undo"])
def test_step_killed_before_any_batch_can_be_finished_or_undone(
    step, member, films, interrupt_step, monkeypatch
):
    actions.rate_film(member.rater, films["Alien (1979)"], 1)
    original_library = summarize_library(member.rater)
    with transaction.atomic(), monkeypatch.context() as patch:
        patch.setattr(batching, "BATCH_SIZE", 1000)
        run = histories.import_history_file(member.rater, histories.build_letterboxd_zip())
        expected = summarize_import(run) if step == "confirm" else (original_library, [])
        transaction.set_rollback(True)

    run_id = preview_history(member.rater, histories.build_letterboxd_zip()).pk
    if step == "undo":
        run_import_step(workflow.confirm_import, HistoryImport.objects.get(pk=run_id))
    was_killed = True
    for kill_index in count():
        for recovery_step in ["retry", "cancel"]:
            with transaction.atomic():
                run = HistoryImport.objects.get(pk=run_id)
                workflow.request_step(run, step, {})
                was_killed = interrupt_step(run, kill_index)
                workflow.request_step(run, recovery_step, {})
                history_import.run_history_import_step(run_id, ignore_progress)
                if was_killed and (step, recovery_step) == ("confirm", "cancel"):
                    assert summarize_library(member.rater) == original_library
                else:
                    assert summarize_import(run) == expected
                transaction.set_rollback(True)
        if not was_killed:
            break
    assert kill_index > 5


@pytest.mark.django_db(transaction=True)
def test_rating_does_not_wait_for_import_matching_or_undo(member, films, before_each_batch):
    observed_counts = []

    def rate_film(index):
        rate_in_other_session(member.rater, films["Amélie (2001)"], index % 5 + 1)
        observed_counts.append(member.rater.rating_set.count())

    with before_each_batch(rate_film):
        run = histories.import_history_file(member.rater, f"{RATINGS_CSV}Aa,2020,5\nBb,2021,5\n")
        Film.objects.create(title="Aa", year=2020)
        Film.objects.create(title="Bb", year=2021)
        assert pending_entries.resolve_pending_entries() == 2
        run_import_step(workflow.undo_import, run)
    assert set(observed_counts) == {1, 2, 3, 4, 5, 6}
    assert [rating.film.title for rating in member.rater.rating_set.all()] == ["Amélie"]


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("source", ["catalogue", "dataset"])
def test_film_import_commits_before_it_matches_pending_entries(source, monkeypatch, tmp_path):
    atomic_flags = []
    monkeypatch.setattr(
        pending_entries,
        "resolve_pending_entries",
        lambda: atomic_flags.append(connection.in_atomic_block),
    )
    if source == "dataset":
        import_dataset(datasets.write_clustered_dataset(tmp_path, raters_per_cluster=3), "set")
    else:
        run = workflow.start_import(CatalogImport, histories.build_import_file("Title\nAlien\n"))
        catalog_import.run_catalog_import_step(run.pk, ignore_progress)
        workflow.confirm_import(run)
        catalog_import.run_catalog_import_step(run.pk, ignore_progress)
    assert atomic_flags == [False]


@pytest.mark.parametrize("step", ["read", "confirm"])
def test_running_step_stops_writing_once_cancelled(step, member, films, before_each_batch, api):
    run = workflow.start_import(
        HistoryImport, histories.build_import_file(RATINGS_CSV), rater=member.rater
    )
    if step == "confirm":
        histories.run_catalog_jobs()
        workflow.confirm_import(run)

    def cancel_import(index):
        if index == 2:
            api.post(f"/api/v1/me/imports/{run.pk}/steps/", {"step": "cancel"}, format="json")

    with before_each_batch(cancel_import):
        summary = history_import.run_history_import_step(run.pk, ignore_progress)
    assert summary.endswith("interrupted.")
    assert Job.objects.get(pk=run.job_id).note == "Cancelled."
    history_import.run_history_import_step(run.pk, ignore_progress)
    run.refresh_from_db()
    assert run.state == ("undone" if step == "confirm" else "refused")
    assert (summarize_library(member.rater), bytes(run.upload)) == ({}, b"")


def test_cancelling_in_the_page_before_any_write_keeps_the_preview(member, member_client, films):
    run = preview_history(member.rater, RATINGS_CSV)
    workflow.confirm_import(run)
    assert 'value="cancel"' in member_client.get(run.get_absolute_url()).text
    response = member_client.post(run.get_absolute_url(), {"step": "cancel"}, follow=True)
    assert "Ready to import" in response.text


def test_resumed_import_keeps_edits_and_follows_merges_made_meanwhile(
    member, films, partial_import
):
    actions.rate_film(member.rater, films["Alien (1979)"], 1)
    actions.rate_film(member.rater, films["Heat (1995)"], 5)
    film_merge.merge_duplicate_film(
        films["Up (2009)"].pk, films["Amélie (2001)"].pk, ignore_progress
    )
    workflow.retry_import(partial_import)
    history_import.run_history_import_step(partial_import.pk, ignore_progress)
    assert summarize_library(member.rater) == {"ratings": ["Alien 1.0", "Amélie 2.0", "Heat 5.0"]}


def test_partial_import_is_neither_discarded_nor_pruned(member_client, partial_import):
    workflow.discard_import(partial_import)
    HistoryImport.objects.update(created_at=timezone.now() - timedelta(days=1000))
    pruning.prune_expired_data(ignore_progress)
    assert "Finish the import" in member_client.get(partial_import.get_absolute_url()).text


def test_partial_import_blocks_another_until_finished(member, member_client, partial_import):
    Job.objects.all().delete()
    run = run_import_step(workflow.confirm_import, preview_history(member.rater, RATINGS_CSV))
    assert run.state == "ready"
    assert "Finish or undo it first" in member_client.get(run.get_absolute_url()).text
    partial_import.refresh_from_db()
    run_import_step(workflow.retry_import, partial_import)
    assert run_import_step(workflow.confirm_import, run).state == "done"
