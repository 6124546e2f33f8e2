"""The embedding job, its schedule and its switch."""

import json
import re
from datetime import timedelta
from io import StringIO
from zipfile import ZipFile

import numpy as np
import pytest
from django.contrib.admin.models import LogEntry
from django.core.management import CommandError, call_command
from django.db.models import F

from catalog.models import Film
from jobs.models import Job
from jobs.progress import ignore_progress
from matinee.operations.backups.writer import write_backup
from matinee.services.film_merge import merge_duplicate_film
from recommender import tasks
from recommender.embeddings import film_embeddings, switch
from recommender.embeddings.film_embeddings import ensure_embeddings, update_embeddings
from recommender.models import EmbeddingState, FilmEmbedding, ModelVersion
from recommender.training.film_loader import load_film_details
from recommender.training.model_loader import get_live_model
from recommender.training.pipeline import train_model
from recommender.training.schedule import is_training_due

URL = "/admin/sources/"
embedding_jobs = Job.objects.filter(task=tasks.embed_summaries.name)


def run_queued_job():
    tasks.embed_summaries(embedding_jobs.get(state=Job.State.QUEUED).pk)


def is_job_queued_after(**elapsed):
    """Run the scheduler as if `elapsed` had passed since the earlier jobs."""
    delta = timedelta(**elapsed)
    embedding_jobs.update(created_at=F("created_at") - delta, finished_at=F("finished_at") - delta)
    tasks.retrain_if_due()
    return embedding_jobs.filter(state=Job.State.QUEUED).exists()


def remove_hub_files(hub):
    hub.clear()
    hub.expect_request(re.compile(".*")).respond_with_data(status=404)


def ask_in_words(tmp_path, words):
    """Return the film ids that `recommend` answers, and its error messages."""
    path = tmp_path / "requests.jsonl"
    path.write_text(json.dumps({"words": words}))
    stdout, stderr = StringIO(), StringIO()
    call_command("recommend", "--site-ids", requests=str(path), stdout=stdout, stderr=stderr)
    return [int(pk) for pk in json.loads(stdout.getvalue())["movies"]], stderr.getvalue()


def test_only_changed_texts_are_embedded_again(hub, films):
    gloves, fins, _ = films
    assert update_embeddings(ignore_progress, enable=True) == "Films embedded: 3."
    hub.clear_log()
    gloves.summary = "A robot trains."
    gloves.save()
    fins.votes += 1
    fins.save()

    assert update_embeddings(ignore_progress) == "Films embedded: 1."

    Film.objects.create(title="Not embedded yet")
    expected = np.array([[0, 0, 1, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 0]])
    assert load_film_details().embeddings == pytest.approx(expected, abs=0.1)
    assert hub.log == []


def test_an_interrupted_job_has_the_best_known_films_and_resumes(hub, films, monkeypatch):
    monkeypatch.setattr(film_embeddings, "FILMS_PER_TRANSACTION", 1)

    def interrupt_after_two_steps(label, steps):
        yield from steps[:2]
        if steps[2:]:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        update_embeddings(interrupt_after_two_steps, enable=True)

    assert {row.film for row in FilmEmbedding.objects.all()} == set(films[:2])
    assert update_embeddings(ignore_progress) == "Films embedded: 1."


@pytest.mark.parametrize(
    ("change", "expected_count"),
    [(switch.disable_embeddings, 0), (lambda: Film.objects.filter(title="Fins").delete(), 2)],
)
def test_the_job_stores_nothing_that_was_removed_while_it_ran(hub, films, change, expected_count):
    def apply_change(label, steps):
        if label == "Embedding summaries":
            change()
        return steps

    update_embeddings(apply_change, enable=True)
    assert FilmEmbedding.objects.count() == expected_count


def test_a_merge_deletes_a_vector_and_the_survivor_is_embedded_again(hub, films):
    survivor = Film.objects.create(title="Fins!")
    update_embeddings(ignore_progress, enable=True)

    merge_duplicate_film(films[1].pk, survivor.pk, ignore_progress)

    assert FilmEmbedding.objects.count() == 3
    assert is_job_queued_after(minutes=0)
    run_queued_job()
    assert load_film_details().embeddings[-1].argmax() == 1


def test_a_job_is_queued_after_a_change_or_a_restore_and_only_while_on(hub, films):
    assert not is_job_queued_after(days=2)
    switch.enable_embeddings()
    run_queued_job()
    assert not is_job_queued_after(hours=1)

    films[0].save()
    assert is_job_queued_after(minutes=0)
    run_queued_job()

    FilmEmbedding.objects.all().delete()  # a backup has the state, but no vectors
    assert not is_job_queued_after(minutes=1)
    assert is_job_queued_after(minutes=2)


def test_a_backup_has_the_switch_but_no_vectors(transactional_db, hub, films, tmp_path):
    update_embeddings(ignore_progress, enable=True)
    write_backup(tmp_path / "site.zip", ignore_progress)

    with ZipFile(tmp_path / "site.zip") as backup:
        assert backup.read("tables/recommender_embeddingstate")
        assert backup.read("tables/recommender_filmembedding") == b""


def test_an_admin_switches_embeddings_on_and_off(hub, films, admin_client, settings):
    assert "from localhost, once." in admin_client.get(URL).text
    page = admin_client.post(f"{URL}embeddings/enable/", follow=True).text
    assert "Waiting" in page
    assert hub.log == []
    embedding_jobs.update(state=Job.State.RUNNING, note="Embedding summaries: 40%")
    assert 'value="40"' in admin_client.get(f"{URL}progress/").text
    embedding_jobs.update(state=Job.State.QUEUED)
    run_queued_job()
    assert "has read: <b>3</b>" in admin_client.get(URL).text
    train_model()
    ModelVersion.objects.update(training_seconds=0)
    assert not is_training_due()

    admin_client.post(f"{URL}embeddings/disable/")

    assert not FilmEmbedding.objects.exists()
    assert not settings.ENCODER_CACHE.exists()
    assert is_training_due()
    log_messages = LogEntry.objects.order_by("id").values_list("change_message", flat=True)
    assert list(log_messages) == ["Switched on.", "Switched off."]


def test_a_failed_download_is_shown_and_retried_after_an_hour(hub, films, admin_client):
    remove_hub_files(hub)
    switch.enable_embeddings()
    run_queued_job()

    assert "could not be downloaded from localhost" in admin_client.get(URL).text
    assert not is_job_queued_after(minutes=30)
    assert is_job_queued_after(minutes=31)


@pytest.mark.parametrize("is_chosen", [True, False])
def test_get_todays_films_offers_embeddings(hub, admin_client, is_chosen):
    page = admin_client.get("/").text
    assert 'name="embeddings"' in page
    assert "from localhost, once." in page

    admin_client.post(f"{URL}start/", {"sources": "imdb", "embeddings": "on" * is_chosen})

    assert EmbeddingState.objects.exists() == embedding_jobs.exists() == is_chosen


def test_recommend_prepares_embeddings_once_and_answers_in_the_same_run(hub, films, tmp_path):
    train_model()
    film_ids, errors = ask_in_words(tmp_path, "a prizefighter at the beach")
    assert (film_ids[0], errors) == (films[0].pk, "")
    live_version = get_live_model().version
    hub.clear_log()

    ensure_embeddings(lambda label, steps: pytest.fail(f"The step {label} ran again."))

    assert get_live_model().version == live_version
    assert hub.log == []


def test_recommend_uses_keywords_if_the_download_fails(hub, films, tmp_path):
    train_model()
    remove_hub_files(hub)

    film_ids, errors = ask_in_words(tmp_path, "a shark at the beach")

    assert film_ids[0] == films[1].pk
    assert errors.startswith("Words are matched by keywords only.")
    assert errors.count("\n") == 1
    assert not EmbeddingState.objects.exists()


def test_a_rollback_is_not_ended_for_embeddings(hub, films):
    train_model()
    first_version = ModelVersion.objects.get()
    train_model()
    first_version.make_live()

    ensure_embeddings(ignore_progress)

    assert get_live_model().version == first_version.pk


def test_the_embeddings_method_is_available_once_films_are_embedded(hub, films, admin_client):
    with pytest.raises(CommandError, match="embeddings is unavailable"):
        call_command("train", method="embeddings")
    assert 'value="embeddings" disabled' in admin_client.get("/admin/lab/").text

    update_embeddings(ignore_progress, enable=True)

    assert 'value="embeddings" checked' in admin_client.get("/admin/lab/").text
