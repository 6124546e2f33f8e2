"""Builds the rows of one page, each from the films that no earlier row has used."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from policy.trending_window import is_stale
from recommender.engine.data.array_operations import select_top_k
from recommender.engine.data.film_arrays import convert_to_years
from recommender.engine.data.history import SECONDS_PER_DAY
from recommender.engine.data.themes import CalibrationTargets
from recommender.engine.ranking.blend import Blend
from recommender.engine.ranking.friend_scores import compute_endorsement_scores
from recommender.engine.ranking.reranking import draft_first_ranking, rerank_films
from recommender.engine.ranking.rows import ROW_LENGTH, TARGET_ROW_COUNT, Row, RowKind
from recommender.engine.ranking.rows.serendipity import (
    build_serendipity_mask,
    compute_serendipity_scores,
    select_watched_or_listed,
)

SHORT_ROW_LENGTH = 4
FRIENDS_ROW_BLEND_WEIGHT = 0.1
NEW_FILM_PERIOD_SECONDS = 60 * SECONDS_PER_DAY
NEW_RELEASE_PERIOD_YEARS = 1.5

type CandidateMask = np.ndarray | bool  # True allows every film


class RowBuilder:
    """Each `build_` method removes its films from `available_mask`, so call order matters.

    The rows have no reasons: `explain_rows` adds them.
    """

    def __init__(self, blend: Blend, excluded_mask: np.ndarray) -> None:
        """No row has a film that is unreleased, in `excluded_mask` or excluded by the query."""
        self.blend = blend
        self.model = blend.model
        self.query = blend.query
        self.excluded_mask = excluded_mask
        unreleased_mask = self.model.films.build_unreleased_mask(self.query.now)
        self.available_mask = ~(excluded_mask | unreleased_mask)
        self.available_mask[self.query.excluded_indexes] = False
        self.pending_mask = ~excluded_mask  # the films that their sequels must not precede
        self.pending_mask[self.query.watched_indexes] = False
        self.row_length = _compute_row_length(int(self.available_mask.sum()))

    def exclude_disliked_films(self) -> None:
        """Remove the disliked niche themes, because the charts ignore the blend's penalty."""
        self.available_mask &= ~self.blend.disliked_niche_mask

    def build_primary_row(self, kind: RowKind, length: int) -> Row:
        """Return the PICKS or SERENDIPITY row with the films that it has on the home page."""
        if kind is RowKind.SERENDIPITY:
            return self.draft_serendipity_row(length)
        self.draft_serendipity_row(self.row_length)
        return self.build_picks_row(length)

    def build_picks_row(self, length: int, candidate_mask: CandidateMask = True) -> Row:
        blend = self.blend
        indexes = self._take_films(blend.scores, candidate_mask, length, blend.calibration_targets)
        # This row is displayed first, so the sequels of its films may appear in any other.
        self.pending_mask[indexes] = False
        row = self._create_row(RowKind.PICKS, indexes)
        if blend.is_non_personalized:
            return replace(row, method_title=self.model.ensemble.spec.title)
        return row

    def build_seeded_row(self, seed_index: int, length: int) -> Row:
        """Return the films most similar to `seed_index` that share a genre with it."""
        films = self.model.films
        scores = self.blend.score_similar_films(seed_index)
        indexes = self._take_films(scores, films.build_shared_genre_mask(seed_index), length)
        row = self._create_row(RowKind.BECAUSE_YOU_WATCHED, indexes)
        return replace(row, seed_id=int(films.ids[seed_index]))

    def build_serendipity_row(self, length: int, candidate_mask: CandidateMask = True) -> Row:
        """Return high-scoring films that are neither blockbusters nor in the usual genres."""
        candidate_mask = self._unexpected_mask & candidate_mask
        indexes = self._take_films(self._serendipity_scores, candidate_mask, length)
        return self._create_row(RowKind.SERENDIPITY, indexes)

    def build_friends_row(self, length: int) -> Row:
        if not self.query.friend_preferences.film_indexes.size:
            return Row(RowKind.FRIENDS, [])
        endorsements = compute_endorsement_scores(self.model, self.query)
        scores = endorsements + FRIENDS_ROW_BLEND_WEIGHT * self.blend.scores
        indexes = self._take_films(scores, endorsements > 0, length)
        return self._create_row(RowKind.FRIENDS, indexes)

    def build_director_row(self, person_index: int, length: int) -> Row:
        films = self.model.films
        candidate_mask = films.credits.build_director_mask(person_index) & ~films.is_poorly_scored
        indexes = self._take_films(self.blend.scores, candidate_mask, length)
        row = self._create_row(RowKind.DIRECTOR, indexes)
        return replace(row, person_id=films.credits.person_ids.item(person_index))

    def build_new_releases_row(self, length: int) -> Row:
        """Return the best matches released in the `NEW_RELEASE_PERIOD_YEARS` before the query."""
        films = self.model.films
        is_new = films.release_years > convert_to_years(self.query.now) - NEW_RELEASE_PERIOD_YEARS
        if not is_new.any():
            return Row(RowKind.NEW_RELEASES, [])
        indexes = self._take_films(self.blend.scores, is_new & ~films.is_poorly_scored, length)
        return self._create_row(RowKind.NEW_RELEASES, indexes)

    def build_new_films_row(self, length: int) -> Row:
        """Return recently added films, ranked by blend score plus Gumbel noise.

        The noise is seeded per user, so that every new film is shown to some users.
        """
        is_new = self.query.now - self.model.films.added_at < NEW_FILM_PERIOD_SECONDS
        if not is_new.any():
            return Row(RowKind.NEW, [])
        scores = self.blend.scores.copy()
        scores[is_new] += np.random.default_rng(self.query.seed).gumbel(size=is_new.sum())
        indexes = self._take_films(scores, is_new, length)
        return self._create_row(RowKind.NEW, indexes)

    def build_trending_row(self, length: int) -> Row:
        """Rank by recent likes / sqrt(all likes + 1), so that classics do not always trend."""
        # Each training drops stale likes, but a site without activity is not retrained.
        if is_stale(self.model.trending.latest_timestamp, self.query.now):
            return Row(RowKind.TRENDING, [])
        recent_likes = self.model.trending.recent_likes
        scores = recent_likes / np.sqrt(self.model.bayesian_average.like_counts + 1)
        indexes = self._take_films(scores, recent_likes > 0, length)
        return self._create_row(RowKind.TRENDING, indexes)

    def build_top_rated_row(self, length: int) -> Row:
        chart_scores = self.model.bayesian_average.chart_scores
        return self._build_well_liked_row(RowKind.TOP_RATED, chart_scores, True, length)

    def build_genre_row(self, genre_index: int, length: int) -> Row:
        """Return the genre's well-liked films by blend score, so as not to repeat the chart."""
        films = self.model.films
        genre_mask = films.genre_masks[genre_index]
        row = self._build_well_liked_row(RowKind.GENRE, self.blend.scores, genre_mask, length)
        return replace(row, genre=str(films.genre_names[genre_index]))

    def draft_serendipity_row(self, length: int) -> Row:
        """Build the serendipity row without the films that the picks row wins in a draft."""
        round_count = self.row_length
        picks_ranking = select_top_k(self.blend.scores, self.available_mask, 2 * round_count)
        serendipity_ranking = np.empty(0, np.int64)
        if select_watched_or_listed(self.query.history):  # otherwise nothing is unexpected yet
            serendipity_mask = self.available_mask & self._unexpected_mask
            serendipity_ranking = select_top_k(
                self._serendipity_scores, serendipity_mask, 2 * round_count
            )
        candidate_mask = np.ones(len(self.available_mask), bool)
        candidate_mask[draft_first_ranking(picks_ranking, serendipity_ranking, round_count)] = False
        return self.build_serendipity_row(length, candidate_mask)

    @cached_property
    def _serendipity_scores(self) -> np.ndarray:
        return compute_serendipity_scores(self.blend)

    @cached_property
    def _unexpected_mask(self) -> np.ndarray:
        return build_serendipity_mask(self.model, self.query)

    def _build_well_liked_row(
        self, kind: RowKind, scores: np.ndarray, candidate_mask: CandidateMask, length: int
    ) -> Row:
        candidate_mask = self.model.bayesian_average.is_well_liked & candidate_mask
        indexes = self._take_films(scores, candidate_mask, length)
        return self._create_row(kind, indexes)

    def _take_films(
        self,
        scores: np.ndarray,
        candidate_mask: CandidateMask,
        length: int,
        targets: CalibrationTargets | None = None,
    ) -> np.ndarray:
        """Rerank the available films in `candidate_mask`, and mark the result as unavailable."""
        eligible_mask = self.available_mask & candidate_mask
        indexes = rerank_films(
            self.model, scores, eligible_mask, self.pending_mask, length, targets
        )
        self.available_mask[indexes] = False
        return indexes

    def _create_row(self, kind: RowKind, film_indexes: np.ndarray) -> Row:
        return Row(kind, self.model.films.ids[film_indexes].tolist())


def _compute_row_length(available_count: int) -> int:
    """Shorten the rows of a small catalog, so that the first row does not take every film."""
    min_length = max(min(available_count // 3, SHORT_ROW_LENGTH), 1)
    return min(max(available_count // TARGET_ROW_COUNT, min_length), ROW_LENGTH)
