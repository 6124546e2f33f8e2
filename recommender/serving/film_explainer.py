"""The similar films, predicted rating and score explanation of one film."""

from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np
from django.db.models import Count

from catalog.films.cards import FilmCard
from catalog.models import Film
from recommender.engine.data.array_operations import select_top_k
from recommender.engine.data.query import Query
from recommender.engine.model import RecommenderModel
from recommender.engine.ranking.blend import Blend
from recommender.engine.ranking.reasons import Reason, ReasonType
from recommender.engine.ranking.rows import ROW_LENGTH
from recommender.engine.ranking.rows.builder import RowBuilder
from recommender.engine.ranking.rows.row_reasons import explain_rows
from recommender.engine.ranking.similarity import SimilarityMeasure, compute_embedding_similarity
from recommender.serving.card_annotations import get_annotated_cards, get_cards_with_reasons
from recommender.serving.context import RecommendationContext
from recommender.serving.score_explanation import Explanation, build_explanation


class FilmExplainer:
    def __init__(self, film: Film, context: RecommendationContext) -> None:
        self.film = film
        self.context = context
        self.film_index = context.model.films.get_indexes([film.pk])[0] if context.has_model else -1
        self.is_in_model = bool(self.film_index >= 0)

    def get_similar_cards(self, measure: str = "") -> list[FilmCard]:
        """Return similar films outside the library, by a `SimilarityMeasure` value or by default.

        The default combines several signals. A film that is not in the model is matched by genre.
        """
        if not self.is_in_model:
            return get_annotated_cards(self.context, self._find_similar_by_genre())
        films = self.context.model.films
        excluded_mask = films.build_mask(self.context.excluded_film_ids)
        excluded_mask |= films.build_unreleased_mask(self.context.now.timestamp())
        excluded_mask[self.film_index] = True
        if measure:
            reasons = self._find_similar_by_embedding(excluded_mask, SimilarityMeasure(measure))
        else:
            reasons = self._find_similar_by_signals(excluded_mask)
        return get_cards_with_reasons(self.context, reasons)

    def predict_stars(self) -> float | None:
        """Return the rating predicted from the member's other ratings; None without evidence."""
        return self.context.predict_ratings([self.film.pk])[0]

    def explain_score(self, cited_id: int | None = None) -> Explanation | None:
        """Return `build_explanation` with `cited_id`; None if the film is not in the model."""
        if not self.is_in_model:
            return None
        blend = Blend(self.context.model, self._query)
        return build_explanation(self.context, blend, self.film_index, cited_id)

    @cached_property
    def _query(self) -> Query:
        """The member's query without this film, which would otherwise raise its own score."""
        query = self.context.query
        return replace(query, history=query.history[query.history.film_indexes != self.film_index])

    def _find_similar_by_signals(self, excluded_mask: np.ndarray) -> dict[int, Reason]:
        # The ranking of similar films is the same for all users.
        builder = RowBuilder(_get_anonymous_blend(self.context.model), excluded_mask)
        [row] = explain_rows(builder.blend, [builder.build_seeded_row(self.film_index, ROW_LENGTH)])
        return dict(zip(row.film_ids, row.reasons, strict=True))

    def _find_similar_by_embedding(
        self, excluded_mask: np.ndarray, measure: SimilarityMeasure
    ) -> dict[int, Reason]:
        model = self.context.model
        similarities = compute_embedding_similarity(model, self.film_index, measure)
        film_ids = model.films.ids[select_top_k(similarities, ~excluded_mask, ROW_LENGTH)]
        return dict.fromkeys(film_ids.tolist(), Reason(ReasonType.SIMILAR, self.film.pk))

    def _find_similar_by_genre(self) -> list[int]:
        films = (
            self.context.filter_recommendable(Film.objects.filter_published())
            .exclude(pk=self.film.pk)
            .filter(genres__in=self.film.genres.all())
            .annotate(shared_genre_count=Count("*"))
            .order_by("-shared_genre_count", "-popularity", "id")
        )
        return list(films.values_list("id", flat=True)[:ROW_LENGTH])


@lru_cache(maxsize=1)
def _get_anonymous_blend(model: RecommenderModel) -> Blend:
    return Blend(model, Query())
