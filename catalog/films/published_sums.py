"""Publishes sums over many films, in which one member's changes can have any size."""

from collections.abc import Mapping, Sequence

import numpy as np
from django.db import transaction
from django.utils.crypto import salted_hmac

from catalog.models import PublishedSum
from policy.publication import build_histograms, is_update_publishable
from policy.rating_statistics import MIN_RATER_COUNT


@transaction.atomic
def publish_sum(name: str, vectors_by_rater: Mapping[int, Sequence[float]]) -> list[float] | None:
    """Return the element-wise sum of `vectors_by_rater`, as last published under `name`.

    The sum is updated once the vectors of `MIN_RATER_COUNT` raters have changed, and is None if
    fewer raters contributed to it. A zero vector is no contribution.
    """
    vectors = {rater_id: vector for rater_id, vector in vectors_by_rater.items() if any(vector)}
    digests = sorted(_hash_contribution(name, *item) for item in vectors.items())
    published, _ = PublishedSum.objects.select_for_update().get_or_create(name=name)
    if is_update_publishable(*build_histograms(published.contribution_digests, digests)):
        published.totals, published.contribution_digests = None, []
        if len(vectors) >= MIN_RATER_COUNT:
            published.totals = np.sum(list(vectors.values()), axis=0, dtype=float).tolist()
            published.contribution_digests = digests
        published.save()
    return published.totals


def _hash_contribution(name: str, rater_id: int, vector: Sequence[float]) -> int:
    contribution = repr([rater_id, *map(float, vector)])
    digest = salted_hmac(f"published sum {name}", contribution, algorithm="sha256").digest()
    return int.from_bytes(digest[:8], signed=True)
