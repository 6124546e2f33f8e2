"""The result types of `parse_query`."""

from dataclasses import dataclass

from django.utils.datastructures import MultiValueDict

from catalog.models import Film

type Parameters = tuple[tuple[str, str], ...]  # (name, value) pairs for `FilmFilter`

# A filter takes one value for each of these parameters, so the strictest value applies.
_STRICTEST_BOUND = {
    "year_from": max,
    "year_to": min,
    "min_runtime": max,
    "runtime": min,
    "min_score": max,
}


@dataclass(frozen=True)
class Constraint:
    parameters: Parameters  # empty if the catalog has no data for the constraint
    label: str  # such as "2011 or later"
    source_text: str  # such as "after 2010"
    text_without: str  # the query without this constraint


@dataclass(frozen=True)
class Modifier:
    """A preference that affects the order only, such as "funnier" or "no zombies"."""

    text: str  # such as "funny" or "zombies"
    sign: int  # 1 for more, -1 for less
    genre: str | None = None  # the catalog's genre that `text` denotes


@dataclass(frozen=True)
class ParsedQuery:
    remaining_text: str  # the plot, theme or mood; empty if the other fields cover the query
    constraints: tuple[Constraint, ...] = ()
    unavailable_constraints: tuple[Constraint, ...] = ()  # not applied, for lack of data
    reference_films: tuple[Film, ...] = ()
    modifiers: tuple[Modifier, ...] = ()
    wish_weight: float = 0  # 0 if the query describes one film, 1 if any matching film will do

    @property
    def filter_parameters(self) -> MultiValueDict[str, str]:
        """The data for a `FilmFilter` that applies all `constraints`."""
        data: MultiValueDict[str, str] = MultiValueDict()
        pairs = (pair for constraint in self.constraints for pair in constraint.parameters)
        for name, value in dict.fromkeys(pairs):
            data.appendlist(name, value)
        for name, select_bound in _STRICTEST_BOUND.items():
            if name in data:
                data[name] = select_bound(data.getlist(name), key=float)
        return data
