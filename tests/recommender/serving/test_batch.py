"""The `recommend` command."""

import io
import json

import pytest
from django.core.management import CommandError, call_command

from catalog.models import Rating
from recommender.serving.home import build_home_page
from tests.recommender.serving.raters import rate_films

pytestmark = [pytest.mark.usefixtures("trained_site"), pytest.mark.django_db]
WESTERN_LIKES = [{"movie": f"Western-{number}", "rating": 5} for number in range(4)]
HORROR_DISLIKES = [{"movie": f"Horror-{number}", "rating": 1} for number in range(4)]


@pytest.fixture
def run_recommend(tmp_path):
    def run_command(*requests, options=()):
        """Return the answers to `requests`. A string is used as a line without JSON encoding."""
        lines = (line if isinstance(line, str) else json.dumps(line) for line in requests)
        path = tmp_path / "requests.jsonl"
        path.write_text("\n".join(lines))
        stdout = io.StringIO()
        call_command("recommend", "--requests", str(path), *options, stdout=stdout)
        return [json.loads(line) for line in stdout.getvalue().splitlines()]

    return run_command


def test_requests_are_independent_and_store_no_ratings(run_recommend):
    initial_rating_count = Rating.objects.count()
    before, with_ratings, after = run_recommend(
        {"rater": "0"}, {"rater": 0, "ratings": WESTERN_LIKES}, {"rater": "0"}
    )
    assert before == after != with_ratings
    assert len(before["movies"]) == 10
    assert Rating.objects.count() == initial_rating_count


def test_cold_start_films_are_ranked_by_genre(run_recommend):
    unrated_numbers, genres = range(75, 80), ("Horror", "Western", "Comedy")
    candidates = [f"{genre}-{number}" for genre in genres for number in unrated_numbers]
    [answer] = run_recommend({"ratings": WESTERN_LIKES, "among": candidates, "limit": 5})
    assert sorted(answer["movies"]) == [f"Western-{number}" for number in unrated_numbers]


def test_profile_accepts_the_dataset_encoding(run_recommend):
    [answer] = run_recommend({"profile": {"gender": "F", "age": 56, "occupation": "retired"}})
    assert answer["movies"][0].startswith("Musical")


def test_predictions_use_the_ratings_in_the_request(run_recommend):
    request = {"ratings": WESTERN_LIKES + HORROR_DISLIKES, "predict": ["Western-9", "Horror-9"]}
    [answer] = run_recommend(request)
    western_stars, horror_stars = answer["stars"]
    assert 5 >= western_stars > horror_stars + 0.5 >= 1


@pytest.mark.parametrize("kind", ["picks", "serendipity"])
def test_answer_for_a_member_matches_their_home_row(run_recommend, member, kind):
    rate_films(member.rater, 5, "Horror 1")
    [row] = [row for row in build_home_page(member.rater).rows if row.kind == kind]
    [answer] = run_recommend({"member": "viewer", "row": kind}, options=["--site-ids"])
    assert answer["movies"] == [str(card.id) for card in row.movies[:10]]


@pytest.mark.parametrize(
    ("invalid_request", "expected_error"),
    [
        ("{", "not JSON"),
        ("[]", "Invalid data"),
        ({"rater": "nobody"}, "nobody is known as 'nobody'"),
        ({"among": ["x"]}, "no film has the id 'x'"),
        ({"limit": 0}, "limit: "),
        ({"limt": 3}, "there is no field named 'limt'"),
        ({"at": "soon"}, "at: "),
        ({"ratings": [{"movie": "Horror-1", "rating": 9}]}, "ratings: .*rating: A rating is from"),
    ],
)
def test_error_reports_the_line_number_and_cause(run_recommend, invalid_request, expected_error):
    with pytest.raises(CommandError, match=f"line 2: {expected_error}"):
        run_recommend({}, invalid_request)
