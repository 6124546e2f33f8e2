"""Members' webhook settings and delivery logs. `catalog.sources.webhooks` writes them."""

from django.db import models
from django.db.models import Q
from django.utils import timezone

from accounts.models import Rater
from catalog.models.films import Film

MAX_WEBHOOK_TEXT_LENGTH = 100


class MediaServer(models.TextChoices):
    JELLYFIN = "jellyfin"
    PLEX = "plex"


class Webhook(models.Model):
    rater = models.OneToOneField(Rater, models.CASCADE, related_name="webhook")
    secret_hash = models.CharField(max_length=64, blank=True, editable=False)
    issued_at = models.DateTimeField(null=True, editable=False)
    jellyfin_name = models.CharField(
        "your name in Jellyfin", max_length=MAX_WEBHOOK_TEXT_LENGTH, blank=True
    )
    plex_name = models.CharField(
        "your name in Plex", max_length=MAX_WEBHOOK_TEXT_LENGTH, blank=True
    )

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(
                fields=["secret_hash"], condition=~Q(secret_hash=""), name="one_member_per_secret"
            )
        ]

    def __str__(self) -> str:
        return f"webhook {self.pk}"

    def get_username(self, server: MediaServer) -> str:
        return self.plex_name if server == MediaServer.PLEX else self.jellyfin_name


class Delivery(models.Model):
    """An entry in the member's webhook log. `times` counts identical deliveries."""

    class Result(models.TextChoices):
        SAVED = "saved"
        WAITING = "waiting", "Kept for later"
        REPEAT = "repeat", "Already there"
        IGNORED = "ignored"
        REFUSED = "refused"

    rater = models.ForeignKey(Rater, models.CASCADE, related_name="deliveries")
    server = models.CharField(max_length=10, choices=MediaServer)
    event = models.CharField(max_length=MAX_WEBHOOK_TEXT_LENGTH, blank=True)
    title = models.TextField(blank=True, help_text="As the server gave it.")
    film = models.ForeignKey(Film, models.SET_NULL, null=True, related_name="+")
    result = models.CharField(max_length=10, choices=Result)
    note = models.TextField()
    times = models.PositiveIntegerField(default=1)
    received_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()
        ordering = ["-received_at", "-id"]
        verbose_name_plural = "deliveries"

    def __str__(self) -> str:
        return f"delivery {self.pk}"
