"""Populate an empty site with the starter catalogue, an admin and a sample member."""

import secrets
from datetime import timedelta
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from accounts.models import Member
from catalog.importing.datasets import dataset_import
from catalog.library import actions
from catalog.models import Film
from jobs.progress import ProgressTracker

# Stars by IMDb id, oldest rating first. They favour science fiction, crime and animation.
SAMPLE_RATINGS = {
    "tt0133093": 4.5,  # The Matrix
    "tt0120338": 2.0,  # Titanic
    "tt0110912": 4.0,  # Pulp Fiction
    "tt0114709": 4.0,  # Toy Story
    "tt0120591": 1.5,  # Armageddon
    "tt0209144": 4.5,  # Memento
    "tt0078748": 4.0,  # Alien
    "tt0109830": 3.0,  # Forrest Gump
    "tt0910970": 4.5,  # WALL-E
    "tt0338013": 4.0,  # Eternal Sunshine of the Spotless Mind
    "tt0116282": 5.0,  # Fargo
    "tt0245429": 5.0,  # Spirited Away
    "tt0083658": 5.0,  # Blade Runner
}


class DemoCredentials(NamedTuple):
    role: str
    username: str
    password: str


def is_site_empty() -> bool:
    return not (Film.objects.exists() or Member.objects.exists())


@transaction.atomic
def create_demo_data(progress: ProgressTracker) -> list[DemoCredentials]:
    """Create the demo data, and return the generated credentials of its two accounts."""
    dataset_import.import_starter_dataset(progress)
    admin = DemoCredentials("Admin", "admin", secrets.token_hex(8))
    sample = DemoCredentials("Sample member", "sample", secrets.token_hex(8))
    Member.objects.create_superuser(admin.username, password=admin.password)
    rater = Member.objects.create_user(sample.username, password=sample.password).rater
    for index, (imdb_id, stars) in enumerate(SAMPLE_RATINGS.items()):
        rated_at = timezone.now() - timedelta(weeks=len(SAMPLE_RATINGS) - index)
        actions.rate_film(rater, Film.objects.get(imdb_id=imdb_id), stars, rated_at)
    return [admin, sample]
