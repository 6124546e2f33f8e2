from catalog.films.matching.assignment import OneToOneAssignment
from catalog.films.matching.references import CatalogFilm

HAMLET = CatalogFilm(1, "Hamlet", [], 2000, "", None)
OTHER_HAMLET = CatalogFilm(2, "Hamlet", [], 2000, "", None)


def test_first_claim_keeps_the_film():
    assignment = OneToOneAssignment()
    assert assignment.claim_film(5, [HAMLET]) == HAMLET
    assert assignment.claim_film(6, [HAMLET]) is None
    assert assignment.get_claiming_row_index(HAMLET) == 5
    assert assignment.films_by_row_index == {5: HAMLET}


def test_ambiguous_claim_succeeds_only_when_one_candidate_remains():
    assignment = OneToOneAssignment()
    assert assignment.claim_film(0, [HAMLET, OTHER_HAMLET]) is None
    assignment.claim_film(1, [HAMLET])
    assert assignment.claim_film(0, [HAMLET, OTHER_HAMLET]) == OTHER_HAMLET


def test_merged_film_remains_available_to_its_own_row():
    assignment = OneToOneAssignment()
    assignment.assign_merged_film(0, HAMLET)
    assert assignment.claim_film(1, [HAMLET]) == HAMLET
    assert assignment.films_by_row_index == {0: HAMLET, 1: HAMLET}
