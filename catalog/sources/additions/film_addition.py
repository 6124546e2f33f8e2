"""Adds the film that a member has chosen or typed, or requests it if the site requires approval."""

import logging
from datetime import date, timedelta
from enum import StrEnum
from typing import NamedTuple

from django.conf import settings
from django.contrib.admin.models import ADDITION, LogEntry
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from accounts.models import Member, Rater
from catalog.films.matching.matcher import MAX_YEAR_DIFFERENCE, FilmMatcher
from catalog.films.writing import provenance
from catalog.films.writing.deletions import DeletedFilmIndex
from catalog.films.writing.source_writes import write_source_records
from catalog.importing.history import library_writer, pending_entries
from catalog.library import actions
from catalog.library.store import lock_library
from catalog.library.validators import validate_day_has_begun
from catalog.models import Film, HistoryEntry, MatchAnswer
from catalog.models.imports import EntryEffect, EntryShelf, RowOutcome
from catalog.sources import manual_edits
from catalog.sources.additions import candidates
from catalog.sources.additions.candidates import Candidate
from catalog.sources.additions.rate_limits import RateLimit
from catalog.sources.http_client import ServiceError
from catalog.sources.imdb import title_index
from catalog.sources.wikidata import film_creation

logger = logging.getLogger(__name__)

ADDITION_LIMIT = RateLimit(
    "film-addition",
    50,
    timedelta(days=1),
    "You can add {max_count} films a day. Try again tomorrow, or import a file with the rest.",
)
_REMOVED_MESSAGE = "An admin has removed this film from the catalogue."


class AdditionOutcome(StrEnum):
    ADDED = "added"
    EXISTS = "exists"
    WAITING = "waiting"


class AdditionResult(NamedTuple):
    outcome: AdditionOutcome
    film: Film | None = None  # None while it waits


def requires_approval(member: Member) -> bool:
    return settings.FILM_APPROVAL and not member.has_perm("catalog.add_film")


def add_film(
    member: Member, candidate: Candidate, stars: float | None, watched_on: date | None
) -> AdditionResult:
    """Find, create or request the film of `candidate`, and record `stars` and `watched_on` for it.

    This may raise `ValidationError` or `RateLimitError`. Call it outside a transaction.
    """
    rater = member.rater
    if watched_on:
        validate_day_has_begun(rater, watched_on)
    if candidate.imdb_id and not candidate.title and not candidates.find_catalog_films(candidate):
        search = candidates.search_candidates(rater, candidate.imdb_id)
        candidate = search.results[0].candidate if search.results else candidate

    if film := _find_existing_film(candidate):
        result = AdditionResult(AdditionOutcome.EXISTS, film)
    else:
        _validate_new_film(candidate)
        ADDITION_LIMIT.consume_request(rater)
        if requires_approval(member):
            _request_film(rater, candidate, stars, watched_on)
            return AdditionResult(AdditionOutcome.WAITING)
        film, is_created = _create_film(candidate)
        if is_created:
            LogEntry.objects.log_actions(member.pk, [film], ADDITION, "Added from search.")
            manual_edits.enqueue_pending_entry_matching()
        result = AdditionResult(
            AdditionOutcome.ADDED if is_created else AdditionOutcome.EXISTS, film
        )

    with transaction.atomic():
        if watched_on:
            actions.log_viewing(rater, film, watched_on)
        if stars:
            actions.rate_film(rater, film, stars)
    return result


def _find_existing_film(candidate: Candidate) -> Film | None:
    films = candidates.find_catalog_films(candidate)
    published_films = [film for film in films if film.status == Film.Status.PUBLISHED]
    if films and not published_films:
        raise ValidationError(_REMOVED_MESSAGE)
    if len(published_films) > 1:
        raise ValidationError(
            f"The catalogue has {len(published_films)} films with this title and year. "
            "Choose yours from the search results, or give its IMDb link."
        )
    return published_films[0] if published_films else None


def _validate_new_film(candidate: Candidate) -> None:
    if not candidate.title:
        raise ValidationError("That IMDb link could not be looked up. Give the title and year too.")
    if DeletedFilmIndex().find_deletion_ids(candidate._asdict()):
        raise ValidationError(_REMOVED_MESSAGE)


def _create_film(candidate: Candidate) -> tuple[Film, bool]:
    """Write the best available record of `candidate`. Return its film, and whether that is new."""
    source_names = candidates.get_enabled_source_names()
    if candidate.wikidata_id and "wikidata" in source_names:
        try:
            return film_creation.get_or_create_film(candidate.wikidata_id)
        except ServiceError as error:
            logger.warning("Could not fetch %s from Wikidata: %s", candidate.wikidata_id, error)

    source = provenance.MEMBER
    record = {field: value for field, value in candidate._asdict().items() if value}
    record["directors"] = list(candidate.directors)
    if "imdb" in source_names and (imdb_records := title_index.search_titles(candidate.imdb_id)):
        source, record = "imdb", imdb_records[0]
    result = write_source_records(source, [record], may_create=True, is_permanent=True)
    if not (film := Film.objects.filter_published().filter(pk=result.film_ids[0] or 0).first()):
        raise ValidationError(_REMOVED_MESSAGE)
    return film, bool(result.created_count)


def _request_film(
    rater: Rater, candidate: Candidate, stars: float | None, watched_on: date | None
) -> None:
    """Save a pending entry, which requests the film and is applied when the film arrives."""
    reference = candidate.reference
    now = timezone.now()
    entry = HistoryEntry(
        **reference._asdict(),
        key=reference.key,
        line=0,
        outcome=RowOutcome.NEW,
        runtime=candidate.runtime,
        directors=list(candidate.directors),
        stars=stars,
        rated_at=now if stars else None,
        shelf=EntryShelf.SEEN if watched_on else "",
        watched_on=watched_on,
        logged_at=now,
    )
    _reject_similar_films(rater, candidate)
    with lock_library(rater):
        library_writer.compute_effects(rater, [entry])
        earlier_entries = pending_entries.get_pending_entries(rater).filter(key=entry.key)
        if entry.effect == EntryEffect.ADDS or not earlier_entries.exists():
            entry.effect = EntryEffect.ADDS  # a request is pending even without a rating
            run = pending_entries.get_or_create_open_import(
                rater, "Search", "Films that you asked for"
            )
            pending_entries.append_entry(run, entry)


def _reject_similar_films(rater: Rater, candidate: Candidate) -> None:
    """Record that `candidate` is not a similar catalogue film, so that it never attaches to one."""
    if not candidate.year:
        return
    years = (candidate.year - MAX_YEAR_DIFFERENCE, candidate.year + MAX_YEAR_DIFFERENCE)
    match = FilmMatcher(Q(year__range=years)).match_reference(candidate.reference)
    if match.candidates:
        MatchAnswer.objects.update_or_create(
            rater=rater,
            run=None,
            key=candidate.reference.key,
            defaults={"film": None, "offered_film_ids": [film.id for film in match.candidates]},
        )
