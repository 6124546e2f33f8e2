"""Reading of a dataset's files, in each layout and encoding."""

import gzip
import zipfile
from datetime import UTC, datetime

import pytest
from django.core.management import CommandError, call_command

from accounts.models import Dataset, Rater
from catalog.importing import archives
from catalog.models import Film, Rating

MOVIES = 'movieId,title,genres\n1,"Misérables, Les (1995)",Drama|Children\'s\n2,Heat (1995),Crime\n'
RATINGS = "userId,movieId,rating,timestamp\n7,1,4,978300760\n7,2,3,978300761\n"
USERS = "userId,gender,age,occupation\n7,F,25,academic/educator\n"
CSV_FILES = {"movies_csv": MOVIES, "ratings_csv": RATINGS, "users_csv": USERS}


def format_genre_flags(*set_indexes):
    return "|".join("1" if index in set_indexes else "0" for index in range(19))


def transform_csv_files(transform):
    return {name: transform(text) for name, text in CSV_FILES.items()}


FILE_VARIANTS = {
    "csv": CSV_FILES,
    "1m": {
        "movies_dat": (
            "1::Misérables, Les (1995)::Drama|Children's\n2::Heat (1995)::Crime\n"
        ).encode("latin-1"),
        "ratings_dat": "7::1::4::978300760\n7::2::3::978300761\n",
        "users_dat": "7::F::25::1::48067\n",
    },
    "100k": {
        "u_item": (
            f"1|Misérables, Les (1995)|01-Jan-1995||link|{format_genre_flags(4, 8)}\n"
            f"2|Heat (1995)|01-Jan-1995||link|{format_genre_flags(6)}\n"
        ).encode("latin-1"),
        "u_data": "7\t1\t4\t978300760\n7\t2\t3\t978300761\n",
        "u_user": "7|25|F|educator|85711\n",
    },
    "gzipped": {f"{name}_gz": gzip.compress(text.encode()) for name, text in CSV_FILES.items()},
    "utf-16": transform_csv_files(lambda text: text.encode("utf-16")),
    "windows": transform_csv_files(lambda text: text.replace("\n", "\r\n").encode("cp1252")),
    "byte order mark": transform_csv_files(lambda text: text.encode("utf-8-sig")),
    "title and empty rows": transform_csv_files(lambda text: f"My export\n\n{text}\n,,\n"),
    "european spreadsheet": {
        **CSV_FILES,
        "ratings_csv": "Rating;User ID;Movie ID;Timestamp\n4,0;7;01;978300760\n3;7;2;978300761",
    },
    "written dates": {
        **CSV_FILES,
        "ratings_csv": RATINGS.replace("978300760", "2000-12-31 22:12:40"),
    },
    "grouped digits": {**CSV_FILES, "ratings_csv": RATINGS.replace("978300760", '"978,300,760"')},
    "rated twice": {**CSV_FILES, "ratings_csv": RATINGS + "7,1,1,978300000\n"},
}


@pytest.mark.parametrize("variant", FILE_VARIANTS)
def test_every_file_variant_imports_the_same_data(import_dataset, variant):
    assert (
        import_dataset(**FILE_VARIANTS[variant])
        == "Imported set: 2 films (2 new), 1 people, 2 ratings."
    )
    film, rater = Film.objects.get(title="Les Misérables", year=1995), Rater.objects.get()
    assert [genre.name for genre in film.genres.all()] == ["Children", "Drama"]
    assert (rater.gender, rater.age, rater.occupation) == ("female", 25, "academic")
    rating = Rating.objects.get(film=film)
    assert (rating.stars, rating.rated_at) == (4, datetime(2000, 12, 31, 22, 12, 40, tzinfo=UTC))


def test_links_tags_and_missing_timestamps_are_read(import_dataset):
    import_dataset(
        movies_csv=MOVIES,
        ratings_csv=RATINGS.replace("978300761", ""),
        links_csv="movieId,imdbId,tmdbId\n2,113277,949\n1,,\n",
        tags_csv="userId,movieId,tag,timestamp\n7,2,Heist,1\n8,2,heist ,2\n",
    )
    heat = Film.objects.get(imdb_id="tt0113277", tmdb_id=949)
    assert [tag.name for tag in heat.tags.all()] == ["heist"]
    assert Rating.objects.get(rated_at=None).film == heat


def test_eight_digit_timestamp_is_read_as_a_date(import_dataset):
    import_dataset(movies_csv=MOVIES, ratings_csv="userId,movieId,rating,date\n7,1,4,20160102")
    assert Rating.objects.get().rated_at == datetime(2016, 1, 2, tzinfo=UTC)


def test_zip_with_a_subdirectory_is_read(db, tmp_path):
    with zipfile.ZipFile(tmp_path / "club.zip", "w") as archive:
        archive.writestr("inner/movies.csv", MOVIES)
        archive.writestr("inner/ratings.csv", RATINGS)
        archive.writestr("__MACOSX/inner/._movies.csv", b"\0")
    assert call_command("import_dataset", tmp_path / "club.zip").startswith("Imported club: 2")


@pytest.mark.parametrize(
    ("file_name", "extra_row", "message"),
    [
        ("ratings_csv", "8,1,7,1", "ratings.csv, line 4: the rating '7' is not from 0.5 to 5"),
        ("ratings_csv", "8,1,nan,1", "ratings.csv, line 4: the rating 'nan'"),
        ("ratings_csv", "8,1", "ratings.csv, line 4: the rating ''"),
        ("ratings_csv", "8,9,4,1", "ratings.csv, line 4: film 9 is not in the list of films"),
        ("ratings_csv", ",1,4,1", "ratings.csv, line 4: the user id is empty"),
        ("ratings_csv", "8,1,4,01/02/2003", "ratings.csv, line 4: the time '01/02/2003'"),
        ("ratings_csv", "8,1,4,978300760000", "ratings.csv, line 4: the time '978300760000'"),
        ("movies_csv", "3,Fly, The (1986),Horror", "movies.csv, line 4: it has 4 values under 3"),
        ("movies_csv", '3,"Fly (1986),Horror\n4,Up,Drama', "movies.csv, line 4: a quotation"),
        ("movies_csv", "2,Other (1999),Drama", "movies.csv, line 4: film 2 is listed twice"),
        ("movies_csv", "3,,Drama", "movies.csv, line 4: the title is empty"),
        ("users_csv", "8,M,old,other", "users.csv, line 3: the age 'old'"),
    ],
)
def test_invalid_row_reports_its_line_and_stores_nothing(
    import_dataset, file_name, extra_row, message
):
    with pytest.raises(CommandError, match=message):
        import_dataset(**{**CSV_FILES, file_name: CSV_FILES[file_name] + extra_row})
    assert Film.objects.count() == Dataset.objects.count() == 0


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"movies_csv": MOVIES}, "It needs movies.csv and ratings.csv"),
        ({"movies_csv": MOVIES, "ratings_csv": "7,1,4"}, "no header with the columns userId"),
        ({"movies_csv": MOVIES, "ratings_csv_gz": gzip.compress(b"x" * 99)[:-9]}, "cannot be read"),
        ({"movies_csv": "movieId,title\n", "ratings_csv": RATINGS}, "movies.csv lists no films"),
    ],
)
def test_directory_without_a_dataset_is_rejected(import_dataset, files, message):
    with pytest.raises(CommandError, match=message):
        import_dataset(**files)


def test_file_that_unpacks_beyond_the_limit_is_rejected(import_dataset, monkeypatch):
    monkeypatch.setattr(archives, "MAX_UNPACKED_FILE_BYTES", 1000)
    with pytest.raises(CommandError, match="the limit"):
        import_dataset(movies_csv=MOVIES, ratings_csv_gz=gzip.compress(b"\n" * 2000))
