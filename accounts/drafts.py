"""Forms that a member submitted after their login had ended.

A draft belongs to the member and not to the browser, so the browser's next user cannot read it.
Drafts are in the database cache, which backups omit.
"""

from datetime import datetime, timedelta

from django.core.cache import cache
from django.utils import timezone

MAX_DRAFT_AGE = timedelta(days=7)
MAX_DRAFT_COUNT = 20  # for each member

type FormFields = list[tuple[str, str]]
type _DraftRecord = tuple[FormFields, datetime]  # the fields and their expiry time


def get_drafts(member_id: int) -> dict[str, FormFields]:
    """Return the fields of each draft by the URL that it was posted to, oldest first."""
    return {url: fields for url, (fields, _) in _load_records(member_id).items()}


def save_draft(member_id: int, url: str, fields: FormFields) -> None:
    """Store `fields`, replacing any earlier draft for `url`."""
    records = _load_records(member_id)
    records.pop(url, None)
    records[url] = (fields, timezone.now() + MAX_DRAFT_AGE)
    _store_records(member_id, dict(list(records.items())[-MAX_DRAFT_COUNT:]))


def delete_draft(member_id: int, url: str) -> None:
    records = _load_records(member_id)
    if records.pop(url, None):
        _store_records(member_id, records)


def delete_all_drafts(member_id: int) -> None:
    cache.delete(_get_cache_key(member_id))


def _load_records(member_id: int) -> dict[str, _DraftRecord]:
    records = cache.get(_get_cache_key(member_id), {})
    now = timezone.now()
    return {
        url: (fields, expires_at)
        for url, (fields, expires_at) in records.items()
        if expires_at > now
    }


def _store_records(member_id: int, records: dict[str, _DraftRecord]) -> None:
    cache.set(_get_cache_key(member_id), records, MAX_DRAFT_AGE.total_seconds())


def _get_cache_key(member_id: int) -> str:
    return f"form-drafts:{member_id}"
