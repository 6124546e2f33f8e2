"""Builds the engine's query for one request from the current database state."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from django.db.models.expressions import RawSQL
from django.utils import timezone

from accounts.models import Rater
from catalog.films import interactions
from catalog.library.friends import FriendFavorite, get_friend_favorites
from catalog.models import Film
from catalog.models.films import FilmQuerySet
from recommender.engine.data.history import History, InteractionType
from recommender.engine.data.query import Dials, FriendPreferences, Query
from recommender.engine.model import RecommenderModel
from recommender.engine.ranking.blend import Blend
from recommender.engine.ranking.friend_scores import FRIEND_INFLUENCE_FILM_LIMIT
from recommender.engine.ranking.rows import Row, RowKind
from recommender.engine.ranking.rows.builder import RowBuilder
from recommender.models import DIAL_STEPS
from recommender.serving.impressions import ImpressionLog, save_film_view
from recommender.serving.preferences import (
    RequestPreferences,
    get_blocked_film_ids,
    load_request_preferences,
)
from recommender.training import model_loader
from recommender.training.snapshot_loader import build_history, build_profile

ONBOARDING_FILM_LIMIT = 15  # the watched-film count at which onboarding selections stop counting


class _Library(NamedTuple):
    """The source of both `Query.excluded_indexes` and `excluded_film_ids`, so that they agree."""

    columns: interactions.InteractionColumns  # without the ignored films
    ignored_ids: np.ndarray
    onboarding_ids: np.ndarray  # without the ignored films; empty from `ONBOARDING_FILM_LIMIT` on


class RecommendationContext:
    """The lazily loaded recommendation state of `rater`, or of a visitor, during one request.

    `model`, and every attribute derived from it, requires `has_model`.
    """

    def __init__(
        self,
        rater: Rater | None,
        live_model: model_loader.LiveModel | None = None,
        *,
        include_friends_row: bool = False,
    ) -> None:
        """`live_model` overrides the site's live model.

        Without `include_friends_row`, friend favorites are loaded only for a short history.
        """
        self.rater = rater
        self.now = timezone.now()
        self.include_friends_row = include_friends_row
        if live_model:
            self.live_model = live_model

    @cached_property
    def live_model(self) -> model_loader.LiveModel | None:
        return model_loader.get_live_model()

    @property
    def has_model(self) -> bool:
        """Whether a model is live and was trained on at least one film."""
        return self.live_model is not None and len(self.live_model.model.films) > 0

    @property
    def model(self) -> RecommenderModel:
        assert self.live_model
        return self.live_model.model

    @cached_property
    def preferences(self) -> RequestPreferences:
        return load_request_preferences(self.rater)

    @property
    def has_history(self) -> bool:
        """Whether the member has watched, watchlisted or selected a film. This needs no model."""
        if self.rater is None:
            return False
        columns, _, onboarding_ids = self._library
        return bool(onboarding_ids.size or (columns["type"] <= interactions.LISTED).any())

    @cached_property
    def library_query(self) -> Query:
        """The query without impressions and friends, which is sufficient to predict ratings."""
        if self.rater is None:
            return Query(now=self.now.timestamp())
        films = self.model.films
        library = self._library
        history = build_history(library.columns, films)
        onboarding_history = History.from_columns(
            np.flatnonzero(films.build_mask(library.onboarding_ids)),
            interaction_types=InteractionType.PICKED,
        )
        return Query(
            history=history[history.film_indexes >= 0].merge_with(onboarding_history),
            profile=build_profile(self.rater),
            now=self.now.timestamp(),
            dials=Dials(*(step / DIAL_STEPS for step in self.preferences.dial_steps)),
            ignored_indexes=films.get_known_indexes(library.ignored_ids),
            seed=self.rater.pk,
        )

    @cached_property
    def query(self) -> Query:
        """`library_query` with film views, impressions and friend favorites added."""
        query = self.library_query
        if self._impression_log:
            views, impressions = self._impression_log.build_feedback(self.model.films)
            if query.ignored_indexes.size:
                views = views[~np.isin(views.film_indexes, query.ignored_indexes)]
            history = query.history.merge_with(views) if views else query.history
            query = replace(query, history=history, impressions=impressions)
        if self.include_friends_row or query.history.is_watched.sum() < FRIEND_INFLUENCE_FILM_LIMIT:
            query = replace(query, friend_preferences=self._build_friend_preferences())
        return query

    @cached_property
    def blend(self) -> Blend:
        return Blend(self.model, self.query)

    def predict_ratings(self, film_ids: Sequence[int]) -> list[float | None]:
        """Return the predicted rating to display for each of `film_ids`, rounded to one decimal.

        It is None without evidence about the member or the film. The member's own ratings of
        `film_ids` are not used.
        """
        if not (film_ids and self.rater and self.has_model):
            return [None] * len(film_ids)
        predictor = self.model.rating_predictor
        indexes = self.model.films.get_indexes(film_ids)
        history = self.library_query.history
        is_target = history.is_rated & self.model.films.build_mask(film_ids)[history.film_indexes]
        if is_target.any():
            history = history[~is_target]
        has_evidence = (indexes >= 0) & predictor.has_evidence[indexes] & history.is_rated.any()
        predictions = predictor.predict(history, indexes).astype(float).round(1)
        return np.where(has_evidence, predictions, np.array(None)).tolist()

    @property
    def blocked_film_ids(self) -> np.ndarray:
        """The films that are unpublished, merged, or in a genre that the member excludes."""
        return get_blocked_film_ids(*self.preferences.excluded_genre_ids)

    @cached_property
    def blocked_mask(self) -> np.ndarray:
        return self.model.films.build_mask(self.blocked_film_ids)

    @cached_property
    def excluded_film_ids(self) -> np.ndarray:
        """The films that no row may recommend. This needs no model, and an id may repeat.

        They are the blocked films, and those that the member has watched, watchlisted, dismissed,
        ignored or selected during onboarding.
        """
        if self.rater is None:
            return self.blocked_film_ids
        columns, ignored_ids, onboarding_ids = self._library
        return np.concatenate([self.blocked_film_ids, columns["film"], ignored_ids, onboarding_ids])

    def filter_recommendable(self, films: FilmQuerySet) -> FilmQuerySet:
        """Return `films` without `excluded_film_ids`."""
        # One array parameter, because the ORM is slow to compile a long list.
        excluded_ids = RawSQL("SELECT unnest(%s::bigint[])", [self.excluded_film_ids.tolist()])
        return films.exclude(pk__in=excluded_ids)

    @cached_property
    def friend_favorites(self) -> dict[int, FriendFavorite]:
        """By film id, most recently rated first."""
        if not (self.rater and self.preferences.follows_anyone):
            return {}
        return {favorite.film_id: favorite for favorite in get_friend_favorites(self.rater)}

    def create_row_builder(self, excluded_film_ids: Sequence[int] = ()) -> RowBuilder:
        excluded_mask = self.blocked_mask | self.model.films.build_mask(excluded_film_ids)
        return RowBuilder(self.blend, excluded_mask)

    def record_impressions(self, rows: list[Row]) -> None:
        """Record that `rows` were displayed, if the member allows learning from browsing."""
        if self._impression_log:
            self._impression_log.record_rows(rows)

    def record_film_view(self, film: Film, row_name: str | None) -> None:
        """Record that `film` was opened, if the member allows learning from browsing.

        If `row_name` is a `RowKind` value, the view is a click in that kind of row.
        """
        if self.rater and self.preferences.learns_from_browsing:
            row_kind = RowKind(row_name) if row_name and row_name in RowKind else None
            save_film_view(self.rater, film, self.now, row_kind)

    @cached_property
    def _impression_log(self) -> ImpressionLog | None:
        if self.rater and self.preferences.learns_from_browsing:
            return ImpressionLog(self.rater, self.now)
        return None

    @cached_property
    def _library(self) -> _Library:
        assert self.rater
        columns = interactions.load_rater_interactions(self.rater.pk)
        ignored_ids = columns["film"][columns["type"] == interactions.IGNORED]
        if ignored_ids.size:
            is_included = ~np.isin(columns["film"], ignored_ids)
            columns = {name: column[is_included] for name, column in columns.items()}
        selected_ids = self.preferences.onboarding_film_ids
        onboarding_ids = np.empty(0, np.int64)
        if selected_ids and (columns["type"] <= interactions.WATCHED).sum() < ONBOARDING_FILM_LIMIT:
            onboarding_ids = np.setdiff1d(selected_ids, ignored_ids)
        return _Library(columns, ignored_ids, onboarding_ids)

    def _build_friend_preferences(self) -> FriendPreferences:
        film_indexes = self.model.films.get_indexes(list(self.friend_favorites))
        weights = np.array([favorite.weight for favorite in self.friend_favorites.values()])
        is_in_model = film_indexes >= 0
        return FriendPreferences(film_indexes[is_in_model], weights[is_in_model])
