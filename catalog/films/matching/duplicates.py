"""Finds films that the catalogue may contain twice."""

from django.db import connection

from catalog.models import Film

# Two IMDb ids usually mean two films. Ids go stale, so such pairs of one year are listed, last.
_DUPLICATE_PAIRS_SQL = """
    WITH film AS (
        SELECT id, year, imdb_id, tmdb_id, popularity, key
        FROM catalog_film, unnest(string_to_array(btrim(search_text, '| '), ' | ')) AS key
    )
    SELECT older.id, newer.id, older.popularity + newer.popularity AS popularity,
        '' NOT IN (older.imdb_id, newer.imdb_id) AS has_two_imdb_ids
    FROM film AS older JOIN film AS newer ON older.key = newer.key AND older.id < newer.id
    WHERE older.year = newer.year OR (
        coalesce(abs(older.year - newer.year) = 1, true) AND '' IN (older.imdb_id, newer.imdb_id)
    )
    UNION
    SELECT older.id, newer.id, older.popularity + newer.popularity, false
    FROM catalog_film AS older JOIN catalog_film AS newer USING (tmdb_id)
    WHERE older.id < newer.id
    ORDER BY has_two_imdb_ids, popularity DESC, 1, 2 LIMIT %s
"""


def find_duplicate_pairs(limit: int) -> list[tuple[Film, Film]]:
    """Return up to `limit` pairs of films that share a title within a year, or a TMDB id."""
    with connection.cursor() as cursor:
        cursor.execute(_DUPLICATE_PAIRS_SQL, [limit])
        id_pairs = dict.fromkeys(row[:2] for row in cursor.fetchall())
    films = Film.objects.in_bulk({film_id for id_pair in id_pairs for film_id in id_pair})
    return [(films[first_id], films[second_id]) for first_id, second_id in id_pairs]
