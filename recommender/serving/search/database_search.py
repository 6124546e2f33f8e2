"""Finds films for a search text in the database, where no trained model can."""

import re
from typing import Any

from django.db.models import Q, QuerySet

from catalog.films.browsing.filters import FilmFilter
from catalog.films.queries.results import ParsedQuery
from catalog.models import Film
from catalog.pagination import MAX_RANKING_DEPTH

MIN_WORD_LENGTH = 4  # shorter words are mostly articles and prepositions
MAX_WORD_COUNT = 6


def extract_words(text: str) -> list[str]:
    """Return the words of `text` that `search_database` requires."""
    words = re.findall(rf"\w{{{MIN_WORD_LENGTH},}}", text.lower())
    return list(dict.fromkeys(words))[:MAX_WORD_COUNT]


def search_database(parsed: ParsedQuery) -> list[int]:
    """Return the ids of the films that meet every part of `parsed`, most popular first.

    Each word must be in the summary or a tag. A reference film stands for its genres.
    """
    words = extract_words(parsed.remaining_text)
    if not (words or parsed.constraints or parsed.reference_films):
        return []
    films = FilmFilter(parsed.filter_parameters).result.films
    for word in words:
        tag_rows = Film.tags.through.objects.filter(tag__name__icontains=word)
        films = films.filter(Q(summary__icontains=word) | Q(pk__in=tag_rows.values("film")))
    for film in parsed.reference_films:
        films = films.filter(pk__in=_select_films_of_genres(genre__in=film.genres.all()))
    for modifier in parsed.modifiers:
        if modifier.genre:
            condition = Q(pk__in=_select_films_of_genres(genre__name=modifier.genre))
            films = films.filter(condition if modifier.sign > 0 else ~condition)
    return list(films.values_list("id", flat=True)[:MAX_RANKING_DEPTH])


def _select_films_of_genres(**lookups: object) -> QuerySet[Any, Any]:
    return Film.genres.through.objects.filter(**lookups).values("film")
