"""Search people by name in PostgreSQL."""

from django.db import connection
from rapidfuzz.distance import OSA

from catalog.models import Person
from catalog.titles import build_match_key
from database.prepared import PreparedQuery, build_model_instance, get_column_names

MIN_NAME_LENGTH = 3
MAX_PERSON_CANDIDATES = 1000
MAX_MATCHED_PEOPLE = 5  # only the films of this many of the most popular candidates match
CHARACTERS_PER_TYPO = 5
MAX_TYPOS = 2

# Only the first condition can use the trigram index.
_PEOPLE_BY_PATTERNS_QUERY = PreparedQuery(f"""
    SELECT id FROM catalog_person
    WHERE search_text LIKE $1 AND search_text LIKE ALL($2::text[]) LIMIT {MAX_PERSON_CANDIDATES}
""")
_SIMILAR_PEOPLE_QUERY = PreparedQuery(f"""
    SELECT id, search_text FROM catalog_person
    WHERE search_text %> $1::text LIMIT {MAX_PERSON_CANDIDATES}
""")
# The first $2 of the people $1, by the total popularity of their published films, if they have any.
_TOP_PEOPLE_SQL = """
    SELECT person_id, sum(popularity) AS popularity
    FROM catalog_credit JOIN catalog_film AS film ON film.id = film_id
    WHERE person_id = ANY($1::bigint[]) AND status = 'published'
    GROUP BY person_id ORDER BY 2 DESC, person_id LIMIT $2
"""
_TOP_PEOPLE_QUERY = PreparedQuery(f"""
    SELECT {", ".join(get_column_names(Person))}
    FROM ({_TOP_PEOPLE_SQL}) AS top JOIN catalog_person ON id = person_id
    ORDER BY popularity DESC, id
""")
_CREDITED_FILMS_QUERY = PreparedQuery(
    f"SELECT film_id FROM ({_TOP_PEOPLE_SQL}) AS top JOIN catalog_credit USING (person_id)"
)


def search_people(text: str, limit: int, *, allow_fuzzy: bool = False) -> list[Person]:
    """Return up to `limit` people with a published film, most popular first.

    Each word of `text` must be a prefix of a word in the name. If none match and `allow_fuzzy`
    is true, typos are tolerated.
    """
    key = build_match_key(text)
    person_ids = match_names(key, whole_words=False)
    if not person_ids and allow_fuzzy:
        person_ids = match_names_fuzzily(key)
    rows = _TOP_PEOPLE_QUERY(person_ids, limit) if person_ids else []
    return [build_model_instance(Person, iter(row)) for row in rows]


def find_person_ids(name: str) -> list[int]:
    """Match `name` by whole words, then by prefixes, then fuzzily. Return the first hits."""
    key = build_match_key(name)
    return (
        match_names(key, whole_words=True)
        or match_names(key, whole_words=False)
        or match_names_fuzzily(key)
    )


def match_names(key: str, *, whole_words: bool) -> list[int]:
    """Return the ids of the people whose names contain each word of `key`, whole or as a prefix."""
    if len(key) < MIN_NAME_LENGTH:
        return []
    word_end = " " if whole_words else ""
    patterns = [f"% {word}{word_end}%" for word in key.split()]  # a key contains no wildcards
    indexed_pattern = max(patterns, key=len)
    return [person_id for (person_id,) in _PEOPLE_BY_PATTERNS_QUERY(indexed_pattern, patterns)]


def match_names_fuzzily(key: str) -> list[int]:
    """Return the ids of the people whose names contain each word of `key`, allowing typos."""
    if len(key) < CHARACTERS_PER_TYPO:
        return []
    with connection.cursor() as cursor:
        # The default threshold would miss most transpositions.
        cursor.execute("SET pg_trgm.word_similarity_threshold = 0.4")
    # Trigram similarity alone would match "Barbie" to every Barbara.
    return [
        person_id
        for person_id, search_text in _SIMILAR_PEOPLE_QUERY(key)
        if all(_has_similar_word(search_text, query_word) for query_word in key.split())
    ]


def fetch_credited_film_ids(person_ids: list[int]) -> list[int]:
    """Return the ids of the films of the most popular of `person_ids`."""
    rows = _CREDITED_FILMS_QUERY(person_ids, MAX_MATCHED_PEOPLE) if person_ids else []
    return [film_id for (film_id,) in rows]


def _has_similar_word(search_text: str, query_word: str) -> bool:
    max_typos = min(len(query_word) // CHARACTERS_PER_TYPO, MAX_TYPOS)
    return any(OSA.distance(query_word, word) <= max_typos for word in search_text.split())
