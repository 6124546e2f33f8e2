"""Measure search with misspelled titles on a loaded site.

./run shell -v0 -c "from benchmarks import title_typos; title_typos.main()"

Each of the best-known titles gets one seeded edit of each type. A search is correct if its first
result has that title: nothing in the query distinguishes a remake, unless it includes the year.
"""

import random
import string
from collections import defaultdict

from catalog.films.search import search_films
from catalog.models import Film

TITLE_COUNT = 1000
EDIT_TYPES = ("insertion", "deletion", "substitution", "transposition")


def add_typo(title: str, edit_type: str, rng: random.Random) -> str | None:
    """Return `title` with one edit of `edit_type` at a random letter, or None if there is none."""
    edits = []
    for index, character in enumerate(title):
        if not character.isalpha():
            continue
        before, after = title[:index], title[index + 1 :]
        letter = rng.choice(string.ascii_lowercase)
        edits.append(
            {
                "insertion": before + character + letter + after,
                "deletion": before + after,
                "substitution": before + letter + after,
                "transposition": before + after[:1] + character + after[1:],
            }[edit_type]
        )
    typos = [edit for edit in edits if edit.strip() and edit != title]
    return rng.choice(typos) if typos else None


def measure_accuracy(seed: int = 0) -> dict[str, float]:
    """Return the fraction of correct searches by category."""
    films = Film.objects.filter_published()
    rng = random.Random(seed)
    outcomes = defaultdict(list)

    def search_first_film(text: str) -> tuple[str, int | None]:
        return search_films(films, text).films.values_list("title", "year").first() or ("", None)

    for film in films.order_by("-popularity", "id")[:TITLE_COUNT]:
        outcomes["no typo"].append(search_first_film(film.title)[0] == film.title)
        typos = {
            edit_type: typo
            for edit_type in EDIT_TYPES
            if (typo := add_typo(film.title.lower(), edit_type, rng))
        }
        for edit_type, typo in typos.items():
            is_correct = search_first_film(typo)[0] == film.title
            outcomes[edit_type].append(is_correct)
            outcomes["any typo"].append(is_correct)
        if typos and film.year:
            text = f"{rng.choice(list(typos.values()))} {film.year}"
            outcomes["any typo, with year"].append(
                search_first_film(text) == (film.title, film.year)
            )
    return {category: sum(values) / len(values) for category, values in sorted(outcomes.items())}


def main() -> None:
    for category, accuracy in measure_accuracy().items():
        print(f"{accuracy:6.1%} {category}")
