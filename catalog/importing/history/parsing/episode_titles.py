"""Tells episodes from films in a file that has only titles, such as "Show: Season 1: Pilot".

Film titles have colons too, so nothing is skipped here. `film_resolution` keeps a marked entry if
the catalogue has its film, or another film of its `franchise_name`.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date
from itertools import pairwise
from statistics import median

from catalog import titles
from catalog.models import HistoryEntry

MIN_FEATURE_SECONDS = 75 * 60  # few episodes are this long
MIN_EPISODE_COUNT = 3  # titles with one parent that indicate a series, if watched on adjacent days
MAX_FRANCHISE_SIZE = 5  # more titles with one parent indicate a series, at any pace
_SEPARATOR = re.compile(r"\s*(?::\s|\N{FULLWIDTH COLON})\s*")
# These two need no vocabulary: a season's number is between colons, an episode's in brackets.
_SEASON_NUMBER = re.compile(r"(?<!\d)\d\d?(?!\d)|第\w+[季部期]")
_EPISODE_SUFFIX = re.compile(r"\((?=[^()]*[^\W\d])[^()\d]*\d{1,3}[^()\d]*\)$")
# For an episode whose title has no season: "Show: Folge 3". It is matched after transliteration.
_NUMBERED_EPISODE = re.compile(
    r"(?:season|temporada|saison|staffel|stagione|seizoen|sezon|sasong|saeson|sesong|kausi"
    r"|episode|episodio|episodul|ep[iy]zod[ao]?|episodo|episodeu|folge|aflevering|avsnitt"
    r"|afsnit|jakso|odcinek|bolum|seriya|tap) ?\d+|\d+ ?(?:bolum|epizod|resz|dil|seriya|hwa|hoe)"
    r"|di ?\d+ ?(?:hua|ji)"
)
_LIMITED_SERIES = re.compile(r"limited series|mini ?s+eri\w*|serie limit\w+")
_FILM_PART = re.compile(r"(?:part|parte|partie|teil|deel|vol|volume) (?:\d|i+|one|two)")
_SAGA_EPISODE = re.compile(r"episod\w+ [ivx]+")


def mark_episodes(viewings: list[HistoryEntry], max_seconds_by_title: Mapping[str, int]) -> None:
    """Set `skip_reason_if_unmatched` on each of `viewings` that looks like an episode.

    `max_seconds_by_title` has each title's longest session, if the file has durations.
    """
    viewings_by_parent: dict[tuple[str, ...], list[HistoryEntry]] = defaultdict(list)
    for entry in viewings:
        if _names_season_or_episode(entry.title):
            _mark_episode(entry)
        elif max_seconds_by_title.get(entry.title, 0) < MIN_FEATURE_SECONDS:
            *parent, _ = _split_title(entry.title)
            if parent:
                viewings_by_parent[tuple(parent)].append(entry)

    for (first_segment, *inner_segments), siblings in viewings_by_parent.items():
        is_series = _has_series_pace(siblings)
        for entry in siblings:
            if is_series and inner_segments:
                _mark_episode(entry)
            elif is_series or (inner_segments and not _names_film_part(entry.title)):
                _mark_episode(entry, franchise_name=first_segment)


def mark_numbered_episode(entry: HistoryEntry) -> None:
    """Mark `entry` if it has no year or id, and its title numbers a season or an episode."""
    if not (entry.year or entry.imdb_id or entry.tmdb_id) and _names_season_or_episode(entry.title):
        _mark_episode(entry)


def find_series_names(played_titles: Iterable[str]) -> set[str]:
    """Return the prefixes of the episodes among `played_titles` that are not titles themselves."""
    distinct_titles = set(played_titles)
    names = {
        title[: separator.start()]
        for title in distinct_titles
        if _names_season_or_episode(title)
        for separator in _SEPARATOR.finditer(title)
    }
    return names - distinct_titles


def _mark_episode(entry: HistoryEntry, franchise_name: str = "") -> None:
    entry.skip_reason_if_unmatched = "it looks like an episode of a series"
    entry.franchise_name = franchise_name


def _split_title(title: str) -> list[str]:
    return _SEPARATOR.split(title)


def _names_season_or_episode(title: str) -> bool:
    _, *subtitles = _split_title(title)
    if not subtitles:
        return False
    *inner_segments, last_segment = subtitles
    return bool(
        _EPISODE_SUFFIX.search(last_segment)
        or _NUMBERED_EPISODE.fullmatch(titles.normalize_text(last_segment))
        or any(
            _SEASON_NUMBER.search(segment)
            or _LIMITED_SERIES.fullmatch(titles.normalize_text(segment))
            for segment in inner_segments
        )
    )


def _names_film_part(title: str) -> bool:
    """Return whether `title` is like "Saga: Dawn: Part 1" or "Saga: Episode IV: Dawn"."""
    *_, inner_segment, last_segment = map(titles.normalize_text, _split_title(title))
    return bool(_FILM_PART.fullmatch(last_segment) or _SAGA_EPISODE.fullmatch(inner_segment))


def _has_series_pace(siblings: list[HistoryEntry]) -> bool:
    """Return whether `siblings` are too many, or too close in time, for a franchise's films."""
    dates = sorted({entry.title: entry.watched_on or date.min for entry in siblings}.values())
    if len(dates) < MIN_EPISODE_COUNT:
        return False
    median_gap_days = median((later - earlier).days for earlier, later in pairwise(dates))
    return len(dates) > MAX_FRANCHISE_SIZE or median_gap_days <= 1
