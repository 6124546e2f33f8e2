"""The error that rejects an input file."""

from django.core.management import CommandError


class BadInputError(CommandError):
    """An input is unusable. The message names the cause for the person who supplied it.

    It is a `CommandError`, so a command prints the message without a traceback.
    """


class LimitExceededError(BadInputError):
    """An upload exceeds one of `catalog.importing.limits`, so none of its files is read."""
