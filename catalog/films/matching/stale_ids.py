"""Datasets link some films to IMDb ids that IMDb has since retired."""

from django.db.models import Exists, OuterRef, Q

from catalog.models import DatasetFilm

# The id came from a dataset, and nobody has set it or found votes under it since. If a complete
# list has no votes under it either, a film of that list with its title and year is the same film.
HAS_UNCONFIRMED_IMDB_ID = Q(
    Exists(DatasetFilm.objects.filter(film=OuterRef("pk"))),
    ~Q(imdb_id=""),
    ~Q(field_sources__has_key="imdb_id") | Q(field_sources__imdb_id="movielens"),
    votes=None,
)
