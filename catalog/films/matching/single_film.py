"""Builds a matcher for one reference, without loading the whole catalogue."""

from django.db.models import Q

from catalog import titles
from catalog.films.matching.matcher import FilmMatcher
from catalog.films.matching.references import FilmReference
from catalog.models import MergedFilm


def build_single_film_matcher(reference: FilmReference) -> FilmMatcher:
    """Return a matcher over only the films that share an id or a title with `reference`."""
    id_filter = Q(pk__in=[])
    if reference.imdb_id:
        id_filter |= Q(imdb_id=reference.imdb_id)
    if reference.tmdb_id:
        id_filter |= Q(tmdb_id=reference.tmdb_id)
    # A separate query, because a subquery in the OR would stop PostgreSQL from using the indexes.
    merge_target_ids = list(MergedFilm.objects.filter(id_filter).values_list("film", flat=True))
    film_filter = id_filter | Q(pk__in=merge_target_ids)
    if reference.imdb_id:
        film_filter |= Q(former_imdb_id=reference.imdb_id)
    for title in (reference.title, reference.original_title):
        if key := titles.build_match_key(title):
            film_filter |= Q(search_text__contains=f"| {titles.replace_number_words(key)} |")
    return FilmMatcher(film_filter)
