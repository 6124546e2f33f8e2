"""Split a query into tokens, and match terms and patterns at a token index."""

import re
from collections.abc import Iterable
from itertools import accumulate

from catalog.titles import normalize_text

_TOKEN = re.compile(
    r"\d+(?:\.\d+)?(?:['\u2019]?s\b)?"  # "7.5", "80's", and the numbers of "1h45"
    r"|[^\W\d_]+(?:['\u2019][^\W\d_]+)*"
    r"|[,;:.!?()&/+<>]",
    re.IGNORECASE,
)


class Tokens:
    """The tokens of `text`. `keys` holds their normalized forms, and `spans` their offsets."""

    def __init__(self, text: str) -> None:
        matches = list(_TOKEN.finditer(text))
        self.text = text
        self.spans = [match.span() for match in matches]
        self.keys = [_normalize_token(match[0]) for match in matches]
        self._joined_keys = "".join(f"{key} " for key in self.keys)
        self._offsets = [0, *accumulate(len(key) + 1 for key in self.keys)]

    def __len__(self) -> int:
        return len(self.keys)

    def get_key(self, index: int) -> str:
        """Return the key at `index`, or "" outside the text."""
        return self.keys[index] if 0 <= index < len(self.keys) else ""

    def get_text(self, start: int, end: int) -> str:
        return self.text[self.spans[start][0] : self.spans[end - 1][1]]

    def is_capitalized(self, index: int) -> bool:
        return self.text[self.spans[index][0]].isupper()

    def match_pattern(
        self, pattern: re.Pattern[str], start: int
    ) -> tuple[re.Match[str], int] | None:
        """Return the match at `start` and its end index. In `pattern`, a space ends each key."""
        match = pattern.match(self._joined_keys, self._offsets[start])
        return (match, start + match[0].count(" ")) if match else None

    def skip_pattern(self, pattern: re.Pattern[str], start: int) -> int:
        """Return the end index of the match at `start`, or `start` if there is none."""
        match = self.match_pattern(pattern, start)
        return match[1] if match else start


class TermTable[Value]:
    """A mapping from terms of one or more tokens to values. A term's first entry applies."""

    def __init__(self, entries: Iterable[tuple[str, Value]]) -> None:
        self._values: dict[tuple[str, ...], Value] = {}
        self._max_lengths: dict[str, int] = {}  # by first key
        for term, value in entries:
            if keys := tuple(Tokens(term).keys):
                self._values.setdefault(keys, value)
                self._max_lengths[keys[0]] = max(len(keys), self._max_lengths.get(keys[0], 0))

    def match_term(self, tokens: Tokens, start: int) -> tuple[Value, int] | None:
        """Return the value and the end index of the longest term at `start`."""
        max_end = min(start + self._max_lengths.get(tokens.get_key(start), 0), len(tokens))
        for end in range(max_end, start, -1):
            if (keys := tuple(tokens.keys[start:end])) in self._values:
                return self._values[keys], end
        return None

    def skip_term(self, tokens: Tokens, start: int) -> int:
        """Return the end index of the longest term at `start`, or `start` if there is none."""
        match = self.match_term(tokens, start)
        return match[1] if match else start


def _normalize_token(token: str) -> str:
    if token.isascii():
        return token.lower().replace("'", "")
    return normalize_text(token).replace(" ", "") or token
