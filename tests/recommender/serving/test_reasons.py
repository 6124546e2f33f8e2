"""The text of reasons, and its agreement with "Why this?"."""

import re
from collections import Counter
from html import unescape

import pytest

from catalog.films.cards import get_cards_by_id
from catalog.library.actions import add_to_shelf
from catalog.models import Credit, Person
from recommender.engine.ensemble.signals import SIGNAL_NAMES
from recommender.engine.ranking.reasons import Reason, ReasonType
from recommender.serving.context import RecommendationContext
from recommender.serving.explanation_text import describe_term
from recommender.serving.reason_text import ReasonFormatter
from recommender.serving.score_explanation import Contribution, Explanation
from tests.recommender.serving.raters import rate_films
from tests.support.datasets import create_film, get_film_by_title


def format_reason(film, reason, *other_films):
    cards_by_id = get_cards_by_id([film.pk, *(other.pk for other in other_films)], None)
    card = cards_by_id[film.pk]
    ReasonFormatter(RecommendationContext(None), cards_by_id).set_reason(card, reason)
    return card.reason


@pytest.mark.parametrize(
    ("role", "countries", "expected"),
    [
        ("director", [], "Directed by Ada Park, like First"),
        ("cast", [], "With Ada Park, like First"),
        ("writer", [], "Written by Ada Park, like First"),
        (None, ["South Korea"], "Thriller from South Korea, like First"),
        (None, ["United Kingdom"], "Thriller from the United Kingdom, like First"),
        (None, ["France", "Italy"], "Because you liked First"),
        (None, ["United States"], "Because you liked First"),
    ],
)
def test_reason_names_what_the_two_films_share(db, role, countries, expected):
    cited, film = (create_film(title, "Thriller", countries=countries) for title in ("First", "B"))
    if role:
        person = Person.objects.create(name="Ada Park")
        for credited in (cited, film):
            Credit.objects.create(film=credited, person=person, role=role, billing=0)
    assert format_reason(film, Reason(ReasonType.LIKED, cited.pk), cited) == expected


def test_film_with_a_public_score_is_not_described_by_its_few_local_likes(db):
    film = create_film("Famous", score=8.5, votes=900_000)
    for reason in (None, Reason(ReasonType.UNRATED), Reason(ReasonType.LIKE_COUNT, rater_count=3)):
        assert format_reason(film, reason) == "8.5/10 elsewhere, from 900,000 votes"


def test_every_signal_has_a_distinct_label():
    assert len({describe_term(name)[1] for name in SIGNAL_NAMES}) == len(SIGNAL_NAMES)


def test_bars_are_scaled_by_the_largest_magnitude():
    signals = [Contribution("small", 0.1, "group"), Contribution("large", -101, "group")]
    assert Explanation(signals, []).max_magnitude == 101


@pytest.mark.usefixtures("trained_site")
class TestTrainedSite:
    def test_no_citation_fills_a_row(self, api, member):
        rate_films(member.rater, 5, "Western 1")
        for row in api.get("/api/v1/me/home/").json()["rows"][:2]:
            texts = Counter(movie["reason"] for movie in row["movies"] if movie["reason_movie_id"])
            assert max(texts.values(), default=0) <= 4

    @pytest.mark.parametrize("page", ["home", "film"])
    def test_explanation_names_the_film_that_the_card_named(self, member, member_client, page):
        rate_films(member.rater, 5, "Western 1", "Western 2", "Comedy 1")
        url = "/" if page == "home" else get_film_by_title("Horror 3").get_absolute_url()
        pattern = r'href="([^"]+\?cited=\d+)" title="Why this\?">([^<]+)'
        links = re.findall(pattern, member_client.get(url).text)
        assert links
        for why_url, reason in links[::5]:
            response = member_client.get(why_url)
            title = response.context["explanation"].cited_movie.title
            assert unescape(reason).endswith(title)
            assert f">{title}</a>" in response.text

    @pytest.mark.parametrize("cited", ["x", "0", "9" * 30, "987654"])
    def test_unknown_cited_film_is_ignored(self, member_client, cited):
        url = f"/films/{get_film_by_title('Western 3').pk}/why/"
        assert member_client.get(url, {"cited": cited}).context["explanation"].cited_movie is None

    def test_films_are_grouped_by_interaction_and_reversals_have_a_note(self, api, member):
        rate_films(member.rater, 1, "Horror 1")
        add_to_shelf(member.rater, get_film_by_title("Western 1"), "watchlist")
        explanation = api.get(f"/api/v1/movies/{get_film_by_title('Western 3').pk}/why/").json()
        films = {item["movie"]["title"]: item for item in explanation["films"]}
        assert films["Western 1"]["group"] == "On your watchlist"
        assert films["Horror 1"]["group"] == "Films that you have seen"
        assert films["Horror 1"]["value"] > 0
        assert films["Horror 1"]["note"].startswith("Counts in favour because")
