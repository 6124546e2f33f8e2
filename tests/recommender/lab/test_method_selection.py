"""The lab's command and pages, and serving with a method other than the blend."""

import json
from io import StringIO

import numpy as np
import pytest
from django.core.management import CommandError, call_command
from sklearn.metrics import pairwise

from catalog.library.actions import rate_film
from jobs.models import Job
from recommender import tasks
from recommender.engine.methods import METHODS
from recommender.lab.reports import METRICS
from recommender.models import Evaluation, MethodChoice, ModelVersion
from recommender.training.model_loader import get_live_model
from recommender.training.schedule import is_training_due
from tests.support.datasets import get_film_by_title

pytestmark = pytest.mark.usefixtures("trained_site", "db")


def run_command(*arguments):
    output = StringIO()
    call_command(*arguments, stdout=output)
    return output.getvalue()


def run_queued_job(task):
    job = Job.objects.get(task=task.name, state=Job.State.QUEUED)
    task(job.pk)
    job.refresh_from_db()
    assert job.state == Job.State.DONE, job.note


def rate_as_horror_fan(member):
    for title, stars in [("Horror 10", 5), ("Horror 25", 5), ("Horror 40", 4.5), ("Musical 0", 1)]:
        rate_film(member.rater, get_film_by_title(title), stars)


def get_first_home_row(api):
    return api.get("/api/v1/me/home/").json()["rows"][0]


@pytest.fixture
def no_pytorch(monkeypatch):
    monkeypatch.setattr("recommender.engine.methods.find_spec", lambda name: None)


def test_evaluate_reports_every_metric_and_lists_unavailable_methods(no_pytorch):
    output = run_command("evaluate", "--people=5")
    reported_methods = {line.split()[0] for line in output.splitlines() if "±" in line}
    assert reported_methods == METHODS.keys() - {"two_tower", "neural_stars", "embeddings"}
    assert [metric.title for metric in METRICS.values() if metric.title not in output] == []
    assert "two_tower is unavailable" in output
    assert "embeddings is unavailable" in output
    assert "pip install torch" in output


def test_evaluate_prints_json_and_stores_the_report():
    options = ["--split=kfold", "--folds=2", "--people=20", "--json"]
    results = json.loads(run_command("evaluate", "svd", "als + svd", *options))["results"]
    assert [result["method"] for result in results] == ["svd", "als + svd"]
    assert results[0]["metrics"].keys() == METRICS.keys()
    assert Evaluation.objects.get().report["results"] == results


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["evaluate", "magic"], "no method named magic"),
        (["evaluate", "two_tower"], "needs PyTorch"),
        (["evaluate", "--held-out=2"], "--held-out: .* less than or equal to 0.5"),
        (["train", "--method=two_tower"], "needs PyTorch"),
    ],
)
def test_invalid_arguments_fail_without_changing_the_method(
    no_pytorch, arguments, expected_message
):
    with pytest.raises(CommandError, match=expected_message):
        run_command(*arguments)
    assert MethodChoice.get_current_method() == "blend"


def test_lab_page_queues_a_comparison_and_charts_the_report(admin_client, no_pytorch):
    assert "Unavailable. It needs PyTorch" in admin_client.get("/admin/lab/").text
    plan = {"split": "time", "held_out": 0.2, "folds": 5, "people": 30, "top": 10}
    response = admin_client.post("/admin/lab/", {**plan, "methods": ["als", "<b>svd"]})
    assert "Cannot read “&lt;b&gt;svd”" in response.text
    assert 'value="als" checked' in response.text
    assert "&lt;b&gt;svd</textarea>" in response.text

    admin_client.post("/admin/lab/", {**plan, "methods": ["popular", "svd\r\n2*als + svd\r\n"]})
    assert "<progress" in admin_client.get("/admin/lab/").text
    run_queued_job(tasks.compare_methods)
    page = admin_client.get("/admin/lab/").text
    assert page.count("<rect") == 3
    assert "The site uses <b>blend</b>." in page
    assert '="%"' not in page  # every coordinate was rendered
    rmse_page = admin_client.get("/admin/lab/?metric=rmse").text
    assert rmse_page.count("<rect") == 1
    assert "large ones count most. Lower is better." in rmse_page
    evaluation = Evaluation.objects.get()
    assert admin_client.get(f"/admin/lab/{evaluation.pk}.json").json() == evaluation.report


def test_admin_previews_a_method_and_then_chooses_it(admin_client, admin_user):
    rate_as_horror_fan(admin_user)
    admin_client.post("/admin/lab/preview/", {"method": "member_ridge"})
    run_queued_job(tasks.preview_method)
    page = admin_client.get("/admin/lab/preview/?method=member_ridge")
    assert {genre for film in page.context["picks"] for genre in film.genres} == {"Horror"}
    assert [name for name, _ in page.context["preview"].coefficients] == ["Horror", "Musical"]
    assert "Your weights" in page.text
    assert "You have rated nothing" not in page.text
    assert 'name="method" value="member_ridge"' in page.text
    assert ModelVersion.objects.filter_usable().first().method == "blend"

    admin_client.post("/admin/lab/choose/", {"method": "member_ridge"})
    run_queued_job(tasks.retrain_model)
    home = admin_client.get("/")
    cards = [home.context["spotlight"], *home.context["rows"][0][0].movies]
    assert {genre for card in cards for genre in card.genres} == {"Horror"}
    assert cards[0].reason == "Fits your taste as a whole"


def test_chosen_method_is_served_even_if_worse_and_is_the_only_one_fitted(api, member):
    MethodChoice.objects.create(method="recently_added")
    ModelVersion.objects.update(training_seconds=0)
    assert is_training_due()
    run_command("train")
    array_names = ModelVersion.objects.latest("id").checksums
    assert {name.split(".")[2] for name in array_names if "scorers" in name} == {"0"}
    rate_as_horror_fan(member)
    row = get_first_home_row(api)
    assert "Recently added" in row["note"]
    assert min(film["year"] for film in row["movies"]) > 1995


@pytest.mark.parametrize("method", ["item_knn", "blend + tfidf"])
def test_explanations_come_from_the_chosen_method(api, member, member_client, method):
    run_command("train", "--method", method)
    assert get_first_home_row(api)["title"] == "Popular picks"
    rate_as_horror_fan(member)
    first_pick = get_first_home_row(api)["movies"][0]
    assert first_pick["reason"].startswith("Because you liked Horror")
    page = member_client.get(f"/films/{first_pick['id']}/why/")
    labels = [signal.label for signal in page.context["explanation"].signals]
    assert any(label.startswith("This site's method") for label in labels)
    assert ("How close it is to the films that you like" in labels) == ("blend" in method)


def test_similar_films_are_ranked_by_the_requested_measure(client):
    run_command("train", "--method=svd")
    model = get_live_model().model
    film = get_film_by_title("Horror 3")
    embeddings = model.ensemble.scorers[0].film_embeddings
    [film_index] = model.films.get_indexes([film.pk])
    distances_by_measure = {
        "cosine": pairwise.cosine_distances(embeddings)[film_index],
        "dot": -pairwise.linear_kernel(embeddings)[film_index],
        "euclidean": pairwise.euclidean_distances(embeddings)[film_index],
    }
    rankings = set()
    for measure, distances in distances_by_measure.items():
        expected_ids = [pk for pk in model.films.ids[np.argsort(distances)] if pk != film.pk][:15]
        body = client.get(f"/api/v1/movies/{film.pk}/similar/", {"by": measure}).json()
        page = client.get(f"/films/{film.pk}/similar/", {"by": measure}).context["page"]
        assert [movie["id"] for movie in body["results"]] == expected_ids
        assert [card.id for card in page.items] == expected_ids
        rankings.add(tuple(expected_ids))
    assert len(rankings) == 3
    assert client.get(f"/api/v1/movies/{film.pk}/similar/?by=taxi").status_code == 400
