"""Resolve the ids of films that were merged into other films.

A merge re-points earlier `MergedFilm` rows to the surviving film, so one lookup is enough.
"""

from collections.abc import Collection, Iterable

from django.db import connection

from catalog.models import Film, MergedFilm


def get_merge_targets(film_ids: Collection[int]) -> dict[int, int]:
    """Return {former id: current id} for those of `film_ids` that were merged into another film."""
    if not film_ids:
        return {}  # the common case, in which building the empty query would be the whole cost
    merges = MergedFilm.objects.filter(former_id__in=film_ids)
    return dict(merges.values_list("former_id", "film"))


def get_former_ids(film_ids: Iterable[int]) -> dict[int, int]:
    """Return {former id: current id} for every film that was merged into one of `film_ids`."""
    merges = MergedFilm.objects.filter(film__in=film_ids)
    return dict(merges.values_list("former_id", "film"))


def resolve_film_ids(film_ids: Iterable[int]) -> dict[int, int]:
    """Map each of `film_ids` to its film's current id, omitting the ids of deleted films."""
    requested_ids = set(film_ids)
    existing_ids = Film.objects.filter(pk__in=requested_ids).values_list("id", flat=True)
    current_ids = {film_id: film_id for film_id in existing_ids}
    return current_ids | get_merge_targets(requested_ids - current_ids.keys())


def lock_and_resolve_film_ids(film_ids: Iterable[int]) -> dict[int, int]:
    """Like `resolve_film_ids`, but first wait for merges, and defer new ones until the commit."""
    requested_ids = list(set(film_ids))
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT FROM catalog_film WHERE id = ANY(%s::bigint[]) FOR KEY SHARE", [requested_ids]
        )
    return resolve_film_ids(requested_ids)
