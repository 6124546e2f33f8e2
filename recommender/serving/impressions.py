"""Records which films members were shown and opened, and turns that into implicit feedback.

Feedback applies only from the next session, so that rows do not change while a member browses.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import count
from typing import NamedTuple

import numpy as np

from accounts.models import Rater
from catalog.models import Film
from database.bulk import PreparedArrayQuery
from database.prepared import PreparedQuery
from recommender.engine.data.film_arrays import FilmArrays
from recommender.engine.data.history import (
    SECONDS_PER_DAY,
    SECONDS_PER_HOUR,
    History,
    InteractionType,
)
from recommender.engine.data.query import SESSION_TIMEOUT_SECONDS, ImpressionHistory
from recommender.engine.ranking.rows import Row, RowKind

VISIBLE_CARD_COUNT = 8  # the cards of a row that are visible without scrolling
SAME_DAY_SECONDS = 16 * SECONDS_PER_HOUR  # impressions within this interval count as one day
DAYS_SHOWN_HALF_LIFE_DAYS = 14
VIEW_LIFETIME = timedelta(days=30)
FATIGUE_ROW_KINDS = {
    RowKind.PICKS,
    RowKind.BECAUSE_YOU_WATCHED,
    RowKind.SERENDIPITY,
    RowKind.NEW,
    RowKind.NEW_RELEASES,
}

_ROW_KIND_BITS = {kind: 1 << index for index, kind in enumerate(RowKind)}
_TODAYS_ROW_KIND_BITS_SQL = " + ".join(
    f"CASE WHEN (shown_at_by_row ->> '{kind}')::timestamptz > $2 THEN {bit} ELSE 0 END"
    for kind, bit in _ROW_KIND_BITS.items()
)
# The test of `last_shown_at` avoids reading the JSON of all but today's impressions.
_SELECT_IMPRESSIONS = PreparedArrayQuery(
    f"""
    SELECT film_id, days_shown, was_a_surprise,
        CASE WHEN last_shown_at > $2 THEN {_TODAYS_ROW_KIND_BITS_SQL} ELSE 0 END,
        coalesce(date_part('epoch', shown_at), 0),
        coalesce(date_part('epoch', opened_at), 0),
        coalesce(date_part('epoch', clicked_at), 0)
    FROM recommender_impression WHERE rater_id = $1
    """,
    film_id=np.int64,
    days_shown=np.float64,
    was_in_serendipity_row=np.bool_,
    todays_row_kind_bits=np.int32,
    shown_at=np.float64,
    opened_at=np.float64,
    clicked_at=np.float64,
)

# The upserts join catalog_film, so they write nothing for a film that a merge has just deleted.
# They lock films in id order to avoid deadlocks. They commit asynchronously, so that no page waits
# for the disk; a crash may lose the most recent impressions.
_ASYNCHRONOUS_COMMIT_SQL = "set_config('synchronous_commit', 'off', true)"
_UPSERT_IMPRESSIONS = PreparedQuery(f"""
    INSERT INTO recommender_impression AS existing (
        rater_id, film_id, days_shown, shown_at, was_a_surprise,
        first_row, first_shown_at, last_shown_at, shown_at_by_row, clicked_at_by_row
    )
    SELECT $1, id, days, CASE WHEN days > 0 THEN $2::timestamptz END,
        is_serendipity, row_kind,
        CASE WHEN row_kind <> '' THEN $2 END, CASE WHEN row_kind <> '' THEN $2 END,
        jsonb_build_object(row_kind, $2) - '', '{{}}'
    FROM unnest($3::bigint[], $4::float8[], $5::bool[], $6::text[])
        AS updates (id, days, is_serendipity, row_kind)
    JOIN catalog_film AS film USING (id), {_ASYNCHRONOUS_COMMIT_SQL}
    ORDER BY id FOR KEY SHARE OF film
    ON CONFLICT (rater_id, film_id) DO UPDATE SET
        days_shown = coalesce(nullif(excluded.days_shown, 0), existing.days_shown),
        shown_at = coalesce(excluded.shown_at, existing.shown_at),
        was_a_surprise = existing.was_a_surprise OR excluded.was_a_surprise,
        first_row = coalesce(nullif(existing.first_row, ''), excluded.first_row),
        first_shown_at = coalesce(existing.first_shown_at, excluded.first_shown_at),
        last_shown_at = coalesce(excluded.last_shown_at, existing.last_shown_at),
        shown_at_by_row = existing.shown_at_by_row || excluded.shown_at_by_row
""")
_VIEW_COLUMNS = (
    "rater_id, film_id, days_shown, was_a_surprise, first_row, shown_at_by_row, clicked_at_by_row"
)
_UPSERT_OPENING = PreparedQuery(f"""
    INSERT INTO recommender_impression AS existing ({_VIEW_COLUMNS}, opened_at)
    SELECT $1, id, 0, false, '', '{{}}', '{{}}', $3
    FROM catalog_film AS film, {_ASYNCHRONOUS_COMMIT_SQL} WHERE id = $2 FOR KEY SHARE OF film
    ON CONFLICT (rater_id, film_id) DO UPDATE SET opened_at = $3
    WHERE existing.opened_at IS NULL OR existing.opened_at < $4
""")
_UPSERT_CLICK = PreparedQuery(f"""
    INSERT INTO recommender_impression AS existing ({_VIEW_COLUMNS}, clicked_at)
    SELECT $1, id, 0, false, '', '{{}}', jsonb_build_object($5::text, $3::timestamptz), $3
    FROM catalog_film AS film, {_ASYNCHRONOUS_COMMIT_SQL} WHERE id = $2 FOR KEY SHARE OF film
    ON CONFLICT (rater_id, film_id) DO UPDATE SET
        clicked_at = CASE WHEN existing.clicked_at >= $4 THEN existing.clicked_at ELSE $3 END,
        clicked_at_by_row = existing.clicked_at_by_row || excluded.clicked_at_by_row
""")


class _ImpressionUpdate(NamedTuple):
    """New values for one film's impression. A falsy value leaves its column unchanged."""

    days_shown: float
    was_in_serendipity_row: bool
    row_kind: str


class ImpressionLog:
    """The stored impressions of `rater`, as of `now`."""

    def __init__(self, rater: Rater, now: datetime) -> None:
        self.rater = rater
        self.now = now
        self._columns = _SELECT_IMPRESSIONS(rater.pk, now - timedelta(seconds=SAME_DAY_SECONDS))
        seconds_since_shown = now.timestamp() - self._columns["shown_at"]
        days_since_shown = seconds_since_shown.clip(0) // SECONDS_PER_DAY
        decay = 0.5 ** (days_since_shown / DAYS_SHOWN_HALF_LIFE_DAYS)
        self._is_counted_today = seconds_since_shown < SAME_DAY_SECONDS
        self._days_shown_before_today = (
            self._columns["days_shown"] - self._is_counted_today
        ) * decay

    def build_feedback(self, films: FilmArrays) -> tuple[History, ImpressionHistory]:
        """Return the unexpired film views of earlier sessions, and the other films' impressions."""
        columns, now = self._columns, self.now.timestamp()
        film_indexes = films.get_indexes(columns["film_id"])
        is_in_model = film_indexes >= 0

        # Row 0 is InteractionType.CLICKED, and row 1 is InteractionType.OPENED.
        view_times = np.array([columns["clicked_at"], columns["opened_at"]])
        is_unexpired = view_times > now - VIEW_LIFETIME.total_seconds()
        is_view = is_unexpired & (view_times < _find_session_start(view_times, now)) & is_in_model
        type_offsets, record_indexes = np.nonzero(is_view)
        views = History.from_columns(
            film_indexes[record_indexes],
            timestamps=view_times[is_view],
            interaction_types=InteractionType.CLICKED + type_offsets,
        )

        is_unopened = ~is_view.any(axis=0) & is_in_model
        return views, ImpressionHistory(
            film_indexes=film_indexes[is_unopened],
            days_shown=self._days_shown_before_today[is_unopened],
            serendipity_indexes=film_indexes[columns["was_in_serendipity_row"] & is_in_model],
        )

    def record_rows(self, rows: Sequence[Row]) -> None:
        """Store the impressions of `rows`. A repeat visit usually has nothing new to write."""
        record_indexes = dict(zip(self._columns["film_id"].tolist(), count()))
        updates = {}
        for row in rows:
            for position, film_id in enumerate(row.film_ids):
                is_visible = position < VISIBLE_CARD_COUNT
                update = self._compute_update(record_indexes.get(film_id), row.kind, is_visible)
                if any(update):
                    updates[film_id] = update
        if updates:
            update_columns = map(list, zip(*updates.values(), strict=True))
            _UPSERT_IMPRESSIONS(self.rater.pk, self.now, list(updates), *update_columns)

    def _compute_update(
        self, record_index: int | None, kind: RowKind, is_visible: bool
    ) -> _ImpressionUpdate:
        """Return what one card adds to the stored impression at `record_index`, if there is one."""
        counts_for_fatigue = is_visible and kind in FATIGUE_ROW_KINDS
        is_serendipity = kind is RowKind.SERENDIPITY
        if record_index is None:
            row_kind = str(kind) if is_visible else ""
            return _ImpressionUpdate(float(counts_for_fatigue), is_serendipity, row_kind)

        days_shown = 0.0
        if counts_for_fatigue and not self._is_counted_today[record_index]:
            days_shown = 1 + self._days_shown_before_today.item(record_index)
        todays_bits = self._columns["todays_row_kind_bits"].item(record_index)
        is_new_today = is_visible and not todays_bits & _ROW_KIND_BITS[kind]
        return _ImpressionUpdate(
            days_shown,
            is_serendipity and not self._columns["was_in_serendipity_row"][record_index],
            str(kind) if is_new_today else "",
        )


def save_film_view(rater: Rater, film: Film, now: datetime, row_kind: RowKind | None) -> None:
    """Store `now` as the time at which `rater` opened `film`, unless an unexpired view exists.

    Overwriting the earlier time would defer its feedback to the next session again.
    `row_kind` is the row in which the film was clicked, if any. That row is always credited.
    """
    if row_kind:
        _UPSERT_CLICK(rater.pk, film.pk, now, now - VIEW_LIFETIME, str(row_kind))
    else:
        _UPSERT_OPENING(rater.pk, film.pk, now, now - VIEW_LIFETIME)


def _find_session_start(timestamps: np.ndarray, now: float) -> float:
    """Return the first of `timestamps`, or `now`, after the last gap above the session timeout."""
    times = np.sort(np.r_[-np.inf, timestamps[timestamps < now], now])
    return float(times[1:][np.diff(times) > SESSION_TIMEOUT_SECONDS][-1])
