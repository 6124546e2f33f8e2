"""What `catalog.sources` keeps about its lookups of single films."""

from django.db import models
from django.utils import timezone

from catalog.models.films import Film


class SourceLookup(models.Model):
    """When `source` last looked up `film`."""

    film = models.ForeignKey(Film, models.CASCADE, related_name="lookups", db_index=False)
    source = models.CharField(max_length=30)
    key = models.TextField(help_text="What was requested. The film is due again if it changes.")
    requested_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["film", "source"], name="looked_up_once")]
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.source} {self.film_id}"


class FetchedImage(models.Model):
    """A poster or backdrop file. With no foreign key, the row outlives a deleted film."""

    name = models.CharField(max_length=100, primary_key=True)
    source = models.CharField(max_length=30)
    url = models.TextField(blank=True, help_text="Where it was downloaded from.")
    fetched_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.name


class TmdbDetails(models.Model):
    """What TMDB adds to a film's page. It is apart from `Film`, so that no model can read it."""

    class OfferType(models.TextChoices):
        SUBSCRIPTION = "subscription", "Stream"
        FREE = "free", "Free"
        ADS = "ads", "With ads"
        RENT = "rent", "Rent"
        BUY = "buy", "Buy"

    film = models.OneToOneField(Film, models.CASCADE, primary_key=True, related_name="tmdb_details")
    backdrop = models.ForeignKey(FetchedImage, models.SET_NULL, null=True, related_name="+")
    trailer_url = models.TextField(blank=True)
    watch_region = models.CharField(max_length=2, blank=True, help_text="An ISO 3166-1 code.")
    watch_url = models.TextField(blank=True)
    watch_providers = models.JSONField(default=dict, help_text="Lists of names by offer type.")
    fetched_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = verbose_name_plural = "TMDB details"
        default_permissions = ()

    def __str__(self) -> str:
        return f"TMDB details {self.pk}"
