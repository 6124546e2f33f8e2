from catalog.films.merged_ids import get_former_ids, get_merge_targets, resolve_film_ids
from tests.support.datasets import create_film

FORMER_ID = 10**9
DELETED_ID = 10**9 + 1


def test_former_ids_resolve_to_surviving_film(db):
    film = create_film("Heat")
    film.merged.create(former_id=FORMER_ID)
    film_ids = [film.pk, FORMER_ID, DELETED_ID]

    assert get_merge_targets(film_ids) == {FORMER_ID: film.pk}
    assert get_former_ids([film.pk]) == {FORMER_ID: film.pk}
    assert resolve_film_ids(film_ids) == {film.pk: film.pk, FORMER_ID: film.pk}
