"""Questions that a file leaves open, and its owner's answers."""

from collections.abc import Mapping
from typing import TypedDict

from catalog.importing.errors import BadInputError


class UnansweredQuestionError(BadInputError):
    """A page shows the question. A command prints the message, which names the option to pass."""


class Question(TypedDict):
    """An element of `BaseImport.questions`. The keys are stored, and are API fields."""

    name: str
    text: str
    choices: list[tuple[str, str]]  # (value, label)
    answer: str | None


class ImportQuestions:
    """Gives a file reader the owner's `answers`, and records each question that the reader asks."""

    def __init__(self, answers: Mapping[str, str]) -> None:
        self._answers = answers
        self._questions_by_name: dict[str, Question] = {}

    @property
    def asked(self) -> list[Question]:
        """The questions so far, each with the answer used, so that a preview can offer a change."""
        return list(self._questions_by_name.values())

    def has_answer(self, name: str) -> bool:
        return name in self._answers

    def get_answer(
        self, name: str, text: str, choices: Mapping[str, str], default: str | None = None
    ) -> str:
        """Record the question `name`, and return the owner's answer or else `default`.

        `choices` maps values to labels. Raise `UnansweredQuestionError` if the owner's answer is
        not among them, or if there is neither an answer nor a `default`.
        """
        answer = self._answers.get(name)
        if answer not in choices:
            answer = None if answer else default
        self._questions_by_name[name] = Question(
            name=name, text=text, choices=list(choices.items()), answer=answer
        )
        if answer is None:
            option = name.replace("_", "-")
            raise UnansweredQuestionError(
                f"{text} Answer with --{option} and one of: {', '.join(choices)}."
            )
        return answer
