"""Poster files that await pruning."""

from django.db import models
from django.utils import timezone


class DiscardedPoster(models.Model):
    """A poster file that a film has stopped using. A trigger on the film table inserts the row.

    Pruning deletes only these files. Any other file in the storage may be another database's.
    """

    name = models.CharField(max_length=100, primary_key=True)
    discarded_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.name
