"""Ranks the results of a search text for one member or visitor."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from recommender.engine.data.array_operations import select_top_k
from recommender.engine.data.history import InteractionType
from recommender.serving.context import RecommendationContext
from recommender.serving.search.database_search import search_database
from recommender.serving.search.text_fit import TextFit, compute_text_fit
from recommender.serving.search.text_query import TextQuery

MAX_RESULTS_AFTER_LOOKUP = 12
TASTE_WEIGHT = 1.0  # per standard deviation of the blend among the candidates
MIN_ADJUSTMENT = -3  # a disliked theme must not hide the films that the member now asks for
DEMOTION_PENALTY = 1e3  # sorts a film after all films without it
# The best matches of a topic may be the one film that the member means, so they stay in view.
TOP_MATCH_COUNT = 5
TOP_MATCH_PENALTY = 1.5


class FilmSearch:
    """The results of `query` among `film_ids`, or among all published films if it is None."""

    def __init__(
        self, context: RecommendationContext, query: TextQuery, film_ids: np.ndarray | None = None
    ) -> None:
        self.context = context
        self.query = query
        self._allowed_ids = query.allowed_ids
        if film_ids is not None:
            self._allowed_ids = self._allowed_ids[np.isin(self._allowed_ids, film_ids)]
        self.title_match_ids = self._filter_allowed(query.title_match_ids)
        self.leading_ids = self._filter_allowed(query.leading_ids)

    @cached_property
    def film_ids(self) -> np.ndarray:
        """All results in order: `leading_ids`, the results by description, other title matches."""
        described_ids = self.described_ids[~np.isin(self.described_ids, self.leading_ids)]
        if self.query.is_lookup:
            described_ids = described_ids[:MAX_RESULTS_AFTER_LOOKUP]
        film_ids = np.concatenate([self.leading_ids, described_ids])
        if self.query.is_fuzzy and film_ids.size:
            return film_ids  # an approximate title is only a last resort
        return np.append(film_ids, self.title_match_ids[~np.isin(self.title_match_ids, film_ids)])

    @property
    def is_fuzzy(self) -> bool:
        """Whether the first result is a title or a name that matches only approximately."""
        return self.query.is_fuzzy and bool(self.leading_ids.size or not self.described_ids.size)

    @cached_property
    def fit(self) -> TextFit:
        """Requires `context.has_model`."""
        model = self.context.model
        return compute_text_fit(model, self.query, model.films.build_mask(self._allowed_ids))

    @cached_property
    def described_ids(self) -> np.ndarray:
        """The films that fit the text as a description, best first."""
        parsed = self.query.parsed
        if not self._can_use_model:
            film_ids = self._filter_allowed(search_database(parsed))
            if not self.query.is_wish:
                return film_ids
            is_demoted = np.isin(film_ids, self.context.excluded_film_ids)
            return film_ids[np.argsort(is_demoted, kind="stable")]

        films = self.context.model.films
        scores, candidate_mask, _ = self.fit
        if self.query.is_wish and candidate_mask.any():
            scores = scores + parsed.wish_weight * TASTE_WEIGHT * self._compute_taste_scores()
            scores -= self._compute_penalties()
        film_ids = films.ids[select_top_k(scores, candidate_mask, len(films))]
        if parsed.constraints and not (parsed.remaining_text or parsed.reference_films):
            # Constraints alone also select the films that are newer than the model.
            return np.append(film_ids, self._allowed_ids[films.get_indexes(self._allowed_ids) < 0])
        return film_ids

    @property
    def relevant_ids(self) -> np.ndarray:
        """The films that are relevant to `TextQuery.description`."""
        if not self.context.has_model:
            return self.described_ids
        return self.context.model.films.ids[self.fit.relevant_mask]

    @property
    def _can_use_model(self) -> bool:
        """False without a model, or if a reference film is newer than the model."""
        reference_ids = [film.pk for film in self.query.parsed.reference_films]
        return self.context.has_model and bool(
            (self.context.model.films.get_indexes(reference_ids) >= 0).all()
        )

    def get_top_ids(self, count: int) -> list[int]:
        """Return the first `count` results. The description is scored only if it is needed."""
        film_ids = self.leading_ids if len(self.leading_ids) >= count else self.film_ids
        return film_ids[:count].tolist()

    def _filter_allowed(self, film_ids: Sequence[int] | np.ndarray) -> np.ndarray:
        return np.array(film_ids, np.int64)[np.isin(film_ids, self._allowed_ids)]

    def _compute_taste_scores(self) -> np.ndarray:
        """Return the blend's scores in standard deviations among the candidates."""
        blend = self.context.blend
        scores = blend.scores - (blend.total_adjustment - MIN_ADJUSTMENT).clip(max=0)
        return scores / (scores[self.fit.candidate_mask].std() or 1)

    def _compute_penalties(self) -> np.ndarray:
        """Return the penalties of the films that are seen, dismissed, blocked or unreleased."""
        query = self.context.query
        unreleased_mask = self.context.model.films.build_unreleased_mask(query.now)
        mask = self.context.blocked_mask | unreleased_mask
        is_dismissal = query.history.interaction_types == InteractionType.DISMISSED
        mask[query.history.film_indexes[is_dismissal]] = True
        mask[query.watched_indexes] = True
        penalties = np.full(len(mask), DEMOTION_PENALTY)
        if not self.query.is_certain_wish:
            top_indexes = select_top_k(self.fit.scores, self.fit.candidate_mask, TOP_MATCH_COUNT)
            penalties[top_indexes] = TOP_MATCH_PENALTY
        return penalties * mask
