import pytest

from catalog.films import series


@pytest.mark.parametrize(
    ("original_title", "sequel_title"),
    [
        ("Toy Story", "Toy Story 2"),
        ("The Godfather", "The Godfather: Part II"),
        ("Rocky", "Rocky V"),
        ("Alien", "Aliens"),
        ("The Matrix", "The Matrix Reloaded"),
        ("Kill Bill: Vol. 1", "Kill Bill: Vol. 2"),
        ("The Terminator", "Terminator 2: Judgment Day"),
        ("Harry Potter and the Sorcerer's Stone", "Harry Potter and the Goblet of Fire"),
    ],
)
def test_sequel_is_inferred_from_title(original_title, sequel_title):
    original, sequel = series.infer_series([(original_title, ""), (sequel_title, "")])
    assert sequel == (original.series, True)


def test_remake_is_not_sequel_and_series_field_takes_precedence():
    films = [("Hamlet", ""), ("Alien", ""), ("Alien Nation", ""), ("Dr. No", "Bond")]
    hamlet, alien, nation, bond = series.infer_series(films)
    assert not hamlet.may_be_sequel
    assert alien.series != nation.series
    assert bond == ("bond", True)
