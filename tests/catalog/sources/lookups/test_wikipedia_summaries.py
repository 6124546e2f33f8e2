import pytest
from werkzeug import Response

from catalog.models import Film
from catalog.sources.http_client import ServiceError
from catalog.sources.lookups.schedule import NOTHING_DUE_SUMMARY
from catalog.sources.updates.registry import get_source
from jobs.progress import ignore_progress
from matinee.services.film_merge import merge_duplicate_film
from tests.catalog.sources.lookups.helpers import advance_days, update_source
from tests.catalog.sources.metadata.mocks import build_json_response
from tests.recommender.lab.test_method_selection import rate_as_horror_fan
from tests.support.datasets import create_film

ARTICLE_TITLE = "Why Me? (1990 film)"
ARTICLE_URL = "https://en.wikipedia.org/wiki/Why_Me%3F_%281990_film%29"
LEAD = "Why Me? is a 1990 <b>caper</b> film."


def get_summaries():
    return dict(Film.objects.values_list("title", "summary"))


def create_films_with_articles(wikipedia, film_count):
    """Create "Film 0" and so on, each better known than the one before."""
    for number in range(film_count):
        create_film(f"Film {number}", wikipedia_title=f"Film {number}", votes=number)
        wikipedia.add_article(f"Film {number}", f"Lead {number}.")


@pytest.fixture
def film(wikipedia):
    """A film whose summary came from Wikipedia."""
    wikipedia.add_article(ARTICLE_TITLE, LEAD)
    create_film("Why Me?", wikipedia_title=ARTICLE_TITLE)
    assert update_source("wikipedia") == "Films looked up: 1. Summaries changed: 1."
    return Film.objects.get()


def test_summary_is_credited_on_the_page_and_in_the_api(film, client, api):
    page = client.get(film.get_absolute_url()).text
    assert "&lt;b&gt;caper" in page
    assert f'href="{ARTICLE_URL}"' in page
    assert "CC BY-SA 4.0" in page
    movie = api.get_json(f"movies/{film.pk}/")
    assert (movie["summary"], movie["summary_credit"]["url"]) == (LEAD, ARTICLE_URL)


@pytest.mark.parametrize("own_summary", ["Our own words.", ""])
def test_summary_set_by_an_admin_has_no_credit_and_is_not_requested(
    film, wikipedia, edit_film, client, api, own_summary
):
    edit_film(film, summary=own_summary)
    advance_days(100)
    assert update_source("wikipedia") == NOTHING_DUE_SUMMARY
    assert "CC BY-SA" not in client.get(film.get_absolute_url()).text
    movie = api.get_json(f"movies/{film.pk}/")
    assert (movie["summary"], movie["summary_credit"]) == (own_summary, None)


def test_credit_moves_with_the_summary_in_a_merge(film, api):
    survivor = create_film("Why Me")
    merge_duplicate_film(film.pk, survivor.pk, ignore_progress)
    movie = api.get_json(f"movies/{survivor.pk}/")
    assert (movie["summary"], movie["summary_credit"]["url"]) == (LEAD, ARTICLE_URL)


def test_summary_is_refreshed_only_after_90_days(film, wikipedia):
    wikipedia.add_article(ARTICLE_TITLE, "A corrected lead.")
    advance_days(89)
    assert (update_source("wikipedia"), len(wikipedia.requests)) == (NOTHING_DUE_SUMMARY, 1)
    advance_days(2)
    update_source("wikipedia")
    assert get_summaries() == {"Why Me?": "A corrected lead."}


@pytest.mark.parametrize(("new_title", "expected"), [("Other", "Another lead."), ("", "")])
def test_summary_follows_a_change_of_article(film, wikipedia, new_title, expected):
    wikipedia.add_article("Other", "Another lead.")
    Film.objects.update(wikipedia_title=new_title)
    update_source("wikipedia")
    assert get_summaries() == {"Why Me?": expected}


def test_removal_withdraws_the_summary_and_a_new_update_restores_it(film):
    get_source("wikipedia").remove_data()
    assert get_summaries() == {"Why Me?": ""}
    update_source("wikipedia")
    assert get_summaries() == {"Why Me?": LEAD}


def test_titles_are_resolved_across_continuations_and_other_subjects_are_skipped(wikipedia):
    wikipedia.extract_limit = 2
    wikipedia.add_article("EXistenZ film", "Normalized.")
    wikipedia.add_article("New name", "Moved.", wikibase_item="Q1")
    wikipedia.add_article("The novel", "A novel.", wikibase_item="Q2")
    wikipedia.add_article("Remakes", "A list.")
    wikipedia.add_article("Vertigo", "Vertigo may refer to:", disambiguation="")
    wikipedia.redirects = {
        "Old name": "Second name",
        "Second name": "New name",
        "Merged": "The novel",
        "Section": "Remakes#1990",
        "Cycle": "Cycle 2",
        "Cycle 2": "Cycle",
    }
    expected = {"eXistenZ_film": "Normalized.", "old name": "Moved."}
    expected |= dict.fromkeys(["Merged", "Section", "Vertigo", "Deleted", "Cycle", "A|B"], "")
    for title in expected:
        item_id = {"old name": "Q1", "Merged": "Q3"}.get(title, "")
        create_film(title, wikipedia_title=title, wikidata_id=item_id)
    update_source("wikipedia")
    assert (get_summaries(), len(wikipedia.requests)) == (expected, 3)
    assert update_source("wikipedia") == NOTHING_DUE_SUMMARY


def test_best_known_films_come_first_and_a_failed_update_resumes(wikipedia):
    create_films_with_articles(wikipedia, 25)
    wikipedia.queued_responses = [None, Response(status=403)]
    with pytest.raises(ServiceError, match="MATINEE_CONTACT"):
        update_source("wikipedia")
    remaining_titles = {f"Film {number}" for number in range(5)}
    assert {title for title, summary in get_summaries().items() if not summary} == remaining_titles

    update_source("wikipedia")
    assert wikipedia.requested_titles[2:] == [remaining_titles]
    assert all(get_summaries().values())


@pytest.mark.parametrize(
    "response",
    [
        build_json_response({"error": {"code": "maxlag"}}),
        build_json_response({"error": {"code": "internal_api_error_DBQueryError"}}),
        build_json_response({"batchcomplete": True}),
        Response("{"),
    ],
    ids=["maxlag", "API error", "no query", "not JSON"],
)
def test_error_with_status_200_is_retried_and_withdraws_nothing(
    film, wikipedia, response, monkeypatch
):
    monkeypatch.setattr("catalog.sources.wikipedia.wikipedia_client.MAX_LAG_SECONDS", 0)
    advance_days(100)
    wikipedia.queued_responses = [response]
    update_source("wikipedia")
    assert (get_summaries(), len(wikipedia.requests)) == ({"Why Me?": LEAD}, 3)


def test_missing_endpoint_names_its_setting(film, wikipedia, settings):
    advance_days(100)
    settings.WIKIPEDIA_API_URL = f"{wikipedia.url}/moved"
    with pytest.raises(ServiceError, match="MATINEE_WIKIPEDIA_API_URL"):
        update_source("wikipedia")
    assert get_summaries() == {"Why Me?": LEAD}


def test_home_page_credits_the_summary_of_the_top_pick(trained_site, member, member_client):
    rate_as_horror_fan(member)
    Film.objects.update(
        summary=LEAD, wikipedia_title=ARTICLE_TITLE, field_sources={"summary": "wikipedia"}
    )
    page = member_client.get("/").text
    assert "&lt;b&gt;caper" in page
    assert f'href="{ARTICLE_URL}"' in page
