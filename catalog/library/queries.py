"""Reads one member's shelves, diary and lists. `visibility` decides who may see them."""

from datetime import date
from typing import Any

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce, Now

from accounts.models import Rater
from catalog.films import cards
from catalog.models import Film, FilmList, ListEntry, Viewing
from catalog.models.films import FilmQuerySet
from catalog.models.library import SHELF_MODELS
from catalog.models.predicates import WATCHED_SHELVES
from database.prepared import PreparedQuery

COVER_FILM_COUNT = 4

_FILM_SHELVES_QUERY = PreparedQuery(
    " UNION ".join(
        f"SELECT '{shelf}' FROM {model._meta.db_table} WHERE rater_id = $1 AND film_id = $2"
        for shelf, model in SHELF_MODELS.items()
    )
)


def get_shelf_entries(rater: Rater, shelf: str) -> QuerySet[Any]:
    """Return the rows on `shelf` whose films are published."""
    return SHELF_MODELS[shelf].objects.filter(rater=rater, film__status=Film.Status.PUBLISHED)


def get_shelf_films(rater: Rater, shelf: str) -> FilmQuerySet:
    """Return the published films on `shelf`, annotated with the sort keys of shelves.

    "seen" has every watched film, including those that are only rated.
    """
    published_films = Film.objects.filter_published()
    if shelf == "ratings":
        return published_films.filter(rating__rater=rater).annotate(
            stars=F("rating__stars"),
            changed_at=F("rating__updated_at"),
            added_at_shelf=Coalesce("rating__rated_at", "rating__updated_at"),
        )
    shelves = WATCHED_SHELVES if shelf == "seen" else (shelf,)
    entry_sets: list[QuerySet[Any]] = [
        SHELF_MODELS[name].objects.filter(rater=rater) for name in shelves
    ]
    first_film_ids, *other_film_ids = (entries.values("film") for entries in entry_sets)
    films = published_films.filter(pk__in=first_film_ids.union(*other_film_ids))
    update_times = [_build_latest_update_subquery(entries) for entries in entry_sets]
    return films.annotate(added_at_shelf=Coalesce(*update_times, Now()))


def _build_latest_update_subquery(entries: QuerySet[Any]) -> Subquery:
    film_entries = entries.filter(film=OuterRef("pk"))
    return Subquery(film_entries.order_by("-updated_at").values("updated_at")[:1])


def get_diary(rater: Rater) -> QuerySet[Any]:
    """Return the dated viewings, latest first, annotated with `is_rewatch`."""
    earlier_viewings = Viewing.objects.filter(
        Q(watched_on__lt=OuterRef("watched_on")) | Q(watched_on=None),
        rater=rater,
        film=OuterRef("film"),
    )
    viewings = get_shelf_entries(rater, "seen").filter(watched_on__isnull=False)
    viewings = viewings.annotate(is_rewatch=Exists(earlier_viewings))
    return viewings.order_by("-watched_on", "-film_id")


def get_viewing_dates(rater: Rater, film: Film) -> list[date]:
    return list(get_diary(rater).filter(film=film).values_list("watched_on", flat=True))


def get_film_shelves(rater: Rater, film: Film) -> set[str]:
    """Return the names of the shelves that have a row for `film`."""
    return {shelf for (shelf,) in _FILM_SHELVES_QUERY(rater.pk, film.pk)}


def annotate_list_covers(film_lists: QuerySet[FilmList]) -> QuerySet[Any]:
    """Add `film_count` and `cover_film_ids` to `film_lists`, omitting unpublished films."""
    entries = ListEntry.objects.filter(list=OuterRef("pk"), film__status=Film.Status.PUBLISHED)
    return film_lists.annotate(
        film_count=Count("entries", filter=Q(entries__film__status=Film.Status.PUBLISHED)),
        cover_film_ids=ArraySubquery(entries.values("film")[:COVER_FILM_COUNT]),
    ).order_by("-updated_at", "id")


def attach_cover_cards(film_lists: list[Any], viewer: Rater | None) -> list[Any]:
    """Set `cover_cards` on each of `film_lists` from `annotate_list_covers`, and return them."""
    film_ids = [film_id for film_list in film_lists for film_id in film_list.cover_film_ids]
    cards_by_id = cards.get_cards_by_id(film_ids, viewer)
    for film_list in film_lists:
        film_list.cover_cards = [
            cards_by_id[film_id] for film_id in film_list.cover_film_ids if film_id in cards_by_id
        ]
    return film_lists


def get_list_films(film_list: FilmList) -> FilmQuerySet:
    films = Film.objects.filter_published().filter(listentry__list=film_list)
    return films.annotate(position=F("listentry__position")).order_by("position", "id")


@PreparedQuery
def get_list_choices(rater_id: Any, film_id: Any) -> Any:
    """Return (id, name, whether it contains `film_id`) for each list of `rater_id`."""
    contains_film = Exists(ListEntry.objects.filter(list=OuterRef("pk"), film=film_id))
    film_lists = FilmList.objects.filter(owner=rater_id)
    return film_lists.order_by("name", "id").values_list("id", "name", contains_film)
