import os
from datetime import timedelta
from uuid import uuid4

import pytest
from allauth.usersessions.models import UserSession
from django.contrib.sessions.models import Session
from django.core.cache import cache
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db.models import F
from django.utils import timezone

from accounts.models import Invitation
from catalog.importing import workflow
from catalog.library import actions
from catalog.library.sync import feed
from catalog.models import (
    Delivery,
    DiscardedPoster,
    FetchedImage,
    Film,
    HistoryImport,
    LastWrite,
    LibraryChange,
)
from jobs.models import Job
from jobs.progress import ignore_progress
from matinee.operations.pruning import prune_expired_data
from matinee.services import film_merge
from recommender.models import Impression
from tests.support import histories
from tests.support.api_client import SchemaCheckingClient
from tests.support.datasets import create_film

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def data_directory(settings, tmp_path):
    settings.HOME = tmp_path
    settings.MEDIA_ROOT = tmp_path / "uploads"
    return tmp_path


@pytest.fixture(autouse=True)
def _empty_cache(db):
    """The cache table has no model, so rows that transactional tests commit are never flushed."""
    cache.clear()


def get_past_time(days):
    return timezone.now() - timedelta(days=days)


def run_pruning():
    return prune_expired_data(ignore_progress)


def backdate_library_changes():
    LibraryChange.objects.update(made_at=F("made_at") - timedelta(days=1000))


def build_rating_change(film, stars, days_ago):
    return {
        "id": str(uuid4()),
        "type": "rating",
        "made_at": get_past_time(days_ago),
        "movie": film.pk,
        "rating": stars,
    }


def push_changes(client, *changes):
    """Send `changes` to the sync endpoint, and return the outcome of each."""
    response = client.post("me/sync/", {"sent_at": timezone.now(), "changes": changes})
    return [result["outcome"] for result in response.json()["results"]]


def test_expired_rows_are_deleted_and_recent_rows_are_kept(member):
    rater = member.rater
    for name, age_days in {"old": 200, "recent": 20}.items():
        timestamp = get_past_time(age_days)
        Job.objects.create(task=name, state="done", lease_ends_at=timestamp, finished_at=timestamp)
        Impression.objects.create(
            rater=rater, film=create_film(name), shown_at=get_past_time(300), opened_at=timestamp
        )
        Delivery.objects.create(rater=rater, title=name, received_at=timestamp)
        Invitation.objects.create(token_hash=name, expires_at=timestamp)
        Session.objects.create(session_key=name, expire_date=get_past_time(age_days - 100))
        UserSession.objects.create(user=member, session_key=name, ip="127.0.0.1")
    for name, timeout_days in {"recent": 80, "old": -100}.items():
        cache.set(name, True, timeout_days * 86400)
    Job.objects.create(
        task="queued", lease_ends_at=get_past_time(200), created_at=get_past_time(200)
    )
    Impression.objects.create(
        rater=rater, film=create_film("surprise"), shown_at=get_past_time(300), was_a_surprise=True
    )

    assert run_pruning() == (
        "Pruned jobs (1), impressions (1), sessions (1), cache rows (1), invitations (1), "
        "webhook lines (1)."
    )
    assert set(Job.objects.values_list("task", flat=True)) == {"recent", "queued"}
    assert set(Impression.objects.values_list("film__title", flat=True)) == {"recent", "surprise"}
    assert Delivery.objects.get().title == Invitation.objects.get().token_hash == "recent"
    assert Session.objects.get().pk == UserSession.objects.get().session_key == "recent"
    assert cache.get("recent")
    assert run_pruning() == "Pruned nothing."


def test_only_old_unapplied_imports_are_deleted(member):
    failed_job = Job.objects.create(task="import", state="failed", lease_ends_at=timezone.now())
    queued_job = Job.objects.create(task="import", lease_ends_at=timezone.now())
    abandoned = [("ready", None), ("asking", None), ("applying", failed_job), ("reading", None)]
    retained = [("applying", queued_job), ("done", None), ("undoing", failed_job)]
    for state, job in abandoned + retained:
        HistoryImport.objects.create(rater=member.rater, state=state, job=job)
    HistoryImport.objects.update(created_at=get_past_time(31))
    HistoryImport.objects.create(rater=member.rater, state="ready")
    assert run_pruning() == "Pruned abandoned imports (4)."
    remaining_states = HistoryImport.objects.order_by("id").values_list("state", flat=True)
    assert list(remaining_states) == ["applying", "done", "undoing", "ready"]


def test_old_unreferenced_files_are_deleted(data_directory):
    create_film("Heat", poster="posters/shown.jpg")
    FetchedImage.objects.create(name="posters/fetched.jpg")
    for name in ("shown", "fetched", "replaced", "deleted", "recent"):
        create_film(name, poster=f"posters/{name}.jpg")
        default_storage.save(f"posters/{name}.jpg", ContentFile(b""))
    Film.objects.filter(title__in=["shown", "fetched", "replaced"]).update(poster="")
    Film.objects.filter(title="deleted").delete()
    DiscardedPoster.objects.update(discarded_at=get_past_time(2))
    Film.objects.filter(title="recent").update(poster="")
    (data_directory / "backups").mkdir()
    for name in ("daily.zip", ".daily.zip.killed.part"):
        (data_directory / "backups" / name).touch()
    for path in data_directory.rglob("*"):
        os.utime(path, (0, 0))
    (data_directory / "backups/.running.part").touch()
    initial_paths = set(data_directory.rglob("*"))
    run_pruning()
    deleted_paths = initial_paths - set(data_directory.rglob("*"))
    expected_names = {"replaced.jpg", "deleted.jpg", ".daily.zip.killed.part"}
    assert {path.name for path in deleted_paths} == expected_names
    assert DiscardedPoster.objects.get().name == "posters/recent.jpg"


def test_sync_resolves_old_offline_changes_correctly_after_pruning(member):
    rater = member.rater
    client = SchemaCheckingClient(rater)
    heat, alien, up, deleted_film = map(create_film, ("Heat", "Alien", "Up", "Deleted"))
    # Dated in the future, so it would win again if its stored result were pruned.
    resent_change = build_rating_change(up, 1, days_ago=-1)
    assert push_changes(client, resent_change) == ["applied"]
    for film in (up, heat, deleted_film):
        actions.rate_film(rater, film, 3)
    for film in (heat, deleted_film):
        actions.remove_from_shelf(rater, film, "ratings")
    deleted_film.delete()

    backdate_library_changes()
    assert run_pruning() == "Pruned library changes (3), stamps (2)."
    outcomes = push_changes(
        client,
        resent_change,
        build_rating_change(heat, 5, days_ago=900),
        build_rating_change(alien, 2, days_ago=900),
    )
    assert outcomes == ["applied", "superseded", "applied"]
    library = client.get_json("me/sync/")["library"]
    ratings = {entry["movie_id"]: entry["rating"] for entry in library}
    assert (ratings[up.pk], ratings[heat.pk], ratings[alien.pk]) == (3, None, 2)


def test_pruned_cursor_restarts_feed_and_change_numbers_continue(member):
    rater = member.rater
    film = create_film("Heat")
    actions.rate_film(rater, film, 1)
    LibraryChange.objects.update(made_at=get_past_time(400))
    cursor = feed.get_change_feed(rater, None, 10).cursor
    actions.rate_film(rater, film, 2)
    change_numbers = actions.rate_film(rater, film, 3)
    assert run_pruning() == "Pruned library changes (1)."
    change_feed = feed.get_change_feed(rater, cursor, 10)
    assert (change_feed.starts_over, change_feed.library[0].rating) == (True, 3)
    assert actions.undo_action(rater, change_numbers)
    assert (rater.rating_set.get().stars, LibraryChange.objects.latest("id").number) == (2, 4)


def test_import_can_be_undone_after_merge_and_pruning(member):
    rater = member.rater
    duplicate = create_film("Se7en", year=1995)
    target = create_film("Seven", year=1996)
    actions.rate_film(rater, target, 2)
    histories.import_history_file(rater, "Title,Year,Rating\nSe7en,1995,5\n")
    film_merge.merge_duplicate_film(duplicate.pk, target.pk, ignore_progress)
    actions.rate_film(rater, target, 5)
    assert (rater.rating_set.get().stars, Film.objects.get()) == (5, target)
    last_write_count = LastWrite.objects.count()
    backdate_library_changes()
    run_pruning()
    histories.run_import_step(workflow.undo_import, HistoryImport.objects.get())
    assert (rater.rating_set.get().stars, LastWrite.objects.count()) == (2, last_write_count)


def test_posters_are_kept_if_the_database_is_another_sites():
    create_film("Heat", poster="posters/of-the-other-site.jpg")
    name = default_storage.save("posters/1.jpg", ContentFile(b"an image"))
    os.utime(default_storage.path(name), (0, 0))
    run_pruning()
    assert default_storage.exists(name)


def test_unrelated_temporary_files_are_kept(data_directory):
    for name in ("download.zip.part", ".secret-key.killed.part"):
        (data_directory / name).touch()
        os.utime(data_directory / name, (0, 0))
    run_pruning()
    assert [path.name for path in data_directory.glob("*.part")] == ["download.zip.part"]
