"""The units into which a query is segmented."""

from dataclasses import dataclass
from enum import StrEnum

from catalog.films.queries.results import Modifier, Parameters
from catalog.models import Film


class Role(StrEnum):
    """The syntactic role of a phrase. The values are the symbols of the patterns in `grammar`."""

    ARTICLE = "a"
    FILLER = "f"
    MOOD = "m"
    CONJUNCTION = "o"
    LINK = "l"
    FUNCTION_WORD = "x"
    WORD = "w"
    INFLECTED_WORD = "s"  # probably a plural or a verb
    SEPARATOR = ","

    # An upper-case role can have a meaning, which applies if the grammar accepts the phrase.
    NOUN = "N"  # "film", "thriller"
    ADJECTIVE = "A"  # "french", "short"
    PERIOD = "P"  # "80s", which can also be a setting
    TOPIC = "T"  # "war", which is also common in plots
    # The complements, in increasing order of the contexts that accept them.
    NOUN_COMPLEMENT = "C"  # "from France"
    TOPIC_COMPLEMENT = "D"  # "from the 80s", also after a topic
    REQUEST_COMPLEMENT = "R"  # "under two hours", also at the end of any request
    EXPLICIT_COMPLEMENT = "E"  # "starring Tom Hanks", anywhere


CONTENT_ROLES = (Role.WORD, Role.INFLECTED_WORD)  # of the words that no table lists


@dataclass(frozen=True)
class Criterion:
    """A condition on films. `parameters` is empty if the catalog has no data for it."""

    parameters: Parameters
    label: str
    is_keyword: bool = True  # its words can match tags and summaries if no filter applies it

    def get_values(self, parameter_name: str) -> list[str]:
        return [value for name, value in self.parameters if name == parameter_name]


type Meaning = Criterion | Modifier | tuple[Film, ...]


@dataclass(frozen=True)
class Phrase:
    role: Role
    start: int  # token indexes
    end: int
    meaning: Meaning | None = None
