"""Preference elicitation: a new member selects groups of popular films. No ratings are created."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.core.exceptions import ValidationError

from accounts.models import Rater
from catalog.films.cache import cache_per_catalog_version
from catalog.films.cards import FilmCard, get_cards_by_id
from catalog.models import Film
from recommender.engine.model import RecommenderModel
from recommender.engine.ranking.onboarding_clusters import FilmCluster, build_film_clusters
from recommender.serving.context import RecommendationContext
from recommender.serving.preferences import get_blocked_film_ids, update_preferences

MAX_ONBOARDING_FILMS = 100


@dataclass(frozen=True)
class OnboardingGroup:
    name: str
    movies: list[FilmCard]

    @property
    def film_ids(self) -> list[int]:
        return [card.id for card in self.movies]

    @property
    def period(self) -> str:
        """The range of the films' decades, such as "1970s to 1990s"."""
        decades = sorted({f"{card.year // 10}0s" for card in self.movies if card.year})
        if len(decades) > 1:
            return f"{decades[0]} to {decades[-1]}"
        return decades[0] if decades else ""

    def is_selected(self, selected_film_ids: Iterable[int]) -> bool:
        """Return whether at least half of the group is in `selected_film_ids`.

        An exact match is not required, because each model clusters the films slightly differently.
        """
        return 2 * len(set(self.film_ids) & set(selected_film_ids)) >= len(self.film_ids)


def get_onboarding_groups(rater: Rater) -> list[OnboardingGroup]:
    """Return the groups to offer to `rater`; none if no model is live."""
    context = RecommendationContext(rater)
    if not context.has_model:
        return []
    clusters = _get_clusters(context.model, *context.preferences.excluded_genre_ids)
    ids_by_cluster = [
        context.model.films.ids[cluster.film_indexes].tolist() for cluster in clusters
    ]
    cards_by_id = get_cards_by_id((pk for film_ids in ids_by_cluster for pk in film_ids), rater)
    return [
        OnboardingGroup(
            name=" and ".join(cluster.genre_names) or "A bit of everything",
            movies=[cards_by_id[film_id] for film_id in film_ids if film_id in cards_by_id],
        )
        for cluster, film_ids in zip(clusters, ids_by_cluster, strict=True)
    ]


def save_onboarding_selection(rater: Rater, film_ids: Iterable[int]) -> None:
    """Replace the selection of `rater` with the published films among `film_ids`."""
    unique_ids = set(film_ids)
    if len(unique_ids) > MAX_ONBOARDING_FILMS:
        raise ValidationError(f"Choose at most {MAX_ONBOARDING_FILMS} films.")
    published_ids = (
        Film.objects.filter_published().filter(pk__in=unique_ids).values_list("id", flat=True)
    )
    update_preferences(rater, starting_films=sorted(published_ids))


@cache_per_catalog_version(10)
def _get_clusters(model: RecommenderModel, *excluded_genre_ids: int) -> list[FilmCluster]:
    blocked_mask = model.films.build_mask(get_blocked_film_ids(*excluded_genre_ids))
    return build_film_clusters(model, blocked_mask)
