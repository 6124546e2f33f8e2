"""Trains one model for this package, on the starter dataset plus adversarial and new films."""

import pytest
from django.db import transaction

from accounts.models import Member
from catalog.importing.datasets.dataset_import import import_starter_dataset
from catalog.library.actions import rate_film
from catalog.models import Film, Genre, Tag
from recommender.training.model_loader import get_live_model
from recommender.training.pipeline import train_model
from tests.recommender.starter.film_titles import SHILLED_TITLE, STUFFED_TITLE
from tests.recommender.starter.viewer import Viewer
from tests.support.datasets import create_film, reset_id_sequences


def create_stuffed_film(genres):
    """Create a film with every genre and tag, and a keyword-stuffed summary."""
    film = create_film(STUFFED_TITLE, *genres, year=1999, summary="love war " * 99)
    film.tags.set(Tag.objects.all())


def create_shill_accounts(count):
    """Create new accounts that rate an obscure film and a popular one five stars."""
    target_film = Film.objects.get(title=SHILLED_TITLE)
    popular_film = Film.objects.get(title="The Matrix")
    for number in range(count):
        rater = Member.objects.create_user(f"shill{number}").rater
        rate_film(rater, popular_film, 5)
        rate_film(rater, target_film, 5)


@pytest.fixture(scope="package", autouse=True)
def model(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock(), transaction.atomic():
        reset_id_sequences()
        import_starter_dataset()
        genres = list(Genre.objects.values_list("name", flat=True))
        create_stuffed_film(genres)
        for number in range(40):
            create_film(f"Premiere {number}", genres[number % len(genres)], year=2016)
        create_shill_accounts(50)
        train_model()
        yield get_live_model().model
        transaction.set_rollback(True)


@pytest.fixture
def viewer(db):
    return Viewer("viewer")
