"""The Top 250."""

from catalog.films.browsing.sort_orders import apply_sort_order
from catalog.films.cache import cache_per_catalog_version
from catalog.models import Film

TOP_RATED_COUNT = 250


@cache_per_catalog_version()
def get_top_rated_film_ids() -> list[int]:
    """Return the ids of the published films with the highest quality, best first."""
    rated_films = Film.objects.filter_published().filter(kind=Film.Kind.FILM, quality__gt=0)
    film_ids = apply_sort_order(rated_films, "rating").values_list("id", flat=True)
    return list(film_ids[:TOP_RATED_COUNT])
