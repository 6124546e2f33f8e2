"""The baseline of a page: the stored values of its forms, in one signed hidden input."""

from collections.abc import Mapping
from typing import Any

from django.core import signing
from django.core.exceptions import BadRequest
from django.db.models import Model

BASELINE_PARAMETER = "_baseline"

type FormValues = dict[str, list[str]]  # by field name, as a browser would submit them
type Baseline = dict[str, FormValues]  # by `build_row_key`


def build_row_key(model: type[Model], primary_key: Any) -> str:
    return f"{model._meta.label_lower}:{primary_key}"


def dump_baseline(baseline: Baseline) -> str:
    return signing.dumps(baseline, salt=BASELINE_PARAMETER, compress=True)


def load_baseline(form_data: Mapping[str, Any]) -> Baseline:
    """Return the baseline in `form_data`, or an empty one if it has none."""
    if BASELINE_PARAMETER not in form_data:
        return {}
    try:
        return dict(signing.loads(form_data[BASELINE_PARAMETER], salt=BASELINE_PARAMETER))
    except signing.BadSignature as error:
        raise BadRequest(f"The {BASELINE_PARAMETER} parameter has an invalid signature.") from error


def normalize_value(value: Any) -> list[str]:
    """Return a widget's `value` as strings that are equal before and after a browser submits it."""
    if isinstance(value, bool):
        return ["on"] if value else []
    items = value if isinstance(value, list) else [value]
    texts = (str(item).strip().replace("\r\n", "\n") for item in items if item is not None)
    return sorted(filter(None, texts))
