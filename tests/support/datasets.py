"""Synthetic films and datasets whose expected recommendations are known."""

import random

from django.db import connection

from catalog.models import Film, Genre

# Each cluster of raters prefers one genre, and has its own gender, age and occupation.
CLUSTER_DEMOGRAPHICS = {
    "Horror": "M,18,student",
    "Musical": "F,56,retired",
    "Western": "M,45,farmer",
    "Comedy": "F,25,artist",
}
FILMS_PER_GENRE = 80
UNRATED_FILMS_PER_GENRE = 5  # those with the highest numbers


def write_dataset_files(directory, **files):
    """Write `files` to `directory`, and return it. `movies_csv="..."` becomes movies.csv."""
    directory.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        data = content if isinstance(content, bytes) else content.encode()
        (directory / name.replace("_", ".")).write_bytes(data)
    return directory


def write_clustered_dataset(directory, raters_per_cluster=40):
    """Write a dataset of the films "Horror 0" to "Comedy 79". A lower number is more popular."""
    rng = random.Random(0)
    movies = ["movieId,title,genres"]
    users = ["userId,gender,age,occupation"]
    ratings = ["userId,movieId,rating,timestamp"]
    for cluster_index, (genre, demographics) in enumerate(CLUSTER_DEMOGRAPHICS.items()):
        for number in range(FILMS_PER_GENRE):
            movies.append(f"{genre}-{number},{genre} {number} ({1950 + number % 60}),{genre}")
        first_user_id = cluster_index * raters_per_cluster
        for user_id in range(first_user_id, first_user_id + raters_per_cluster):
            users.append(f"{user_id},{demographics}")
            ratings += _generate_rating_rows(rng, user_id, genre)
    return write_dataset_files(
        directory,
        movies_csv="\n".join(movies),
        users_csv="\n".join(users),
        ratings_csv="\n".join(ratings),
    )


def _generate_rating_rows(rng, user_id, preferred_genre):
    for genre in CLUSTER_DEMOGRAPHICS:
        is_preferred = genre == preferred_genre
        for number in range(FILMS_PER_GENRE - UNRATED_FILMS_PER_GENRE):
            probability = (0.6 if is_preferred else 0.08) / (1 + number / 30)
            if rng.random() < probability:
                stars = rng.choice([4, 4.5, 5] if is_preferred else [1, 2, 3, 4])
                timestamp = 1_400_000_000 + rng.randrange(60 * 86400)
                yield f"{user_id},{genre}-{number},{stars},{timestamp}"


def reset_id_sequences():
    """Restart ids at 1. They break ties in training, which must not depend on earlier tests."""
    with connection.cursor() as cursor:
        for table in ("catalog_film", "accounts_rater", "catalog_genre", "catalog_tag"):
            cursor.execute(f"ALTER TABLE {table} ALTER id RESTART")


def create_film(title, *genres, **fields):
    film = Film.objects.create(title=title, **fields)
    film.genres.set(Genre.objects.get_or_create(name=name)[0] for name in genres)
    return film


def get_film_by_title(title):
    return Film.objects.get(title=title)
