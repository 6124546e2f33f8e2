"""Concurrent operations, in separate threads and transactions."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from accounts.models import Member, Rater
from catalog.importing import workflow
from catalog.importing.datasets.dataset_import import import_dataset
from catalog.importing.history import history_import
from catalog.library import actions
from catalog.models import HistoryEntry, HistoryImport, LibraryChange, Rating
from jobs.progress import ignore_progress
from matinee.services import account_deletion, film_merge
from recommender.models import ModelVersion
from recommender.serving import home
from recommender.training import model_loader, pipeline, schedule
from tests.support import datasets, histories
from tests.support.processes import wait_until

pytestmark = pytest.mark.django_db(transaction=True)


class ConcurrentWorkTracker:
    """A progress tracker that starts `work` after `label`, and waits until it ends or blocks."""

    def __init__(self, label, work, *arguments):
        self.label = label
        self.work = work
        self.arguments = arguments
        self.executor = ThreadPoolExecutor(1)

    def __call__(self, label, steps):
        yield from steps
        if label == self.label:
            self.future = self.executor.submit(self.work, *self.arguments)
            wait_until(lambda: self.future.done() or self.is_blocked_on_lock())

    def is_blocked_on_lock(self):
        with connection.cursor() as cursor:
            cursor.execute("SELECT FROM pg_locks WHERE NOT granted")
            return cursor.rowcount

    def wait_for_completion(self):
        self.executor.submit(lambda: connection.close()).result(60)
        self.future.result()


def test_a_film_merged_during_training_is_not_shown_and_triggers_retraining(member, tmp_path):
    import_dataset(datasets.write_clustered_dataset(tmp_path, raters_per_cluster=6), "clusters")
    duplicate, survivor = (
        datasets.get_film_by_title("Horror 0"),
        datasets.get_film_by_title("Horror 1"),
    )
    actions.rate_film(member.rater, datasets.get_film_by_title("Horror 2"), 5)
    rater_ids = set(Rating.objects.filter(film__in=[duplicate, survivor]).values_list("rater"))

    merge = ConcurrentWorkTracker(
        "Training", film_merge.merge_duplicate_film, duplicate.pk, survivor.pk, ignore_progress
    )
    pipeline.train_model(merge)
    merge.wait_for_completion()

    assert duplicate.pk in model_loader.get_live_model().model.films.ids
    shown_ids = {card.id for row in home.build_home_page(member.rater).rows for card in row.movies}
    assert (survivor.pk in shown_ids, duplicate.pk in shown_ids) == (True, False)
    assert set(survivor.rating_set.values_list("rater")) == rater_ids
    ModelVersion.objects.update(training_seconds=0)  # removes the minimum training interval
    assert schedule.is_training_due()


@pytest.mark.parametrize("label", ["Finding the films", "Filling your library"])
def test_deleting_an_account_during_its_import_leaves_no_rows(member, label):
    histories.create_sample_films()
    run = histories.preview_history(member.rater, histories.build_letterboxd_zip())
    workflow.confirm_import(run)

    deletion = ConcurrentWorkTracker(label, account_deletion.delete_member, member)
    history_import.run_history_import_step(run.pk, deletion)
    deletion.wait_for_completion()

    for model in (Member, Rater, Rating, LibraryChange, HistoryImport, HistoryEntry):
        assert not model.objects.exists()
    assert (
        history_import.run_history_import_step(run.pk, ignore_progress) == "Nothing was left to do."
    )
