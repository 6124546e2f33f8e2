import numpy as np
import pytest

from accounts.models import Member
from database.bulk import PreparedArrayQuery
from database.prepared import PreparedQuery

pytestmark = pytest.mark.django_db


def test_sql_source_keeps_percent_signs():
    query = PreparedQuery("SELECT $1::int % 4, '100%'")
    assert [query(6), query(7)] == [[(2, "100%")], [(3, "100%")]]


def test_queryset_source_combines_constants_and_arguments():
    member = Member.objects.create_user("o'100%")

    @PreparedQuery
    def fetch_usernames(member_id):
        return Member.objects.filter(pk=member_id, username__endswith="'100%").values_list(
            "username"
        )

    assert fetch_usernames(member.pk) == [("o'100%",)]
    assert fetch_usernames(member.pk + 1) == []


@pytest.mark.parametrize("row_count", [0, 3])
def test_array_query_returns_one_array_per_column(row_count):
    query = PreparedArrayQuery(
        "SELECT n::bigint, n::float8 / 2 FROM generate_series(1, $1::int) AS n",
        number=np.int64,
        half=np.float64,
    )
    columns = query(row_count)
    assert columns["number"].tolist() == [1, 2, 3][:row_count]
    assert columns["half"].tolist() == [0.5, 1, 1.5][:row_count]
