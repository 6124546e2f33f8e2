"""Match the titles in a comparison, such as "like Heat" or "Alien meets Jaws"."""

from catalog.films.queries.tokens import Tokens
from catalog.films.queries.vocabulary import WORDS
from catalog.films.search import find_film_by_title
from catalog.models import Film

MAX_TITLE_TOKENS = 14
MAX_LOOKUPS_PER_TITLE = 5
MAX_REFERENCE_COUNT = 5
# "X meets Y" is also a plot, and most nouns are the title of some obscure film.
MAX_POPULARITY_RANK = 3000

type TitleMatch = tuple[tuple[Film, ...], int]  # the films and the end index


def match_titles(tokens: Tokens, start: int) -> TitleMatch | None:
    """Match the list of titles at `start`."""
    films: list[Film] = []
    end = start
    while len(films) < MAX_REFERENCE_COUNT and (match := _match_title(tokens, start)):
        films.append(match[0])
        end = match[1]
        start = WORDS["title_separator"].skip_term(tokens, end)
        if start == end:
            # After a comma, only a capital distinguishes a title from a constraint or a mood.
            start += 1
            has_comma = tokens.get_key(end) == "," and start < len(tokens)
            if not (has_comma and tokens.is_capitalized(start)):
                break
    return (tuple(films), end) if films else None


def match_title_pair(tokens: Tokens, start: int) -> TitleMatch | None:
    """Match "X meets Y" at `start`, if both are well-known films."""
    keys = tokens.keys[start : start + MAX_TITLE_TOKENS]
    if "meets" not in keys or keys[0] in {"a", "an"}:
        return None
    separator_index = start + keys.index("meets")
    if WORDS["function_word"].skip_term(tokens, start) > separator_index:
        return None  # "boy meets girl"
    match = match_titles(tokens, start)
    if match and match[1] > separator_index and all(map(_is_well_known, match[0])):
        return match
    return None


def _match_title(tokens: Tokens, start: int) -> tuple[Film, int] | None:
    """Return the film with the longest title at `start`, and its end index."""
    ends = []
    for end in range(start + 1, min(start + MAX_TITLE_TOKENS, len(tokens)) + 1):
        key = tokens.get_key(end)
        is_final = key in {"", "but", "meets", ";"}
        if (
            is_final
            or not key[0].isalnum()
            or WORDS["title_separator"].match_term(tokens, end)
            or WORDS["title_terminator"].match_term(tokens, end)
        ):
            ends.append(end + 1 if key == ")" else end)  # "Heat (1995)"
        if is_final:
            break
    for end in reversed(ends[:MAX_LOOKUPS_PER_TITLE]):
        if film := find_film_by_title(tokens.get_text(start, end)):
            return film, end
    return None


def _is_well_known(film: Film) -> bool:
    more_popular_films = Film.objects.filter(popularity__gt=film.popularity).order_by()
    return not more_popular_films[MAX_POPULARITY_RANK:].exists()
