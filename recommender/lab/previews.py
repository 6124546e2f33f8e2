"""An admin's Top picks under another method. A job fits the model and caches only the picks."""

import hashlib
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from django.core.cache import cache

from accounts.models import Rater
from jobs.progress import ProgressTracker
from recommender.engine.data.history import History
from recommender.engine.ensemble.spec import EnsembleSpec
from recommender.engine.ensemble.weighted_ensemble import Ensemble
from recommender.engine.model import RecommenderModel
from recommender.engine.ranking.rows import ROW_LENGTH, Row, RowKind
from recommender.engine.ranking.rows.row_reasons import explain_rows
from recommender.engine.scorers.content.member_ridge import MemberRidge
from recommender.models import MODEL_FORMAT_VERSION
from recommender.serving.context import RecommendationContext
from recommender.training.model_loader import LiveModel, get_live_model
from recommender.training.snapshot_loader import load_snapshot_and_update_statistics

CACHE_TIMEOUT_SECONDS = 3600


class MethodPreview(NamedTuple):
    row: Row
    has_history: bool
    coefficients: list[tuple[str, float]]  # of `MemberRidge`, if it is used; descending


def create_preview(rater: Rater, spec: EnsembleSpec, progress: ProgressTracker) -> None:
    """Fit `spec`, and cache the Top picks that it gives `rater`."""
    model = _fit_preview_model(spec, progress)
    context = RecommendationContext(rater, LiveModel(0, model))
    history = context.query.history
    row = context.create_row_builder().build_primary_row(RowKind.PICKS, ROW_LENGTH)
    preview = MethodPreview(
        row=explain_rows(context.blend, [row])[0],
        has_history=bool(history),
        coefficients=_compute_coefficients(model, history),
    )
    cache.set(_build_cache_key(rater, spec), preview, CACHE_TIMEOUT_SECONDS)


def get_cached_preview(rater: Rater, spec: EnsembleSpec) -> MethodPreview | None:
    return cache.get(_build_cache_key(rater, spec))


def _fit_preview_model(spec: EnsembleSpec, progress: ProgressTracker) -> RecommenderModel:
    """Fit only the ensemble if the live model can supply the rest, and otherwise everything."""
    snapshot = load_snapshot_and_update_statistics()
    if live := get_live_model():
        # Signal weights are learned only for a model whose specification includes the blend.
        has_required_weights = live.model.ensemble.spec.blend_share or not spec.blend_share
        if has_required_weights and np.array_equal(live.model.films.ids, snapshot.films.ids):
            return replace(live.model, ensemble=Ensemble.fit(snapshot, spec))
    return RecommenderModel.fit(snapshot, progress=progress, spec=spec)


def _compute_coefficients(model: RecommenderModel, history: History) -> list[tuple[str, float]]:
    coefficients = {
        feature_name: coefficient
        for scorer in model.ensemble.scorers
        if isinstance(scorer, MemberRidge)
        for feature_name, coefficient in scorer.compute_coefficients(history).items()
        if abs(coefficient) > 1e-9
    }
    return sorted(coefficients.items(), key=lambda item: item[1], reverse=True)


def _build_cache_key(rater: Rater, spec: EnsembleSpec) -> str:
    # The cache survives an upgrade and pickles engine classes, so the key includes their version.
    spec_hash = hashlib.sha256(spec.text.encode()).hexdigest()
    return f"preview:v{MODEL_FORMAT_VERSION}:{rater.pk}:{spec_hash}"
