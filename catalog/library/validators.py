from collections.abc import Iterable, Sequence
from datetime import date, timedelta

from django.core.exceptions import ValidationError
from django.utils import timezone

from accounts.models import Rater
from catalog.models.library import HALF_STARS, MAX_TAG_LENGTH, MAX_TAGS_PER_VIEWING

MIN_VIEWING_DATE = date(1895, 1, 1)


def validate_stars(stars: float) -> None:
    if stars not in HALF_STARS:
        raise ValidationError("A rating is from 0.5 to 5, in steps of 0.5.")


def validate_viewing_date(day: date) -> None:
    """Accept any `day` that may have begun somewhere: a file or a device may be from abroad."""
    if day > timezone.now().date() + timedelta(days=1):
        raise ValidationError("That day is still to come.")
    if day < MIN_VIEWING_DATE:
        raise ValidationError("That day is older than the cinema.")


def validate_day_has_begun(rater: Rater, day: date) -> None:
    """Reject a `day` after today in the time zone of `rater`, if that is known."""
    if rater.time_zone and day > rater.get_local_date():
        raise ValidationError(f"That day is still to come in your time zone, {rater.time_zone}.")


def validate_tags(tags: Sequence[str]) -> None:
    if len(tags) > MAX_TAGS_PER_VIEWING:
        raise ValidationError(f"A viewing may have {MAX_TAGS_PER_VIEWING} tags.")
    # Commas separate tags in Letterboxd's files.
    if any(len(tag) > MAX_TAG_LENGTH or "," in tag for tag in tags):
        raise ValidationError(f"A tag has up to {MAX_TAG_LENGTH} characters, and no comma.")


def normalize_tags(tags: Iterable[str]) -> list[str]:
    """Return `tags` with whitespace collapsed, without blanks or case-insensitive duplicates."""
    tags_by_key: dict[str, str] = {}
    for tag in tags:
        if text := " ".join(tag.split()):
            tags_by_key.setdefault(text.casefold(), text)
    return list(tags_by_key.values())


def combine_tags(*tag_lists: Iterable[str]) -> list[str]:
    """Return the normalized union of `tag_lists`, in order, up to `MAX_TAGS_PER_VIEWING`."""
    return normalize_tags(tag for tags in tag_lists for tag in tags)[:MAX_TAGS_PER_VIEWING]
