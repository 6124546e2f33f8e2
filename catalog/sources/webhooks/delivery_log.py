"""A member's log of webhook deliveries and their results."""

from django.db.models import F, QuerySet
from django.utils import timezone

from accounts.models import Rater
from catalog.models import Delivery

MAX_LOG_LENGTH = 100
_IDENTITY_FIELDS = ("server", "event", "title", "film_id", "result", "note")


def get_deliveries(rater: Rater) -> QuerySet[Delivery]:
    return rater.deliveries.select_related("film")


def log_delivery(delivery: Delivery) -> None:
    """Save `delivery`, or count it in an identical entry so that repeats evict no other entry."""
    deliveries = delivery.rater.deliveries
    identical = deliveries.filter(**{field: getattr(delivery, field) for field in _IDENTITY_FIELDS})
    if not identical.update(times=F("times") + 1, received_at=timezone.now()):
        delivery.save()
        deliveries.filter(pk__in=deliveries.values("pk")[MAX_LOG_LENGTH:]).delete()
