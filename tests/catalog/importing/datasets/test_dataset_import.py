import pytest
from django.core.management import CommandError, call_command

from accounts.models import Dataset, Rater
from catalog.library import actions
from catalog.models import DatasetFilm, Film, Rating
from jobs.progress import ignore_progress
from matinee.services import film_merge
from tests.support.datasets import create_film, get_film_by_title

RATINGS_HEADER = "userId,movieId,rating\n"


def build_files(*titles, ratings="1,0,4\n", links=""):
    """Return the files of a dataset in which the id of each of `titles` is its index."""
    movies = "".join(f'{number},"{title}",Drama\n' for number, title in enumerate(titles))
    return {
        "movies_csv": f"movieId,title,genres\n{movies}",
        "ratings_csv": RATINGS_HEADER + ratings,
        "links_csv": f"movieId,imdbId\n{links}",
    }


def get_film_ids(dataset_name):
    links = DatasetFilm.objects.filter(dataset__name=dataset_name).order_by("source_id")
    return list(links.values_list("film", flat=True))


def dump_tables():
    return [list(model.objects.values()) for model in (Dataset, Rater, Film, DatasetFilm, Rating)]


def test_repeated_import_changes_nothing_under_any_name(import_dataset):
    import_dataset("first", **build_files("Heat (1995)"))
    before = dump_tables()
    for name in ("first", "a copy"):
        assert import_dataset(name, **build_files("Heat (1995)")).startswith("Nothing changed")
    assert dump_tables() == before


def test_second_dataset_matches_by_imdb_id_or_by_title_and_year(import_dataset):
    titles = ["Heat (1995)", "Seven (a.k.a. Se7en) (1995)", "Amélie (2001)", "Fly, The (1986)"]
    import_dataset("first", **build_files(*titles, links="0,113277\n"))
    variant_titles = [
        "Fuego contra fuego (1996)",
        "Se7en (1995)",
        "AMELIE (2001)",
        "The Fly (1958)",
    ]
    import_dataset("second", **build_files(*variant_titles, links="0,tt0113277\n2,211915\n"))
    assert get_film_ids("first")[:3] == get_film_ids("second")[:3]
    assert Film.objects.filter(title="The Fly").count() == 2
    assert get_film_by_title("Amélie").imdb_id == "tt0211915"
    assert get_film_by_title("Heat").rating_set.count() == 2


@pytest.mark.parametrize(("shared_count", "corrected_match_count"), [(20, 2), (3, 0)])
def test_corrected_titles_match_only_if_datasets_share_ids(
    import_dataset, shared_count, corrected_match_count
):
    shared_titles = [f"Film {number} (2000)" for number in range(shared_count)]
    import_dataset(
        "first",
        **build_files(
            *shared_titles, "Tampopo (1985)", "Wrong Trousers, The (1993)", "Emma (1996)"
        ),
    )
    corrected_titles = [
        "Tampopo (1986)",
        "Wallace & Gromit: The Wrong Trousers (1993)",
        "Fargo (1996)",
    ]
    import_dataset("second", **build_files(*shared_titles, *corrected_titles))
    assert (
        len(set(get_film_ids("first")) & set(get_film_ids("second")))
        == shared_count + corrected_match_count
    )


def test_row_order_does_not_change_the_fingerprint(import_dataset):
    import_dataset("first", **build_files("Heat (1995)", ratings="1,0,4\n2,0,5\n"))
    assert "Nothing" in import_dataset(
        "second", **build_files("Heat (1995)", ratings="2,0,5\n1,0,4\n")
    )


def test_same_title_with_another_imdb_id_is_another_film(import_dataset):
    import_dataset("first", **build_files("Hamlet (2000)", links="0,171359\n"))
    import_dataset("second", **build_files("Hamlet (2000)", links="0,243951\n"))
    assert Film.objects.count() == 2


def test_two_rows_of_one_dataset_remain_two_films(import_dataset):
    import_dataset("first", **build_files("Deceiver (1997)", links="0,119527\n"))
    files = build_files("Deceiver (1997)", "Deceiver (1997)", links="0,119527\n1,119527\n")
    import_dataset("second", **files)
    assert len(set(get_film_ids("second"))) == Film.objects.count() == 2


def test_extended_dataset_replaces_itself_after_a_film_edit(import_dataset):
    import_dataset("club", **build_files("Heat (1995)"))
    Film.objects.update(title="Heat: the Director's Cut")
    import_dataset("club", **build_files("Heat (1995)", "Alien (1979)", ratings="1,0,4\n2,1,5\n"))
    assert (Film.objects.count(), Rater.objects.count(), Rating.objects.count()) == (2, 2, 2)


@pytest.mark.parametrize("links", ["", "0,114369\n", "1,114369\n", "0,114369\n1,999\n"])
@pytest.mark.parametrize("name", ["club", "another"])
def test_merged_film_is_not_created_again(import_dataset, links, name):
    titles, ratings = ["Seven (1995)", "Se7en (1996)"], "1,0,4\n1,1,3\n2,1,5\n"
    import_dataset("club", **build_files(*titles, ratings=ratings, links=links))
    film_merge.merge_duplicate_film(
        get_film_by_title("Se7en").pk, get_film_by_title("Seven").pk, ignore_progress
    )
    import_dataset(name, **build_files(*titles, ratings=ratings + "3,1,2\n", links=links))
    kept_film = Film.objects.get()
    assert get_film_ids(name) == [kept_film.pk, kept_film.pk]
    stored_ratings = Rating.objects.filter(rater__dataset__name=name)
    assert dict(stored_ratings.values_list("rater__source_id", "stars")) == {"1": 3, "2": 5, "3": 2}


def test_imdb_id_of_merged_film_matches_the_kept_film(import_dataset):
    import_dataset(
        "first", **build_files("Seven (1995)", "Se7en (1996)", links="0,114369\n1,999\n")
    )
    film_merge.merge_duplicate_film(
        get_film_by_title("Se7en").pk, get_film_by_title("Seven").pk, ignore_progress
    )
    import_dataset("second", **build_files("Sieben (1997)", "Seven (1995)", links="0,999\n"))
    assert get_film_ids("second") == [Film.objects.get().pk] * 2


def test_different_data_under_an_existing_name_requires_replace(import_dataset):
    import_dataset("data", **build_files("Heat (1995)"))
    before, other_files = dump_tables(), build_files("Alien (1979)")
    with pytest.raises(CommandError, match=r"--name OTHER.*--replace"):
        import_dataset("data", **other_files)
    assert dump_tables() == before
    import_dataset("data", "--replace", **other_files)
    assert Rating.objects.get().film.title == "Alien"


def test_deleting_a_dataset_keeps_films_and_member_ratings(import_dataset, member, admin_client):
    import_dataset(**build_files("Heat (1995)"))
    actions.rate_film(member.rater, get_film_by_title("Heat"), 2)
    admin_client.post(f"/admin/accounts/dataset/{Dataset.objects.get().pk}/delete/", {"post": "y"})
    assert Rating.objects.get().rater == member.rater


def test_starter_dataset_imports_completely(db):
    summary = call_command("load_demo")
    assert summary == "Imported starter: 9,125 films (9,125 new), 671 people, 100,004 ratings."
    matrix = Film.objects.get(imdb_id="tt0133093")
    assert (matrix.title, matrix.year, matrix.rating_count) == ("The Matrix", 1999, 259)


def test_genre_spelling_variant_reuses_the_existing_genre(import_dataset):
    create_film("Alien", "Sci-Fi")
    movies = "movieId,title,genres\n1,Solaris (1972),Science Fiction"
    import_dataset(movies_csv=movies, ratings_csv="userId,movieId,rating\n1,1,4")
    assert [*get_film_by_title("Solaris").genres.values_list("name", flat=True)] == ["Sci-Fi"]


def test_title_matches_regardless_of_spaces(import_dataset):
    film = create_film("Spider-Man", year=2002)
    import_dataset("set", **build_files("Spiderman (2002)"))
    assert get_film_ids("set") == [film.pk]


def test_fingerprint_is_stable(import_dataset):
    """Existing sites store fingerprints, and would import the same data twice after a change."""
    import_dataset(
        movies_csv=(
            'movieId,title,genres\n1,"Postman, The (Postino, Il) (1994)",Comedy|Drama\n2,Heat,\n'
        ),
        links_csv="movieId,imdbId,tmdbId\n1,110877,11010\n",
        tags_csv="movieId,tag\n1,poetry\n",
        users_csv="userId,gender,age,occupation\n1,F,25,artist\n",
        ratings_csv="userId,movieId,rating,timestamp\n1,1,4.5,978300760\n2,2,3,\n",
    )
    expected = "23fe630e3cfbf88193fe7c18fde64abe33043cd2707be8e712301206c87409a4"
    assert Dataset.objects.get().fingerprint == expected
