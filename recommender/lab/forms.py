"""Validation of the lab's input, for both the admin pages and the `evaluate` command."""

from typing import Any

from django import forms

from recommender.engine.ensemble.spec import EnsembleSpec, EnsembleSpecError
from recommender.engine.evaluation.comparison import EvaluationPlan
from recommender.engine.evaluation.splits import Split
from recommender.engine.methods import EMBEDDINGS, METHODS
from recommender.models import FilmEmbedding

MAX_METHOD_COUNT = 40


def get_unavailable_reasons() -> dict[str, str]:
    """Return, by key, why each method that this site cannot train is unavailable."""
    reasons = {key: method.unavailable_reason for key, method in METHODS.items()}
    if not FilmEmbedding.objects.exists():
        reasons[EMBEDDINGS] = "It needs “Search by meaning”, on the page of film sources."
    return {key: reason for key, reason in reasons.items() if reason}


def parse_available_spec(text: str) -> EnsembleSpec:
    """Parse `text`. Raise `EnsembleSpecError` if this site cannot train one of its methods."""
    spec = EnsembleSpec.parse_trainable(text)
    uses_embeddings = any(component.name == EMBEDDINGS for component in spec.shares)
    if uses_embeddings and (reason := get_unavailable_reasons().get(EMBEDDINGS)):
        raise EnsembleSpecError(f"{EMBEDDINGS} is unavailable. {reason}")
    return spec


def _clean_spec(text: str) -> EnsembleSpec:
    try:
        return parse_available_spec(text)
    except EnsembleSpecError as error:
        raise forms.ValidationError(str(error)) from error


class MethodForm(forms.Form):
    method = forms.CharField()

    def clean_method(self) -> EnsembleSpec:
        return _clean_spec(self.cleaned_data["method"])


class MethodListField(forms.Field):
    widget = forms.MultipleHiddenInput
    default_error_messages = {"required": "Choose at least one method."}

    def to_python(self, value: Any) -> list[str]:
        """Return the distinct specifications in `value`, a list of strings with one per line."""
        lines = [line for text in value or () for line in text.splitlines() if line.strip()]
        if len(lines) > MAX_METHOD_COUNT:
            raise forms.ValidationError(f"Compare at most {MAX_METHOD_COUNT} methods at a time.")
        return list(dict.fromkeys(_clean_spec(line).text for line in lines))


class EvaluationForm(forms.Form):
    """The methods to compare, and the fields of `EvaluationPlan`."""

    methods = MethodListField()
    split = forms.ChoiceField(
        choices=[(Split.TIME, "By time"), (Split.RANDOM, "At random"), (Split.KFOLD, "In folds")],
        initial=str(EvaluationPlan.split),
        help_text="How ratings are held out",
    )
    held_out = forms.FloatField(
        min_value=0.01,
        max_value=0.5,
        initial=EvaluationPlan.held_out,
        help_text="Their share, unless in folds",
    )
    folds = forms.IntegerField(
        min_value=2, max_value=10, initial=EvaluationPlan.folds, help_text="How many, if in folds"
    )
    people = forms.IntegerField(
        min_value=5,
        max_value=100_000,
        initial=EvaluationPlan.people,
        help_text="The most who are asked",
    )
    top = forms.IntegerField(
        min_value=2, max_value=100, initial=EvaluationPlan.top, help_text="The films in each list"
    )
