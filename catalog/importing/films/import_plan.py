"""Decides what each row of a catalogue file would do, without writing to the database."""

from catalog import titles
from catalog.films import records
from catalog.films.matching.assignment import OneToOneAssignment
from catalog.films.matching.matcher import FilmMatcher
from catalog.films.matching.references import (
    CatalogFilm,
    FilmMatch,
    FilmReference,
    MatchTier,
    are_ids_conflicting,
)
from catalog.films.matching.stale_ids import HAS_UNCONFIRMED_IMDB_ID
from catalog.films.records import FilmRecord
from catalog.importing.tables import cells
from catalog.models import CatalogRow, Film
from catalog.models.imports import RowOutcome
from jobs.progress import ProgressTracker


def plan_catalog_rows(rows: list[CatalogRow], progress: ProgressTracker) -> None:
    """Set the outcome of each of `rows`, and reduce its `after` to the fields that would change."""
    valid_rows = [row for row in rows if not row.outcome]
    _RowAssigner(FilmMatcher(), valid_rows).assign_outcomes(progress)

    matched_films = Film.objects.filter(pk__in=[row.film_id for row in rows if row.film_id])
    fields = {"title", "other_titles", "field_sources"}.union(*(row.after for row in rows))
    stored_records = records.read_stored_records(matched_films, fields)
    for row in rows:
        stored_record = stored_records[row.film_id] if row.film_id else {}
        if row.has_compound_title:
            _split_compound_title(row, stored_record)
        _add_original_title(row, stored_record)
        if row.film_id:
            _reduce_to_changes(row, stored_record)
        elif row.outcome != RowOutcome.NEW:
            row.after = {}


class _RowAssigner:
    """Assigns catalogue films to `rows` one-to-one, and sets each row's outcome."""

    def __init__(self, matcher: FilmMatcher, rows: list[CatalogRow]) -> None:
        self._matcher = matcher
        self._rows = rows
        self._assignment = OneToOneAssignment()
        self._accepted_rows: dict[str, CatalogRow] = {}  # matched or new, by `FilmReference.key`

    def assign_outcomes(self, progress: ProgressTracker) -> None:
        matches = [
            self._matcher.match_reference(_build_reference(row))
            for row in progress("Finding the films", self._rows)
        ]

        self._match_stale_ids(matches)

        def get_priority(index: int) -> tuple[MatchTier, bool]:
            lacks_ids = self._rows[index].after.keys().isdisjoint({"imdb_id", "tmdb_id"})
            return matches[index].tier, lacks_ids

        # The strongest match first, so that a row for "Emma" (1997) leaves "Emma" (1996) to the
        # row with that year.
        for index in sorted(range(len(matches)), key=get_priority):
            if not self._rows[index].outcome:
                self._assign_outcome(index, matches[index])

    def _match_stale_ids(self, matches: list[FilmMatch]) -> None:
        """Turn each weak match that only a stale IMDb id prevented into a match by title.

        Only a file that lists most of the unconfirmed ids can show that one of them is stale.
        """
        unconfirmed_films = Film.objects.filter(HAS_UNCONFIRMED_IMDB_ID)
        unconfirmed_ids = set(unconfirmed_films.values_list("imdb_id", flat=True))
        rows_by_imdb_id = {row.after.get("imdb_id"): row for row in self._rows}
        if 2 * len(unconfirmed_ids & rows_by_imdb_id.keys()) <= len(unconfirmed_ids):
            return
        for index, row in enumerate(self._rows):
            if matches[index].tier != MatchTier.WEAK or row.skip_reason_if_unmatched:
                continue
            if "imdb_id" not in row.after or len(matches[index].candidates) != 1:
                continue
            [film] = matches[index].candidates
            stale_row = rows_by_imdb_id.get(film.imdb_id)
            # A retired id may still be listed, but then without votes.
            is_stale = not stale_row or ("votes" in row.after and "votes" not in stale_row.after)
            title_match = FilmMatch([film], MatchTier.TITLE)
            if (
                is_stale
                and film.imdb_id in unconfirmed_ids
                and self._matcher.match_reference(FilmReference(row.title, row.year)) == title_match
            ):
                unconfirmed_ids.remove(film.imdb_id)
                matches[index] = title_match
                row.after["former_imdb_id"] = film.imdb_id
                row.reason = f"it replaces the stale IMDb id {film.imdb_id}"
                if stale_row:
                    stale_row.set_outcome(RowOutcome.SKIPPED, f"line {row.line} has the same film")

    def _assign_outcome(self, index: int, match: FilmMatch) -> None:
        row = self._rows[index]
        if row.skip_reason_if_unmatched and match.tier != MatchTier.ID:
            row.set_outcome(RowOutcome.SKIPPED, row.skip_reason_if_unmatched)
        elif conflict := self._describe_id_title_conflict(row, match):
            row.set_outcome(RowOutcome.AMBIGUOUS, conflict)
        elif match.tier == MatchTier.FORMER_ID:
            row.set_outcome(RowOutcome.SKIPPED, f"it was merged into {match.film}")
        elif duplicate := self._find_duplicate_row(row, match):
            row.set_outcome(RowOutcome.SKIPPED, f"line {duplicate.line} has the same film")
        elif match.film and self._assignment.claim_film(index, [match.film]):
            self._accept_match(row, match.film, match.tier)
        elif len(match.candidates) > 1 and match.tier < MatchTier.WEAK:
            reason = f"it could be {_format_candidates(match)}; give its year or IMDb id"
            row.set_outcome(RowOutcome.AMBIGUOUS, reason)
        else:
            self._accept_new_film(row, match)

    def _describe_id_title_conflict(self, row: CatalogRow, match: FilmMatch) -> str:
        """Return a reason if the id and the title of `row` identify different films, or else "".

        A match by id may rename its film, but a mistyped id must not overwrite another film.
        """
        film = match.film
        if match.tier != MatchTier.ID or not film:
            return ""
        if row.title == film.title and row.year in {None, film.year}:
            return ""
        title_reference = FilmReference(row.title, row.year, original_title=row.original_title)
        title_match = self._matcher.match_reference(title_reference)
        if title_match.tier > MatchTier.NEAR_YEAR or film in title_match.candidates:
            return ""
        return f"its id is that of {film}, and its title that of {title_match.candidates[0]}"

    def _find_duplicate_row(self, row: CatalogRow, match: FilmMatch) -> CatalogRow | None:
        """Return the accepted row that names the same film as `row`, if there is one.

        An inexact `match` of a claimed film, or one with another IMDb id, is a different film.
        """
        if duplicate := self._accepted_rows.get(_build_reference(row).key):
            return duplicate
        if not match.film or match.tier > MatchTier.TITLE:
            return None
        claiming_index = self._assignment.get_claiming_row_index(match.film)
        if claiming_index is None:
            return None
        claiming_row = self._rows[claiming_index]
        if are_ids_conflicting(row.after.get("imdb_id"), claiming_row.after.get("imdb_id")):
            return None
        return claiming_row

    def _accept_match(self, row: CatalogRow, film: CatalogFilm, tier: MatchTier) -> None:
        row.outcome, row.film_id = RowOutcome.MATCHED, film.id
        self._accepted_rows[_build_reference(row).key] = row
        if tier != MatchTier.ID:  # only a match by id may change the title or the year
            del row.after["title"]
            if film.year:
                row.after.pop("year", None)
        if tier > MatchTier.TITLE:
            row.reason = f"taken to be {film}"

    def _accept_new_film(self, row: CatalogRow, match: FilmMatch) -> None:
        row.after.pop("former_imdb_id", None)  # another row has claimed that film
        reason = f"not taken to be {_format_candidates(match)}" if match.candidates else ""
        row.set_outcome(RowOutcome.NEW, reason)
        self._accepted_rows[_build_reference(row).key] = row
        # A later row may list the same film without its id.
        self._accepted_rows.setdefault(FilmReference(row.title, row.year).key, row)


def _build_reference(row: CatalogRow) -> FilmReference:
    imdb_id, tmdb_id = row.after.get("imdb_id", ""), row.after.get("tmdb_id")
    return FilmReference(row.title, row.year, imdb_id, tmdb_id)


def _format_candidates(match: FilmMatch) -> str:
    return " or ".join(map(str, match.candidates))


def _split_compound_title(row: CatalogRow, stored_record: FilmRecord) -> None:
    """Split a title such as "Postman, The (Il Postino)" into `title` and `other_titles`."""
    if row.after.get("title") in {None, stored_record.get("title")}:
        return
    parsed_title = titles.parse_title(row.after["title"])
    row.after["title"] = parsed_title.main
    if parsed_title.alternatives:
        other_titles = stored_record.get("other_titles", []) + parsed_title.alternatives
        row.after["other_titles"] = list(dict.fromkeys(other_titles))


def _add_original_title(row: CatalogRow, stored_record: FilmRecord) -> None:
    """Append the original title of `row` to `other_titles`, unless the film already has it."""
    if cells.is_blank(row.original_title):
        return
    record = stored_record | row.after
    other_titles = record.get("other_titles", [])
    if row.original_title not in [record["title"], *other_titles]:
        row.after["other_titles"] = [*other_titles, row.original_title]


def _reduce_to_changes(row: CatalogRow, stored_record: FilmRecord) -> None:
    """Keep in `after` the fields that differ from `stored_record`, and set `before` for undo."""
    row.after = records.select_changed_fields(stored_record, row.after)
    row.before = {field: stored_record[field] for field in row.after}
    field_sources = stored_record["field_sources"]
    row.previous_sources = {
        field: field_sources[field] for field in field_sources.keys() & row.after
    }
