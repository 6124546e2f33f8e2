"""Choose the CSS classes of a generated poster, for a film that has no poster image.

The classes are defined in static/css/posters.css. Each choice is seeded with the film's title, so
a film always gets the same poster.
"""

import random
from collections.abc import Sequence
from typing import NamedTuple

PALETTE_COUNT = 24
MOTIF_COUNT = 20
MOTIF_POSITION_COUNT = 5
LAYOUT_COUNT = 4
LETTERING_COUNT = 6

DARK_PALETTES = (0, 1, 2, 14, 15)
RED_PALETTES = (0, 7, 14, 16)
COOL_PALETTES = (2, 3, 4, 5, 6, 15, 17, 18)
BRIGHT_PALETTES = (6, 8, 9, 10, 11, 12, 13, 19, 20, 21, 22)
EARTH_PALETTES = (7, 8, 9, 13, 16, 23)

# The maximum (word length, title length) that fits at each font size, largest font first.
FONT_SIZE_LIMITS = ((6, 14), (8, 22), (10, 34), (13, 55))


class PosterTheme(NamedTuple):
    palettes: Sequence[int]
    motifs: Sequence[int]


DEFAULT_THEME = PosterTheme(range(PALETTE_COUNT), range(MOTIF_COUNT))
# The first of these genres that a film has decides its theme.
THEMES_BY_GENRE = {
    "Horror": PosterTheme(DARK_PALETTES + RED_PALETTES, (1, 3, 5, 6, 10, 11, 12, 13, 17, 18)),
    "Film-Noir": PosterTheme((1, 2, 3, 14, 23), (2, 5, 6, 9, 11, 13, 18)),
    "Animation": PosterTheme(BRIGHT_PALETTES, (0, 3, 4, 7, 8, 12, 14, 15, 16, 17, 19)),
    "Children": PosterTheme(BRIGHT_PALETTES, (0, 3, 4, 7, 8, 12, 14, 15, 16, 17, 19)),
    "Sci-Fi": PosterTheme(COOL_PALETTES, (0, 1, 2, 3, 6, 7, 9, 10, 11, 14, 16, 18)),
    "Western": PosterTheme(EARTH_PALETTES, (0, 4, 7, 11, 15, 17)),
    "War": PosterTheme((*EARTH_PALETTES, 1, 2, 12), (0, 2, 4, 5, 7, 11, 15, 18)),
    "Romance": PosterTheme(
        (4, 6, 9, 10, 11, 13, 16, 19, 20, 22), (0, 1, 3, 6, 8, 9, 12, 15, 16, 19)
    ),
    "Comedy": PosterTheme((*BRIGHT_PALETTES, 7, 17), range(MOTIF_COUNT)),
    "Thriller": PosterTheme(DARK_PALETTES + COOL_PALETTES + RED_PALETTES, (*range(14), 16, 18)),
    "Crime": PosterTheme((*DARK_PALETTES, *EARTH_PALETTES, 3, 4), (*range(14), 16, 18)),
}


def choose_artwork_classes(title: str, year: int | None, genres: Sequence[str]) -> str:
    """Return the classes for the palette, the motif, its position and the layout."""
    themes = (theme for genre, theme in THEMES_BY_GENRE.items() if genre in genres)
    theme = next(themes, DEFAULT_THEME)
    rng = random.Random(f"{title} {year}")
    palette = rng.choice(theme.palettes)
    motif = rng.choice(theme.motifs)
    position = rng.randrange(MOTIF_POSITION_COUNT)
    layout = rng.randrange(LAYOUT_COUNT)
    return f"palette-{palette} motif-{motif} place-{position} layout-{layout}"


def choose_lettering_classes(title: str) -> str:
    """Return the classes for the typeface and for the largest font size at which `title` fits."""
    word_length = max(map(len, title.split()), default=0)
    size = sum(
        word_length > max_word_length or len(title) > max_title_length
        for max_word_length, max_title_length in FONT_SIZE_LIMITS
    )
    lettering = random.Random(title).randrange(LETTERING_COUNT)
    return f"lettering-{lettering} size-{size}"
