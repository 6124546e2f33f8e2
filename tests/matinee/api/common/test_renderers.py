from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pytest
from django.utils.translation import gettext_lazy
from rest_framework.exceptions import ErrorDetail
from rest_framework.renderers import JSONRenderer

from matinee.api.common.renderers import FastJSONRenderer


@pytest.mark.parametrize("media_type", ["application/json", "application/json; indent=2"])
@pytest.mark.parametrize(
    "data",
    [
        None,
        {"title": 'Amélie "2"\n', "genres": ("Comedy",), "score": 8.3, "year": None},
        [datetime(2024, 5, 1, 12, 0, 0, 250, UTC), date(2024, 5, 1)],
        [Decimal("3.5"), np.float64(4.5), gettext_lazy("Not found."), ErrorDetail("Invalid.")],
        {"movies": {0: ["Invalid."]}},
        [10**30],
    ],
)
def test_output_equals_that_of_the_default_renderer(data, media_type):
    assert FastJSONRenderer().render(data, media_type) == JSONRenderer().render(data, media_type)
