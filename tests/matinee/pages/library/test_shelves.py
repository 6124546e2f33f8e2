import html
import re
from datetime import date

import pytest

from catalog.library import actions, queries
from catalog.models import Film, Rating, Review
from tests.support.datasets import create_film


def extract_titles(page):
    return re.findall(r"<h3>(?:<a [^>]+>)?([^<]+)", page.text)


@pytest.mark.parametrize("body", [{}, {"stars": "6"}, {"stars": "nan"}, {"stars": "0"}])
def test_invalid_rating_is_rejected_and_the_old_rating_is_kept(member_client, member, body):
    actions.rate_film(member.rater, heat := create_film("Heat"), 4)
    assert member_client.post(f"/films/{heat.pk}/rating/", body).status_code == 400
    assert Rating.objects.get().stars == 4


def test_action_without_htmx_redirects_to_its_card_and_never_to_another_site(member_client):
    path = f"/films/{create_film('Heat').pk}/"
    own_url = "http://testserver/films/?q=h"
    for referer, expected_url in ((own_url, own_url), ("https://example.org/", path)):
        response = member_client.post(f"{path}shelves/", {"add": "seen"}, HTTP_REFERER=referer)
        assert response.url == f"{expected_url}#film-{Film.objects.get().pk}"


def test_diary_is_ordered_by_date_and_marks_rewatches(member_client, member):
    heat, fargo = create_film("Heat"), create_film("Fargo")
    for film, day in ((heat, "2024-01-01"), (fargo, "2024-02-01"), (heat, "2024-03-01")):
        member_client.post(f"/films/{film.pk}/diary/", {"day": day})
    assert extract_titles(member_client.get("/library/diary/")) == ["Heat", "Fargo", "Heat"]
    assert [entry.is_rewatch for entry in queries.get_diary(member.rater)] == [True, False, False]
    future_response = member_client.post(
        f"/films/{heat.pk}/diary/", {"day": "2999-01-01"}, follow=True
    )
    assert "still to come" in future_response.text
    member_client.post(f"/films/{heat.pk}/diary/", {"day": "2024-01-01", "forget": "on"})
    assert queries.get_viewing_dates(member.rater, heat) == [date(2024, 3, 1)]


def test_list_keeps_its_order_and_omits_hidden_films(member_client):
    first, hidden, last = (create_film(title) for title in "ABC")
    path = member_client.post(f"/lists/new/?film={first.pk}", {"name": "Season"}).url
    for film in (hidden, last, first):
        member_client.post(f"{path}films/{film.pk}/", {"act": "add"})
    assert extract_titles(member_client.get(path)) == ["A", "B", "C"]
    Film.objects.filter(pk=hidden.pk).update(status="hidden")
    for _ in range(2):
        member_client.post(f"{path}films/{last.pk}/", {"act": "earlier"})
    assert extract_titles(member_client.get(path)) == ["C", "A"]
    member_client.post(f"{path}films/{last.pk}/", {"act": "remove"})
    lists_html = member_client.get("/library/lists/").text
    assert "1 film ·" in lists_html
    member_client.post(html.unescape(re.search(r'action="([^"]+restore[^"]+)', lists_html)[1]))
    assert extract_titles(member_client.get(path)) == ["C", "A"]


def test_seen_shelf_includes_rated_films_and_films_whose_only_date_was_removed(
    member_client, member
):
    actions.rate_film(member.rater, create_film("Rated"), 4)
    actions.log_viewing(member.rater, heat := create_film("Heat"), date(2024, 1, 1))
    actions.remove_viewing(member.rater, heat, date(2024, 1, 1))
    assert extract_titles(member_client.get("/library/seen/")) == ["Heat", "Rated"]


def test_undo_reverts_all_of_an_action_or_none_of_it(member):
    actions.add_to_shelf(member.rater, heat := create_film("Heat"), "watchlist")
    first = actions.rate_film(member.rater, heat, 4)
    actions.rate_film(member.rater, heat, 3)
    assert actions.undo_action(member.rater, first) == []
    assert queries.get_film_shelves(member.rater, heat) == {"ratings"}


def test_overlong_review_is_redisplayed_and_a_line_break_counts_as_one_character(member_client):
    path = f"/films/{create_film('Heat').pk}/review/"
    response = member_client.post(path, {"text": "x" * 20_001, "audience": "nobody"})
    assert "x" * 20_001 in response.text
    member_client.post(path, {"text": "x\r\n" * 10_000, "audience": "nobody"})
    assert len(Review.objects.get().text) == 19_999


@pytest.mark.parametrize("order", ["added", "stars", "title", "newest"])
def test_changing_ratings_between_pages_neither_repeats_nor_skips_films(
    member_client, member, order
):
    for number in range(100):
        actions.rate_film(
            member.rater, create_film(f"Film {number}", year=number % 3 or None), 3 + number % 2
        )
    shown_titles, query = [], f"?sort={order}"
    while query:
        page = member_client.get(f"/library/{query}")
        shown_titles += extract_titles(page)
        actions.rate_film(member.rater, Film.objects.get(title=shown_titles[-2]), 1)
        next_link = re.search(r'rel="next" href="([^"]+)', page.text)
        query = next_link and html.unescape(next_link[1])
    assert sorted(shown_titles) == sorted(Film.objects.values_list("title", flat=True))
