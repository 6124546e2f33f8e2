"""Merges a duplicate film into a surviving film. An interrupted merge can safely run again."""

from collections.abc import Iterable

from django.contrib.admin.models import CHANGE, LogEntry
from django.db import transaction
from django.db.models import Exists, F, Func, Model, OuterRef, Q, Value

from accounts import audit_log
from accounts.models import Member, Rater
from catalog.films import records, statistics
from catalog.films.writing import merges
from catalog.importing.history import pending_entries
from catalog.library.commands.merge import MergeDuplicate
from catalog.library.policies import HistoricalPolicy
from catalog.library.store import edit_library
from catalog.library.superseded_entries import record_superseded_entries
from catalog.models import (
    CollectionEntry,
    DatasetFilm,
    Delivery,
    Film,
    HistoryEntry,
    ListEntry,
    MatchAnswer,
    MergedFilm,
    PublishedRating,
    Rating,
    SupersededEntry,
)
from catalog.models.library import SHELF_MODELS
from jobs.models import Job
from jobs.progress import ProgressTracker
from jobs.queue import enqueue_job
from matinee import task_names
from recommender.models import Impression, Preferences

# Models that refer to a film, each with the field that is unique together with `film`, if any.
FILM_REFERENCES: dict[type[Model], str | None] = {
    ListEntry: "list",
    CollectionEntry: "collection",
    Impression: "rater",
    PublishedRating: "rater",
    DatasetFilm: None,
    Delivery: None,
    HistoryEntry: None,
    MatchAnswer: None,
    MergedFilm: None,
    SupersededEntry: None,
}


@transaction.atomic
def enqueue_film_merges(editor: Member, duplicates: Iterable[Film], survivor: Film) -> list[Job]:
    """Queue a job for each of `duplicates`, and add it to the admin log in the name of `editor`."""
    jobs = []
    for duplicate in duplicates:
        jobs.append(enqueue_job(task_names.MERGE_FILMS, duplicate.pk, survivor.pk))
        message = f"Merged {duplicate} into it.{_describe_discarded_details(duplicate, survivor)}"
        LogEntry.objects.log_actions(editor.pk, [survivor], CHANGE, message)
    return jobs


def _describe_discarded_details(duplicate: Film, survivor: Film) -> str:
    """Return a sentence for each value of `duplicate` that `survivor` will not take."""
    film_records = records.read_film_records(
        Film.objects.filter(pk__in=[duplicate.pk, survivor.pk])
    )
    survivor_record = film_records.get(survivor.pk, {})
    return "".join(
        f" Discarded its {field.replace('_', ' ')} {audit_log.format_value(value)}."
        for field, value in film_records.get(duplicate.pk, {}).items()
        if field not in {"title", "other_titles", "tags"}
        and not records.is_unset(field, value)
        and not records.is_unset(
            field, survivor_record.get(field, records.get_default_value(field))
        )
        and not records.are_field_values_equal(field, value, survivor_record[field])
    )


def merge_duplicate_film(duplicate_id: int, survivor_id: int, progress: ProgressTracker) -> str:
    """Move everything from `duplicate_id` to `survivor_id`, and return the job's summary."""
    # Held throughout, so that the statistics of a partial merge are never published.
    with statistics.BULK_FILM_UPDATE_LOCK.hold_exclusive():
        films = Film.objects.in_bulk([duplicate_id, survivor_id])
        if len(films) < 2:
            return "Nothing was merged, because one of the films is gone."
        duplicate, survivor = films[duplicate_id], films[survivor_id]

        # Most rows are moved before the row lock is taken, so that it is held only briefly.
        for rater in progress("Moving libraries", _find_member_raters(duplicate)):
            _move_library_entries(rater, duplicate, survivor)
        _move_dataset_ratings(duplicate, survivor)
        for model in (Impression, HistoryEntry):
            _move_rows(model, duplicate, survivor)
        with transaction.atomic():
            # From here on, a write that refers to the duplicate blocks and then fails.
            duplicate = Film.objects.select_for_update().get(pk=duplicate.pk)
            for rater in _find_member_raters(duplicate):
                _move_library_entries(rater, duplicate, survivor)
            _move_dataset_ratings(duplicate, survivor)
            _move_references(duplicate, survivor)
            _replace_film(duplicate, survivor)
    pending_entries.resolve_pending_entries()  # those that were ambiguous between the two films
    return f"Merged {duplicate} into {survivor}."


def _find_member_raters(film: Film) -> list[Rater]:
    """Return the raters, other than datasets', who have `film` on any shelf."""
    has_film = Q()
    for model in SHELF_MODELS.values():
        has_film |= Q(pk__in=model.objects.filter(film=film).values("rater"))
    return list(Rater.objects.filter(has_film, dataset=None).order_by("id"))


def _move_library_entries(rater: Rater, duplicate: Film, survivor: Film) -> None:
    with (
        edit_library(rater, [duplicate.pk, survivor.pk]) as library,
        record_superseded_entries(library, duplicate, survivor),
    ):
        MergeDuplicate(survivor.pk, duplicate.pk).apply_to(library, HistoricalPolicy.start_now())


@transaction.atomic
def _move_dataset_ratings(duplicate: Film, survivor: Film) -> None:
    """Point datasets' ratings at `survivor`. Of a rater's two, the later stays, as in an import."""
    ratings = Rating.objects.filter(rater__dataset__isnull=False)
    same_rater_ratings = Rating.objects.filter(rater=OuterRef("rater"))
    later_ratings = same_rater_ratings.filter(film=duplicate, rated_at__gt=OuterRef("rated_at"))
    ratings.filter(Exists(later_ratings), film=survivor).delete()
    ratings.filter(Exists(same_rater_ratings.filter(film=survivor)), film=duplicate).delete()
    ratings.filter(film=duplicate).update(film=survivor)


def _move_rows(model: type[Model], duplicate: Film, survivor: Film) -> None:
    """Point the rows of `model` at `survivor`, deleting those that would violate a constraint."""
    rows = model._default_manager.all()
    if unique_field := FILM_REFERENCES[model]:
        conflicting_rows = rows.filter(film=survivor, **{unique_field: OuterRef(unique_field)})
        rows.filter(Exists(conflicting_rows), film=duplicate).delete()
    rows.filter(film=duplicate).update(film=survivor)


def _move_references(duplicate: Film, survivor: Film) -> None:
    for model in FILM_REFERENCES:
        _move_rows(model, duplicate, survivor)
    replaced_ids = Func(
        F("starting_films"), Value(duplicate.pk), Value(survivor.pk), function="array_replace"
    )
    preferences = Preferences.objects.filter(starting_films__contains=[duplicate.pk])
    preferences.update(starting_films=replaced_ids)


def _replace_film(duplicate: Film, survivor: Film) -> None:
    """Delete `duplicate`. `survivor` gains its titles and tags, and fills empty fields from it."""
    films = records.lock_films([duplicate.pk, survivor.pk])
    film_records = records.read_stored_records(films, merges.MERGED_FIELDS)
    changes = merges.plan_merge(film_records[survivor.pk], film_records[duplicate.pk])

    MergedFilm.objects.create(
        former_id=duplicate.pk,
        imdb_id=duplicate.imdb_id,
        tmdb_id=duplicate.tmdb_id,
        wikidata_id=duplicate.wikidata_id,
        film=survivor,
    )
    statistics.merge_rating_statistics(duplicate.pk, survivor.pk)
    Film.objects.filter(pk=duplicate.pk).delete()
    records.update_films({survivor.pk: changes})
    if "poster" in changes:
        films.update(poster=changes["poster"])
