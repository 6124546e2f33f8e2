"""Queries for the collections that editors curate."""

import numpy as np
from django.db.models import F

from catalog.films.cache import cache_per_catalog_version
from catalog.models import Collection, Film
from catalog.models.films import FilmQuerySet


def get_collection_films(collection: Collection) -> FilmQuerySet:
    """Return the published films of `collection` in the editors' order."""
    films = Film.objects.filter_published().filter(collectionentry__collection=collection)
    films = films.annotate(position=F("collectionentry__position"), entry=F("collectionentry__id"))
    return films.order_by("position", "entry", "id")


@cache_per_catalog_version()
def get_pinned_collections() -> list[tuple[Collection, np.ndarray]]:
    """Return each pinned collection with the ordered ids of its published films."""
    pinned_collections = []
    for collection in Collection.objects.filter(is_pinned=True):
        film_ids = get_collection_films(collection).values_list("id", flat=True)
        pinned_collections.append((collection, np.array(film_ids, np.int64)))
    return pinned_collections
