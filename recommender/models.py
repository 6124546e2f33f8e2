from django.contrib.postgres.fields import ArrayField
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models, transaction
from django.utils import timezone

from accounts.models import Rater
from catalog.models import Film, Genre

DIAL_STEPS = 2  # a dial's value ranges from -DIAL_STEPS to DIAL_STEPS
# The layout of a model's arrays and of its version's JSON fields. Increment it after changing a
# stored name or its meaning. A version of another format is ignored, and a training replaces it.
MODEL_FORMAT_VERSION = 3


class ModelVersionQuerySet(models.QuerySet["ModelVersion"]):
    def filter_usable(self) -> ModelVersionQuerySet:
        """Return the versions that may be served: the live one, then its fallbacks in order."""
        return self.filter(
            status=ModelVersion.Status.PUBLISHED, format_version=MODEL_FORMAT_VERSION
        ).order_by("-id")

    def lock_rows(self) -> None:
        """Lock the versions until the transaction ends, to order rollbacks and publications."""
        list(self.select_for_update().order_by("id").values_list("id"))


class ModelVersion(models.Model):
    """The result of one training. Its stored arrays are immutable."""

    class Status(models.TextChoices):
        PUBLISHED = "published"
        REJECTED = "kept back", "Kept Back"  # it failed validation
        ROLLED_BACK = "rolled back"
        DAMAGED = "damaged"

    status = models.CharField(max_length=12, choices=Status)
    problem = models.TextField(blank=True)
    method = models.TextField(default="blend")
    created_at = models.DateTimeField(auto_now_add=True)
    film_count = models.PositiveIntegerField()
    rating_count = models.PositiveBigIntegerField()
    training_seconds = models.FloatField(help_text="How long the training took.")
    format_version = models.PositiveSmallIntegerField(
        help_text="The layout of its arrays and JSON fields."
    )
    directory_name = models.CharField(max_length=32, unique=True)
    checksums = models.JSONField(help_text="The SHA-256 of each array's file.")
    quality = models.TextField(blank=True, help_text="The hit rate on held-out likes.")
    data_fingerprint = models.JSONField(
        help_text="A summary of the training data, to detect changes."
    )
    is_warm_start = models.BooleanField(
        default=False, help_text="Whether it reused parts of the previous version."
    )
    full_training_baseline = models.JSONField(
        default=dict, help_text="A summary of the last full training's data."
    )
    pinned_at = models.DateTimeField(
        null=True, help_text="When an admin rolled back to it, which suspends automatic training."
    )
    expires_at = models.DateTimeField(
        null=True, help_text="When it is deleted at the latest, if it holds a deleted account."
    )

    objects = ModelVersionQuerySet.as_manager()

    def __str__(self) -> str:
        return f"version {self.pk}"

    @property
    def has_current_format(self) -> bool:
        return self.format_version == MODEL_FORMAT_VERSION

    @property
    def is_loadable(self) -> bool:
        return self.has_current_format and self.status != self.Status.DAMAGED

    @property
    def status_label(self) -> str:
        return self.get_status_display() if self.has_current_format else "Other format"

    @transaction.atomic
    def make_live(self) -> None:
        """Publish this version. If that is a rollback, pin it and mark the later versions."""
        ModelVersion.objects.lock_rows()
        later_versions = ModelVersion.objects.filter(pk__gt=self.pk)
        later_versions.filter_usable().update(status=self.Status.ROLLED_BACK)
        is_rollback = later_versions.filter(status=self.Status.ROLLED_BACK).exists()
        ModelVersion.objects.update(pinned_at=None)
        ModelVersion.objects.filter(pk=self.pk).update(
            status=self.Status.PUBLISHED, pinned_at=timezone.now() if is_rollback else None
        )


class MethodChoice(models.Model):
    """An admin's choice of method. The latest row applies, and the default is the blend."""

    method = models.TextField()
    chosen_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.method

    @classmethod
    def get_current_method(cls) -> str:
        return cls.objects.order_by("-id").values_list("method", flat=True).first() or "blend"


class EmbeddingState(models.Model):
    """The one row that exists while embeddings are switched on. See `recommender.embeddings`."""

    encoder_digest = models.CharField(
        max_length=64, blank=True, help_text="The SHA-256 of the encoder of the stored vectors."
    )
    catalog_fingerprint = models.JSONField(
        default=list, help_text="A summary of the catalog that was last embedded in full."
    )

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return "search by meaning"

    @classmethod
    def get_encoder_digest(cls) -> str:
        return cls.objects.values_list("encoder_digest", flat=True).first() or ""

    def is_complete_for(self, catalog_fingerprint: list[str]) -> bool:
        """Return whether that catalog is embedded. A restore keeps this row, but no vectors."""
        has_vectors = FilmEmbedding.objects.exists() or not Film.objects.exists()
        return has_vectors and self.catalog_fingerprint == catalog_fingerprint


class FilmEmbedding(models.Model):
    """The unit vector of one film's story text."""

    VECTOR_DTYPE = "<f2"

    # No constraint, so that a vector that is stored concurrently cannot make a deletion fail.
    film = models.OneToOneField(
        Film, models.CASCADE, primary_key=True, db_constraint=False, related_name="embedding"
    )
    text_digest = models.CharField(max_length=32)
    vector = models.BinaryField()
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"embedding {self.pk}"


class Evaluation(models.Model):
    """The stored report of one comparison of methods. See `recommender.lab`."""

    created_at = models.DateTimeField(auto_now_add=True)
    report = models.JSONField()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"evaluation {self.pk}"


def _build_dial_field() -> models.SmallIntegerField[int, int]:
    validators = [MinValueValidator(-DIAL_STEPS), MaxValueValidator(DIAL_STEPS)]
    return models.SmallIntegerField(default=0, validators=validators)


class Preferences(models.Model):
    """A member's recommendation settings. A member who uses the defaults may have no row."""

    rater = models.OneToOneField(Rater, models.CASCADE, primary_key=True)
    adventure = _build_dial_field()
    obscurity = _build_dial_field()
    recency = _build_dial_field()
    left_out_genres = models.ManyToManyField(Genre, blank=True)
    learns_from_browsing = models.BooleanField(default=True)
    starting_films = ArrayField(
        models.BigIntegerField(),
        default=list,
        help_text="The ids of the films in the groups chosen during onboarding.",
    )
    tonight_ratings = models.JSONField(
        default=list,
        editable=False,
        help_text="The [film id, stars, Unix time] that Tonight uses for a host who may not see "
        "this member's ratings.",
    )

    def __str__(self) -> str:
        return f"preferences {self.pk}"


class Impression(models.Model):
    """A member's impressions, clicks and page views of one film.

    See `recommender.serving.impressions`. The field names are keys in members' exports.
    """

    rater = models.ForeignKey(Rater, models.CASCADE, db_index=False)
    film = models.ForeignKey(Film, models.CASCADE)
    days_shown = models.FloatField(
        default=0, help_text="A decaying count of days, as of `shown_at`."
    )
    shown_at = models.DateTimeField(null=True)
    first_row = models.CharField(
        max_length=20, blank=True, help_text="The kind of row that first showed the film."
    )
    first_shown_at = models.DateTimeField(null=True)
    last_shown_at = models.DateTimeField(null=True, help_text="The latest in `shown_at_by_row`.")
    shown_at_by_row = models.JSONField(
        default=dict, help_text="When each kind of row last showed the film, updated daily."
    )
    clicked_at_by_row = models.JSONField(
        default=dict, help_text="When the film was last opened from each kind of row."
    )
    was_a_surprise = models.BooleanField(default=False)
    opened_at = models.DateTimeField(null=True)
    clicked_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["rater", "film"], name="unique_impression")]

    def __str__(self) -> str:
        return f"impression {self.pk}"
