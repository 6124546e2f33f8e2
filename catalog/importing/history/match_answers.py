"""Finds the member's answer for a history entry, and applies it in memory.

An answered entry keeps its `original_match`, so that an answer can be replaced or deleted.
"""

import re
from collections import defaultdict
from collections.abc import Iterable

from django.db.models import Q, QuerySet

from accounts.models import Rater
from catalog.importing.history import namesakes
from catalog.models import HistoryEntry, MatchAnswer
from catalog.models.imports import ImportState, RowOutcome

SKIP_REASON = "you chose not to import it"
# The reasons that `conflict_policy` sets. They describe one film, so they do not follow an entry.
_CONFLICT_REASON = re.compile(r"(your .+ here\b.*|it) stays\b")


class AnswerIndex:
    """Answers by match key. The latest one that covers an entry applies."""

    def __init__(self, answers: Iterable[MatchAnswer]) -> None:
        self._answers: dict[tuple[str, str], list[MatchAnswer]] = defaultdict(list)
        for answer in sorted(answers, key=lambda answer: answer.pk, reverse=True):
            self._answers[answer.key, answer.skip_reason].append(answer)

    def find_answer(self, entry: HistoryEntry) -> MatchAnswer | None:
        answers = self._answers.get((entry.key, get_original_skip_reason(entry)), [])
        return next((answer for answer in answers if _covers_entry(answer, entry)), None)


def get_active_answers(rater: Rater, import_id: int | None = None) -> QuerySet[MatchAnswer]:
    """Return the answers in force for the import `import_id`. A preview's stay within it."""
    return rater.match_answers.filter(
        Q(run=None) | Q(run=import_id) | Q(run__state=ImportState.DONE)
    )


def get_original_skip_reason(entry: HistoryEntry) -> str:
    """Return why `entry` was skipped before any answer, or "" if it was not."""
    match = entry.original_match or {"outcome": entry.outcome, "reason": entry.reason}
    return match["reason"] if match["outcome"] == RowOutcome.SKIPPED else ""


def apply_match_answer(entry: HistoryEntry, answer: MatchAnswer) -> None:
    """Skip `entry`, match it to the film of `answer`, or drop the films that `answer` rejects."""
    film_ids = get_offered_film_ids(entry)
    remaining_ids = [film_id for film_id in film_ids if film_id not in answer.offered_film_ids]
    was_skipped = entry.outcome == RowOutcome.SKIPPED
    if not (answer.is_skipped or answer.film_id or was_skipped or remaining_ids != film_ids):
        return
    if was_skipped:
        reason, entry.reason = entry.reason, ""
    else:
        reason = entry.reason = "" if _CONFLICT_REASON.match(entry.reason) else entry.reason
    entry.original_match = entry.original_match or {
        "outcome": entry.outcome,
        "film_id": entry.film_id,
        "candidates": entry.candidates,
        "reason": reason,
    }
    entry.film_id, entry.candidates = answer.film_id, []
    if answer.is_skipped:
        entry.set_outcome(RowOutcome.SKIPPED, SKIP_REASON)
    elif answer.film_id:
        entry.outcome = RowOutcome.MATCHED
    else:
        set_unmatched(entry, remaining_ids)


def restore_original_match(entry: HistoryEntry) -> None:
    for field_name, value in (entry.original_match or {}).items():
        setattr(entry, field_name, value)
    entry.original_match = None


def get_offered_film_ids(entry: HistoryEntry) -> list[int]:
    return entry.candidates or ([entry.film_id] if entry.film_id else [])


def set_unmatched(entry: HistoryEntry, candidate_ids: list[int]) -> None:
    entry.outcome = RowOutcome.AMBIGUOUS if candidate_ids else RowOutcome.NEW
    entry.film_id = None
    entry.candidates = candidate_ids


def _covers_entry(answer: MatchAnswer, entry: HistoryEntry) -> bool:
    if answer.watched_on:
        return answer.watched_on == entry.watched_on
    # A viewing from before the chosen film's release keeps its film.
    return not (
        answer.min_date and entry.film_id and namesakes.is_dated_before(entry, answer.min_date)
    )
