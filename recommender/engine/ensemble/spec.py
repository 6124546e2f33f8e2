"""The parser for ensemble specifications, such as `0.7*als + 0.3*item_knn(similarity=pearson)`."""

import ast
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self, get_args, get_origin

from policy.rating_statistics import MIN_RATER_COUNT
from recommender.engine.data.snapshot import Snapshot
from recommender.engine.methods import BLEND, METHODS, Method

MAX_SPEC_LENGTH = 300  # characters
MAX_COMPONENT_COUNT = 8
MAX_WEIGHT = 1e6
SYNTAX_HINT = "Write a method's name, or a mix such as 0.7*als + 0.3*item_knn(similarity=pearson)."


class EnsembleSpecError(ValueError):
    """An invalid specification. The message is shown to the admin who typed it."""


class EnsembleComponent(NamedTuple):
    """A method key with the options for its scorer's `fit`."""

    name: str
    options: tuple[tuple[str, Any], ...] = ()

    @property
    def method(self) -> Method:
        return METHODS[self.name]

    def fit(self, snapshot: Snapshot) -> Any:
        """Fit the method's scorer on the films with at least `MIN_RATER_COUNT` raters.

        Parameters learned for any other film would disclose its raters' ratings.
        """
        rater_counts = snapshot.rater_counts[snapshot.interactions.film_indexes]
        public_snapshot = snapshot.select_interactions(rater_counts >= MIN_RATER_COUNT)
        return self.method.scorer_class.fit(public_snapshot, **dict(self.options))


type _WeightedComponent = tuple[EnsembleComponent, float]


@dataclass(frozen=True)
class EnsembleSpec:
    text: str
    shares: dict[EnsembleComponent, float]  # weights, normalized to sum to 1

    @classmethod
    def parse_text(cls, text: str) -> Self:
        """Parse `text`, ignoring case, or raise `EnsembleSpecError`. It is never evaluated."""
        text = " ".join(text.lower().split())
        if len(text) > MAX_SPEC_LENGTH:
            raise EnsembleSpecError(f"A method may be {MAX_SPEC_LENGTH} characters long.")
        try:
            with warnings.catch_warnings(action="error"):
                expression = ast.parse(text, mode="eval").body
        except SyntaxError, ValueError:
            raise EnsembleSpecError(f"Cannot read “{text}”. {SYNTAX_HINT}") from None

        weights: dict[EnsembleComponent, float] = {}
        for component, weight in _parse_expression(expression):
            weights[component] = weights.get(component, 0) + weight
        if len(weights) > MAX_COMPONENT_COUNT:
            raise EnsembleSpecError(f"A mix may have {MAX_COMPONENT_COUNT} methods.")
        total_weight = sum(weights.values())
        shares = {component: weight / total_weight for component, weight in weights.items()}
        return cls(text, shares)

    @classmethod
    def parse_trainable(cls, text: str) -> Self:
        """Parse `text`, and reject a method whose training dependency is not installed.

        Serving a trained model needs no such dependency, so loading uses `parse`.
        """
        spec = cls.parse_text(text)
        for component in spec.shares:
            if reason := component.method.unavailable_reason:
                raise EnsembleSpecError(f"{component.name} is unavailable. {reason}")
        return spec

    def __str__(self) -> str:
        return self.text

    @property
    def title(self) -> str:
        return METHODS[self.text].title if self.text in METHODS else self.text

    @property
    def blend_share(self) -> float:
        return self.shares.get(EnsembleComponent(BLEND), 0)

    @property
    def non_blend_components(self) -> list[EnsembleComponent]:
        return [component for component in self.shares if component.name != BLEND]


def _parse_expression(node: ast.expr) -> Iterator[_WeightedComponent]:
    match node:
        case ast.BinOp(left, ast.Add(), right):
            yield from _parse_expression(left)
            yield from _parse_expression(right)
        case ast.BinOp(ast.Constant(int() | float() as weight), ast.Mult(), operand):
            yield from _parse_weighted_expression(operand, weight)
        case ast.BinOp(operand, ast.Mult(), ast.Constant(int() | float() as weight)):
            yield from _parse_weighted_expression(operand, weight)
        case ast.Name(method_key):
            yield from _parse_method(method_key, [])
        case ast.Call(ast.Name(method_key), [], keywords):
            yield from _parse_method(method_key, keywords)
        case _:
            raise EnsembleSpecError(f"Cannot read “{ast.unparse(node)}”. {SYNTAX_HINT}")


def _parse_weighted_expression(node: ast.expr, weight: float) -> Iterator[_WeightedComponent]:
    if not 1 / MAX_WEIGHT <= weight <= MAX_WEIGHT:
        raise EnsembleSpecError(f"A weight must be above zero, and at most {MAX_WEIGHT:,.0f}.")
    for component, inner_weight in _parse_expression(node):
        yield component, weight * inner_weight


def _parse_method(method_key: str, keywords: list[ast.keyword]) -> Iterator[_WeightedComponent]:
    if method_key not in METHODS:
        raise EnsembleSpecError(
            f"There is no method named {method_key}. There are: {', '.join(METHODS)}."
        )
    options = {str(keyword.arg): _parse_option(method_key, keyword) for keyword in keywords}
    if alias_for := METHODS[method_key].alias_for:
        yield from EnsembleSpec.parse_text(alias_for).shares.items()
    else:
        yield EnsembleComponent(method_key, tuple(sorted(options.items()))), 1


def _parse_option(method_key: str, keyword: ast.keyword) -> Any:
    """Return the value of `keyword`, validated against the annotation of its `fit` parameter.

    `Literal[...]` lists the choices. `Annotated[type, (minimum, maximum)]` bounds a number.
    """
    options = METHODS[method_key].options
    if keyword.arg not in options:
        option_names = ", ".join(options) or "none"
        raise EnsembleSpecError(
            f"{method_key} has no option {keyword.arg}. It has: {option_names}."
        )

    annotation = options[keyword.arg].annotation
    if get_origin(annotation) is Literal:
        choices = get_args(annotation)
        choice = ast.unparse(keyword.value).strip("'")
        if choice not in choices:
            raise EnsembleSpecError(f"{keyword.arg} must be {' or '.join(choices)}.")
        return choice

    number_type, (minimum, maximum) = get_args(annotation)
    value = keyword.value.value if isinstance(keyword.value, ast.Constant) else None
    if not isinstance(value, number_type | int) or not minimum <= value <= maximum:
        type_name = "a whole number" if number_type is int else "a number"
        raise EnsembleSpecError(f"{keyword.arg} must be {type_name} from {minimum} to {maximum}.")
    return number_type(value)


DEFAULT_SPEC = EnsembleSpec.parse_text(BLEND)
