from uuid import uuid4

from django.db import models
from django.urls import reverse

from accounts.models import Rater
from catalog.models.films import Film


class FilmList(models.Model):
    """A member's own list of films. `catalog.library.commands.lists` writes it."""

    owner = models.ForeignKey(Rater, models.CASCADE, related_name="lists")
    key = models.UUIDField(default=uuid4, editable=False, help_text="A device can make it offline.")
    name = models.CharField(max_length=100)
    description = models.CharField(max_length=1000, blank=True)
    is_shared = models.BooleanField("Share it with my followers", default=False)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["-updated_at", "id"]
        constraints = [
            models.UniqueConstraint(fields=["owner", "name"], name="list_named_once"),
            models.UniqueConstraint(fields=["owner", "key"], name="list_keyed_once"),
        ]

    def __str__(self) -> str:
        return f"list {self.pk}"  # the admin may display this, so it omits the private name

    def get_absolute_url(self) -> str:
        return reverse("list", args=[self.pk])


class ListEntry(models.Model):
    list = models.ForeignKey(FilmList, models.CASCADE, related_name="entries", db_index=False)
    film = models.ForeignKey(Film, models.PROTECT)
    # Distinct within a list. A float, so that an insertion rarely renumbers other entries.
    position = models.FloatField()

    class Meta:
        ordering = ["position", "id"]
        constraints = [models.UniqueConstraint(fields=["list", "film"], name="in_a_list_once")]

    def __str__(self) -> str:
        return f"list entry {self.pk}"
