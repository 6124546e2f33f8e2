"""Limits how often one member searches the sources and adds films."""

from datetime import timedelta
from typing import NamedTuple

from django.core.cache import cache
from django.utils import timezone

from accounts.models import Rater
from catalog.library.store import lock_library


class RateLimitError(Exception):
    """Its message is for the member."""

    def __init__(self, message: str, retry_after: timedelta) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class RateLimit(NamedTuple):
    name: str
    max_count: int
    window: timedelta  # sliding
    message: str

    def consume_request(self, rater: Rater) -> None:
        """Count one request by `rater`, or raise `RateLimitError` if it exceeds `max_count`."""
        cache_key = f"rate-limit:{self.name}:{rater.pk}"
        now = timezone.now()
        with lock_library(rater):
            times = [time for time in cache.get(cache_key, []) if time > now - self.window]
            if len(times) >= self.max_count:
                message = self.message.format(max_count=self.max_count)
                raise RateLimitError(message, times[0] + self.window - now)
            cache.set(cache_key, [*times, now], self.window.total_seconds())
