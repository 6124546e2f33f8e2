from typing import Self

import numpy as np

from recommender.engine.data.snapshot import Snapshot
from recommender.engine.scorers.content.content_profile import ContentProfile

COMPONENT_COUNT = 64


class EmbeddingProfile(ContentProfile):
    """`ContentProfile`, where x is a language model's embedding of the film's story."""

    @classmethod
    def fit(cls, snapshot: Snapshot) -> Self:
        """Keep the principal components of the embeddings in `snapshot`."""
        return cls(np.asfortranarray(snapshot.details.reduce_embeddings(COMPONENT_COUNT)))
