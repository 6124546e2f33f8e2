"""Impressions and clicks are stored for the row in which they happened."""

from datetime import timedelta

import pytest
from django.utils import timezone

from recommender.engine.ranking.rows import Row, RowKind
from recommender.models import Impression
from recommender.serving.impressions import ImpressionLog, save_film_view
from tests.support.datasets import create_film


def record_impression(rater, film, kind, now):
    ImpressionLog(rater, now).record_rows([Row(kind, [film.pk], [])])


def test_each_row_is_written_once_a_day(member, django_assert_num_queries):
    film, now = create_film("Heat"), timezone.now()
    for kind in RowKind:
        record_impression(member.rater, film, kind, now)
    impression = Impression.objects.get()
    assert set(impression.shown_at_by_row) == set(RowKind)
    assert (impression.first_row, impression.first_shown_at) == ("picks", now)

    for kind in RowKind:
        with django_assert_num_queries(1):  # only the SELECT
            record_impression(member.rater, film, kind, now + timedelta(hours=1))
    for kind in RowKind:
        with django_assert_num_queries(2):
            record_impression(member.rater, film, kind, now + timedelta(days=1))


def test_second_click_credits_its_row_and_keeps_the_feedback_time(member):
    film, now = create_film("Heat"), timezone.now()
    save_film_view(member.rater, film, now, RowKind.PICKS)
    save_film_view(member.rater, film, now + timedelta(days=1), RowKind.CURATED)
    impression = Impression.objects.get()
    assert set(impression.clicked_at_by_row) == {"picks", "curated"}
    assert impression.clicked_at == now


@pytest.mark.parametrize("query", ["", "?row=", "?row=unknown"])
def test_view_without_a_valid_row_is_not_a_click(member_client, query):
    assert member_client.get(create_film("Heat").get_absolute_url() + query).status_code == 200
    impression = Impression.objects.get()
    assert impression.opened_at
    assert (impression.clicked_at, impression.clicked_at_by_row) == (None, {})
