"""Match the phrases that state years, runtimes and scores."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from catalog.films.browsing.filter_labels import format_filter_label
from catalog.films.queries.lexicon import Lexicon
from catalog.films.queries.phrases import Criterion, Phrase, Role
from catalog.films.queries.tokens import Tokens
from catalog.films.queries.vocabulary import TABLES, build_term_table, split_terms
from catalog.models import Film

SHORT_RUNTIME = 95  # all runtimes are in minutes
NOT_LONG_RUNTIME = 120
LONG_RUNTIME = 140
RUNTIME_TOLERANCE = 15  # for "around 90 minutes"
PLAUSIBLE_RUNTIMES = range(10, 361)
RECENT_YEAR_COUNT = 5
FIRST_MODERN_YEAR = 2000
LAST_OLD_YEAR = 1989
HIGH_SCORE = 7.5
MAX_SCORE = 10
MAX_STARS = 5

_DATE = re.compile(rf"(?:{'|'.join(split_terms(TABLES['words']['month']))}) \d\d? , \d{{4}} ")
_YEAR_OFFSETS = {"early": (0, 4), "mid": (3, 7), "late": (5, 9), None: (0, 9)}
_ADJECTIVES = build_term_table(
    {name: TABLES["quantities"][name] for name in ("short", "long", "recent", "modern", "old")}
)


def _compile_pattern(template: str) -> re.Pattern[str]:
    """Compile `template`, in which "{name}" is a named group of the terms of that quantity."""
    groups = {}
    for name, terms in TABLES["quantities"].items():
        sorted_terms = sorted(split_terms(terms), key=len, reverse=True)
        groups[name] = f"(?:(?P<{name}>{'|'.join(map(re.escape, sorted_terms))}) )"
    return re.compile(template.format_map(groups))


_NUMBER = rf"(?:\d\d?\d?(?:\.\d\d?)?|{'|'.join(TABLES['numbers'])})"
_MINUTE_UNIT = "(?:minutes?|mins?|m) "
_DURATION = (
    rf"(?:(?P<hours>{_NUMBER}) (?P<half>and a half )?(?:hours?|hrs?|h) "
    rf"(?:(?P<trailing_half>and a half )|(?:and )?(?P<extra_minutes>[0-5]\d) (?:{_MINUTE_UNIT})?)?"
    rf"|(?P<minutes>{_NUMBER}) {_MINUTE_UNIT})"
)
_RUNTIME = _compile_pattern(
    rf"(?:(?:between )?(?!an? )(?P<range_start>{_NUMBER}) (?:and |to )?(?=\d))??"
    "(?:{below}|{at_most}|{above}|{at_least}|{around})?"
    + _DURATION
    + "(?:long )?(?:{or_less}|{or_more})?"
)
_PERIOD = (
    r"(?:the )?(?:(early|mid|late) )?"
    rf"((?:19|20)\d\d|(?:19|20)?\d0s|{'|'.join(TABLES['decades'])}) "
)
_YEARS = _compile_pattern(
    "{released}?(?:(?P<preposition>from|between|in|of) )?(?:{before}|{until}|{after}|{since})?"
    f"(?P<periods>{_PERIOD}(?:(?:to |and |or |until |through |/ )?{_PERIOD})*)"
    "(?:{or_later}|{or_earlier})?"
)
_LAST_YEARS = _compile_pattern(
    f"{{released}}?(?:from |in |of )?the (?:last|past) (?:(?P<count>{_NUMBER}|few) years|decade) "
)
_SCORE = _compile_pattern(
    "(?:with (?:an? )?)?{rated}?(?:of )?(?:{above}|{at_least})?"
    rf"(?!an? )(?P<score>{_NUMBER}) (?P<plus>\+ )?(?P<scale>(?:/|out of) 10 |stars? )?"
    "{or_more}?(?P<site>on imdb )?"
)
_HIGHLY_RATED = _compile_pattern("(?:with (?:an? )?)?{highly_rated}")


@dataclass(frozen=True)
class QuantityMatcher:
    tokens: Tokens
    lexicon: Lexicon

    def match_quantity(self, start: int) -> Phrase | None:
        """Return the longest phrase at `start` that states a year, a runtime or a score."""
        if self.tokens.match_pattern(_DATE, max(start - 3, 0)):
            return None  # the year in "June 6, 1944"
        parsers: list[tuple[re.Pattern[str], Callable[..., tuple[Role, Criterion] | None]]] = [
            (_RUNTIME, self._parse_runtime),
            (_YEARS, self._parse_years),
            (_LAST_YEARS, self._parse_last_years),
            (_SCORE, self._parse_score),
            (_HIGHLY_RATED, lambda _: (Role.ADJECTIVE, self._build_score_criterion(HIGH_SCORE))),
        ]
        phrases = [
            Phrase(entry[0], start, match[1], entry[1])
            for pattern, parse_match in parsers
            if (match := self.tokens.match_pattern(pattern, start))
            and (entry := parse_match(match[0]))
        ]
        return max(phrases, key=lambda phrase: phrase.end, default=None)

    def match_adjective(
        self, start: int, references: Sequence[Film] = (), *, is_negated: bool = False
    ) -> Phrase | None:
        """Match a term such as "short" or "recent". It is relative to `references`, if any."""
        if not (match := _ADJECTIVES.match_term(self.tokens, start)):
            return None
        adjective, end = match
        runtimes = [film.runtime for film in references if film.runtime]
        years = [film.year for film in references if film.year]
        first_recent_year = self.lexicon.latest_year - RECENT_YEAR_COUNT
        match adjective, is_negated:
            case "short", False:
                limit = max(min(runtimes) - 1, 1) if runtimes else SHORT_RUNTIME
                criterion = self._build_runtime_criterion(None, limit)
            case "short", True:
                criterion = self._build_runtime_criterion(SHORT_RUNTIME + 1, None)
            case "long", False:
                limit = max(runtimes) + 1 if runtimes else LONG_RUNTIME
                criterion = self._build_runtime_criterion(limit, None)
            case "long", True:
                criterion = self._build_runtime_criterion(None, NOT_LONG_RUNTIME)
            case "old", False:
                criterion = _build_year_criterion(None, min(years) - 1 if years else LAST_OLD_YEAR)
            case "old", True:
                criterion = _build_year_criterion(LAST_OLD_YEAR + 1, None)
            case _:
                first_year = first_recent_year if adjective == "recent" else FIRST_MODERN_YEAR
                if is_negated:
                    criterion = _build_year_criterion(None, first_year - 1)
                else:
                    criterion = _build_year_criterion(max(years) + 1 if years else first_year, None)
        return Phrase(Role.ADJECTIVE, start, end, criterion)

    def _parse_runtime(self, match: re.Match[str]) -> tuple[Role, Criterion] | None:
        unit = 60 if match["hours"] else 1
        count = _parse_number(match["hours"] or match["minutes"])
        count += 0.5 if match["half"] or match["trailing_half"] else 0
        minutes = round(count * unit) + int(match["extra_minutes"] or 0)
        if minutes not in PLAUSIBLE_RUNTIMES:
            return None
        role = Role.REQUEST_COMPLEMENT
        bounds: tuple[int | None, int | None] = (None, minutes)
        if match["range_start"]:
            first_count = _parse_number(match["range_start"])
            bounds = (round(first_count * (unit if first_count < count else 1)) or None, minutes)
        elif match["below"]:
            bounds = (None, minutes - 1)
        elif match["above"]:
            bounds = (minutes + 1, None)
        elif match["at_least"] or match["or_more"]:
            bounds = (minutes, None)
        elif match["around"]:
            role = Role.NOUN_COMPLEMENT
            bounds = (max(minutes - RUNTIME_TOLERANCE, 1), minutes + RUNTIME_TOLERANCE)
        elif not (match["at_most"] or match["or_less"]):
            role = Role.ADJECTIVE
        return role, self._build_runtime_criterion(*bounds)

    def _parse_years(self, match: re.Match[str]) -> tuple[Role, Criterion] | None:
        if match["preposition"] == "in" and not match["released"]:
            return None  # "a comedy in the 80s" gives the setting
        periods = [self._parse_period(*parts) for parts in re.findall(_PERIOD, match["periods"])]
        first_year, last_year = min(periods)[0], max(last for _, last in periods)
        bounds: tuple[int | None, int | None] = (first_year, last_year)
        if match["before"]:
            bounds = (None, first_year - 1)
        elif match["until"] or match["or_earlier"]:
            bounds = (None, last_year)
        elif match["after"]:
            bounds = (last_year + 1, None)
        elif match["since"] or match["or_later"]:
            bounds = (first_year, None)

        if (bounds[0] or 0) > self.lexicon.latest_year + RECENT_YEAR_COUNT * 2:
            return None  # "2049" is a setting
        if match["released"]:
            role = Role.REQUEST_COMPLEMENT
        elif match["preposition"] == "of":
            role = Role.NOUN_COMPLEMENT
        elif bounds[1] is None:
            # Even if this is the setting, the film is no older.
            role = Role.REQUEST_COMPLEMENT
        elif bounds[0] is None or match["preposition"]:
            role = Role.TOPIC_COMPLEMENT
        else:
            role = Role.PERIOD
        return role, _build_year_criterion(*bounds)

    def _parse_period(self, part: str, period: str) -> tuple[int, int]:
        """Return the first and last year of `period`, or of its "early", "mid" or "late" `part`."""
        if period.isdigit():
            return int(period), int(period)
        decade = TABLES["decades"].get(period) or int(period.removesuffix("s"))
        if decade < 100:
            decade += 2000 if decade <= self.lexicon.latest_year - 2000 else 1900
        first_offset, last_offset = _YEAR_OFFSETS[part or None]
        return decade + first_offset, decade + last_offset

    def _parse_last_years(self, match: re.Match[str]) -> tuple[Role, Criterion] | None:
        count = match["count"] or "ten"
        year_count = RECENT_YEAR_COUNT if count == "few" else int(_parse_number(count))
        first_year = self.lexicon.latest_year - min(year_count, 100)
        return Role.TOPIC_COMPLEMENT, _build_year_criterion(first_year, None)

    def _parse_score(self, match: re.Match[str]) -> tuple[Role, Criterion] | None:
        score = _parse_number(match["score"])
        if "star" in (match["scale"] or "") and score <= MAX_STARS:
            score *= MAX_SCORE / MAX_STARS
        is_explicit = match["rated"] or match["scale"] or match["site"]
        is_bound = match["above"] or match["at_least"] or match["plus"] or match["or_more"]
        if score > MAX_SCORE or not (is_explicit or is_bound):
            return None
        # "over 7" can be an age or a count.
        is_score = is_explicit or "." in match["score"]
        role = Role.REQUEST_COMPLEMENT if is_score else Role.NOUN_COMPLEMENT
        return role, self._build_score_criterion(score)

    def _build_runtime_criterion(self, minimum: int | None, maximum: int | None) -> Criterion:
        bounds = {"min_runtime": minimum, "runtime": maximum}
        range_label = f"{minimum} to {maximum} min"
        return _build_criterion(bounds, range_label, is_available=self.lexicon.has_runtimes)

    def _build_score_criterion(self, score: float) -> Criterion:
        return _build_criterion({"min_score": score}, is_available=self.lexicon.has_scores)


def _build_year_criterion(first_year: int | None, last_year: int | None) -> Criterion:
    range_label = str(first_year) if first_year == last_year else f"{first_year} to {last_year}"
    return _build_criterion({"year_from": first_year, "year_to": last_year}, range_label)


def _build_criterion(
    bounds: Mapping[str, float | None], range_label: str = "", *, is_available: bool = True
) -> Criterion:
    """Build the criterion for `bounds`, by parameter name. `range_label` describes two bounds."""
    pairs = [(name, bound) for name, bound in bounds.items() if bound is not None]
    label = format_filter_label(*pairs[0]) if len(pairs) == 1 else range_label
    parameters = tuple((name, f"{bound:g}") for name, bound in pairs if is_available)
    return Criterion(parameters, label, is_keyword=False)


def _parse_number(word: str) -> float:
    return float(TABLES["numbers"].get(word, word))
