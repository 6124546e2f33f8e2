"""The titles and notes of rows. They must not claim more than the data show."""

from catalog.films.cards import FilmCard
from catalog.models import Person
from recommender.engine.ranking.reasons import ReasonType
from recommender.engine.ranking.rows import Row, RowKind

_FRIEND_REASON_TYPES = {ReasonType.FRIEND_FAVORITE, ReasonType.SIMILAR_TO_FRIEND_FAVORITES}

# (title template, note) by row kind.
_ROW_HEADINGS = {
    RowKind.BECAUSE_YOU_WATCHED: ("Because you watched {film}", ""),
    RowKind.SERENDIPITY: ("Something different", "Lesser-known films, outside your usual genres"),
    RowKind.FRIENDS: ("Friends loved", "From the people you follow"),
    RowKind.NEW_RELEASES: ("New releases for you", "From the last year and a half"),
    RowKind.DIRECTOR: ("More from {person}", "A director whose films you rate highly"),
    RowKind.NEW: ("New here", "Lately added to the catalogue"),
    RowKind.TRENDING: ("Trending", "Rising in the latest ratings"),
    RowKind.TOP_RATED: ("Top rated", "High marks from many people"),
    RowKind.GENRE: ("Well liked in {genre}", "Highly rated, with the likeliest picks first"),
}
ROW_NAMES = {
    RowKind.PICKS: "Top picks",
    RowKind.CURATED: "Curated rows",
    **{
        kind: title.format(film="…", genre="…", person="…")
        for kind, (title, _) in _ROW_HEADINGS.items()
    },
}


def format_row_heading(
    row: Row, seed: FilmCard | None, person: Person | None, *, is_personal: bool
) -> tuple[str, str]:
    """Return the title of `row`, and a note on how its films were selected.

    `is_personal` is whether the member has watched, listed or picked a film.
    """
    if row.kind is RowKind.PICKS:
        return _format_picks_heading(row, is_personal=is_personal)
    if row.kind is RowKind.SERENDIPITY and not is_personal:
        return "Something different", "Away from the best-known films"
    if seed and not seed.is_seen:
        return f"More like {seed.title}", ""
    title, note = _ROW_HEADINGS[row.kind]
    if row.kind is RowKind.NEW_RELEASES and not is_personal:
        title = "New releases"
    return title.format(film=seed and seed.title, genre=row.genre, person=person), note


def _format_picks_heading(row: Row, *, is_personal: bool) -> tuple[str, str]:
    reason_types = {reason.type for reason in row.reasons}
    if row.method_title:
        return "Top picks", f"By this site's method: {row.method_title}"
    if ReasonType.LIKED in reason_types:
        return "Top picks", "From the films that you liked"
    if ReasonType.PICKED in reason_types:
        return "Top picks", "From the films that you chose"
    if is_personal:
        return "Top picks", "From all the films in your library"
    if ReasonType.OPENED in reason_types:
        return "Top picks", "From the films that you looked at"
    if reason_types & _FRIEND_REASON_TYPES:
        return "Top picks", "From your friends' tastes, until you rate some films"
    if ReasonType.PROFILE in reason_types:
        return "Top picks", "From your profile, until you rate some films"
    if reason_types == {ReasonType.UNRATED}:
        return "From the catalogue", "Too few ratings so far to rank them"
    return "Popular picks", "Crowd favourites, until you rate some films that you love"
