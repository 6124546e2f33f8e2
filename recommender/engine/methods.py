"""The registry of recommendation methods. Its keys are public, and stored in the database."""

import inspect
import sys
from dataclasses import dataclass
from enum import StrEnum
from importlib.util import find_spec
from typing import Any

from recommender.engine.scorers.content.embedding_profile import EmbeddingProfile
from recommender.engine.scorers.content.film_ridge import FilmRidge
from recommender.engine.scorers.content.member_ridge import MemberRidge
from recommender.engine.scorers.content.tfidf import TfIdf, TfIdfNearest
from recommender.engine.scorers.factorization.als import ImplicitALS
from recommender.engine.scorers.factorization.ease import EASE
from recommender.engine.scorers.factorization.lightfm_standalone import StandaloneLightFM
from recommender.engine.scorers.factorization.nmf import NonNegativeMF
from recommender.engine.scorers.factorization.svd import BiasedSVD
from recommender.engine.scorers.heuristic.bayesian_average import BayesianAverage
from recommender.engine.scorers.heuristic.genre_popularity import GenrePopularity
from recommender.engine.scorers.heuristic.most_popular import MostPopular
from recommender.engine.scorers.heuristic.recently_added import RecentlyAdded
from recommender.engine.scorers.heuristic.trending import Trending
from recommender.engine.scorers.neighborhood.item_knn import ItemKNN
from recommender.engine.scorers.neighborhood.user_clusters import UserClusters
from recommender.engine.scorers.neighborhood.user_knn import UserKNN
from recommender.engine.scorers.neural.neural_rating import NeuralRatingModel
from recommender.engine.scorers.neural.two_tower import TwoTower
from recommender.engine.scorers.sequential.cooccurrence import Cooccurrence
from recommender.engine.scorers.sequential.next_item_ridge import NextItemRidge

BLEND = "blend"
EMBEDDINGS = "embeddings"


class Family(StrEnum):
    """The heading under which the lab lists a method."""

    HYBRID = "Hybrid"
    HEURISTIC = "Heuristic"
    CONTENT = "Content"
    NEIGHBORHOOD = "Neighbourhood"
    FACTORIZATION = "Factorisation"
    NEURAL = "Neural"


@dataclass(frozen=True)
class Method:
    family: Family
    title: str
    # None for an alias, and for the blend, whose signals are part of every model.
    scorer_class: Any = None
    alias_for: str = ""  # the ensemble specification that this method's key expands to
    uses_history: bool = True

    @property
    def options(self) -> dict[str, inspect.Parameter]:
        """The keyword-only parameters of the scorer's `fit`, by name."""
        if self.scorer_class is None:
            return {}
        parameters = inspect.signature(self.scorer_class.fit).parameters
        return {
            name: parameter
            for name, parameter in parameters.items()
            if parameter.kind is parameter.KEYWORD_ONLY
        }

    @property
    def unavailable_reason(self) -> str:
        """Why this installation cannot train the method, or "" if it can."""
        if self.family is Family.NEURAL and not find_spec("torch"):
            return f"It needs PyTorch: {sys.executable} -m pip install torch"
        return ""


METHODS = {
    BLEND: Method(Family.HYBRID, "The default blend"),
    "bayesian": Method(Family.HEURISTIC, "Bayesian average", BayesianAverage, uses_history=False),
    "popular": Method(Family.HEURISTIC, "Most popular", MostPopular, uses_history=False),
    "trending": Method(Family.HEURISTIC, "Trending", Trending, uses_history=False),
    "recently_added": Method(Family.HEURISTIC, "Recently added", RecentlyAdded, uses_history=False),
    "genre_popular": Method(Family.HEURISTIC, "Popular in each genre", GenrePopularity),
    "tfidf": Method(Family.CONTENT, "TF-IDF, from the member's profile", TfIdf),
    "tfidf_nearest": Method(Family.CONTENT, "TF-IDF, film to film", TfIdfNearest),
    EMBEDDINGS: Method(Family.CONTENT, "Language-model embeddings", EmbeddingProfile),
    "member_ridge": Method(Family.CONTENT, "Ridge for each member", MemberRidge),
    "film_ridge": Method(
        Family.CONTENT, "Ridge for each film, on demographics", FilmRidge, uses_history=False
    ),
    "ridges": Method(Family.CONTENT, "Both ridges", alias_for="0.4*member_ridge + 0.6*film_ridge"),
    "user_knn": Method(Family.NEIGHBORHOOD, "User-based neighbours", UserKNN),
    "item_knn": Method(Family.NEIGHBORHOOD, "Item-based neighbours", ItemKNN),
    "knn": Method(
        Family.NEIGHBORHOOD, "User-based and item-based", alias_for="user_knn + item_knn"
    ),
    "clusters": Method(Family.NEIGHBORHOOD, "Clusters of members", UserClusters),
    "svd": Method(Family.FACTORIZATION, "Biased SVD", BiasedSVD),
    "nmf": Method(Family.FACTORIZATION, "Non-negative factorisation", NonNegativeMF),
    "als": Method(Family.FACTORIZATION, "Implicit ALS", ImplicitALS),
    "lightfm": Method(Family.FACTORIZATION, "LightFM alone", StandaloneLightFM),
    "ease": Method(Family.FACTORIZATION, "EASE", EASE),
    "next_up": Method(Family.FACTORIZATION, "Ridge from the last films to the next", NextItemRidge),
    "together": Method(Family.FACTORIZATION, "Rated together", Cooccurrence),
    "two_tower": Method(Family.NEURAL, "Two-tower network", TwoTower),
    "neural_stars": Method(Family.NEURAL, "Neural rating model", NeuralRatingModel),
}
