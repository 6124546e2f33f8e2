"""Saves a member's corrections of an import's matches, and moves what the entries wrote."""

from collections.abc import Iterable, Mapping
from datetime import date
from enum import StrEnum
from functools import partial
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet

from catalog.importing import workflow
from catalog.importing.history import match_answers, namesakes, pending_entries
from catalog.models import HistoryEntry, HistoryImport, MatchAnswer
from catalog.models.imports import ImportState


class CorrectionAction(StrEnum):
    MATCH = "match"
    SKIP = "skip"
    RESET = "reset"  # deletes the answer


class Correction(NamedTuple):
    """A correction of an entry, and of the others that name a film alike."""

    film_id: int | None = None  # for `MATCH`, None means a film that the catalogue lacks
    action: CorrectionAction = CorrectionAction.MATCH
    is_single_date: bool = False  # limits it to the entries with the same `watched_on`


def apply_corrections(run: HistoryImport, corrections: Mapping[int, Correction]) -> None:
    """Save and apply `corrections`, by entry id. If one is invalid, raise and apply none."""
    if not corrections:
        return
    try:
        with workflow.lock_import(run):
            keys = _save_answers(run, corrections)
    except workflow.StepInterruptedError as error:
        raise ValidationError("The import has changed in the meantime. Try again.") from error
    _rematch_keys(run, run.rater.imports.filter(pk=run.pk), keys)
    if run.state == ImportState.DONE:
        skipped_keys = run.match_answers.filter(is_skipped=True).values_list("key", flat=True)
        _rematch_keys(run, run.rater.imports.exclude(pk=run.pk), keys - set(skipped_keys))


def propagate_answers(run: HistoryImport) -> None:
    """Apply the films chosen in the preview of `run` to the member's other imports."""
    keys = set(run.match_answers.filter(is_skipped=False).values_list("key", flat=True))
    _rematch_keys(run, run.rater.imports.exclude(pk=run.pk), keys)


def delete_answers(run: HistoryImport) -> None:
    """Delete the answers given in `run`, and revert their effect on the other imports."""
    keys = set(run.match_answers.values_list("key", flat=True))
    _rematch_keys(run, run.rater.imports.exclude(pk=run.pk), keys)
    run.match_answers.all().delete()


def _save_answers(run: HistoryImport, corrections: Mapping[int, Correction]) -> set[str]:
    """Replace the answers that `corrections` supersede, and return the affected match keys."""
    if run.state not in {ImportState.READY, ImportState.DONE}:
        raise ValidationError("Only a previewed or finished import can be corrected.")
    entries = run.entries.in_bulk(corrections)
    release_dates = namesakes.get_release_dates(
        correction.film_id for correction in corrections.values() if correction.film_id
    )
    keys = {entry.key for entry in entries.values()}
    active_answers = match_answers.get_active_answers(run.rater, run.pk).filter(key__in=keys)
    answer_index = match_answers.AnswerIndex(active_answers)

    new_answers, deleted_ids = [], []
    for entry_id, correction in corrections.items():
        entry = entries.get(entry_id)
        if entry is None or not entry.is_correctable:
            raise ValidationError(f"This import has no entry {entry_id} that can be corrected.")
        if correction.film_id and correction.film_id not in release_dates:
            raise ValidationError(f"The catalogue has no film {correction.film_id}.")
        old_answer = answer_index.find_answer(entry)
        if correction.action != CorrectionAction.RESET:
            new_answers.append(_build_answer(entry, correction, old_answer, release_dates))
        elif old_answer:
            if old_answer.run_id not in {run.pk, None}:
                raise ValidationError("That answer is from another import. Choose a film instead.")
            deleted_ids.append(old_answer.pk)

    new_scopes = set(map(_get_scope, new_answers))
    own_answers = run.match_answers.filter(key__in=keys)
    deleted_ids += [answer.pk for answer in own_answers if _get_scope(answer) in new_scopes]
    MatchAnswer.objects.filter(pk__in=deleted_ids).delete()
    for answer in new_answers:
        answer.run, answer.rater = run, run.rater
    MatchAnswer.objects.bulk_create(new_answers)
    return keys


def _get_scope(answer: MatchAnswer) -> tuple[str, str, date | None]:
    return answer.key, answer.skip_reason, answer.watched_on


def _build_answer(
    entry: HistoryEntry,
    correction: Correction,
    old_answer: MatchAnswer | None,
    release_dates: Mapping[int, date],
) -> MatchAnswer:
    offered_ids = set(match_answers.get_offered_film_ids(entry))
    offered_ids.update(old_answer.offered_film_ids if old_answer else [])
    answer = MatchAnswer(
        key=entry.key,
        skip_reason=match_answers.get_original_skip_reason(entry),
        watched_on=entry.watched_on if correction.is_single_date else None,
        is_skipped=correction.action == CorrectionAction.SKIP,
        film_id=correction.film_id,
        offered_film_ids=sorted(offered_ids),
    )
    if answer.film_id and not namesakes.is_dated_before(entry, release_dates[answer.film_id]):
        answer.min_date = release_dates[answer.film_id]
    return answer


def _rematch_keys(run: HistoryImport, imports: QuerySet[HistoryImport], keys: set[str]) -> None:
    """Apply the active answers to the entries of `imports` with one of `keys`.

    The answers of `run` are active unless it is being undone.
    """
    if not keys:
        return
    import_id = None if run.state == ImportState.UNDOING else run.pk
    for target_run in imports.filter(entries__key__in=keys).distinct().order_by("id"):
        answers = match_answers.get_active_answers(run.rater, import_id) | (
            match_answers.get_active_answers(run.rater, target_run.pk)
        )
        # Skipping a row of a later file must not remove what an earlier one has imported.
        answers = answers.filter(key__in=keys).exclude(is_skipped=True, run__gt=target_run.pk)
        resolve = partial(_reapply_answers, match_answers.AnswerIndex(answers))
        target_imports = imports.filter(pk=target_run.pk)
        pending_entries.rematch_imports(run.rater, target_imports, Q(key__in=keys), resolve)


def _reapply_answers(
    answer_index: match_answers.AnswerIndex, entries: Iterable[HistoryEntry]
) -> None:
    for entry in entries:
        if entry.is_correctable:
            match_answers.restore_original_match(entry)
            if answer := answer_index.find_answer(entry):
                match_answers.apply_match_answer(entry, answer)
