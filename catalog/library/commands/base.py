from abc import ABC, abstractmethod
from dataclasses import dataclass

from catalog.library.policies import ConflictPolicy
from catalog.library.store import LibraryTransaction


class Command(ABC):
    @abstractmethod
    def apply_to(self, library: LibraryTransaction, policy: ConflictPolicy) -> bool:
        """Write to `library` as far as `policy` allows. Return False if superseded.

        A command that raises `ValidationError` must leave `library` unchanged.
        """


@dataclass(frozen=True)
class FilmCommand(Command):
    film_id: int
