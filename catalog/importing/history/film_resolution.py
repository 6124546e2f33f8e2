"""Assigns history entries their films, from the catalogue and the member's earlier answers."""

from collections.abc import Iterable

from accounts.models import Rater
from catalog.films.matching.matcher import FilmMatcher
from catalog.films.matching.references import MatchTier
from catalog.importing.history import match_answers
from catalog.importing.history.parsing.entries import build_film_reference
from catalog.models import HistoryEntry
from catalog.models.imports import RowOutcome

UNUSABLE_OUTCOMES = (RowOutcome.SKIPPED, RowOutcome.INVALID)


def resolve_entry_films(
    rater: Rater | None,
    matcher: FilmMatcher,
    entries: Iterable[HistoryEntry],
    import_id: int | None = None,
    *,
    is_new_file: bool = False,
) -> None:
    """Set `outcome`, `film_id` and `candidates` on each entry that has no film yet.

    The answers of the preview `import_id` count too. One that skips counts only if `is_new_file`.
    """
    answers = match_answers.get_active_answers(rater, import_id) if rater else []
    answer_index = match_answers.AnswerIndex(
        answer for answer in answers if is_new_file or not answer.is_skipped
    )
    for entry in entries:
        if entry.film_id:
            continue
        if entry.outcome not in UNUSABLE_OUTCOMES:
            if not match_answers.get_original_skip_reason(entry):
                entry.original_match = None
            _match_entry(entry, matcher)
        if entry.is_correctable and (answer := answer_index.find_answer(entry)):
            match_answers.apply_match_answer(entry, answer)


def _match_entry(entry: HistoryEntry, matcher: FilmMatcher) -> None:
    match = matcher.match_reference(build_film_reference(entry))
    if entry.skip_reason_if_unmatched and not matcher.find_by_title_prefix(entry.franchise_name):
        required_tier = MatchTier.ID if entry.imdb_id else MatchTier.TITLE
        if match.tier > required_tier:
            entry.set_outcome(RowOutcome.SKIPPED, entry.skip_reason_if_unmatched)
            return

    match_answers.set_unmatched(entry, [film.id for film in match.candidates])
    if match.film:
        entry.outcome = RowOutcome.MATCHED
        entry.film_id = match.film.id
        # A less certain match keeps its candidate, which marks it as a close match to review.
        certain_tier = MatchTier.TITLE if entry.year else MatchTier.ID
        if match.tier <= certain_tier:
            entry.candidates = []
