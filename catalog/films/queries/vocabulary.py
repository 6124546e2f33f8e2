"""Load the word tables of `vocabulary.toml`."""

import tomllib
from importlib import resources
from typing import Any

from catalog.films.queries.tokens import TermTable

TABLES: dict[str, dict[str, Any]] = tomllib.loads(
    resources.read_text("catalog.films.queries", "vocabulary.toml", encoding="utf-8")
)


def split_terms(terms: str) -> list[str]:
    return [term.strip() for term in terms.split(",")]


def build_term_table(table: dict[str, str]) -> TermTable[str]:
    """Map each term in the values of `table` to its key."""
    return TermTable((term, key) for key, terms in table.items() for term in split_terms(terms))


WORDS = {name: build_term_table({name: terms}) for name, terms in TABLES["words"].items()}
