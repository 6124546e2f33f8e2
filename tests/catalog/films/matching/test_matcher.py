import pytest

from catalog.films.matching.matcher import FilmMatcher
from catalog.films.matching.references import FilmReference
from catalog.models import Film

CATALOG_FILMS = [
    ("Amélie", 2001, ["Le Fabuleux destin d'Amélie Poulain"]),
    ("The Matrix", 1999, []),
    ("Star Wars: Episode V - The Empire Strikes Back", 1980, []),
    ("Toy Soldiers 2: Recess", 1993, []),
    ("12 Angry Men", 1957, []),
    ("Bram Stoker's Dracula", 1992, []),
    ("Heat", 1995, []),
    ("The Heat", 2013, []),
    ("Hamlet", 2000, []),
    ("Hamlet", 2000, []),
    ("Dune", 1984, []),
    ("Kill Bill: Vol. 1", 2003, []),
    ("Scream", 1996, []),
    ("The Godfather: Part II", 1974, []),
    ("$", 1971, []),
    ("Mission: Impossible - Dead Reckoning Part One", 2023, []),
    ("The Mission", 2023, []),
    ("The Hobbit: An Unexpected Journey", 2012, []),
    ("Alien: Covenant", 2017, []),
]


@pytest.fixture
def matcher(db):
    for title, year, other_titles in CATALOG_FILMS:
        Film.objects.create(title=title, year=year, other_titles=other_titles)
    Film.objects.filter(title="Heat").update(imdb_id="tt0113277", tmdb_id=949)
    return FilmMatcher()


@pytest.mark.parametrize(
    ("reference", "expected_title"),
    [
        (FilmReference("AMELIE", 2001), "Amélie"),
        (FilmReference("Le fabuleux destin d’Amélie Poulain", 2001), "Amélie"),
        (FilmReference("Matrix, The", 1999), "The Matrix"),
        (FilmReference("The Matrix", 2000), "The Matrix"),
        (FilmReference("Matrix"), "The Matrix"),
        (FilmReference("Матрица", 1999, original_title="The Matrix"), "The Matrix"),
        (FilmReference("The Empire Strikes Back", 1980), CATALOG_FILMS[2][0]),
        (FilmReference("Toy Soldiers: Recess", 1993), CATALOG_FILMS[3][0]),
        (FilmReference("Twelve Angry Men", 1957), "12 Angry Men"),
        (FilmReference("Dracula", 1992), "Bram Stoker's Dracula"),
        (FilmReference("The Godfather 2", 1974), "The Godfather: Part II"),
        (FilmReference("The Godfater Part II", 1974), "The Godfather: Part II"),
        (FilmReference("Heat"), "Heat"),
        (FilmReference("Anything", imdb_id="tt0113277"), "Heat"),
        (FilmReference("", tmdb_id=949), "Heat"),
        (FilmReference("$", 1971), "$"),
        (
            FilmReference("Mission: Impossible \u2013 Dead Reckoning", 2023),
            "Mission: Impossible - Dead Reckoning Part One",
        ),
        (FilmReference("Hobbit", 2012), "The Hobbit: An Unexpected Journey"),
        (FilmReference("The Hobbit", 2012), "The Hobbit: An Unexpected Journey"),
    ],
)
def test_spelling_variants_match_the_film(matcher, reference, expected_title):
    assert matcher.match_reference(reference).film.title == expected_title


@pytest.mark.parametrize(
    ("reference", "candidate_count"),
    [
        (FilmReference("Hamlet", 2000), 2),
        (FilmReference("Dune", 1986), 1),
        (FilmReference("Heat", 1995, "tt9999999"), 1),
        (FilmReference("Scream: The Aftermath", 1997), 1),
        (FilmReference("The Scream", 1997), 1),
        (FilmReference("Kill Bill"), 1),
    ],
)
def test_uncertain_match_returns_candidates_but_no_film(matcher, reference, candidate_count):
    result = matcher.match_reference(reference)
    assert result.film is None
    assert len(result.candidates) == candidate_count


@pytest.mark.parametrize(
    "reference",
    [
        FilmReference("Dune", 2021),
        FilmReference("Heat", tmdb_id=26263),
        FilmReference("Kill Bill: Vol. 2", 2003),
        FilmReference("Scream 2", 1997),
        FilmReference("?", 1971),
        FilmReference("Mission: Improbable", 2023),
        FilmReference("The Covenant", 2017),
    ],
)
def test_remake_or_sequel_has_no_candidates(matcher, reference):
    assert matcher.match_reference(reference).candidates == []
