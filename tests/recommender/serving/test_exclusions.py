"""Every recommendation row omits the same films."""

import pytest

from catalog.library import actions
from catalog.models import Collection, Film, Genre
from recommender.engine.ranking.rows import RowKind
from recommender.models import ModelVersion
from recommender.serving.context import ONBOARDING_FILM_LIMIT, RecommendationContext
from recommender.serving.film_explainer import FilmExplainer
from recommender.serving.home import build_home_page, get_row_page
from recommender.serving.onboarding import save_onboarding_selection
from recommender.serving.preferences import update_preferences
from tests.recommender.serving.raters import rate_films
from tests.recommender.training.helpers import train_version
from tests.support.datasets import create_film, get_film_by_title

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("trained_site")]

EXCLUDING_ACTIONS = {
    "rated": lambda rater, film: actions.rate_film(rater, film, 5),
    "seen": lambda rater, film: actions.add_to_shelf(rater, film, "seen"),
    "watchlist": lambda rater, film: actions.add_to_shelf(rater, film, "watchlist"),
    "dismissed": lambda rater, film: actions.add_to_shelf(rater, film, "dismissed"),
    "ignored": lambda rater, film: actions.add_to_shelf(rater, film, "ignored"),
    "onboarding": lambda rater, film: save_onboarding_selection(rater, [film.pk]),
    "genre": lambda rater, film: update_preferences(rater, left_out_genres=film.genres.all()),
    "hidden": lambda _, film: Film.objects.filter(pk=film.pk).update(status="hidden"),
}


def get_home_ids(rater):
    return [card.id for row in build_home_page(rater).rows for card in row.movies]


def get_similar_ids(rater, film):
    cards = FilmExplainer(film, RecommendationContext(rater)).get_similar_cards()
    return [card.id for card in cards]


def get_paginated_ids(rater, kind, seed_id=None):
    _, page = get_row_page(rater, kind, seed_id, None, Film.objects.count())
    return [card.id for card in page.items]


def get_see_all_ids(api):
    """Return the ids on the first page of each home row's `all` URL."""
    urls = [row["all"] for row in api.get("/api/v1/me/home/").json()["rows"]]
    return {movie["id"] for url in urls for movie in api.get(url).json()["results"]}


def pin_films(*films):
    collection = Collection.objects.create(title="Season")
    for film in films:
        collection.entries.create(film=film)


@pytest.mark.parametrize("action_name", EXCLUDING_ACTIONS)
@pytest.mark.parametrize("row_source", ["model", "curated", "fallback", "similar", "same genre"])
def test_row_omits_an_excluded_film(member, row_source, action_name):
    seed = get_film_by_title("Western 3")
    if row_source == "curated":
        pin_films(get_film_by_title("Horror 70"))
    elif row_source == "fallback":
        ModelVersion.objects.all().delete()
    elif row_source == "same genre":
        seed = create_film("Newer than the model", "Western")

    def get_shown_ids():
        if row_source in {"similar", "same genre"}:
            return get_similar_ids(member.rater, seed)
        return get_home_ids(member.rater)

    initial_ids = get_shown_ids()
    film = Film.objects.get(pk=initial_ids[0])
    if row_source == "curated":
        film = get_film_by_title("Horror 70")
    assert film.pk in initial_ids
    EXCLUDING_ACTIONS[action_name](member.rater, film)
    assert film.pk not in get_shown_ids()


@pytest.mark.parametrize("has_model", [True, False])
def test_see_all_of_every_row_omits_the_excluded_films(api, member, has_model):
    if not has_model:
        ModelVersion.objects.all().delete()
    rows = build_home_page(member.rater).rows
    cards = [card for row in rows if row.kind in {"picks", "top_rated"} for card in row.movies]
    films = [Film.objects.get(pk=card.id) for card in cards[-len(EXCLUDING_ACTIONS) :]]
    pin_films(*films, *Film.objects.exclude(pk__in=[card.id for card in cards])[:10])
    film_ids = {film.pk for film in films}
    assert film_ids <= get_see_all_ids(api)
    for film, exclude_film in zip(films, EXCLUDING_ACTIONS.values(), strict=True):
        exclude_film(member.rater, film)
    shown_ids = get_see_all_ids(api)
    assert shown_ids
    assert shown_ids.isdisjoint(RecommendationContext(member.rater).excluded_film_ids.tolist())
    assert shown_ids.isdisjoint(film_ids)


@pytest.mark.parametrize(
    "path", ["genre/", "genre/?genre=Unknown", "director/", "director/1/", "curated/", "curated/1/"]
)
def test_row_with_an_unknown_subject_returns_404(client, path):
    assert client.get(f"/rows/{path}").status_code == 404
    assert client.get(f"/api/v1/rows/{path}").status_code == 404


@pytest.mark.parametrize("rating_count", [ONBOARDING_FILM_LIMIT - 3, ONBOARDING_FILM_LIMIT])
def test_engine_excludes_exactly_the_excluded_film_ids(member, rating_count):
    rate_films(member.rater, 4, *(f"Comedy {number}" for number in range(rating_count)))
    for number, (name, exclude_film) in enumerate(EXCLUDING_ACTIONS.items()):
        genre = "Musical" if name == "genre" else "Horror"
        exclude_film(member.rater, get_film_by_title(f"{genre} {number}"))
    context = RecommendationContext(member.rater)
    engine_ids = context.model.films.ids[~context.create_row_builder().available_mask]
    assert set(engine_ids) == set(context.excluded_film_ids)
    [selected_id] = context.preferences.onboarding_film_ids
    assert (selected_id in engine_ids) == (rating_count < ONBOARDING_FILM_LIMIT)


def test_curated_and_paginated_rows_omit_a_disliked_niche_genre(api, member, monkeypatch):
    monkeypatch.setattr("recommender.engine.ranking.adjustments.MAX_NICHE_BASE_RATE", 0.5)
    rate_films(member.rater, 1, *(f"Horror {number}" for number in range(6)))
    horror_ids = set(Genre.objects.get(name="Horror").film_set.values_list("id", flat=True))
    pin_films(get_film_by_title("Horror 70"))
    assert horror_ids.isdisjoint(get_home_ids(member.rater))
    assert horror_ids.isdisjoint(get_see_all_ids(api))
    seed_id = get_film_by_title("Western 3").pk
    assert horror_ids.isdisjoint(
        get_paginated_ids(member.rater, RowKind.BECAUSE_YOU_WATCHED, seed_id)
    )
    assert get_paginated_ids(member.rater, RowKind.BECAUSE_YOU_WATCHED, min(horror_ids))


@pytest.mark.parametrize("measure", ["", "cosine"])
def test_similar_films_omit_an_unreleased_film(member, measure):
    def get_similar_titles():
        explainer = FilmExplainer(seed, RecommendationContext(member.rater))
        return [card.title for card in explainer.get_similar_cards(measure)]

    seed = get_film_by_title("Western 0")
    title = get_similar_titles()[0]
    Film.objects.filter(title=title).update(release_date="2999-01-01")
    train_version()
    assert title not in get_similar_titles()
