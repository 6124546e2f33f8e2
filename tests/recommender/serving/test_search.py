"""Search by free text, through the search box, the API, Tonight and `recommend`."""

from html import escape
from urllib.parse import urlencode

import pytest
from django.db import transaction
from rest_framework.test import APIClient

from accounts.models import Member
from catalog.library.actions import rate_film
from catalog.models import Dismissal, Film, Genre
from recommender.serving.batch import BatchRecommender
from recommender.serving.preferences import update_preferences
from recommender.serving.search import text_query
from recommender.training.model_loader import get_live_model
from recommender.training.pipeline import train_model
from tests.support.datasets import create_film, get_film_by_title, reset_id_sequences

pytestmark = [pytest.mark.django_db, pytest.mark.filterwarnings("error::RuntimeWarning")]
GENRES = ("Comedy", "Crime", "Horror", "Western")
FILLER_STORIES = (
    "a farmer sells the harvest",
    "a sailor crosses an ocean",
    "a teacher opens a school",
    "a pilot flies over mountains",
    "a painter loses a portrait",
)
# Title, genres, year, runtime and story.
FILMS = (
    ("Second Chance", ["Comedy"], 1993, 101, "a weatherman is caught in a time loop"),
    ("Again Tomorrow", ["Horror"], 2017, 96, "a student is murdered in a time loop"),
    ("Last Round", ["Crime"], 1976, 130, "a boxer gets a shot at the championship"),
    ("Ember", ["Crime"], 1995, 170, "a detective hunts a crew of bank robbers"),
    ("Bungled", ["Crime", "Comedy"], 1996, 90, "a crew of clumsy bank robbers flees"),
    ("Cold Vault", ["Crime"], 1997, 140, "a detective corners bank robbers"),
    ("Horror Story of 1995", ["Comedy"], 2005, 88, "a writer misses a deadline"),
    ("The Time Keeper", ["Western"], 1996, 149, "a lawyer defends a father"),
)


def create_catalog():
    def create_story(title, genres, year, runtime, story):
        summary = f"{title} is a {year} film. In the film, {story}."
        create_film(title, *genres, year=year, runtime=runtime, summary=summary)

    for film in FILMS:
        create_story(*film)
    for number in range(40):
        title = f"Filler{chr(ord('a') + number % 26) * 3}{number}"
        story = FILLER_STORIES[number % len(FILLER_STORIES)]
        create_story(title, [GENRES[number % len(GENRES)]], 1980 + number, 80 + 2 * number, story)


def get_response(api, text, **parameters):
    response = api.get("/api/v1/movies/", {"about": text, "limit": 200, **parameters})
    assert response.status_code == 200
    return response.json()


def get_titles(api, text, **parameters):
    return [film["title"] for film in get_response(api, text, **parameters)["results"]]


def test_site_without_a_model_searches_summaries_and_applies_constraints(api):
    create_catalog()
    assert sorted(get_titles(api, "time loop")) == ["Again Tomorrow", "Second Chance"]
    assert get_titles(api, "time loop, no horror") == ["Second Chance"]
    assert get_titles(api, "like Ember but funnier") == ["Bungled"]
    assert get_titles(api, "Ember") == ["Ember"]
    assert get_titles(api, "?!") == []


def test_site_without_summaries_ignores_one_shared_word_of_a_title(api):
    create_film("The Time Keeper", "Drama")
    create_film("Again Tomorrow", "Horror").tags.create(name="time loop")
    train_model()
    assert get_titles(api, "time loop") == ["Again Tomorrow"]


class TestTrainedSite:
    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def trained_catalog(cls, django_db_setup, django_db_blocker):
        with django_db_blocker.unblock(), transaction.atomic():
            reset_id_sequences()
            create_catalog()
            train_model()
            yield
            transaction.set_rollback(True)

    def test_about_searches_stories_and_q_does_not(self, api):
        results = get_response(api, "time loop")["results"][:2]
        assert {film["title"] for film in results} == {"Again Tomorrow", "Second Chance"}
        assert all("“loop”" in film["reason"] for film in results)
        response = api.get("/api/v1/movies/", {"q": "weatherman"}).json()
        assert response["results"] == response["constraints"] == []

    def test_half_remembered_film_is_first_even_if_seen(self, api, member):
        rate_film(member.rater, get_film_by_title("Last Round"), 2)
        assert get_titles(api, "a boxer gets a shot at the title")[0] == "Last Round"

    def test_title_is_first_and_is_not_parsed(self, api):
        response = get_response(api, "horror story of 1995")
        assert response["results"][0]["title"] == "Horror Story of 1995"
        assert response["results"][0]["reason"] == "Matches the title"
        assert response["constraints"] == []

    def test_obscure_namesake_of_a_constraint_is_offered_separately(self, client, monkeypatch):
        monkeypatch.setattr(text_query, "_get_well_known_popularity", lambda: float("inf"))
        namesake = create_film("Western", "Comedy")
        response = client.get("/films/", {"q": "western"})
        assert {card.genres for card in response.context["page"].items} == {("Western",)}
        assert f'href="{namesake.get_absolute_url()}"' in response.text

    def test_constraints_select_exactly_the_matching_films(self, api):
        create_film("Newer Than the Model", "Comedy", year=2020, runtime=90)
        response = get_response(api, "comedy after 1990, under two hours, no crime")
        expected_films = Film.objects.filter(
            genres__name="Comedy", year__gt=1990, runtime__lt=120
        ).exclude(genres__name="Crime")
        assert {film["id"] for film in response["results"]} == {film.pk for film in expected_films}
        assert len(response["constraints"]) == 4

    def test_constraint_is_removed_by_its_about_without(self, api):
        response = get_response(api, "time loop, no horror")
        [constraint] = response["constraints"]
        assert constraint["filters"] == [{"name": "exclude_genre", "value": "Horror"}]
        assert "Again Tomorrow" not in [film["title"] for film in response["results"]]
        assert "Again Tomorrow" in get_titles(api, constraint["about_without"])

    def test_chip_links_to_the_page_without_its_constraint(self, client):
        response = client.get("/films/", {"q": "time loop, no horror", "decade": 2010})
        assert "Again Tomorrow" not in response.text
        constraint_chip, _ = response.context["filter_chips"]
        assert escape(constraint_chip.removal_url) in response.text
        page = client.get(constraint_chip.removal_url).text
        assert "Again Tomorrow" in page
        assert "Second Chance" not in page

    def test_mood_is_found_by_its_subjects_and_genres(self, api):
        first_result = get_response(api, "gritty and tense")["results"][0]
        assert first_result["genres"] == ["Crime"]
        assert first_result["reason"] == "Mood: gritty, tense"

    def test_mood_is_not_a_misspelled_title(self, api):
        create_film("Silky", "Drama")
        assert get_response(api, "silly")["results"][0]["reason"] == "Mood: silly"

    def test_negated_subject_is_ranked_last(self, api):
        titles = get_titles(api, "crime films, no robbers")
        assert set(titles[-3:]) == {"Ember", "Bungled", "Cold Vault"}

    def test_country_ranks_its_own_films_before_co_productions(self, api):
        Film.objects.filter(title="Ember").update(countries=["Canada", "France"])
        Film.objects.filter(title="Bungled").update(countries=["France", "Canada"])
        assert get_titles(api, "french crime films") == ["Bungled", "Ember"]
        assert get_titles(api, "canadian crime films") == ["Ember", "Bungled"]

    def test_wish_follows_the_members_taste(self):
        for genre in ("Horror", "Western"):
            member = Member.objects.create_user(genre)
            for film in Film.objects.filter(genres__name=genre, year__lt=2000):
                rate_film(member.rater, film, 5)
            api = APIClient()
            api.force_authenticate(member)
            assert get_response(api, "after 2000")["results"][0]["genres"] == [genre]

    def test_wish_lists_seen_dismissed_and_excluded_films_last(self, api, member):
        seen, dismissed = Film.objects.filter(title__in=get_titles(api, "90s crime")[:2])
        rate_film(member.rater, seen, 5)
        Dismissal.objects.create(rater=member.rater, film=dismissed)
        update_preferences(member.rater, left_out_genres=Genre.objects.filter(name="Comedy"))
        titles = get_titles(api, "90s crime")
        expected_titles = {seen.title, dismissed.title, "Bungled"}
        assert len(titles) > len(expected_titles)
        assert set(titles[-len(expected_titles) :]) == expected_titles

    def test_comparison_applies_its_modifier_and_omits_the_reference(self, api):
        assert get_titles(api, "like Ember")[0] == "Cold Vault"
        results = get_response(api, "like Ember but funnier")["results"]
        assert results[0]["title"] == "Bungled"
        assert results[0]["reason"].startswith("Like Ember")
        assert "Ember" not in [film["title"] for film in results]

    def test_reference_newer_than_the_model_stands_for_its_genres(self, api):
        create_film("Dustbowl", "Western")
        results = get_response(api, "like Dustbowl")["results"]
        assert {genre for film in results for genre in film["genres"]} == {"Western"}

    @pytest.mark.parametrize("text", ["bank robbers", "crime", "like Ember", "Cold Vault"])
    def test_hidden_film_is_never_listed(self, api, member_client, text):
        assert "Cold Vault" in get_titles(api, text)
        Film.objects.filter(title="Cold Vault").update(status=Film.Status.HIDDEN)
        assert "Cold Vault" not in get_titles(api, text)
        link = f'href="{get_film_by_title("Cold Vault").get_absolute_url()}"'
        for path, name in (("/films/", "q"), ("/films/suggestions/", "q"), ("/tonight/", "about")):
            assert link not in member_client.get(path, {name: text}).text

    @pytest.mark.parametrize("sort", ["", "newest", "best"])
    def test_pages_add_up_to_the_whole_list(self, api, sort):
        url = "/api/v1/movies/?" + urlencode({"about": "comedy", "sort": sort, "limit": 5})
        titles = []
        while url:
            page = api.get(url).json()
            titles += [film["title"] for film in page["results"]]
            url = page["next"]
        assert titles == get_titles(api, "comedy", sort=sort)
        assert len(titles) == Film.objects.filter(genres__name="Comedy").count()

    def test_filters_and_sort_orders_apply(self, api):
        assert get_titles(api, "time loop", genre="Horror") == ["Again Tomorrow"]
        years = [film["year"] for film in get_response(api, "crime", sort="oldest")["results"]]
        assert years == sorted(years)

    @pytest.mark.parametrize("query", ["about=%00", "about=" + "x" * 501, "about=loop&decade=soon"])
    def test_invalid_parameter_is_rejected(self, api, query):
        assert api.get(f"/api/v1/movies/?{query}").json()["code"] == "invalid"

    def test_markup_in_the_text_is_escaped(self, member_client):
        for path, name in (("/films/", "q"), ("/films/suggestions/", "q"), ("/tonight/", "about")):
            response = member_client.get(path, {name: '"><kbd>time loop</kbd> {id}, no horror'})
            assert "Second Chance" in response.text
            assert "<kbd>" not in response.text

    def test_suggestions_say_what_matched(self, client):
        text = client.get("/films/suggestions/", {"q": "weatherman"}).text
        assert "Second Chance" in text
        assert "Matches “weatherman”" in text

    def test_tonight_offers_unseen_matches_and_names_the_text_as_an_obstacle(self, api, member):
        rate_film(member.rater, get_film_by_title("Ember"), 5)
        body = {"about": "bank robbers", "runtime": 100}
        result = api.post("/api/v1/tonight/", body, format="json").json()
        [choice] = result["choices"]
        assert choice["movie"]["title"] == "Bungled"
        assert "“robbers”" in choice["movie"]["reason"]
        assert {item["filter"] for item in result["obstacles"]} == {"about", "runtime"}

    def test_tonight_obeys_and_shows_constraints(self, api, member_client):
        result = api.post("/api/v1/tonight/", {"about": "western after 1990"}, format="json").json()
        films = [choice["movie"] for choice in result["choices"]]
        assert len(films) == 5
        assert all(film["genres"] == ["Western"] and film["year"] > 1990 for film in films)
        page = member_client.get("/tonight/", {"about": "western after 1990"}).text
        assert len(result["constraints"]) == page.count("Remove the filter") == 2

    def test_recommend_gives_the_sites_results_within_its_other_fields(self):
        recommender = BatchRecommender(get_live_model(), None)

        def recommend_titles(**request):
            film_ids = recommender.answer_request(request)["movies"]
            return [Film.objects.get(pk=film_id).title for film_id in film_ids]

        site_titles = get_titles(APIClient(), "crime")
        assert recommend_titles(words="crime", limit=3) == site_titles[:3]
        assert recommend_titles(words="time loop", at="2000-01-01T00:00Z")[0] == "Second Chance"
        assert "Again Tomorrow" not in recommend_titles(words="time loop", at="2000-01-01T00:00Z")
        among = [get_film_by_title(title).pk for title in ("Bungled", "Second Chance")]
        assert recommend_titles(words="bank robbers", among=among) == ["Bungled"]
        ratings = [{"movie": get_film_by_title(site_titles[0]).pk, "rating": 5}]
        assert recommend_titles(words="crime", ratings=ratings, limit=99)[-1] == site_titles[0]
